//! A running stand-in, as a test sees it.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use serde_json::Value;
use tokio::runtime::{Builder, Runtime};

use crate::fault::Fault;
use crate::limit::Limit;
use crate::message::{Exchange, Reply, Request};
use crate::server::{self, Server, Vendor};

/// What both vendors' stand-ins offer. All methods block, and paths are those of the OpenAPI file.
///
/// Dropping it stops the server, and panics if the contract was breached.
pub struct StandIn {
    server: Arc<Mutex<Server>>,
    address: SocketAddr,
    runtime: Option<Runtime>,
}

impl StandIn {
    pub(crate) fn start(vendor: &'static Vendor) -> Self {
        let server = Arc::new(Mutex::new(Server::new(vendor)));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a free loopback port");
        listener.set_nonblocking(true).expect("a non-blocking listener");
        let address = listener.local_addr().expect("the listener's address");
        let app = axum::Router::new().fallback(server::serve).with_state(server.clone());
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime.expect("a runtime");
        let serve = async { axum::serve(tokio::net::TcpListener::from_std(listener)?, app).await };
        runtime.spawn(serve);
        Self { server, address, runtime: Some(runtime) }
    }

    pub(crate) fn server(&self) -> MutexGuard<'_, Server> {
        server::lock(&self.server)
    }

    /// The address to give a client in place of the vendor's.
    pub fn url(&self) -> String {
        format!("http://{}{}", self.address, self.server().vendor.prefix)
    }

    /// The one token that is accepted.
    pub fn token(&self) -> &'static str {
        self.server().vendor.token
    }

    /// The requests received since the log was last cleared.
    pub fn requests(&self) -> Vec<Exchange> {
        self.server().log.clone()
    }

    /// The logged requests other than GETs, each as `METHOD /path`.
    pub fn writes(&self) -> Vec<String> {
        let writes = self.requests().into_iter().filter(|request| request.method != "GET");
        writes.map(|request| format!("{} {}", request.method, request.path)).collect()
    }

    /// Forgets the requests received so far.
    pub fn clear_log(&self) {
        self.server().log.clear();
    }

    /// Arms a fault. Of several that match a request, the first armed strikes.
    pub fn inject(&self, fault: Fault) {
        self.server().faults.push(fault);
    }

    /// Disarms all faults.
    pub fn clear_faults(&self) {
        self.server().faults.clear();
    }

    /// Replaces the vendor's rate limit, and starts counting anew.
    pub fn set_rate_limit(&self, requests: usize, window: Duration) {
        self.server().limit = Limit::new(requests, window);
    }

    /// Keeps slow work, such as provisioning, from ending until [`settle`](Self::settle).
    pub fn hold(&self) {
        self.server().store.held = true;
    }

    /// Ends all slow work now.
    pub fn settle(&self) {
        self.server().store.settle();
    }

    /// Does what a person would do in the vendor's console: makes an API call that is not logged,
    /// limited or faulted, and ends its slow work. Returns the reply; panics on a refusal.
    #[track_caller]
    pub fn by_hand(&self, method: &str, target: &str, body: Value) -> Value {
        let mut server = self.server();
        let Reply { status, body, .. } =
            server.carry_out(&Request { body, ..Request::new(method, target) });
        server.store.settle();
        assert!(status < 300, "{method} {target} was refused with {status}: {body}");
        body
    }

    /// The objects stored directly under a path, oldest first, less the soft-deleted ones. Fields
    /// that start with `_` hold what the API never shows.
    pub fn objects(&self, collection: &str) -> Vec<Value> {
        let mut objects = self.server().store.list(collection);
        objects.retain(|object| object["deleted_at"].is_null() && object["revoked_at"].is_null());
        objects
    }

    /// The object stored at a path.
    pub fn object(&self, path: &str) -> Option<Value> {
        self.server().store.get(path)
    }

    /// Overwrites top-level fields of a stored object, as the vendor itself might.
    #[track_caller]
    pub fn edit(&self, path: &str, fields: Value) {
        let edited = self.server().store.patch(path, &fields);
        assert!(edited.is_some(), "nothing is stored at {path}");
    }

    /// Makes a stored object vanish, whatever depends on it.
    #[track_caller]
    pub fn remove(&self, path: &str) {
        let removed = self.server().store.remove(path);
        assert!(removed.is_some(), "nothing is stored at {path}");
    }

    /// Returns the breaches of the contract seen so far, and forgives them.
    pub fn take_breaches(&self) -> Vec<String> {
        std::mem::take(&mut self.server().breaches)
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        // Unlike a plain drop, this is allowed in an asynchronous test.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
        let breaches = self.take_breaches();
        if !breaches.is_empty() {
            let report = format!("the vendor's contract was breached:\n{}", breaches.join("\n"));
            assert!(std::thread::panicking(), "{report}");
            eprintln!("{report}");
        }
    }
}
