//! Plans and applies a [`Program`](isoform_model::program::Program) through providers.
//!
//! [`Engine::plan`] walks the graph without writing and decides on a step for each resource. The
//! result is a [`Plan`]: data that can be shown, stored and read back. [`Engine::apply`] walks the
//! graph again, holds each step to the plan, and then deletes what is left over. The engine knows
//! no provider by name, and touches neither files nor the network.

mod apply;
mod calls;
mod diagnostics;
mod difference;
mod engine;
mod event;
mod import;
mod offline;
mod plan;
mod planning;
mod policy;
mod run;
mod state;
mod status;
mod sync;
mod targets;
mod unchecked;
mod values;
mod walk;

pub use apply::Applied;
pub use difference::Difference;
pub use engine::{DEFAULT_PARALLELISM, Engine};
pub use event::{Event, Task, TaskKind};
pub use import::Import;
pub use isoform_model::provider::{Discovered, Manifests};
pub use offline::{RenderedResource, RenderedStack};
pub use plan::{MemberStep, Mode, Operation, Plan, PlanOptions, Planned, Step, TargetUse};
pub use planning::{Goal, PreparedPlan, Rejected, Rollback};
pub use run::uncompared_secrets;
pub use status::{
    Addition, Condition, Drift, FailedRun, MemberStatus, ObjectStatus, ResourceStatus, StackStatus,
    StatusRequest, Write,
};
pub use targets::Connections;
pub use values::FieldChange;
pub use walk::Through;
