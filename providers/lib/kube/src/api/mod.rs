//! The client of the API server.

pub mod access;
mod context;
mod discovery;
mod eviction;
pub mod records;
mod reply;
mod request;
mod resource;

pub use context::{Context, Stage};
pub(crate) use discovery::nearest_kind;
pub use discovery::{Scopes, is_namespaced, is_served, namespaced_kinds};
pub(crate) use eviction::evict;
pub use reply::Reply;
pub(crate) use reply::{WriteError, WriteResult};
pub(crate) use request::{NO_VERSION, OUTAGE_MS, send};
pub use request::{default_namespace, escape, get, get_as, label_query, root, send_idempotent};
pub use resource::{ApiResource, fetch};
pub(crate) use resource::{readable, selected_pods, selector_query};
