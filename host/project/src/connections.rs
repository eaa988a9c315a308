//! Connections that outlast one run of the engine.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use isoform_model::Diagnostic;
use isoform_model::host::{Cluster, ConnectError, Connection, Host};
use isoform_model::policy::{Policies, PolicyRequest};
use isoform_model::provider::Provider;
use isoform_system::lock;

/// A host that connects to each cluster once. A watch would otherwise run a kubeconfig's credential
/// plugin, and discovery, every few seconds.
pub struct KeptConnections {
    host: Arc<dyn Host>,
    kept: Mutex<Vec<(Connection, Cluster)>>,
}

impl KeptConnections {
    pub fn new(host: Arc<dyn Host>) -> Self {
        Self { host, kept: Mutex::default() }
    }

    /// Has the next run connect anew, with what the kubeconfig says by then.
    pub fn clear(&self) {
        lock(&self.kept).clear();
    }
}

#[async_trait]
impl Host for KeptConnections {
    async fn provider(&self, source: &str) -> Result<Arc<dyn Provider>, Diagnostic> {
        self.host.provider(source).await
    }

    async fn connect(&self, connection: &Connection) -> Result<Cluster, ConnectError> {
        if let Some((_, cluster)) = lock(&self.kept).iter().find(|(own, _)| own == connection) {
            return Ok(cluster.clone());
        }
        let cluster = self.host.connect(connection).await?;
        lock(&self.kept).push((connection.clone(), cluster.clone()));
        Ok(cluster)
    }

    async fn policies(
        &self,
        request: PolicyRequest<'_>,
    ) -> Result<Option<Arc<dyn Policies>>, Vec<Diagnostic>> {
        self.host.policies(request).await
    }
}
