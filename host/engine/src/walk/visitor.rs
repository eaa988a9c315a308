//! What sets one walk apart from another.

use isoform_model::Address;
use isoform_model::program::ResourceSpec;

use super::{NodeContext, NodeResult, Phase};
use crate::diagnostics::Fallible;

/// What a walk does at resources. All other nodes are treated alike in every walk.
pub(crate) trait Visitor: Sync {
    const PHASE: Phase;

    fn resource(
        &self,
        node: &NodeContext,
        spec: ResourceSpec,
    ) -> impl Future<Output = Fallible<NodeResult>> + Send;

    /// Visits a resource that follows `cause`, which the run leaves missing or unready.
    fn blocked(&self, _: &NodeContext, _cause: &Address) -> Fallible<()> {
        Ok(())
    }

    /// Whether nothing more may start, although the run is not interrupted.
    fn stopped(&self, _failed: bool) -> bool {
        false
    }
}
