//! The parallel walk: each node is visited once all that it needs is finished.

mod context;
mod lookup;
mod nodes;
mod outputs;
mod placement;
mod recorded;
mod result;
mod schedule;
mod through;
mod visitor;

pub(crate) use context::{NodeContext, Phase};
pub(crate) use outputs::{declare_outputs, outputs};
pub(crate) use placement::Placement;
pub(crate) use recorded::{connect_providers, load_providers};
pub(crate) use result::{Binding, NodeResult, Novelty, Upstream};
pub(crate) use schedule::{ImplicitEdges, Walked, walk};
pub use through::Through;
pub(crate) use visitor::Visitor;
