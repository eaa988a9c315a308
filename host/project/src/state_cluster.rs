//! The connection that a `kubernetes://` backend works through.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use isoform_model::Diagnostic;
use isoform_model::host::{Cluster, Connection, ConnectionSource, Identity};
use isoform_runtime::{ClusterClient, ClusterRequest, Runtime};
use isoform_state::{ClusterApi, Connector};

/// Connects through the ambient kubeconfig: the stack's own clusters are known only from its state.
pub struct Ambient<'a>(pub &'a Runtime);

struct Connected {
    cluster: Cluster,
    client: ClusterClient,
}

#[async_trait]
impl Connector for Ambient<'_> {
    async fn connect(&self, context: Option<&str>) -> Result<Arc<dyn ClusterApi>, Diagnostic> {
        let context = context.map(String::from);
        let connection = Connection { source: ConnectionSource::Ambient, context, id: None };
        let cluster = self.0.connect(&connection).await?;
        let client = ClusterClient::of(&cluster)
            .ok_or_else(|| Diagnostic::error("Isoform has a bug: the cluster has no client"))?;
        Ok(Arc::new(Connected { cluster, client }))
    }
}

#[async_trait]
impl ClusterApi for Connected {
    fn identity(&self) -> Identity {
        self.cluster.identity.clone()
    }

    fn label(&self) -> String {
        self.cluster.label.clone()
    }

    async fn send(
        &self,
        method: &str,
        path: &str,
        accept: &str,
        body: Vec<u8>,
    ) -> Result<(u16, Bytes), String> {
        let (method, accept) = (method.into(), Some(accept.into()));
        let request = ClusterRequest { method, accept, body, ..ClusterRequest::get(path) };
        let reply = self.client.send(request).await.map_err(|error| error.message)?;
        Ok((reply.status, reply.body.into()))
    }
}
