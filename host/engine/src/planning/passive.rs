//! Reaching the program's providers and clusters without planning any resource.

use std::collections::HashMap;

use isoform_model::program::{NodeId, NodeKind, Program, ResourceSpec};

use super::kept;
use crate::run::{Fallible, Run};
use crate::walk::{Done, Phase, Site, Visitor, Walked, walk};

struct Passive<'a>(&'a Run);

impl Visitor for Passive<'_> {
    const PHASE: Phase = Phase::Passive;

    fn run(&self) -> &Run {
        self.0
    }

    async fn resource(&self, site: &Site, _: ResourceSpec) -> Fallible<Done> {
        kept(self.0, site.address(), self.0.ledger.current(site.address())).await
    }
}

/// Evaluates the providers and clusters, with resources as the state has them, so that stored
/// records are reached with the newest settings. What fails matters only once it is needed.
pub(crate) async fn reach(run: &Run, program: &Program) -> Walked {
    let wanted =
        |id: &NodeId| !program.partial && matches!(id.kind, NodeKind::Provider | NodeKind::Cluster);
    walk(&Passive(run), program, wanted, &HashMap::new()).await
}
