//! The cluster door: transport, discovery and watches. What objects mean is the provider's affair.

mod access;
mod client;
mod connect;
mod discovery;
mod feed;
mod kubeconfig;
mod oidc;
mod plugin;
mod rules;
mod selection;
mod source;
mod tls;
mod transport;
mod watch;

use std::sync::Arc;
use std::time::Duration;

use isoform_model::grants::ClusterGrant;
use isoform_model::host::Cluster;
use serde_json::{Value as Json, json};

pub(crate) use connect::connect;
use discovery::Discovery;
use rules::Target;
use transport::Transport;
use watch::Watches;

use crate::caller::Caller;
use crate::error::Refusal;
use crate::{CallContext, CapabilityError, Mode, Settings};

/// A request to an API server.
#[derive(Clone, Default)]
pub struct ClusterRequest {
    /// In upper case.
    pub method: String,
    /// Path and query.
    pub path: String,
    /// JSON, unless this says otherwise.
    pub content_type: Option<String>,
    /// JSON or else anything, unless this says otherwise.
    pub accept: Option<String>,
    /// May be empty.
    pub body: Vec<u8>,
}

impl ClusterRequest {
    /// A GET of a path and query.
    pub fn get(path: &str) -> Self {
        Self { method: "GET".into(), path: path.into(), ..Self::default() }
    }
}

/// What an API server answered.
#[derive(Clone, Debug)]
pub struct ClusterResponse {
    /// The HTTP status.
    pub status: u16,
    /// The texts of its `Warning` headers.
    pub warnings: Vec<String>,
    /// The whole body.
    pub body: Vec<u8>,
}

impl ClusterResponse {
    fn json(&self) -> Option<Json> {
        serde_json::from_slice(&self.body).ok()
    }

    /// A 404 of the API server's own, and not a gateway's page.
    fn is_not_found(&self) -> bool {
        self.status == 404
            && (self.body.trim_ascii() == b"404 page not found"
                || self.json().is_some_and(|body| body["kind"] == "Status"))
    }

    fn failure(&self, action: &str) -> CapabilityError {
        let said = match self.json().unwrap_or_default()["message"].as_str() {
            Some(message) => message.to_owned(),
            None => String::from_utf8_lossy(&self.body).trim().chars().take(200).collect(),
        };
        CapabilityError::failed(format!(
            "cannot {action}: the server answered {}: {said}",
            self.status
        ))
    }
}

/// What became of a watched object. Objects are JSON text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// It is newer than the version seen.
    Changed(String),
    /// It does not exist; with its last state, if the host saw it go.
    Gone(Option<String>),
    /// Nothing happened in time.
    Quiet,
}

/// A connected cluster, with all the rights of its account. Clones share connections.
#[derive(Clone)]
pub struct ClusterClient {
    settings: Arc<Settings>,
    transport: Arc<Transport>,
    discovery: Arc<Discovery>,
    watches: Watches,
}

impl ClusterClient {
    fn new(settings: &Arc<Settings>, transport: Transport) -> Self {
        let (settings, transport) = (settings.clone(), Arc::new(transport));
        Self { settings, transport, discovery: Arc::default(), watches: Watches::default() }
    }

    /// The client of a cluster that [`crate::Capabilities::connect`] returned.
    pub fn of(cluster: &Cluster) -> Option<Self> {
        cluster.transport.downcast_ref().cloned()
    }

    /// The connection's default namespace.
    pub fn namespace(&self) -> &str {
        self.transport.access.namespace()
    }

    /// Sends a request, again if that is safe. No grant is checked, and an interrupt does not stop
    /// its retries: the state must be written all the more then.
    pub async fn send(&self, request: ClusterRequest) -> Result<ClusterResponse, CapabilityError> {
        self.transport.send(request, &Caller::host(&self.settings)).await
    }

    /// [`send`](Self::send), with a body that is JSON or empty.
    pub async fn request(
        &self,
        method: &str,
        path: &str,
        body: Vec<u8>,
    ) -> Result<ClusterResponse, CapabilityError> {
        self.send(ClusterRequest { method: method.into(), body, ..ClusterRequest::get(path) }).await
    }
}

impl CallContext {
    /// The default namespace and the server's address, as JSON.
    pub fn cluster_info(&self) -> Result<String, CapabilityError> {
        self.cluster_grant()?;
        let client = self.cluster()?;
        let server = &client.transport.access.server;
        Ok(json!({"namespace": client.namespace(), "server": server}).to_string())
    }

    /// Sends a request that the grant allows.
    pub async fn cluster_send(
        &self,
        request: ClusterRequest,
    ) -> Result<ClusterResponse, CapabilityError> {
        let decision = rules::check(self.cluster_grant()?, &request, self.mode == Mode::Write);
        decision.map_err(|refusal| self.refuse(refusal))?;
        self.cluster()?.transport.send(request, &self.caller).await
    }

    /// The discovery entry of a kind, as JSON; none if it is not served.
    pub async fn discover(
        &self,
        api_version: &str,
        kind: &str,
        fresh: bool,
    ) -> Result<Option<String>, CapabilityError> {
        let path =
            format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" });
        let grant = self.cluster_grant()?;
        match rules::target(&path) {
            Ok(Target::Group(group, rest)) if rest.is_empty() && !path.ends_with('/') => {
                let decision =
                    rules::check_group(grant, &group, || format!("use {api_version}/{kind}"));
                decision.map_err(|refusal| self.refuse(refusal))?;
            }
            _ => return Ok(None),
        }
        let client = self.cluster()?;
        client.discovery.find(&client.transport, &path, kind, fresh, &self.caller).await
    }

    /// Waits until an object is newer than the version `seen`; an empty one asks how it is now.
    pub async fn watch(
        &self,
        collection: &str,
        name: &str,
        seen: &str,
        time: Duration,
    ) -> Result<Change, CapabilityError> {
        let grant = self.cluster_grant()?;
        let collection = collection.trim_end_matches('/');
        let action = || format!("watch {collection}/{name}");
        let escaped = percent_encoding::utf8_percent_encode(name, watch::ESCAPED);
        let decision = match rules::target(&format!("{collection}/{escaped}")) {
            Ok(Target::Group(group, rest)) if rest.len() == 2 && rest[1] == name => {
                rules::check_group(grant, &group, action)
            }
            Ok(_) => Err(Refusal::new(action(), "that is not an object of a collection")),
            Err(reason) => Err(Refusal::new(action(), reason)),
        };
        decision.map_err(|refusal| self.refuse(refusal))?;
        let client = self.cluster()?;
        client.watches.wait(&client.transport, (collection, name), seen, time, &self.caller).await
    }

    fn cluster_grant(&self) -> Result<&ClusterGrant, CapabilityError> {
        let refusal = || Refusal::needs("use a cluster", r#""cluster": {"groups": [...]}"#);
        self.grants().cluster.as_ref().ok_or_else(|| self.refuse(refusal()))
    }

    fn cluster(&self) -> Result<&ClusterClient, CapabilityError> {
        let offline = || CapabilityError::failed("there is no cluster in an offline call");
        self.binding.cluster.as_ref().ok_or_else(offline)
    }
}
