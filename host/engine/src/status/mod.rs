//! How the resources of a state are doing: their health and drift. Nothing here writes.

mod drift;
mod judge;
mod read;
mod report;
mod request;
mod rule;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use isoform_model::Diagnostic;
use isoform_model::formula::Interpreter;
use isoform_model::record::{Health, Record, Status};
use isoform_model::state::{Intent, State};
pub use report::{
    Addition, Condition, Drift, FailedRun, MemberStatus, ObjectStatus, ResourceStatus, StackStatus,
    Write,
};
pub use request::StatusRequest;

use crate::run::Run;
use crate::walk::{connect_providers, load_providers};
use crate::{Connections, Engine, PlanOptions, PreparedPlan, TargetUse};

impl Engine {
    /// Reads the live objects of the selected records. One that cannot be read, if only because
    /// the run is interrupted, is [`Condition::Unknown`]. It uses and adds to `connections`.
    pub async fn status(
        &self,
        request: StatusRequest<'_>,
        connections: &mut Connections,
    ) -> Result<Vec<ResourceStatus>, Vec<Diagnostic>> {
        let StatusRequest { state, selected, program, .. } = request;
        // Each resource is read where it is, wherever the names of the stack lead by now.
        let options = PlanOptions { allow_move: true, ..PlanOptions::default() };
        let run = Run::new(self, state.clone(), options, None, false)?;
        run.targets.reuse(connections.clone());
        let mut records = current(state);
        records.retain(|record| selected(record));
        match program {
            Some(program) if records.iter().any(|record| record.place.cluster.is_some()) => {
                connect_providers(&run, program).await;
            }
            Some(program) => load_providers(&run, program).await,
            None => {}
        }
        // All is read before any text is scrubbed, since a log may print another object's secret.
        let sightings = read::all(&run, request, records).await;
        *connections = run.targets.connections();
        let judge = |(record, sighting)| judge::resource(state, &self.scrubber, record, sighting);
        Ok(sightings.into_iter().map(judge).collect())
    }

    /// Gives each step whose object is unhealthy its [`trouble`](crate::Step::trouble), judging as
    /// [`status`](Self::status) does. It reads again what the plan's own read may have passed:
    /// what nobody waits for, and what is on a cluster, where an object can exempt itself.
    pub async fn check_health(&self, prepared: &mut PreparedPlan, interpreter: Interpreter) {
        let PreparedPlan { plan, run, schedule, .. } = prepared;
        let (state, decisions) = (&run.state.view(Clone::clone), &schedule.decisions);
        let selected = &|record: &Record| {
            let is_in_doubt = record.place.cluster.is_some()
                || record.metadata.skip_readiness
                || record.health != Health::Ready;
            is_in_doubt && decisions.on(record).is_some()
        };
        let request =
            StatusRequest { state, selected, program: None, interpreter, has_directory: true };
        let records = state.records.values().filter(|record| selected(record)).cloned().collect();
        let mut troubles = HashMap::new();
        for (record, sighting) in read::all(run, request, records).await {
            let status = judge::resource(state, &self.scrubber, record, sighting);
            troubles.extend(status.trouble().map(|trouble| (status.address, trouble)));
        }
        for step in plan.steps.iter_mut().filter(|step| step.planned.is_some()) {
            step.trouble = troubles.remove(&step.address);
        }
    }
}

impl StackStatus {
    /// Sums up the `resources` of the part of `state` that is `selected`.
    pub fn new(
        state: &State,
        selected: &dyn Fn(&Record) -> bool,
        mut resources: Vec<ResourceStatus>,
    ) -> Self {
        resources.sort_by(|a, b| (&a.address, &a.key).cmp(&(&b.address, &b.key)));
        let used: BTreeSet<_> = resources.iter().filter_map(|it| it.cluster.as_deref()).collect();
        let clusters = used.into_iter().filter_map(|id| {
            let known = state.clusters.get(id)?;
            let name = known.names.first().map(|name| name.to_string());
            Some(TargetUse { name, id: Some(id.into()), label: known.label.clone() })
        });
        let old = state.records.values().filter(|it| !it.status.is_current() && selected(it));
        let objects = |record: &Arc<Record>| {
            let is_set = record.status == Status::Dropped;
            vec![record.address.clone(); if is_set { record.object.members.len() } else { 1 }]
        };
        let mut awaiting_deletion: Vec<_> = old.flat_map(objects).collect();
        awaiting_deletion.sort();
        Self { clusters: clusters.collect(), resources, awaiting_deletion, ..Self::default() }
    }
}

/// The records that their addresses mean, and those that open creates would make. An object that
/// was deleted to make way for such a create is not missed.
fn current(state: &State) -> Vec<Arc<Record>> {
    let creates = state.intents.values().filter_map(Intent::as_create);
    let mut records: Vec<_> = creates.map(|(record, _)| record).collect();
    let coming: HashSet<_> = records.iter().map(|record| record.address.clone()).collect();
    let stored = state.records.values().filter(|record| match record.status {
        Status::Gone => !coming.contains(&record.address),
        status => status.is_current(),
    });
    records.extend(stored.cloned());
    records
}
