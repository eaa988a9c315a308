//! A throwaway Kubernetes cluster for tests: a real etcd, API server and controller manager on
//! loopback, without root, and a simulated node.
//!
//! The node runs nothing. It binds pods and reports on them as their [`Behaviour`] says, serves
//! their logs, provisions claims, and gives load balancers and ingresses an address unless they
//! have the annotation `simulated-node/pending`.

mod api;
mod audit;
mod cluster;
mod control_plane;
pub mod minio;
mod node;
mod pki;
pub mod process;
pub mod tools;
mod user;

use std::hash::{BuildHasher, RandomState};

pub use crate::api::Api;
pub use crate::audit::{Recording, Request};
pub use crate::cluster::{Cluster, Parts};
pub use crate::node::Behaviour;
pub use crate::pki::KeyedCertificate;
pub use crate::user::{Credential, User};

/// The last line in the log of a container that crashed.
pub const CRASH_LOG: &str = "fatal: cannot open the database";

/// The last line in the log of a container that fails its readiness probe.
pub const UNREADY_LOG: &str = "still warming the cache";

/// `prefix` with a random ending, so that runs on one cluster never share a name.
pub fn unique(prefix: &str) -> String {
    format!("{prefix}-{:010x}", RandomState::new().hash_one(()) >> 24)
}
