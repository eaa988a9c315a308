//! Where a project's state is, and the keys to it.

use isoform_model::Diagnostic;
use isoform_runtime::Runtime;
use isoform_state::{Backend, Environment, Keyring, Location};
use tokio::sync::OnceCell;

use crate::state_cluster::Ambient;

/// The backend of a project, opened when it is first needed.
pub struct Store {
    pub environment: Environment,
    pub location: Location,
    pub keyring: Keyring,
    /// Reaches the cluster of a backend that lives in one.
    pub runtime: Runtime,
    pub backend: OnceCell<Backend>,
}

impl Store {
    pub async fn backend(&self) -> Result<&Backend, Diagnostic> {
        self.backend.get_or_try_init(|| self.open(&self.location, self.keyring.clone())).await
    }

    /// Any backend, with this project's environment.
    pub async fn open(&self, location: &Location, keyring: Keyring) -> Result<Backend, Diagnostic> {
        Backend::open(location, &self.environment, keyring, &Ambient(&self.runtime)).await
    }
}
