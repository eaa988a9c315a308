//! The settings that all of the engine's operations share.

use std::sync::Arc;

use isoform_model::Scrubber;
use isoform_model::host::Host;
use tokio_util::sync::CancellationToken;

use crate::Event;

/// A good [`Engine::parallelism`]: enough to keep an API server busy from one core.
pub const DEFAULT_PARALLELISM: usize = 32;

/// Works on one stack.
#[derive(Clone)]
pub struct Engine {
    /// Gives providers and connections.
    pub host: Arc<dyn Host>,
    /// The stack's name.
    pub stack: Arc<str>,
    /// Learns every secret that the engine meets.
    pub scrubber: Scrubber,
    /// Once cancelled, nothing new starts, waits end, and what finished is recorded.
    pub interrupt: CancellationToken,
    /// Hears what happens.
    pub observer: Arc<dyn Fn(Event) + Send + Sync>,
    /// How many provider calls may work at once. With 1, steps run strictly one after another.
    pub parallelism: usize,
}
