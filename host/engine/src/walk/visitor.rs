//! What sets one walk apart from another.

use isoform_model::Address;
use isoform_model::program::ResourceSpec;

use super::{NodeContext, NodeResult};
use crate::diagnostics::Fallible;
use crate::run::Run;

/// What a walk is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    /// Checking, with no connection to anything.
    Offline,
    /// Reaching providers and targets, with resources as the state has them.
    Connect,
    Plan,
    Apply,
}

/// What a walk does at resources. All other nodes are treated alike in every walk.
pub(crate) trait Visitor: Sync {
    const PHASE: Phase;

    fn resource(
        &self,
        run: &Run,
        node: &NodeContext,
        spec: ResourceSpec,
    ) -> impl Future<Output = Fallible<NodeResult>> + Send;

    /// Visits a resource that follows `cause`, which the run leaves missing or unready.
    fn blocked(&self, _: &Run, _: &NodeContext, _cause: &Address) -> Fallible<()> {
        Ok(())
    }

    /// Whether nothing more may start, although the run is not interrupted.
    fn stopped(&self, _failed: bool) -> bool {
        false
    }
}
