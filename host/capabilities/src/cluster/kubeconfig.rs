//! Reading kubeconfigs, and narrowing them to the one context in use.

use std::collections::BTreeMap;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use isoform_model::{Diagnostic, closest};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value as Json, json};

/// Variables through which a kubeconfig could turn an allowed program into any other.
const STEERING: [&str; 12] = [
    "PATH",
    "HOME",
    "ENV",
    "BASH_",
    "SHELLOPTS",
    "LD_",
    "DYLD_",
    "PYTHON",
    "NODE_",
    "PERL",
    "RUBY",
    "XDG_",
];

/// One or more kubeconfig files.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(super) struct Kubeconfig {
    #[serde(deserialize_with = "or_empty")]
    current_context: String,
    #[serde(deserialize_with = "or_empty")]
    contexts: Vec<Entry>,
    #[serde(deserialize_with = "or_empty")]
    clusters: Vec<Entry>,
    #[serde(deserialize_with = "or_empty")]
    users: Vec<Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    name: String,
    context: Option<Context>,
    cluster: Option<Server>,
    user: Option<User>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Context {
    cluster: Option<String>,
    user: Option<String>,
    namespace: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(super) struct Server {
    pub server: Option<String>,
    pub certificate_authority: Option<String>,
    pub certificate_authority_data: Option<String>,
    pub insecure_skip_tls_verify: Option<bool>,
    pub tls_server_name: Option<String>,
    pub proxy_url: Option<String>,
    pub extensions: Option<Vec<Json>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(super) struct User {
    pub token: Option<String>,
    #[serde(rename = "tokenFile")]
    pub token_file: Option<String>,
    pub username: Option<String>,
    pub password: Option<String>,
    pub client_certificate: Option<String>,
    pub client_certificate_data: Option<String>,
    pub client_key: Option<String>,
    pub client_key_data: Option<String>,
    pub r#as: Option<String>,
    pub as_uid: Option<String>,
    pub as_groups: Option<Vec<String>>,
    pub as_user_extra: Option<BTreeMap<String, Vec<String>>>,
    pub auth_provider: Option<AuthProvider>,
    pub exec: Option<Plugin>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct AuthProvider {
    pub name: String,
    #[serde(deserialize_with = "or_empty")]
    pub config: BTreeMap<String, String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Plugin {
    pub api_version: Option<String>,
    pub command: String,
    #[serde(deserialize_with = "or_empty")]
    pub args: Vec<String>,
    #[serde(deserialize_with = "or_empty")]
    pub env: Vec<Variable>,
    pub install_hint: Option<String>,
    pub provide_cluster_info: Option<bool>,
    pub interactive_mode: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Variable {
    pub name: String,
    pub value: String,
}

/// `kubectl` writes null for an empty list.
fn or_empty<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(d: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(d)?.unwrap_or_default())
}

impl Kubeconfig {
    /// Reads YAML or JSON. `name` says what it is, for errors; paths are relative to `directory`.
    pub fn parse(bytes: &[u8], name: &str, directory: &Path) -> Result<Self, Diagnostic> {
        let text = isoform_yaml::decode(bytes).map_err(|error| {
            Diagnostic::error(format!("{name} is not text: {error}")).with_help("save it as UTF-8")
        })?;
        if text.lines().all(|line| line.trim().is_empty() || line.trim().starts_with('#')) {
            return Ok(Self::default());
        }
        let parsed = serde_json::from_str(&text).or_else(|_| serde_saphyr::from_str(&text));
        // The parser's own words may quote a credential.
        let mut config: Self = parsed.map_err(|error| {
            let at = error.location();
            let place = at.map(|at| format!(": see line {}, column {}", at.line(), at.column()));
            let help = match text.contains(':') {
                true => isoform_yaml::remedy(&text, at.map_or(0, |at| at.line() as usize), ""),
                false => "it must be a kubeconfig's own text, not its path or its base64",
            };
            Diagnostic::error(format!("{name} is not valid{}", place.unwrap_or_default()))
                .with_help(help)
        })?;
        config.tidy(directory);
        Ok(config)
    }

    /// Drops empty settings, as `kubectl` does, and anchors relative paths.
    fn tidy(&mut self, directory: &Path) {
        let anchored = |path: &str| directory.join(path).to_string_lossy().into_owned();
        let text = |own: &mut Option<String>| drop(own.take_if(|text| text.is_empty()));
        let path = |own: &mut Option<String>| {
            *own = own.as_deref().filter(|path| !path.is_empty()).map(anchored);
        };
        for own in self.clusters.iter_mut().filter_map(|entry| entry.cluster.as_mut()) {
            path(&mut own.certificate_authority);
            let Server { server, certificate_authority_data, tls_server_name, proxy_url, .. } = own;
            [server, certificate_authority_data, tls_server_name, proxy_url]
                .into_iter()
                .for_each(text);
        }
        for own in self.users.iter_mut().filter_map(|entry| entry.user.as_mut()) {
            let User { token_file, client_certificate, client_key, .. } = own;
            [token_file, client_certificate, client_key].into_iter().for_each(path);
            let User { token, username, password, r#as, .. } = own;
            [token, username, password, r#as].into_iter().for_each(text);
            [&mut own.client_certificate_data, &mut own.client_key_data].into_iter().for_each(text);
            if let Some(plugin) = own.exec.as_mut().filter(|plugin| plugin.command.contains('/')) {
                plugin.command = anchored(&plugin.command);
            }
        }
    }

    /// Adds a later file. The first to set the current context, or to define a name, wins.
    pub fn merge(&mut self, later: Self) {
        if self.current_context.is_empty() {
            self.current_context = later.current_context;
        }
        self.contexts.extend(later.contexts);
        self.clusters.extend(later.clusters);
        self.users.extend(later.users);
    }

    /// The context `wanted`, or else the current one.
    pub fn select(&self, wanted: Option<&str>, name: &str) -> Result<Selection, Diagnostic> {
        let contexts: Vec<_> = self.contexts.iter().map(|entry| entry.name.as_str()).collect();
        if contexts.is_empty() {
            return Err(Diagnostic::error(format!("{name} is empty: it has no context")));
        }
        let choices = format!("its contexts are {}", contexts.join(", "));
        let chosen = wanted.unwrap_or(&self.current_context);
        if chosen.is_empty() && wanted.is_none() {
            let help = format!("set the cluster's `context`; {choices}");
            return Err(Diagnostic::error(format!("{name} has no current context")).with_help(help));
        }
        let context = find(&self.contexts, chosen).ok_or_else(|| {
            let near = closest(chosen, contexts).map(|near| format!("did you mean `{near}`?"));
            Diagnostic::error(format!("{name} has no context `{chosen}`"))
                .with_help(near.unwrap_or(choices))
        })?;
        let context = context.context.clone().unwrap_or_default();
        let lacks = |what: &str, missing: &str| {
            Diagnostic::error(format!(
                "{name} has no {what} `{missing}`, which context `{chosen}` uses"
            ))
        };
        let cluster = context.cluster.unwrap_or_default();
        let server = find(&self.clusters, &cluster).ok_or_else(|| lacks("cluster", &cluster))?;
        let user = match context.user.filter(|user| !user.is_empty()) {
            Some(user) => {
                find(&self.users, &user).ok_or_else(|| lacks("user", &user))?.user.clone()
            }
            None => None,
        };
        Ok(Selection {
            context: chosen.to_owned(),
            namespace: context.namespace.filter(|own| !own.is_empty()).unwrap_or("default".into()),
            server: server.cluster.clone().unwrap_or_default(),
            user: user.unwrap_or_default(),
        })
    }
}

fn find<'a>(entries: &'a [Entry], name: &str) -> Option<&'a Entry> {
    entries.iter().find(|entry| entry.name == name)
}

/// One context with its cluster and user.
#[derive(Clone)]
pub(super) struct Selection {
    pub context: String,
    pub namespace: String,
    pub server: Server,
    pub user: User,
}

impl Selection {
    /// Refuses whatever would let the provider that wrote it read a file or run a program.
    pub fn require_embedded(&self, allowed: &[String], directory: &Path) -> Result<(), Diagnostic> {
        let refuse = |what: String| {
            Diagnostic::error(format!("a kubeconfig that a provider computed may not {what}"))
        };
        let user = &self.user;
        let oidc =
            user.auth_provider.iter().flat_map(|own| own.config.get("idp-certificate-authority"));
        let files = [
            ("certificate-authority", self.server.certificate_authority.as_ref()),
            ("client-certificate", user.client_certificate.as_ref()),
            ("client-key", user.client_key.as_ref()),
            ("tokenFile", user.token_file.as_ref()),
            ("idp-certificate-authority", oidc.last()),
        ];
        if let Some((key, _)) = files.iter().find(|(_, path)| path.is_some()) {
            let help =
                "it may hold embedded data only; to use a kubeconfig of your own, set `path`";
            return Err(refuse(format!("name a file, as its `{key}` does")).with_help(help));
        }
        let exec = user.exec.iter().map(|plugin| ("exec", &plugin.command));
        for (key, name) in
            exec.chain(user.auth_provider.iter().map(|own| ("auth-provider", &own.name)))
        {
            let same = |own: &String| {
                own == name || own.contains('/') && directory.join(own) == Path::new(name)
            };
            if !allowed.iter().any(same) {
                let help = format!("if you trust it, add `allowExec: [{name}]` to the cluster");
                return Err(refuse(format!("run `{name}`, as its `{key}` does")).with_help(help));
            }
        }
        let steers = |own: &&Variable| STEERING.iter().any(|start| own.name.starts_with(start));
        match user.exec.iter().flat_map(|plugin| &plugin.env).find(steers) {
            Some(variable) => Err(refuse(format!("set `{}` for its `exec`", variable.name))),
            None => Ok(()),
        }
    }

    /// Reads in the files that it names. A token file stays named too, since tokens rotate.
    pub fn embed_files(&mut self) -> Result<(), Diagnostic> {
        let read = |key: &str, path: &str| {
            let failed = |error| format!("cannot read the kubeconfig's `{key}`, {path}: {error}");
            std::fs::read(path).map_err(|error| Diagnostic::error(failed(error)))
        };
        let (server, user) = (&mut self.server, &mut self.user);
        let authority = (&mut server.certificate_authority, &mut server.certificate_authority_data);
        for (key, (path, data)) in [
            ("certificate-authority", authority),
            (
                "client-certificate",
                (&mut user.client_certificate, &mut user.client_certificate_data),
            ),
            ("client-key", (&mut user.client_key, &mut user.client_key_data)),
        ] {
            if let Some(path) = path.take().filter(|_| data.is_none()) {
                *data = Some(BASE64_STANDARD.encode(read(key, &path)?));
            }
            data.iter_mut().for_each(|data| data.retain(|c| !c.is_whitespace()));
        }
        match user.token_file.as_ref().map(|path| read("tokenFile", path)) {
            Some(Ok(token)) => user.token = Some(String::from_utf8_lossy(&token).trim().to_owned()),
            Some(Err(error)) if user.token.is_none() => return Err(error),
            _ => {}
        }
        Ok(())
    }

    /// A kubeconfig with this context alone, on one line.
    pub fn to_text(&self) -> String {
        let set = |mut part: Json| {
            part.as_object_mut().into_iter().for_each(|map| map.retain(|_, own| !own.is_null()));
            part
        };
        let context = json!({"cluster": "cluster", "user": "user", "namespace": self.namespace});
        json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": self.context,
            "contexts": [{"name": self.context, "context": context}],
            "clusters": [{"name": "cluster", "cluster": set(json!(self.server))}],
            "users": [{"name": "user", "user": set(json!(self.user))}],
        })
        .to_string()
    }
}
