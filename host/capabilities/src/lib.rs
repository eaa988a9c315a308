//! Grants, and the doors that they open.
//!
//! A run has one [`Capabilities`]. A configured provider has a [`Binding`] to them, and each of its calls
//! a [`CallContext`], which decides every request from the grants and from what the user wrote in
//! that call's properties.

mod blobs;
mod caller;
mod cluster;
mod error;
mod exec;
mod files;
mod helper;
mod properties;
mod proxy;
mod session;
mod settings;
mod web;

pub use cluster::{Change, ClusterClient, ClusterRequest, ClusterResponse};
pub use error::{CapabilityError, CapabilityErrorKind};
pub use exec::{Command, Process, ProcessEvent};
pub use files::{Entry, EntryKind};
pub use properties::{Credentials, Manifest};
pub use session::{Binding, CallContext, Capabilities, Mode};
pub use settings::Settings;
pub use web::{HttpRequest, HttpResponse, Registry};

/// Locks data that no holder leaves half changed, so that poison can be ignored.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Runs file or certificate work off the threads that serve calls.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, CapabilityError> + Send + 'static,
) -> Result<T, CapabilityError> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|error| CapabilityError::indeterminate(error.to_string()))?
}

/// Makes ring the process's TLS back end, unless the program has chosen one.
#[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds without cmake")]
fn choose_tls() {
    let _ = rustls::crypto::ring::default_provider().install_default();
}
