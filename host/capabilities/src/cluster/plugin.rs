//! Credential plugins: the `exec` of a kubeconfig.

use std::io::{self, IsTerminal};
use std::process::Stdio;

use serde::Deserialize;
use serde_json::json;

use super::kubeconfig::{Plugin, Server};
use crate::{Settings, helper};

/// The name of the cluster extension that holds a plugin's own settings.
const EXTENSION: &str = "client.authentication.k8s.io/exec";

/// What a plugin hands out. Certificates are in PEM.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Issued {
    pub token: Option<String>,
    pub client_certificate_data: Option<String>,
    pub client_key_data: Option<String>,
    pub expiration_timestamp: Option<jiff::Timestamp>,
}

#[derive(Deserialize)]
struct Reply {
    status: Issued,
}

pub(super) async fn run(
    settings: &Settings,
    plugin: &Plugin,
    server: &Server,
) -> Result<Issued, String> {
    let name = format!("the kubeconfig's credential plugin `{}`", plugin.command);
    let interactive = plugin.interactive_mode.as_deref() != Some("Never")
        && io::stdin().is_terminal()
        && io::stderr().is_terminal();
    let mut spec = json!({"interactive": interactive});
    if plugin.provide_cluster_info == Some(true) {
        let own = server.extensions.iter().flatten().find(|own| own["name"] == EXTENSION);
        spec["cluster"] = json!(Server { extensions: None, ..server.clone() });
        spec["cluster"]["config"] = json!(own.map(|own| &own["extension"]));
    }
    let version = plugin.api_version.as_deref().unwrap_or("client.authentication.k8s.io/v1");
    let request = json!({"apiVersion": version, "kind": "ExecCredential", "spec": spec});
    let mut command = helper::command(settings, &plugin.command);
    command.args(&plugin.args).envs(plugin.env.iter().map(|own| (&own.name, &own.value)));
    command.env("KUBERNETES_EXEC_INFO", request.to_string());
    if interactive {
        // It may ask for a code, or print an address to sign in at.
        command.stdin(Stdio::inherit()).stderr(Stdio::inherit());
    }
    let output = helper::run(settings, command, "").await.map_err(|error| {
        let hint = plugin.install_hint.as_deref().unwrap_or_default();
        match error.kind() {
            io::ErrorKind::NotFound => {
                format!("{name} is not installed\n{hint}").trim_end().to_owned()
            }
            _ => format!("cannot run {name}: {error}"),
        }
    })?;
    if !output.status.success() {
        return Err(format!("{name} failed with {}", helper::failure(&output)));
    }
    let reply = serde_json::from_slice::<Reply>(&output.stdout)
        .ok()
        .or_else(|| serde_saphyr::from_str(std::str::from_utf8(&output.stdout).ok()?).ok());
    let issued = reply.map(|Reply { mut status }| {
        let Issued { token, client_certificate_data, client_key_data, .. } = &mut status;
        for part in [token, client_certificate_data, client_key_data] {
            part.take_if(|text| text.is_empty());
        }
        status
    });
    let issued = issued.filter(|own| own.token.is_some() || own.client_key_data.is_some());
    issued.ok_or_else(|| format!("{name} printed no ExecCredential with a token or a certificate"))
}
