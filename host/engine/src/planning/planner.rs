//! The plan's visit to each resource.

use std::collections::HashMap;
use std::sync::Arc;

use isoform_model::description::Mark;
use isoform_model::program::ResourceSpec;
use isoform_model::record::{Health, Record, Status};
use isoform_model::{Address, Diagnostic};

use super::{Decision, decide};
use crate::Operation;
use crate::run::{Fallible, Run, Shared};
use crate::walk::{Done, Phase, Site, Visitor};

pub(super) struct Planner<'a> {
    pub(super) run: &'a Run,
    pub(super) notes: Shared<Notes>,
}

/// What a walk of the plan found.
#[derive(Default)]
pub(crate) struct Notes {
    pub(crate) decisions: HashMap<Address, Arc<Decision>>,
    /// The resources in the order in which they were visited, unselected ones too.
    pub(crate) order: Vec<Address>,
    /// Resources and groups that follow something that the run leaves missing or unready.
    pub(crate) held: Vec<(Address, Address)>,
    /// By each former address that `movedFrom` lists: who lists it.
    pub(crate) former: HashMap<Address, Address>,
    /// By new address: the former one, for the renames of this run.
    pub(crate) moved: HashMap<Address, Address>,
    /// Where there is no telling which resources are wanted.
    pub(crate) incomplete: Vec<Address>,
}

impl Notes {
    /// The step for this very object. That of its address may be about one on another cluster.
    pub(crate) fn decision_on(&self, record: &Record) -> Option<&Decision> {
        let decision = self.decisions.get(&record.address)?;
        (decision.live()?.key == record.key).then_some(decision)
    }

    /// Whether the record is an import that has yet to be added to the program. Unlike one that
    /// was removed from it, such a record is no order to delete.
    pub(crate) fn lacks_import(&self, record: &Record) -> bool {
        record.awaits_declaration()
            && record.status == Status::Current
            && !self.decisions.contains_key(&record.address)
    }

    /// The resources and groups that the walk did not look into.
    pub(crate) fn unclear(&self) -> impl Iterator<Item = &Address> {
        self.incomplete.iter().chain(self.held.iter().map(|(address, _)| address))
    }
}

impl Visitor for Planner<'_> {
    const PHASE: Phase = Phase::Plan;

    fn run(&self) -> &Run {
        self.run
    }

    async fn resource(&self, site: &Site, spec: ResourceSpec) -> Fallible<Done> {
        let (run, address) = (self.run, site.address());
        self.notes.lock().order.push(address.clone());
        self.follow_renames(site, &spec).await?;
        if !run.selects(address) {
            return kept(run, address, run.ledger.current(address)).await;
        }
        let Some(session) = site.session(run, &spec.subject, false).await? else {
            return Ok(Done::unknown(site.flow.clone()));
        };
        let decision = decide(run, site, &spec, &session, Phase::Plan).await?;
        let done = match decision.withheld {
            true => kept(run, address, withheld_record(&decision)).await?,
            false => decision.foreseen(run),
        };
        self.notes.lock().decisions.insert(address.clone(), Arc::new(decision));
        Ok(done)
    }

    async fn held(&self, site: &Site, cause: &Address) -> Fallible<Done> {
        let (run, address) = (self.run, site.address());
        let targets = &run.options.targets;
        let aimed_at = targets.iter().any(|t| t.contains(address) || address.contains(t));
        if aimed_at && !run.selects(cause) && !run.options.excludes.contains(address) {
            let message = format!("it needs `{cause}`, which is not selected and not ready");
            let error = Diagnostic::mistake(message).with_help(format!("add `--target '{cause}'`"));
            return Err(site.blame().at("", error).into());
        }
        self.notes.lock().held.push((address.clone(), cause.clone()));
        Ok(Done::held(cause))
    }
}

impl Planner<'_> {
    /// Renames come before all else, so that the rest of the plan sees the records in place.
    async fn follow_renames(&self, site: &Site, spec: &ResourceSpec) -> Fallible<()> {
        let (ledger, address) = (&self.run.ledger, site.address());
        for former in spec.options.moved_from.iter().filter(|former| *former != address) {
            let rival = self.notes.lock().former.insert(former.clone(), address.clone());
            sole_heir(site, former, rival)?;
            if !ledger.knows(address) && ledger.knows(former) {
                self.notes.lock().moved.insert(address.clone(), former.clone());
                ledger.commit(ledger.rename(former, address)).await?;
            }
        }
        Ok(())
    }
}

/// Fails if `rival`, who listed `former` in its `movedFrom` before, is another resource.
pub(crate) fn sole_heir(site: &Site, former: &Address, rival: Option<Address>) -> Fallible<()> {
    let address = site.address();
    let Some(rival) = rival.filter(|rival| rival != address) else { return Ok(()) };
    let message = format!("`{rival}` and `{address}` both claim to have been `{former}`");
    Err(site.blame().at("options.movedFrom", Diagnostic::mistake(message)).into())
}

/// The record that stands in for a withheld step; an import has none yet.
pub(crate) fn withheld_record(decision: &Decision) -> Option<Arc<Record>> {
    decision.old.clone().filter(|_| decision.operation != Operation::Import)
}

/// What dependents see of a resource that the run leaves alone. One that is missing or was
/// never ready holds them back.
pub(crate) async fn kept(
    run: &Run,
    address: &Address,
    record: Option<Arc<Record>>,
) -> Fallible<Done> {
    let Some(record) = record else { return Ok(Done::held(address)) };
    if has_ephemerals(run, &record).await {
        run.unless_interrupted(run.load_stored(&record)).await?;
    }
    let usable = |record: &Arc<Record>| {
        record.status != Status::Gone && (!run.converging || record.health != Health::Unready)
    };
    let record = run.ledger.record(&record.key).filter(usable);
    Ok(record.map_or_else(|| Done::held(address), |record| Done::record(run, &record)))
}

async fn has_ephemerals(run: &Run, record: &Record) -> bool {
    let source = run.ledger.view(|s| s.providers.get(&record.provider).map(|p| p.source.clone()));
    let Ok(provider) = run.engine.host.provider(&source.unwrap_or_default()).await else {
        return false;
    };
    let described = provider.description().resource(&record.object.kind);
    described.is_some_and(|described| described.outputs.marked(Mark::Ephemeral).next().is_some())
}
