//! All that the host knows of Kubernetes: kubeconfigs, a cluster's identity, requests, discovery
//! and watches. It checks no grant, and leaves it to the provider to interpret objects.

mod auth;
mod client;
mod collection;
mod connect;
mod connector;
mod discovery;
mod endpoint;
mod feed;
mod kubeconfig;
mod oidc;
mod plugin;
mod request;
mod selection;
mod source;
mod tls;
mod transport;
mod watch;

pub use client::ClusterClient;
pub use collection::Change;
pub use connect::connect;
pub use request::{ClusterRequest, ClusterResponse, escaped};
