//! Connecting to a cluster and asking who it is.

use std::sync::Arc;

use isoform_model::Diagnostic;
use isoform_model::host::{Cluster, ConnectError, Connection, Identity};

use super::access::Access;
use super::transport::Transport;
use super::{ClusterClient, ClusterRequest, ClusterResponse, source};
use crate::Settings;
use crate::caller::Caller;

pub(crate) async fn connect(
    settings: &Arc<Settings>,
    connection: &Connection,
) -> Result<Cluster, ConnectError> {
    let unusable = |message| ConnectError::Settings(Diagnostic::error(message));
    let (selection, pinned) =
        source::resolve(settings, connection).map_err(ConnectError::Settings)?;
    let context = selection.context.clone();
    let access = Access::new(settings, selection).map_err(unusable)?;
    access.pass(None).await.map_err(unusable)?;
    let label = format!("{context} ({})", access.server);
    let authority = access.authority.clone();
    let transport = Transport::new(access);
    let request = ClusterRequest::get("/api/v1/namespaces/kube-system");
    let response = transport.send(request, &Caller::host(settings)).await.map_err(|error| {
        let help = match error.message.contains("invalid peer certificate") {
            true => format!(
                "check the `server` and `certificate-authority-data` of context `{context}`"
            ),
            false => format!(
                "check that the cluster of context `{context}` is up and can be reached from here"
            ),
        };
        ConnectError::Server(Diagnostic::error(error.message).with_help(help))
    })?;
    let uid = uid(&response, &label).map_err(ConnectError::Server)?;
    let identity = Identity { uid, id: connection.id.clone(), authority };
    if identity.best().is_none() {
        let message = format!(
            "cannot tell which cluster {label} is: this account may not read the namespace \
             kube-system, and the kubeconfig names no certificate authority"
        );
        let help = "give the cluster an `id` of your choice in the stack file";
        return Err(ConnectError::Server(Diagnostic::error(message).with_help(help)));
    }
    Ok(Cluster {
        identity,
        label,
        pinned,
        transport: Arc::new(ClusterClient::new(settings, transport)),
    })
}

/// The uid of `kube-system`; none for an account that may not read it.
fn uid(response: &ClusterResponse, label: &str) -> Result<Option<String>, Diagnostic> {
    let body = response.json().unwrap_or_default();
    let anonymous = body["message"].as_str().is_some_and(|text| text.contains("system:anonymous"));
    match (response.status, body["metadata"]["uid"].as_str()) {
        (200, Some(uid)) => Ok(Some(uid.to_owned())),
        (401, _) => Err(Diagnostic::error(format!(
            "the cluster {label} refused the credentials (401 Unauthorized)"
        ))
        .with_help("they may have expired; get a new kubeconfig or sign in again")),
        (403, _) if anonymous => Err(Diagnostic::error(format!(
            "the cluster {label} got no credentials (403 Forbidden)"
        ))
        .with_help(
            "the kubeconfig's context needs a user with a token, a certificate or a plugin",
        )),
        (403 | 404, _) if body["kind"] == "Status" => Ok(None),
        _ => Err(Diagnostic::error(response.failure(&format!("identify {label}")).message)),
    }
}
