//! What a provider may reach, and the grants that allow it.
//!
//! A run has one [`Capabilities`]. A configured provider has a [`Binding`] to them, and each of its
//! calls a [`CallContext`], which decides every request from the grants and from what the user
//! wrote in that call's properties.

mod binding;
mod cache;
mod cluster;
mod context;
mod exec;
mod files;
mod http;
mod process;
mod properties;
mod refusal;
mod widening;

pub use binding::{Binding, Capabilities};
pub use context::CallContext;
pub use exec::Command;
pub use files::{Entry, EntryKind};
pub use http::HttpRequest;
pub use isoform_kube::{Change, ClusterClient, ClusterRequest, ClusterResponse};
pub use isoform_net::HttpResponse;
pub use isoform_oci::Registry;
pub use isoform_system::{CapabilityError, CapabilityErrorKind, Settings};
pub use process::{Process, ProcessEvent};
pub use properties::{Credentials, Manifest, Mode};
