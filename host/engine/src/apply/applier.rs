//! What the steps of one apply share.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use isoform_model::record::{Key, Record};
use isoform_model::{Address, Diagnostic};
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

use crate::calls::Activity;
use crate::diagnostics::{Fallible, Locator};
use crate::planning::{Schedule, refusal};
use crate::run::Run;
use crate::sync::Memo;
use crate::{Operation, Plan, Planned, PreparedPlan, Step, TaskKind};

pub(super) struct Applier<'a> {
    pub(super) run: &'a Run,
    /// All that it may do.
    pub(super) plan: &'a Plan,
    /// The plan's steps, by the resource that the program declares.
    pub(super) shown: HashMap<&'a Address, (&'a Step, &'a Planned)>,
    pub(super) schedule: &'a Schedule,
    pub(super) resumed: bool,
    pub(super) progress: Mutex<Progress>,
    /// Each delete is done once, though several replacements may need it.
    pub(super) deletes: Memo<Key, Fallible<()>>,
    locks: Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>,
    failed: AtomicBool,
}

#[derive(Default)]
pub(super) struct Progress {
    /// The resources whose step has begun.
    pub(super) begun: HashSet<Address>,
    /// Those whose step has succeeded.
    pub(super) finished: HashSet<Address>,
    /// The records that a step has taken up, and that therefore stay.
    pub(super) taken: HashSet<Key>,
    /// The members that this run's updates dropped.
    pub(super) dropped: Vec<Key>,
    /// The records that their providers found in use, and why.
    pub(super) in_use: HashMap<Key, String>,
    pub(super) warnings: Vec<Diagnostic>,
}

impl<'a> Applier<'a> {
    pub(super) fn new(prepared: &'a PreparedPlan) -> Self {
        let PreparedPlan { plan, run, schedule, resumed, .. } = prepared;
        let (progress, deletes, locks, failed) = Default::default();
        let (shown, resumed) = (plan.declared(), *resumed);
        Self { run, plan, shown, schedule, resumed, progress, deletes, locks, failed }
    }

    /// Whether a step has taken the record up.
    pub(super) fn is_taken(&self, record: &Record) -> bool {
        record.status.is_current() && self.progress.lock().taken.contains(&record.key)
    }

    /// Starts the task of a step. One that has begun does not count as skipped.
    pub(super) fn begin(&self, operation: Operation, record: &Record) -> Activity {
        self.progress.lock().begun.insert(record.address.clone());
        self.run.calls.start(&record.address, TaskKind::Step(operation, record.resource_type()))
    }

    /// Fails if data would be `lost` that the user has not named.
    pub(super) fn guard_data(
        &self,
        locator: &Locator,
        lost: &[String],
        replaced: bool,
    ) -> Fallible<()> {
        let unnamed = refusal(locator, lost, replaced).filter(|loss| !self.plan.allows(loss));
        unnamed.map_or(Ok(()), |refusal| Err(refusal.into()))
    }

    /// Whether nothing more may start.
    pub(super) fn must_stop(&self) -> bool {
        let run = self.run;
        run.engine.interrupt.is_cancelled()
            || run.state.is_broken()
            || (self.failed.load(Ordering::Relaxed) && !run.options.continue_on_error)
    }

    pub(super) fn noting_failure<T>(&self, result: Fallible<T>) -> Fallible<T> {
        self.failed.fetch_or(result.is_err(), Ordering::Relaxed);
        result
    }

    /// Takes the locks, in one order for all steps so that none can wait for another in a cycle.
    pub(super) async fn lock(&self, keys: &[String]) -> Vec<OwnedMutexGuard<()>> {
        let mut guards = Vec::new();
        for key in keys.iter().collect::<BTreeSet<_>>() {
            let lock = self.locks.lock().entry(key.clone()).or_default().clone();
            guards.push(lock.lock_owned().await);
        }
        guards
    }
}

/// The failure of a step that was not begun because the run is stopping, which has its own error.
pub(super) fn not_begun<T>() -> Fallible<T> {
    Err(Vec::new())
}
