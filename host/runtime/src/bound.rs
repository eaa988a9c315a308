//! What calls share: for a whole run, for one component, and for one configuration of it.

use std::sync::Arc;

use isoform_capabilities::{Binding, Capabilities, Manifest};
use isoform_model::description::Description;

use crate::compile::Compilers;
use crate::guest::Guest;
use crate::limits::{Limits, Queues};
use crate::world::ProviderPre;

/// What all providers of a run share.
pub(crate) struct Shared {
    pub capabilities: Capabilities,
    pub limits: Limits,
    pub queues: Queues,
    pub compilers: Compilers,
}

/// A component that is ready to be called.
pub(crate) struct Loaded {
    pub shared: Arc<Shared>,
    pub name: Arc<str>,
    pub pre: ProviderPre<Guest>,
    pub manifest: Arc<Manifest>,
}

/// A provider with the capabilities that its calls get.
#[derive(Clone)]
pub(crate) struct Bound {
    pub loaded: Arc<Loaded>,
    pub binding: Arc<Binding>,
    /// What its `configure` returned; both are empty if it is not configured.
    pub identity: Arc<str>,
    pub context: Arc<str>,
}

impl Bound {
    pub fn description(&self) -> &Description {
        self.loaded.manifest.description()
    }
}
