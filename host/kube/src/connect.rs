//! Connecting to a cluster and asking who it is.

use std::sync::Arc;

use isoform_model::Diagnostic;
use isoform_model::host::{Cluster, ConnectError, Connection, Identity};
use isoform_system::Settings;

use crate::auth::Authenticator;
use crate::client::ClusterClient;
use crate::request::{ClusterRequest, ClusterResponse};
use crate::source;

/// Connects and asks the cluster who it is. Never falls back to other settings.
pub async fn connect(
    settings: &Arc<Settings>,
    connection: &Connection,
) -> Result<Cluster, ConnectError> {
    let unusable = |message| ConnectError::Settings(Diagnostic::error(message));
    let (selection, pinned) =
        source::resolve(settings, connection).map_err(ConnectError::Settings)?;
    let context = selection.context.clone();
    let auth = Authenticator::new(settings, selection).map_err(unusable)?;
    auth.credential(None).await.map_err(unusable)?;
    let client = ClusterClient::new(auth);
    let label = format!("{context} ({})", client.server());
    let request = ClusterRequest::get("/api/v1/namespaces/kube-system");
    let response = client.send(request).await.map_err(|error| {
        let own = format!("of context `{context}`");
        let help = match error.message.contains("invalid peer certificate") {
            true => format!("check the `server` and `certificate-authority-data` {own}"),
            false => format!("check that the cluster {own} is up and can be reached from here"),
        };
        ConnectError::Server(Diagnostic::error(error.message).with_help(help))
    })?;
    let uid = uid(&response, &label).map_err(ConnectError::Server)?;
    let authority = client.auth.endpoint.authority();
    let identity = Identity { uid, id: connection.id.clone(), authority };
    if identity.best().is_none() {
        let message = format!(
            "cannot tell which cluster {label} is: this account may not read the namespace \
             kube-system, and the kubeconfig names no certificate authority"
        );
        let help = "give the cluster an `id` of your choice in the stack file";
        return Err(ConnectError::Server(Diagnostic::error(message).with_help(help)));
    }
    Ok(Cluster { identity, label, pinned, transport: Arc::new(client) })
}

/// The uid of `kube-system`; none for an account that may not read it.
fn uid(response: &ClusterResponse, label: &str) -> Result<Option<String>, Diagnostic> {
    let body = response.json().unwrap_or_default();
    let anonymous = body["message"].as_str().is_some_and(|text| text.contains("system:anonymous"));
    let (what, help) = match (response.status, body["metadata"]["uid"].as_str()) {
        (200, Some(uid)) => return Ok(Some(uid.to_owned())),
        (401, _) => (
            "refused the credentials (401 Unauthorized)",
            "they may have expired; get a new kubeconfig or sign in again",
        ),
        (403, _) if anonymous => (
            "got no credentials (403 Forbidden)",
            "the kubeconfig's context needs a user with a token, a certificate or a plugin",
        ),
        (403 | 404, _) if body["kind"] == "Status" => return Ok(None),
        _ => return Err(Diagnostic::error(response.failure(&format!("identify {label}")).message)),
    };
    Err(Diagnostic::error(format!("the cluster {label} {what}")).with_help(help))
}
