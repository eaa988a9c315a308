//! How the engine reaches providers and clusters.

use std::sync::Arc;

use async_trait::async_trait;

use crate::Diagnostic;
pub use crate::cluster::{Cluster, ConnectError, Connection, ConnectionSource, Identity};
use crate::policy::{Policies, PolicyRequest};
use crate::provider::Provider;

/// The world outside the engine.
#[async_trait]
pub trait Host: Send + Sync {
    /// The provider from `source`: a bundled name, a path or a reference. Asked many times for
    /// one source, so it should keep what it has loaded.
    async fn provider(&self, source: &str) -> Result<Arc<dyn Provider>, Diagnostic>;

    /// Connects and asks the cluster who it is. Never falls back to other settings.
    async fn connect(&self, connection: &Connection) -> Result<Cluster, ConnectError>;

    /// The policies that a run is held to; none if there are no rules.
    async fn policies(
        &self,
        request: PolicyRequest<'_>,
    ) -> Result<Option<Arc<dyn Policies>>, Vec<Diagnostic>> {
        let _ = request;
        Ok(None)
    }
}
