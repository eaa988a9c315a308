//! Carrying a plan out: a second walk that writes, and then the deletes.

mod delete;
mod drive;
mod step;
mod verify;
mod write;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use isoform_model::record::{Key, Status};
use isoform_model::state::{Change, Journal};
use isoform_model::{Address, Diagnostic, Value};
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::planning::{Approved, outputs, still_in_use};
use crate::run::{Fallible, Memo, Run, Shared, distinct};
use crate::walk::walk;
use crate::{Applied, Mode, Operation, Plan};

/// One apply.
struct Applier<'a> {
    run: &'a Run,
    approved: &'a Approved,
    progress: Shared<Progress>,
    /// Each delete is done once, though several replacements may need it.
    deletes: Memo<Key, Fallible<()>>,
    locks: Shared<HashMap<String, Arc<Mutex<()>>>>,
    failed: AtomicBool,
}

#[derive(Default)]
struct Progress {
    /// The resources whose step has begun.
    begun: HashSet<Address>,
    /// Those whose step has succeeded.
    finished: HashSet<Address>,
    /// The records that a step has taken up, and that therefore stay.
    taken: HashSet<Key>,
    /// The members that this run's updates dropped.
    dropped: Vec<Key>,
    /// The records that their providers found in use, and why.
    in_use: HashMap<Key, String>,
    warnings: Vec<Diagnostic>,
}

pub(crate) async fn apply(plan: Plan, journal: Arc<dyn Journal>) -> Applied {
    let planned = plan.steps.into_iter().filter(|s| s.operation != Operation::Same && !s.withheld);
    let planned: Vec<Address> = planned.map(|step| step.address).collect();
    let approved = plan.approved;
    let applier = Applier {
        run: &approved.run,
        approved: &approved,
        progress: Shared::default(),
        deletes: Memo::default(),
        locks: Shared::default(),
        failed: AtomicBool::new(false),
    };
    let mut diagnostics = applier.apply(journal).await.err().unwrap_or_default();
    let mut progress = applier.progress.into_inner();
    diagnostics.append(&mut progress.warnings);
    // Something may have been written by now, so even a slip in a file is a failed run.
    diagnostics.iter_mut().for_each(|diagnostic| diagnostic.mistake = false);
    let failed = diagnostics.iter().any(Diagnostic::is_error);
    let skipped = planned.into_iter().filter(|at| failed && progress.begun.insert(at.clone()));
    Applied {
        state: approved.run.ledger.view(Clone::clone),
        diagnostics: distinct(diagnostics),
        skipped: skipped.collect(),
    }
}

impl Applier<'_> {
    async fn apply(&self, journal: Arc<dyn Journal>) -> Fallible<()> {
        let (run, ledger) = (self.run, &self.run.ledger);
        ledger.attach(journal).await?;
        let mut errors = self.approved.refusals();
        if !errors.is_empty() {
            return Err(errors);
        }
        let mut complete = true;
        if let Some(program) = &self.approved.program {
            let mut walked = walk(self, program, |_| true, &self.approved.extra).await;
            errors.append(&mut walked.errors);
            complete = walked.complete;
            let set = Change::SetOutputs(outputs(run, program, &walked, false));
            errors.extend(ledger.commit(vec![set]).await.err().unwrap_or_default());
        }
        if !self.must_stop() && (complete || run.options.continue_on_error) {
            errors.extend(
                self.delete_all(self.late_deletes(complete)).await.err().unwrap_or_default(),
            );
        }
        let emptied = ledger.view(|state| state.records.is_empty());
        if emptied && !run.converging {
            errors.extend(
                ledger
                    .commit(vec![Change::SetOutputs(Value::Null)])
                    .await
                    .err()
                    .unwrap_or_default(),
            );
        }
        errors.extend(ledger.tidy().await.err().unwrap_or_default());
        let undone = if errors.is_empty() { self.late_deletes(true) } else { Vec::new() };
        for record in undone.iter().filter_map(|key| ledger.record(key)) {
            if run.engine.interrupt.is_cancelled() {
                return Err(Diagnostic::error("interrupted").into());
            }
            let mut progress = self.progress.lock();
            let kept = still_in_use(&record.address, progress.in_use.get(&record.key));
            progress.warnings.push(kept);
        }
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    /// The approved deletes that are still due. After a failure, an old object stays unless its
    /// own successor is ready, and so do those that cannot tell who uses them.
    fn late_deletes(&self, complete: bool) -> Vec<Key> {
        let (approved, progress) = (self.approved, self.progress.lock());
        let dropped = progress.dropped.iter().filter(|_| self.run.options.mode == Mode::Full);
        let keys = approved.deletes.iter().chain(&approved.forgets).chain(dropped);
        let records = keys.filter_map(|key| self.run.ledger.record(key));
        let due = records.filter(|record| {
            let succeeded = !approved.decisions.contains_key(&record.address)
                || progress.finished.contains(&record.address);
            let traceable = !matches!(record.status, Status::Moved | Status::Dropped);
            let in_use = progress.taken.contains(&record.key) && record.status.is_current();
            !in_use && succeeded && (complete || traceable)
        });
        due.map(|record| record.key.clone()).collect()
    }

    /// Whether nothing more may start.
    fn must_stop(&self) -> bool {
        let run = self.run;
        run.engine.interrupt.is_cancelled()
            || run.ledger.is_broken()
            || (self.failed.load(Ordering::Relaxed) && !run.options.continue_on_error)
    }

    fn noting_failure<T>(&self, result: Fallible<T>) -> Fallible<T> {
        self.failed.fetch_or(result.is_err(), Ordering::Relaxed);
        result
    }

    /// Takes the locks, in one order for all steps so that none can wait for another in a ring.
    async fn lock(&self, keys: &[String]) -> Vec<OwnedMutexGuard<()>> {
        let mut guards = Vec::new();
        for key in keys.iter().collect::<std::collections::BTreeSet<_>>() {
            let lock = self.locks.lock().entry(key.clone()).or_default().clone();
            guards.push(lock.lock_owned().await);
        }
        guards
    }
}

/// The failure of a step that was not begun because the run is stopping, which has its own error.
fn not_begun<T>() -> Fallible<T> {
    Err(Vec::new())
}
