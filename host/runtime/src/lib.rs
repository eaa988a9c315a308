//! Runs provider components in a sandbox.
//!
//! Each call gets a fresh instance that has no environment, files or sockets, only the capabilities
//! that it is granted.
//!
//! ```no_run
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! use isoform_runtime::{Runtime, Settings};
//!
//! let runtime = Runtime::new(Settings::default());
//! match runtime.load("./acme.wasm", std::fs::read("acme.wasm")?).await {
//!     Ok(provider) => println!("{:#?}", provider.description().grants_in_words()),
//!     Err(error) => eprintln!("{error}"),
//! }
//! # Ok(()) }
//! ```

mod bound;
mod cache;
mod call;
mod compile;
mod defaults;
mod drift;
mod exchange;
mod guest;
mod imports;
mod instance;
mod limits;
mod log;
mod provider;
mod reply;
mod wasi;
mod world;

use std::borrow::Cow;
use std::sync::Arc;

use isoform_capabilities::Capabilities;
pub use isoform_capabilities::{
    CapabilityError, ClusterClient, ClusterRequest, Registry, Settings,
};
use isoform_model::Diagnostic;
use isoform_model::host::{Cluster, ConnectError, Connection};
use isoform_model::provider::Provider;
pub use limits::Limits;

/// Loads providers and connects to clusters. Clones share everything.
#[derive(Clone)]
pub struct Runtime(Arc<bound::Shared>);

impl Runtime {
    /// Does no work until it is used. Its methods need a tokio runtime with time and I/O.
    pub fn new(settings: Settings) -> Self {
        Self::with_limits(settings, Limits::default())
    }

    /// Like [`new`](Self::new), with other limits on each call.
    pub fn with_limits(settings: Settings, limits: Limits) -> Self {
        let (capabilities, queues) = (Capabilities::new(settings), limits::Queues::new());
        let compilers = compile::Compilers::default();
        Self(Arc::new(bound::Shared { capabilities, limits, queues, compilers }))
    }

    /// Compiles a component, or finds it in the cache, and asks it to describe itself with no
    /// capability. `source` names it in errors.
    ///
    /// Its calls get all the grants that it asks for, so get the user's consent to those first.
    pub async fn load(
        &self,
        source: &str,
        bytes: impl Into<Cow<'static, [u8]>>,
    ) -> Result<Arc<dyn Provider>, Diagnostic> {
        provider::load(&self.0, source, bytes.into()).await
    }

    /// Connects and asks the cluster who it is. Never falls back to other settings.
    pub async fn connect(&self, connection: &Connection) -> Result<Cluster, ConnectError> {
        self.0.capabilities.connect(connection).await
    }

    /// The OCI registry that a host or a reference names, signed in to as Docker would.
    pub fn registry(&self, reference: &str) -> Result<Registry, CapabilityError> {
        self.0.capabilities.registry(reference)
    }
}
