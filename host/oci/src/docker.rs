//! Registry credentials, from where Docker, Podman and Helm keep them.

use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use isoform_system::{Settings, helper};
use serde_json::Value as Json;

use crate::address::DOCKER_HUB;

/// Docker's own name for Docker Hub in its files and helpers.
const HUB_KEY: &str = "https://index.docker.io/v1/";

/// The user name that marks a secret as a refresh token.
pub(crate) const TOKEN_USER: &str = "<token>";

/// A user's name and password.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Login {
    /// The name.
    pub username: String,
    /// A password or a token.
    pub secret: String,
}

impl Login {
    /// The value of an `Authorization` header.
    pub fn basic(&self) -> String {
        isoform_net::basic_auth(&self.username, &self.secret)
    }
}

/// The first credentials for a repository of `host`, which has its port if that is not the usual one.
pub(crate) async fn login(
    settings: &Settings,
    host: &str,
    repository: &str,
) -> Result<Option<Login>, String> {
    let name = "DOCKER_AUTH_CONFIG";
    let inline = settings.variable(name).map(|text| (name.to_owned(), text.into()));
    let read = |path: PathBuf| Some((path.display().to_string(), std::fs::read(path).ok()?));
    let configs: Vec<_> = inline.into_iter().chain(files(settings).filter_map(read)).collect();
    let mut trouble = None;
    for (name, text) in configs {
        let found = match serde_json::from_slice(&text) {
            Ok(config) => from_config(settings, &config, host, repository).await,
            Err(_) if text.trim_ascii().is_empty() => Ok(None),
            Err(error) => Err(format!("{name} is not valid JSON: see line {}", error.line())),
        };
        match found {
            Ok(Some(login)) => {
                settings.scrubber.add(&login.secret);
                return Ok(Some(login));
            }
            Ok(None) => {}
            Err(error) => trouble = trouble.or(Some(error)),
        }
    }
    trouble.map_or(Ok(None), Err)
}

fn files(settings: &Settings) -> impl Iterator<Item = PathBuf> {
    let variable = |name| settings.variable(name).map(PathBuf::from);
    let home = |name| settings.home.as_ref().map(|home| home.join(name));
    let config = variable("XDG_CONFIG_HOME").or_else(|| home(".config"));
    let under = |base: &Option<PathBuf>, name| base.as_ref().map(|base| base.join(name));
    [
        variable("REGISTRY_AUTH_FILE"),
        under(&variable("DOCKER_CONFIG").or_else(|| home(".docker")), "config.json"),
        under(&variable("XDG_RUNTIME_DIR"), "containers/auth.json"),
        under(&config, "containers/auth.json"),
        variable("HELM_REGISTRY_CONFIG").or_else(|| under(&config, "helm/registry/config.json")),
    ]
    .into_iter()
    .flatten()
}

async fn from_config(
    settings: &Settings,
    config: &Json,
    host: &str,
    repository: &str,
) -> Result<Option<Login>, String> {
    let entry = |section: &str, namespace: &str| {
        let mut entries = config[section].as_object().into_iter().flatten();
        entries.find(|(key, _)| scope_of(key) == (host, namespace)).map(|(_, value)| value)
    };
    // Podman signs in to namespaces too, and takes the longest that holds the repository.
    let namespaces = std::iter::successors(Some(repository), |own| Some(own.rsplit_once('/')?.0));
    let mut namespaces = namespaces.filter(|namespace| !namespace.is_empty());
    if let Some(login) = namespaces.find_map(|namespace| written(entry("auths", namespace)?)) {
        return Ok(Some(login));
    }
    let written = entry("auths", "").and_then(written);
    let helper = entry("credHelpers", "").unwrap_or(&config["credsStore"]).as_str();
    let Some(helper) = helper.filter(|name| !name.is_empty()) else { return Ok(written) };
    match ask(settings, helper, if host == DOCKER_HUB { HUB_KEY } else { host }).await {
        Err(error) if written.is_none() => Err(error),
        asked => Ok(asked.ok().flatten().or(written)),
    }
}

/// The host and the namespace that a key names. The path of one that is a URL means nothing.
fn scope_of(key: &str) -> (&str, &str) {
    let (is_url, rest) = key.split_once("://").map_or((false, key), |(_, rest)| (true, rest));
    let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
    let host = match host {
        "docker.io" | "index.docker.io" => DOCKER_HUB,
        host => host.strip_suffix(":443").unwrap_or(host),
    };
    let path = path.trim_end_matches('/');
    (host, if is_url || matches!(path, "v1" | "v2") { "" } else { path })
}

fn written(entry: &Json) -> Option<Login> {
    let field = |key: &str| entry[key].as_str().filter(|text| !text.is_empty());
    let login =
        |username: &str, secret: &str| Login { username: username.into(), secret: secret.into() };
    let joined = || {
        let pair = String::from_utf8(BASE64_STANDARD.decode(field("auth")?.trim()).ok()?).ok()?;
        pair.split_once(':').map(|(username, secret)| login(username, secret))
    };
    (field("identitytoken").map(|token| login(TOKEN_USER, token)))
        .or_else(joined)
        .or_else(|| Some(login(field("username")?, field("password")?)))
}

async fn ask(settings: &Settings, name: &str, server: &str) -> Result<Option<Login>, String> {
    let program = format!("docker-credential-{name}");
    let mut command = helper::command(settings, &program);
    command.arg("get");
    let output = helper::run(settings, command, server).await;
    let output =
        output.map_err(|error| format!("cannot run the credential helper `{program}`: {error}"))?;
    let text = String::from_utf8_lossy(&output.stdout);
    if !output.status.success() {
        // A helper that fails gives its reason on standard output.
        let why = format!("`{program}` failed with {}\n{text}", helper::failure(&output));
        let has_none = text.contains("credentials not found");
        return if has_none { Ok(None) } else { Err(why.trim_end().into()) };
    }
    let reply: Json =
        serde_json::from_str(&text).map_err(|_| format!("`{program}` printed no JSON"))?;
    let field = |key: &str| reply[key].as_str().unwrap_or_default().to_owned();
    let login = Login { username: field("Username"), secret: field("Secret") };
    Ok(Some(login).filter(|own| !own.secret.is_empty()))
}
