//! Working out what a goal takes, without writing anything.

mod clearing;
mod containers;
mod decide;
mod decision;
mod deletion;
mod guards;
mod heirs;
mod inquiry;
mod keys;
mod leftovers;
pub(crate) mod losses;
mod origin;
mod outputs;
mod passive;
mod planner;
mod renames;
mod show;
mod steps;
mod ties;
mod unrecorded;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use clearing::{Clearing, Held, Outlasting, Way};
pub(crate) use decide::decide;
pub(crate) use decision::Decision;
pub(crate) use deletion::Deletion;
use deletion::{Deletions, plan_deletions};
use futures::future::join_all;
use heirs::Heirs;
pub(crate) use inquiry::Inquiry;
use isoform_model::program::{NodeId, Program};
use isoform_model::record::{Key, Record, Status};
use isoform_model::state::{Change, Intent, State};
use isoform_model::{Address, Diagnostic};
use leftovers::Leftovers;
pub(crate) use leftovers::{Fate, still_in_use, why_in_use};
use losses::{DataLoss, Losses};
pub(crate) use outputs::outputs;
pub(crate) use passive::reach;
use planner::{Notes, Planner};
pub(crate) use planner::{kept, sole_heir, withheld_record};

use crate::run::{Fallible, Run, Seeds, Shared, all, distinct};
use crate::values::changes;
use crate::walk::{Extra, Walked, walk};
use crate::{Engine, Goal, Operation, Plan, PlanOptions, Rejected, Step};

/// All that an apply may do, and what it needs to do it.
pub(crate) struct Approved {
    pub(crate) run: Run,
    /// None unless the goal is `Up`.
    pub(crate) program: Option<Program>,
    /// That of the state that was planned from.
    pub(crate) serial: u64,
    pub(crate) decisions: HashMap<Address, Arc<Decision>>,
    pub(crate) extra: HashMap<NodeId, Extra>,
    /// For each scope, the keys that any write may make if they are missing.
    pub(crate) ensured: HashMap<Arc<str>, BTreeSet<String>>,
    /// The records whose objects may be deleted.
    pub(crate) deletes: HashSet<Key>,
    /// The records that may be dropped without that.
    pub(crate) forgets: HashSet<Key>,
    pub(crate) ways: HashMap<Address, Way>,
    /// Where the plan could not tell which resources are wanted.
    pub(crate) incomplete: Vec<Address>,
    pub(crate) losses: Losses,
    /// It was approved from a file, by someone who will not see it being applied.
    pub(crate) saved: bool,
}

impl Approved {
    pub(crate) fn refusals(&self) -> Vec<Diagnostic> {
        let unnamed = self.losses.guarded.iter().filter(|it| !it.is_allowed(&self.run.options));
        unnamed.map(DataLoss::refusal).collect()
    }
}

pub(crate) async fn plan(
    engine: &Engine,
    goal: Goal,
    state: State,
    mut options: PlanOptions,
    seeds: Option<Seeds>,
) -> Result<Plan, Rejected> {
    let (serial, saved) = (state.serial, seeds.is_some());
    if let Goal::Destroy(Some(program)) = &goal {
        unrecorded::refuse_unrecorded_guards(engine, program, state.clone(), options.clone())
            .await?;
    }
    match &goal {
        Goal::Up(program) if program.partial => {
            return Err(vec![Diagnostic::error("a stack with mistakes cannot be planned")].into());
        }
        Goal::Up(_) => {}
        Goal::Refresh(_) => options.skip_refresh = false,
        // A delete finds out for itself whether there is anything to delete.
        Goal::Destroy(_) => options.skip_refresh = true,
    }
    let run = Run::new(engine, state, options, seeds, matches!(goal, Goal::Up(_)))?;
    let mut draft = match &goal {
        Goal::Up(program) => up(&run, program).await?,
        Goal::Refresh(program) => {
            if let Some(program) = program {
                reach(&run, program).await;
            }
            refresh(&run).await?
        }
        Goal::Destroy(program) => {
            if let Some(program) = program {
                reach(&run, program).await;
            }
            destroy(&run).await?
        }
    };
    draft.diagnostics.extend(guards::selectors(&run, &draft.notes));
    draft.diagnostics.append(&mut draft.leftovers.errors);
    let diagnostics = distinct(draft.diagnostics);
    if diagnostics.iter().any(Diagnostic::is_error) {
        let blamed = diagnostics.iter().filter(|d| d.is_error()).filter_map(|d| d.address.as_ref());
        let blamed: HashSet<&Address> = blamed.collect();
        let destroys =
            |step: &Step| step.operation.replaces() || step.operation == Operation::Delete;
        draft.steps.retain(|step| destroys(step) && blamed.contains(&step.address));
        return Err(Rejected { diagnostics, steps: draft.steps });
    }

    let fated = |wanted: fn(&Fate) -> bool| -> HashSet<Key> {
        let fates = draft.leftovers.fates.iter();
        fates.filter(|(_, (_, fate))| wanted(fate)).map(|(key, _)| key.clone()).collect()
    };
    let mut deletes = fated(|fate| matches!(fate, Fate::Delete));
    let forgets = fated(|fate| matches!(fate, Fate::Forget(_)));
    let early =
        draft.notes.decisions.values().filter(|d| d.effective() == Operation::DeleteThenCreate);
    deletes.extend(early.filter_map(|decision| Some(decision.live()?.key.clone())));
    Ok(Plan {
        steps: draft.steps,
        clusters: run.clusters.uses(),
        outputs: draft.outputs,
        incomplete: draft.notes.incomplete.clone(),
        warnings: diagnostics,
        approved: Approved {
            run,
            program: if let Goal::Up(program) = goal { Some(program) } else { None },
            serial,
            ensured: keys::ensured(draft.notes.decisions.values().map(|it| &**it)),
            decisions: draft.notes.decisions,
            extra: draft.extra,
            deletes,
            forgets,
            ways: draft.ways,
            incomplete: draft.notes.incomplete,
            losses: draft.losses,
            saved,
        },
    })
}

#[derive(Default)]
struct Draft {
    steps: Vec<Step>,
    outputs: Vec<crate::FieldChange>,
    diagnostics: Vec<Diagnostic>,
    notes: Notes,
    leftovers: Leftovers,
    losses: Losses,
    ways: HashMap<Address, Way>,
    extra: HashMap<NodeId, Extra>,
}

async fn up(run: &Run, program: &Program) -> Fallible<Draft> {
    run.ledger.commit(vec![Change::Begin(run.seeds.lineage())]).await?;
    let (mut notes, mut walked) = survey(run, program, HashMap::new()).await?;
    let renames = renames::evident(run, &notes);
    if !renames.is_empty() {
        for (from, to) in renames {
            run.ledger.commit(run.ledger.rename(&from, &to)).await?;
            notes.moved.insert(to, from);
        }
        (notes, walked) = survey(run, program, notes.moved).await?;
    }
    let mut decisions: Vec<&Decision> = notes.decisions.values().map(|d| &**d).collect();
    decisions.sort_by_key(|decision| &decision.draft.address);
    let mut diagnostics = keys::review(&decisions, &walked);
    diagnostics.extend(guards::former_addresses(&notes));
    diagnostics.extend(renames::suspected(run, &notes));
    diagnostics.extend(guards::undeclared_imports(run, &notes));
    let strayed: Vec<_> = decisions.iter().filter_map(|d| guards::place(run, d)).collect();
    if !strayed.is_empty() {
        return Err(strayed);
    }
    diagnostics.extend(notes.held.iter().filter(|(at, _)| run.selects(at)).map(
        |(address, cause)| {
            Diagnostic::warning(format!("left alone, since `{cause}` is missing or not ready"))
                .about(address)
        },
    ));

    reach_the_doomed(run, &notes).await?;
    let (mut leftovers, mut clearing, extra) = arrange(run, &mut notes, &walked).await?;
    diagnostics.append(&mut clearing.errors);
    let early = clearing.ways.values().flat_map(|way| way.own.iter().chain(&way.names)).collect();
    let mut deletions = plan_deletions(run, &notes, &leftovers, &early).await?;
    diagnostics.extend(leftovers.spare_in_use(run, &notes, &mut deletions));
    diagnostics.extend(containers::review_contents(run, &notes, &deletions));
    diagnostics.extend(guards::turned_edges(run, &notes, &leftovers));
    let losses = Losses::of(notes.decisions.values().map(|d| &**d), &deletions, false);
    let listing = steps::Listing { run, notes: &notes, deletions: &deletions, losses: &losses };
    let steps = [listing.of_program(&extra), listing.of_leftovers(&leftovers, &early)].concat();
    let stored = run.ledger.view(|state| state.outputs.clone());
    let outputs = changes(Some(&stored), Some(&outputs(run, program, &walked, true)));
    let ways = clearing.ways;
    Ok(Draft { steps, outputs, diagnostics, notes, leftovers, losses, ways, extra })
}

/// One walk of the program. Afterwards no create is open, but where the run does not look.
async fn survey(
    run: &Run,
    program: &Program,
    moved: HashMap<Address, Address>,
) -> Fallible<(Notes, Walked)> {
    let notes = Shared::new(Notes { moved, ..Notes::default() });
    let planner = Planner { run, notes };
    let mut walked = walk(&planner, program, |_| true, &HashMap::new()).await;
    if !walked.errors.is_empty() {
        return Err(std::mem::take(&mut walked.errors));
    }
    load(run, unsettled(run)).await?;
    let incomplete = std::mem::take(&mut walked.incomplete);
    Ok((Notes { incomplete, ..planner.notes.into_inner() }, walked))
}

/// The records that an open intent may have made, or pointed at something that the run selects.
fn unsettled(run: &Run) -> Vec<Arc<Record>> {
    run.ledger.view(|state| {
        let selected = |key| state.records.get(key).is_some_and(|it| run.selects(&it.address));
        let records = state.intents.iter().filter_map(|(key, intent)| match intent {
            Intent::Create { record, .. } => (run.selects(&record.address)
                || record.dependencies.iter().any(selected))
            .then_some(record),
            Intent::Update { dependencies } => state
                .records
                .get(key)
                .filter(|record| dependencies.difference(&record.dependencies).any(selected)),
            Intent::Delete => None,
        });
        records.cloned().collect()
    })
}

async fn load(run: &Run, mut records: Vec<Arc<Record>>) -> Fallible<()> {
    let mut units = HashSet::new();
    records.retain(|r| units.insert((r.provider.clone(), r.place.clone(), r.object.kind.clone())));
    let loads = async { all(join_all(records.iter().map(|record| run.load_stored(record))).await) };
    run.unless_interrupted(loads).await.map(drop)
}

/// Reaches all that is to be deleted, so that a cluster that does not answer is found out before
/// the first write.
async fn reach_the_doomed(run: &Run, notes: &Notes) -> Fallible<()> {
    let fates = Leftovers::of(run, notes).fates.into_values();
    let doomed = fates.filter(|(_, fate)| matches!(fate, Fate::Delete));
    load(run, doomed.map(|(record, _)| record).collect()).await
}

/// Settles what is deleted and when. A victim's own users may become victims, and what a spared
/// record uses may be spared, hence the loop.
async fn arrange(
    run: &Run,
    notes: &mut Notes,
    walked: &Walked,
) -> Fallible<(Leftovers, Clearing, HashMap<NodeId, Extra>)> {
    let mut outlasting = Outlasting::new();
    loop {
        let leftovers = Leftovers::of(run, notes);
        let clearing = Clearing::of(run, notes, &leftovers, &outlasting);
        let decisions: Vec<&Decision> = notes.decisions.values().map(|d| &**d).collect();
        let extra = keys::orderings(&decisions, clearing.after.keys().cloned(), walked);
        let waits = |step: &Address, user: &Address| {
            let own = extra.get(&NodeId::resource(step.clone()));
            own.is_some_and(|extra| extra.after.iter().any(|id| id.address == *user))
        };
        let mut settled = true;
        for Held { step, leaver, used, holder } in &clearing.held {
            let pair = (leaver.key.clone(), used.key.clone());
            let released = holder.as_ref().is_some_and(|holder| waits(step, holder));
            if !released && !outlasting.contains_key(&pair) {
                let outlasts = run.unless_interrupted(ties::can_outlast(run, leaver, used)).await?;
                outlasting.insert(pair, outlasts);
                settled &= !outlasts;
            }
        }
        // A victim stays one, so all that can be spared is spared first.
        if !settled {
            continue;
        }
        for ((step, user), cause) in &clearing.after {
            if let (false, Some(cause)) = (waits(step, user), cause) {
                let victim = notes.decisions.get_mut(user).and_then(Arc::get_mut);
                settled &= !victim.is_some_and(|victim| victim.fall_victim(cause));
            }
        }
        if settled {
            return Ok((leftovers, clearing, extra));
        }
    }
}

async fn destroy(run: &Run) -> Fallible<Draft> {
    load(run, unsettled(run)).await?;
    let notes = Notes::default();
    reach_the_doomed(run, &notes).await?;
    let leftovers = Leftovers::of(run, &notes);
    let deletions = plan_deletions(run, &notes, &leftovers, &HashSet::new()).await?;
    let losses = Losses::of(std::iter::empty(), &deletions, true);
    let listing = steps::Listing { run, notes: &notes, deletions: &deletions, losses: &losses };
    let steps = listing.of_leftovers(&leftovers, &HashSet::new());
    let diagnostics = containers::review_contents(run, &notes, &deletions);
    Ok(Draft { steps, diagnostics, leftovers, losses, ..Draft::default() })
}

async fn refresh(run: &Run) -> Fallible<Draft> {
    let selected = || {
        let mut records = run.ledger.all();
        records.retain(|record| record.status.is_current() && run.selects(&record.address));
        records.sort_by(|a, b| a.address.cmp(&b.address));
        records
    };
    load(run, [unsettled(run), selected()].concat()).await?;
    let mut draft = Draft::default();
    for record in selected() {
        draft.steps.push(show::refreshed(run, &record));
        if record.status == Status::Gone {
            draft.leftovers.fates.insert(record.key.clone(), (record, Fate::Forget(String::new())));
        }
    }
    Ok(draft)
}
