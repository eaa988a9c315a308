//! Resources that a run leaves alone, and that hand on what the state has of them.

use std::collections::HashMap;
use std::sync::Arc;

use isoform_model::description::Mark;
use isoform_model::program::{NodeId, NodeKind, Program, ResourceSpec};
use isoform_model::record::{Health, Record, Status};

use super::{NodeContext, NodeResult, Phase, Visitor, Walked, walk};
use crate::diagnostics::Fallible;
use crate::run::Run;

impl NodeContext<'_> {
    /// What dependents see of a resource that the run leaves alone. One that is missing or was
    /// never ready holds them back.
    pub(crate) async fn as_recorded(&self, record: Option<Arc<Record>>) -> Fallible<NodeResult> {
        let (run, blocked) = (self.run, || NodeResult::blocked(self.address()));
        let Some(record) = record else { return Ok(blocked()) };
        if has_ephemerals(run, &record).await {
            run.calls.unless_interrupted(run.refresh_stored(&record)).await?;
        }
        let usable = run.state.record(&record.key).filter(|it| {
            it.status != Status::Gone && (!run.converging || it.health != Health::Unready)
        });
        Ok(usable.map_or_else(blocked, |it| NodeResult::of_record(&run.state, &it)))
    }
}

async fn has_ephemerals(run: &Run, record: &Record) -> bool {
    let source = run.state.view(|s| s.providers.get(&record.provider).map(|p| p.source.clone()));
    let Ok(provider) = run.engine.host.provider(&source.unwrap_or_default()).await else {
        return false;
    };
    let described = provider.description().resource(&record.object.kind);
    described.is_some_and(|described| described.outputs.marked(Mark::Ephemeral).next().is_some())
}

struct Recorded;

impl Visitor for Recorded {
    const PHASE: Phase = Phase::Connect;

    async fn resource(&self, node: &NodeContext<'_>, _: ResourceSpec) -> Fallible<NodeResult> {
        node.as_recorded(node.run.state.current(node.address())).await
    }
}

/// Evaluates the providers and targets, with resources as the state has them, so that stored
/// records are reached with the newest settings. What fails matters only once it is needed.
pub(crate) async fn connect_providers(run: &Run, program: &Program) -> Walked {
    let wanted =
        |id: &NodeId| !program.partial && matches!(id.kind, NodeKind::Provider | NodeKind::Cluster);
    walk(run, &Recorded, program, wanted, &HashMap::new()).await
}

/// The same for the providers alone, when no record on a cluster is to be reached.
pub(crate) async fn load_providers(run: &Run, program: &Program) {
    let wanted = |id: &NodeId| !program.partial && id.kind == NodeKind::Provider;
    walk(run, &Recorded, program, wanted, &HashMap::new()).await;
}
