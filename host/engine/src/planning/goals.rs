//! The stages of planning an `up`, a `destroy` and a `refresh`.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use futures::future::join_all;
use isoform_model::program::{NodeId, Program};
use isoform_model::record::{Key, Record, Status};
use isoform_model::state::{Change, Intent};
use isoform_model::{Address, Diagnostic};

use super::arrange::{arrange, plan_deletions};
use super::context::Context;
use super::controlled::{self, Controls};
use super::early_deletes::{DeleteBeforeCreate, EarlyDeletes};
use super::generations::Generations;
use super::orphans::{Orphans, Removal};
use super::planner::decide_all;
use super::steps::{self, Steps};
use super::{
    Decision, Decisions, Losses, changed_settings, guards, keys, policies, protection, renames,
};
use crate::Step;
use crate::diagnostics::{Fallible, all, none};
use crate::run::Run;
use crate::values::{FieldChange, assume_same_secrets, changes};
use crate::walk::{ImplicitEdges, Walked, outputs};

/// What planning finds, errors included.
#[derive(Default)]
pub(super) struct Draft {
    pub(super) steps: Vec<Step>,
    pub(super) outputs: Vec<FieldChange>,
    pub(super) deletes: BTreeMap<Key, Address>,
    pub(super) diagnostics: Vec<Diagnostic>,
    pub(super) schedule: Schedule,
}

/// How a plan's steps are carried out. A stored plan gets this anew from its providers.
#[derive(Default)]
pub(crate) struct Schedule {
    pub(crate) decisions: Decisions,
    pub(crate) implicit: HashMap<NodeId, ImplicitEdges>,
    pub(crate) early: HashMap<Address, DeleteBeforeCreate>,
    /// For each scope, the keys that any write may make if they are missing.
    pub(crate) ensured: HashMap<Arc<str>, BTreeSet<String>>,
    /// The records that may be dropped without deleting their objects.
    pub(crate) forgets: HashSet<Key>,
    pub(crate) generations: Generations,
    pub(crate) losses: Losses,
}

/// `renamed` has the former addresses of the records that the run has renamed already.
pub(super) async fn up(
    run: &Run,
    program: &Program,
    renamed: HashMap<Address, Address>,
) -> Fallible<Draft> {
    run.state.commit(vec![Change::Begin(run.seeds.lineage())]).await?;
    changed_settings::follow(run, program).await;
    let (mut decisions, mut walked) = decide_all(run, program, renamed).await?;
    settle(run).await?;
    let renames = renames::evident(&Context::new(run, &decisions));
    if !renames.is_empty() {
        for (from, to) in renames {
            run.state.rename(&from, &to).await?;
            decisions.renamed.insert(to, from);
        }
        (decisions, walked) = decide_all(run, program, decisions.renamed).await?;
        settle(run).await?;
    }
    if controlled::note_handovers(&run.state, &decisions) {
        (decisions, walked) = decide_all(run, program, decisions.renamed).await?;
    }
    let cx = Context::new(run, &decisions);
    // A revision says itself where each resource was, and under which address.
    let is_up = run.revision.is_none();
    if is_up {
        none(guards::moves(&cx, &run.targets))?;
    }
    let review = [
        keys::review(&decisions, &walked),
        Controls::of(&decisions).warnings(&walked.edges),
        guards::former_addresses(&cx),
        if is_up { renames::suspected(&cx) } else { Vec::new() },
        guards::left_alone(&cx),
    ];

    let mut draft = remove_orphans(run, decisions, &walked).await?;
    draft.diagnostics.splice(..0, review.concat());
    let stored = run.state.view(|state| state.outputs.clone());
    let mut outputs = outputs(&stored, program, &walked, true);
    if run.is_redacted {
        assume_same_secrets(&stored, &mut outputs);
    }
    draft.outputs = changes(Some(&stored), Some(&outputs));
    Ok(draft)
}

/// With no decisions, every selected record is an orphan.
pub(super) async fn destroy(run: &Run) -> Fallible<Draft> {
    settle(run).await?;
    remove_orphans(run, Decisions::default(), &Walked::default()).await
}

async fn remove_orphans(run: &Run, mut decisions: Decisions, walked: &Walked) -> Fallible<Draft> {
    // A target that does not answer is to be found out before the first write.
    let deleted = Orphans::of(&Context::new(run, &decisions)).deleted().cloned().collect();
    refresh_all(run, deleted).await?;
    let (mut orphans, early_deletes, implicit) = arrange(run, &mut decisions, walked).await?;
    let (cx, early) = (&Context::new(run, &decisions), &early_deletes.keys());
    let mut diagnostics = protection::review(cx, &orphans);
    let mut deletions = plan_deletions(run, cx, &orphans, early).await?;
    if run.converging {
        diagnostics.extend(orphans.spare_in_use(cx, &mut deletions));
    }
    diagnostics.extend(protection::review_contents(cx, &deletions));
    diagnostics.extend(guards::turned_edges(cx, &orphans));
    diagnostics.extend(policies::review(run, &decisions, &deletions).await?);
    let losses = Losses::of(&decisions, &deletions, !run.converging);
    let steps = Steps { cx, orphans: &orphans, early, deletions: &deletions, losses: &losses };
    let steps = steps.list(&implicit);

    let deletes = orphans.deleted().chain(decisions.iter().filter_map(Decision::deleted_first));
    let deletes = deletes.map(|record| (record.key.clone(), record.address.clone())).collect();
    let forgets = orphans.all.iter().filter(|(_, it)| matches!(it.1, Removal::Forget(_)));
    let forgets = forgets.map(|(key, _)| key.clone()).collect();
    let EarlyDeletes { by_step: early, errors, .. } = early_deletes;
    let ensured = keys::ensured(&decisions);
    diagnostics.extend(errors.into_iter().chain(orphans.errors));
    let generations = cx.generations.clone();
    let schedule = Schedule { decisions, implicit, early, ensured, forgets, generations, losses };
    Ok(Draft { steps, outputs: Vec::new(), deletes, diagnostics, schedule })
}

pub(super) async fn refresh(run: &Run) -> Fallible<Draft> {
    let selected = || {
        let mut records = run.state.all();
        records.retain(|record| record.status.is_current() && run.options.selects(&record.address));
        records.sort_by(|a, b| a.address.cmp(&b.address));
        records
    };
    refresh_all(run, [unsettled(run), selected()].concat()).await?;
    let mut draft = Draft::default();
    for record in selected() {
        draft.steps.push(steps::refreshed(&run.state, &record));
        draft.schedule.forgets.extend((record.status == Status::Gone).then(|| record.key.clone()));
    }
    Ok(draft)
}

/// Finds out what became of the writes that an earlier run left open.
pub(super) async fn settle(run: &Run) -> Fallible<()> {
    refresh_all(run, unsettled(run)).await
}

/// The records that an open intent may have made, or pointed at something that the run selects.
fn unsettled(run: &Run) -> Vec<Arc<Record>> {
    run.state.view(|state| {
        let selects = |record: &Record| run.options.selects(&record.address);
        let selected = |key| state.records.get(key).is_some_and(|record| selects(record));
        let records = state.intents.iter().filter_map(|(key, intent)| match intent {
            Intent::Create { record, .. } => {
                (selects(record) || record.dependencies.iter().any(selected)).then_some(record)
            }
            Intent::Update { dependencies } => {
                let record = state.records.get(key)?;
                dependencies.difference(&record.dependencies).any(selected).then_some(record)
            }
            Intent::Delete => None,
        });
        records.cloned().collect()
    })
}

async fn refresh_all(run: &Run, mut records: Vec<Arc<Record>>) -> Fallible<()> {
    let mut kinds = HashSet::new();
    records.retain(|r| kinds.insert((r.provider.clone(), r.place.clone(), r.object.kind.clone())));
    let refreshed = join_all(records.iter().map(|record| run.refresh_stored(record)));
    run.calls.unless_interrupted(async { all(refreshed.await) }).await.map(drop)
}
