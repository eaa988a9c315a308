//! A connected cluster.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use isoform_model::host::Cluster;
use isoform_system::Result;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use crate::auth::Authenticator;
use crate::collection::Collection;

/// Requests in flight, watches aside. Each takes a connection.
const PARALLEL: usize = 32;

/// A connected cluster, with all the rights of its account. Clones share connections.
#[derive(Clone)]
pub struct ClusterClient {
    pub(crate) auth: Arc<Authenticator>,
    pub(crate) slots: Arc<Semaphore>,
    pub(crate) discovered: ByPath<tokio::sync::Mutex<Option<Discovered>>>,
    pub(crate) watches: ByPath<Collection>,
}

type ByPath<T> = Arc<Mutex<HashMap<String, Arc<T>>>>;

/// The last answer to the discovery of one group version.
pub(crate) struct Discovered {
    pub started: Instant,
    pub ended: Instant,
    /// Each kind's entry, as JSON.
    pub kinds: Result<HashMap<String, String>>,
}

impl ClusterClient {
    pub(crate) fn new(auth: Authenticator) -> Self {
        let (auth, slots) = (Arc::new(auth), Arc::new(Semaphore::new(PARALLEL)));
        Self { auth, slots, discovered: Arc::default(), watches: Arc::default() }
    }

    /// The client of a cluster that [`connect`](crate::connect()) returned.
    pub fn of(cluster: &Cluster) -> Option<Self> {
        cluster.transport.downcast_ref().cloned()
    }

    /// The connection's default namespace.
    pub fn namespace(&self) -> &str {
        &self.auth.selection.namespace
    }

    /// The server's address, without credentials.
    pub fn server(&self) -> &str {
        &self.auth.endpoint.server
    }
}
