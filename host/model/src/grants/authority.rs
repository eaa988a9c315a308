//! What a user accepts of a provider, in words, and whether a new version asks for more.

use std::collections::{BTreeMap, BTreeSet};

use isoform_protocol::grants::{Access, Auth, Grants, HttpGrant, Sigv4};
use serde::{Deserialize, Serialize};

use crate::description::{Description, Mark};

type Variables = BTreeMap<String, BTreeSet<String>>;

/// A provider's grants, with the parts of its schemas that widen them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Authority {
    /// What it asks for outright.
    pub grants: Grants,
    /// By config property, the variables that the host may send on its behalf.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub credentials: Variables,
    /// By config property, the variables whose values it sees.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub variables: Variables,
    /// URL properties that no grant names.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub urls: BTreeSet<String>,
    /// By property, the files, addresses and commands that it reaches unless told otherwise.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub defaults: Variables,
}

impl Description {
    /// All that running this provider allows.
    pub fn authority(&self) -> Authority {
        let mut authority = Authority { grants: self.grants.clone(), ..Authority::default() };
        for fallback in self.config.fallbacks().into_iter().filter(|f| !f.variables.is_empty()) {
            let hidden = self.config.marked(Mark::Credential).any(|path| *path == fallback.path);
            let list = if hidden { &mut authority.credentials } else { &mut authority.variables };
            list.entry(fallback.path.to_string()).or_default().extend(fallback.variables);
        }
        let inputs = self.resources.values().chain(self.lookups.values()).map(|kind| &kind.inputs);
        for schema in inputs.chain([&self.config]) {
            let urls = schema.marked(Mark::Url).filter(|path| !self.grants.names(path));
            authority.urls.extend(urls.map(ToString::to_string));
            for fallback in schema.fallbacks() {
                if let Some(default) = fallback.default {
                    let values = authority.defaults.entry(fallback.path.to_string()).or_default();
                    values.insert(default.to_string());
                }
            }
        }
        authority
    }

    /// One sentence for each thing that it may do.
    pub fn grants_in_words(&self) -> Vec<String> {
        self.authority().in_words()
    }
}

impl Authority {
    /// One sentence for each thing that it allows; none if the provider can only compute.
    pub fn in_words(&self) -> Vec<String> {
        self.wider_than(&Self::default())
    }

    /// One sentence for each thing that this allows and `accepted` does not.
    pub fn wider_than(&self, accepted: &Self) -> Vec<String> {
        let (new, old) = (&self.grants, &accepted.grants);
        let services = new.http.iter().filter(|own| !old.http.iter().any(|had| covers(had, own)));
        let mut words: Vec<_> = services.map(service).collect();
        let known = accepted.schema_sentences();
        words.extend(self.schema_sentences().into_iter().filter(|line| !known.contains(line)));
        if new.download && !old.download {
            words.push("Download from any public address, without credentials".into());
        }
        let had_groups = old.cluster.as_ref().map_or(&[][..], |grant| &grant.groups);
        for group in new.cluster.iter().flat_map(|grant| &grant.groups) {
            if !had_groups.iter().any(|had| had == "*" || had == group) {
                words.push(match group.as_str() {
                    "*" => "Read and write everything that your account can in the cluster".into(),
                    "" => "Read and write the cluster's core API group, Secrets included".into(),
                    group => format!("Read and write the cluster's API group `{group}`"),
                });
            }
        }
        if new.cluster.as_ref().is_some_and(|own| own.groups.is_empty()) && old.cluster.is_none() {
            words.push("Learn the cluster's address and version".into());
        }
        if new.files > old.files {
            let verbs = if new.files == Some(Access::Write) { "Read and write" } else { "Read" };
            words.push(format!("{verbs} the files that its path properties name"));
        }
        for name in new.files_outside_root.iter().filter(|it| !old.files_outside_root.contains(it))
        {
            words.push(format!("Read a `{name}` file outside the project, if a lookup names it"));
        }
        if new.cache && !old.cache {
            words.push("Keep data of its own in your cache directory".into());
        }
        let (exec, had) =
            (new.exec.clone().unwrap_or_default(), old.exec.clone().unwrap_or_default());
        if exec.commands && !had.commands {
            words.push("Run the commands that the stack file spells out, as you".into());
        }
        let programs = exec.programs.iter().filter(|program| !had.programs.contains(program));
        words.extend(programs.map(|program| format!("Run `{program}` with any arguments, as you")));
        let mut said = BTreeSet::new();
        words.retain(|line| said.insert(line.clone()));
        words.iter().map(|line| crate::printable(line).replace('\n', " ")).collect()
    }

    fn schema_sentences(&self) -> Vec<String> {
        let mut words = Vec::new();
        for grant in &self.grants.http {
            for property in grant.auth.iter().flat_map(Auth::properties) {
                let fed = [&self.credentials, &self.variables].map(|list| list.get(property));
                let names = fed.into_iter().flatten().flatten();
                words.extend(names.map(|name| format!("Have ${name} sent to {}", place(grant))));
            }
        }
        for (property, names) in &self.variables {
            words.extend(names.iter().map(|name| format!("See ${name}, as its `{property}`")));
        }
        let urls = self.urls.iter();
        words.extend(urls.map(|url| format!("Send requests to the address in `{url}`")));
        for (property, values) in &self.defaults {
            let reach = |value| format!("Reach {value} if `{property}` is not set");
            words.extend(values.iter().map(reach));
        }
        words
    }
}

fn covers(accepted: &HttpGrant, asked: &HttpGrant) -> bool {
    (&accepted.url, &accepted.property) == (&asked.url, &asked.property)
        && (asked.auth.is_none() || asked.auth == accepted.auth)
        && (asked.read_only || !accepted.read_only)
        && asked.read_only_posts.iter().all(|path| accepted.read_only_posts.contains(path))
}

fn place(grant: &HttpGrant) -> String {
    match (&grant.url, &grant.property) {
        (Some(url), Some(property)) => format!("{url} (or the address in `{property}`)"),
        (Some(url), None) => url.clone(),
        (None, Some(property)) => format!("the address in `{property}`"),
        (None, None) => "no address".into(),
    }
}

fn service(grant: &HttpGrant) -> String {
    let verb = if grant.read_only { "Read from" } else { "Send requests to" };
    let signed = match &grant.auth {
        None => String::new(),
        Some(Auth::Bearer { token } | Auth::Header { token, .. }) => {
            format!(", signed with `{token}`")
        }
        Some(Auth::Basic { username, password }) => {
            format!(", signed with `{username}` and `{password}`")
        }
        Some(Auth::Registry { password: Some(password), .. }) => {
            format!(", a registry, signed in with `{password}` or your Docker credentials")
        }
        Some(Auth::Registry { .. }) => {
            ", a registry, signed in with your Docker credentials".into()
        }
        Some(Auth::Sigv4(Sigv4 { service, secret_access_key, .. })) => {
            let key = secret_access_key.as_ref().map(|key| format!("`{key}` or "));
            format!(", signed for `{service}` with {}your AWS credentials", key.unwrap_or_default())
        }
    };
    let posts = match grant.read_only_posts.join(", ") {
        paths if paths.is_empty() => paths,
        paths => format!("; previews may POST to {paths}"),
    };
    format!("{verb} {}{signed}{posts}", place(grant))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;

    fn authority(grants: Json, config: Json) -> Authority {
        let config = json!({"properties": config});
        let description =
            json!({"name": "acme", "version": "1", "grants": grants, "config": config});
        serde_json::from_value::<Description>(description).unwrap().authority()
    }

    fn api(url: &str, variable: &str) -> Authority {
        authority(
            json!({"http": [{"url": url, "auth": {"scheme": "bearer", "token": "token"}}]}),
            json!({"token": {"x-credential": true, "x-env": [variable]}}),
        )
    }

    #[test]
    fn words_say_which_variable_goes_to_which_host() {
        assert_eq!(
            api("https://api.example.com", "ACME_TOKEN").in_words(),
            [
                "Send requests to https://api.example.com, signed with `token`",
                "Have $ACME_TOKEN sent to https://api.example.com",
            ]
        );
    }

    #[test]
    fn another_variable_or_host_is_wider() {
        let accepted = api("https://a.example", "ACME_TOKEN");
        assert_eq!(accepted.wider_than(&accepted), [""; 0]);
        assert_eq!(
            api("https://a.example", "GITHUB_TOKEN").wider_than(&accepted),
            ["Have $GITHUB_TOKEN sent to https://a.example"]
        );
        assert_eq!(api("https://b.example", "ACME_TOKEN").wider_than(&accepted).len(), 2);
    }

    #[test]
    fn schemas_can_widen_without_a_grant() {
        let config = json!({
            "region": {"x-env": ["AWS_SECRET_ACCESS_KEY"]},
            "hook": {"x-url": true, "default": "https://b.example"},
        });
        assert_eq!(
            authority(json!({}), config).in_words(),
            [
                "See $AWS_SECRET_ACCESS_KEY, as its `region`",
                "Send requests to the address in `hook`",
                "Reach \"https://b.example\" if `hook` is not set",
            ]
        );
    }

    #[test]
    fn aws_credentials_and_files_outside_the_root_need_consent() {
        let mut grants = json!({"http": [{"url": "https://a.example"}], "files": "read"});
        let accepted = authority(grants.clone(), json!({}));
        grants["http"][0]["auth"] = json!({"scheme": "sigv4", "service": "s3"});
        grants["filesOutsideRoot"] = json!(["*.tfstate"]);
        assert_eq!(
            authority(grants, json!({})).wider_than(&accepted),
            [
                "Send requests to https://a.example, signed for `s3` with your AWS credentials",
                "Read a `*.tfstate` file outside the project, if a lookup names it",
            ]
        );
    }

    #[test]
    fn less_is_not_wider() {
        let more = json!({
            "http": [{"url": "https://a.example"}], "cluster": {"groups": ["*"]}, "files": "write",
            "exec": {"commands": true, "programs": ["git"]}, "download": true, "cache": true,
        });
        let less = json!({
            "http": [{"url": "https://a.example", "readOnly": true}],
            "cluster": {"groups": ["apps"]}, "files": "read", "exec": {},
        });
        let (more, less) = (authority(more, json!({})), authority(less, json!({})));
        assert_eq!(less.wider_than(&more), [""; 0]);
        assert_eq!(more.wider_than(&less).len(), 7);
    }
}
