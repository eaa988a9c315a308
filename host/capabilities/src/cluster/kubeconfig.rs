//! Reading kubeconfigs, and narrowing them to the one context in use.

use std::collections::BTreeMap;
use std::path::Path;

use isoform_model::{Diagnostic, closest};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value as Json;

use super::selection::Selection;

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

impl User {
    pub fn has_credentials(&self) -> bool {
        self.has_own_credentials() || self.exec.is_some() || self.auth_provider.is_some()
    }

    /// The plugin to run. kubectl runs none for a user who has credentials without it.
    pub fn plugin(&self) -> Option<&Plugin> {
        self.exec.as_ref().filter(|_| !self.has_own_credentials())
    }

    fn has_own_credentials(&self) -> bool {
        self.token.is_some() || self.username.is_some() || self.client_certificate_data.is_some()
    }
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

/// To kubectl, null is the same as nothing at any depth.
fn drop_nulls(json: &mut Json) {
    match json {
        Json::Object(map) => {
            map.retain(|_, value| !value.is_null());
            map.values_mut().for_each(drop_nulls);
        }
        Json::Array(list) => {
            list.retain(|item| !item.is_null());
            list.iter_mut().for_each(drop_nulls);
        }
        _ => {}
    }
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
        let document = serde_json::from_str(&text).ok().or_else(|| isoform_yaml::parse(&text).ok());
        let as_kubectl = document.and_then(|mut document| {
            drop_nulls(&mut document);
            serde_json::from_value(document).ok()
        });
        // This parser also takes `123` or `no` for a name, and says where it fails.
        let parsed = as_kubectl.map_or_else(|| serde_saphyr::from_str(&text), Ok);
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
            let User { token, username, password, r#as, as_uid, .. } = own;
            [token, username, password, r#as, as_uid].into_iter().for_each(text);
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
        let (server, user) = (server.cluster.clone().unwrap_or_default(), context.user);
        let user = user.unwrap_or_default();
        // Behind `kubectl proxy` no user is needed, and the context may name one that is not there.
        let needs_user = server.server.as_ref().is_some_and(|own| own.starts_with("https://"));
        let entry = find(&self.users, &user);
        if entry.is_none() && needs_user && !user.is_empty() {
            return Err(lacks("user", &user));
        }
        Ok(Selection {
            context: chosen.to_owned(),
            namespace: context.namespace.filter(|own| !own.is_empty()).unwrap_or("default".into()),
            server,
            user: entry.and_then(|entry| entry.user.clone()).unwrap_or_default(),
            files: Vec::new(),
        })
    }
}

fn find<'a>(entries: &'a [Entry], name: &str) -> Option<&'a Entry> {
    entries.iter().find(|entry| entry.name == name)
}
