//! The cluster capability: requests, discovery and watches within the API groups of a grant.

mod rules;

use std::time::Duration;

use isoform_kube::{Change, ClusterClient, ClusterRequest, ClusterResponse};
use isoform_model::grants::ClusterGrant;
use isoform_system::{CapabilityError, Result};
use serde_json::json;

use crate::context::CallContext;
use crate::properties::Mode;
use crate::refusal::Refusal;

impl CallContext {
    /// The default namespace and the server's address, as JSON.
    pub fn cluster_info(&self) -> Result<String> {
        self.cluster_grant()?;
        let client = self.cluster(Ok(()))?;
        Ok(json!({"namespace": client.namespace(), "server": client.server()}).to_string())
    }

    /// Sends a request that the grant allows.
    pub async fn cluster_send(&self, request: ClusterRequest) -> Result<ClusterResponse> {
        let decision = rules::check(self.cluster_grant()?, &request, self.mode == Mode::Write);
        self.cluster(decision)?.send_for(request, &self.caller).await
    }

    /// The discovery entry of a kind, as JSON; none if it is not served.
    pub async fn discover(
        &self,
        api_version: &str,
        kind: &str,
        fresh: bool,
    ) -> Result<Option<String>> {
        let path =
            format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" });
        let grant = self.cluster_grant()?;
        let Some(group) = rules::group_version(&path) else { return Ok(None) };
        let decision = rules::check_group(grant, &group, || format!("use {api_version}/{kind}"));
        self.cluster(decision)?.discover(&path, kind, fresh, &self.caller).await
    }

    /// Waits until an object is newer than the version `seen`; an empty one asks how it is now.
    pub async fn watch(
        &self,
        collection: &str,
        name: &str,
        seen: &str,
        time: Duration,
    ) -> Result<Change> {
        let collection = collection.trim_end_matches('/');
        let decision = rules::check_watch(self.cluster_grant()?, collection, name);
        self.cluster(decision)?.watch(collection, name, seen, time, &self.caller).await
    }

    fn cluster_grant(&self) -> Result<&ClusterGrant> {
        let refusal = || Refusal::needs("use a cluster", r#""cluster": {"groups": [...]}"#);
        self.grants().cluster.as_ref().ok_or_else(|| self.refuse(refusal()))
    }

    /// The cluster, if the `decision` allows the request.
    fn cluster(&self, decision: Result<(), Refusal>) -> Result<&ClusterClient> {
        decision.map_err(|refusal| self.refuse(refusal))?;
        let offline = || CapabilityError::failed("there is no cluster in an offline call");
        self.binding.cluster.as_ref().ok_or_else(offline)
    }
}
