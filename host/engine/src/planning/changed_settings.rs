//! Following a changed setting into secrets, in a run that cannot compare those.
//!
//! With `host` changed, `postgres://app:${config.password}@${config.host}` is the same stand-in as
//! before. So the program is also evaluated with `host` unknown, and what that makes unknown changes.

use std::collections::HashMap;

use isoform_model::Path;
use isoform_model::program::{NodeId, NodeKind, Program, ResourceSpec};
use parking_lot::Mutex;

use crate::diagnostics::Fallible;
use crate::run::Run;
use crate::walk::{NodeContext, NodeResult, Phase, Visitor, walk};

/// Paths in the properties of resources, and in the values of other nodes.
type Places = HashMap<NodeId, Vec<Path>>;

/// Notes in `run` what follows from the settings that differ from the deployed ones.
pub(super) async fn follow(run: &Run, program: &Program) {
    let Some(probe) = &program.with_changed_settings_unknown else { return };
    let (anyway, mut places) = (unknowns(run, program).await, unknowns(run, probe).await);
    for (id, paths) in &mut places {
        paths.retain(|path| anyway.get(id).is_none_or(|known| !known.contains(path)));
    }
    places.retain(|_, paths| !paths.is_empty());
    run.state.observed.lock().follow_settings = places;
}

async fn unknowns(run: &Run, program: &Program) -> Places {
    let collector = Collector::default();
    let wanted = |id: &NodeId| id.kind == NodeKind::Resource;
    let results = walk(run, &collector, program, wanted, &HashMap::new()).await.results;
    let values = results.into_iter().filter(|(id, _)| id.kind == NodeKind::Value);
    let values = values.map(|(id, result)| (id, result.value.unknown_paths()));
    values.chain(collector.0.into_inner()).collect()
}

#[derive(Default)]
struct Collector(Mutex<Places>);

impl Visitor for Collector {
    const PHASE: Phase = Phase::Offline;

    async fn resource(&self, node: &NodeContext<'_>, spec: ResourceSpec) -> Fallible<NodeResult> {
        self.0.lock().insert(node.id.clone(), spec.subject.properties.unknown_paths());
        Ok(match node.run.state.current(node.address()) {
            Some(record) => NodeResult::of_record(&node.run.state, &record),
            None => NodeResult::unknown(node.upstream.clone()),
        })
    }
}
