//! Credential plugins: the `exec` of a kubeconfig.
//!
//! kube's own runner blocks, cannot be interrupted, hands the plugin the whole environment,
//! passphrase included, and does not run it again when the server refuses its token.

use std::io::{self, IsTerminal};
use std::process::Stdio;

use base64::prelude::{BASE64_STANDARD, Engine};
use isoform_system::{Settings, helper};
use kube::config::{Cluster, ExecAuthCluster, ExecConfig, ExecInteractiveMode};
use serde_json::{Value as Json, json};

/// What a plugin hands out. The certificate and its key are in base64 of PEM.
pub(crate) struct Issued {
    pub token: Option<String>,
    pub certificate: Option<String>,
    pub key: Option<String>,
    pub expires: Option<jiff::Timestamp>,
}

pub(crate) async fn run(
    settings: &Settings,
    plugin: &ExecConfig,
    cluster: &Cluster,
) -> Result<Issued, String> {
    let program = plugin.command.as_deref().unwrap_or_default();
    let name = format!("the kubeconfig's credential plugin `{program}`");
    let interactive = plugin.interactive_mode != Some(ExecInteractiveMode::Never)
        && io::stdin().is_terminal()
        && io::stderr().is_terminal();
    let mut spec = json!({"interactive": interactive});
    if plugin.provide_cluster_info {
        spec["cluster"] = json!(ExecAuthCluster::try_from(cluster).ok());
    }
    let version = plugin.api_version.as_deref().unwrap_or("client.authentication.k8s.io/v1");
    let request = json!({"apiVersion": version, "kind": "ExecCredential", "spec": spec});
    let mut command = helper::command(settings, program);
    command.args(plugin.args.iter().flatten()).envs(variables(plugin));
    command.env("KUBERNETES_EXEC_INFO", request.to_string());
    if interactive {
        // It may ask for a code, or print an address to sign in at.
        command.stdin(Stdio::inherit()).stderr(Stdio::inherit());
    }
    let hint = plugin.install_hint.as_deref().unwrap_or_default();
    let output = helper::run(settings, command, "").await.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => format!("{name} is not installed\n{hint}").trim_end().to_owned(),
        _ => format!("cannot run {name}: {error}"),
    })?;
    if !output.status.success() {
        return Err(format!("{name} failed with {}", helper::failure(&output)));
    }
    let issued = read(&output.stdout).filter(|own| own.token.is_some() || own.key.is_some());
    issued.ok_or_else(|| format!("{name} printed no ExecCredential with a token or a certificate"))
}

/// The names and values in a plugin's `env`.
pub(crate) fn variables(plugin: &ExecConfig) -> impl Iterator<Item = (&str, &str)> {
    let entries = plugin.env.iter().flatten();
    entries.filter_map(|own| Some((&**own.get("name")?, own.get("value").map_or("", |v| &**v))))
}

/// An `ExecCredential`, in JSON or YAML.
fn read(output: &[u8]) -> Option<Issued> {
    let text = std::str::from_utf8(output).ok()?;
    let reply: Json = text.parse().or_else(|_| serde_saphyr::from_str(text)).ok()?;
    let field = |key: &str| reply["status"][key].as_str().filter(|text| !text.is_empty());
    Some(Issued {
        token: field("token").map(str::to_owned),
        certificate: field("clientCertificateData").map(|pem| BASE64_STANDARD.encode(pem)),
        key: field("clientKeyData").map(|pem| BASE64_STANDARD.encode(pem)),
        expires: field("expirationTimestamp").map(str::parse).transpose().ok()?,
    })
}
