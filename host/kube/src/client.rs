//! A connected cluster.

use std::sync::Arc;
use std::time::Duration;

use isoform_model::host::Cluster;
use isoform_net::Caller;
use isoform_system::Result;

use crate::collection::Change;
use crate::discovery::Discovery;
use crate::request::{ClusterRequest, ClusterResponse};
use crate::transport::Transport;
use crate::watch::Watches;

/// A connected cluster, with all the rights of its account. Clones share connections.
#[derive(Clone)]
pub struct ClusterClient {
    transport: Arc<Transport>,
    discovery: Arc<Discovery>,
    watches: Watches,
}

impl ClusterClient {
    pub(crate) fn new(transport: Transport) -> Self {
        let transport = Arc::new(transport);
        Self { watches: Watches::new(transport.clone()), transport, discovery: Arc::default() }
    }

    /// The client of a cluster that [`connect`](crate::connect()) returned.
    pub fn of(cluster: &Cluster) -> Option<Self> {
        cluster.transport.downcast_ref().cloned()
    }

    /// The connection's default namespace.
    pub fn namespace(&self) -> &str {
        &self.transport.auth.selection.namespace
    }

    /// The server's address, without credentials.
    pub fn server(&self) -> &str {
        &self.transport.auth.endpoint.server
    }

    /// Sends a request of the host's own, again if that is safe. An interrupt does not stop its
    /// retries: the state must be written all the more then.
    pub async fn send(&self, request: ClusterRequest) -> Result<ClusterResponse> {
        self.send_for(&Caller::host(&self.transport.auth.settings), request).await
    }

    /// Sends a request within the time that `caller` has left.
    pub async fn send_for(
        &self,
        caller: &Caller,
        request: ClusterRequest,
    ) -> Result<ClusterResponse> {
        self.transport.send(request, caller).await
    }

    /// The entry of `kind` in the group version at `path`, as JSON; none if it is not served.
    pub async fn discover(
        &self,
        caller: &Caller,
        (path, kind): (&str, &str),
        fresh: bool,
    ) -> Result<Option<String>> {
        self.discovery.find(&self.transport, path, kind, fresh, caller).await
    }

    /// Waits until an object is newer than the version `seen`; an empty one asks how it is now.
    pub async fn watch(
        &self,
        caller: &Caller,
        (collection, name): (&str, &str),
        seen: &str,
        time: Duration,
    ) -> Result<Change> {
        self.watches.wait(collection, name, seen, time, caller).await
    }
}
