//! What the engine says while it works.

use std::sync::Arc;

use isoform_model::provider::Report;
use isoform_model::{Address, ResourceType};

use crate::Operation;

/// Something that happened. Its text may hold secrets: scrub it before showing it.
#[derive(Clone, Debug)]
pub enum Event {
    /// A task began.
    Started(Arc<Task>),
    /// It has something to say.
    Reported(Arc<Task>, Report),
    /// It ended; every task that began does. Errors come with the result of the whole operation.
    Finished {
        /// The task.
        task: Arc<Task>,
        /// Whether it did its job.
        succeeded: bool,
    },
}

/// Something that takes time.
#[derive(Debug)]
pub struct Task {
    /// Unique in the process.
    pub id: u64,
    /// The resource, or empty.
    pub address: Address,
    /// What is being done.
    pub kind: TaskKind,
}

/// What a task does.
#[derive(Debug)]
pub enum TaskKind {
    /// Anything that writes nothing, in words: "connecting to cluster `main`", "planning api".
    Preparing(String),
    /// A step of an apply. A replacement is a `Replace` that makes the successor and a `Delete`
    /// of the old object, in either order.
    Step(Operation, ResourceType),
}
