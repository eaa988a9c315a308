//! Plans and applies a [`Program`](isoform_model::program::Program) through providers.
//!
//! [`Engine::plan`] walks the graph without writing and decides on a step for each resource;
//! [`Engine::apply`] walks it again, carries the steps out, and then deletes what is left over.
//! The engine knows no provider by name, and touches neither files nor the network.

mod api;
mod apply;
mod event;
mod offline;
mod plan;
mod planning;
mod repair;
mod run;
mod saved;
mod values;
mod walk;

pub use api::{
    Applied, DEFAULT_PARALLELISM, Discovered, Engine, Goal, Import, Mode, PlanOptions, Rejected,
    Through,
};
pub use event::{Event, Task, TaskKind};
pub use offline::Manifests;
pub use plan::{ClusterUse, FieldChange, MemberStep, Operation, Plan, Step};
pub use saved::SavedPlan;
