//! Carrying a plan out: a second walk that writes, and then the deletes.

mod applier;
mod config;
mod declare;
mod delete;
mod drive;
mod policies;
mod step;
mod verify;
mod write;

use std::sync::Arc;

use applier::Applier;
use isoform_model::program::Program;
use isoform_model::record::{Key, Record, Status};
use isoform_model::state::{Change, Journal, State};
use isoform_model::{Address, Diagnostic, Value};

use crate::diagnostics::{Fallible, distinct, errors_of, none};
use crate::plan::{Kind, names};
use crate::planning::still_in_use;
use crate::walk::{Walked, declare_outputs, outputs, walk};
use crate::{Engine, Mode, Operation, PreparedPlan};

/// The result of an apply.
#[derive(Debug)]
pub struct Applied {
    /// The state as it is now. After a failed append it is ahead of the journal.
    pub state: State,
    /// Errors and warnings; it succeeded if there is no error.
    pub diagnostics: Vec<Diagnostic>,
    /// The resources whose planned step was not started.
    pub skipped: Vec<Address>,
}

impl Engine {
    /// Carries a plan out, never doing more than it showed. The journal must belong to the state
    /// that it was made from, locked since. A plan with [refusals](crate::Plan::refusals) or
    /// [violations](crate::Plan::violations) is not carried out.
    pub async fn apply(&self, plan: PreparedPlan, journal: Arc<dyn Journal>) -> Applied {
        let applier = Applier::new(&plan);
        let mut diagnostics = errors_of(applier.apply(plan.program.as_ref(), journal).await);
        let mut progress = applier.progress.into_inner();
        diagnostics.append(&mut progress.warnings);
        // Something may have been written by now, so even a slip in a file is a failed run.
        diagnostics.iter_mut().for_each(|diagnostic| diagnostic.mistake = false);
        let failed = diagnostics.iter().any(Diagnostic::is_error);
        let due = plan.steps.iter().filter(|step| failed && step.effective() != Operation::Same);
        let skipped =
            due.map(|it| it.address.clone()).filter(|at| progress.begun.insert(at.clone()));
        let (state, skipped) = (plan.run.state.view(Clone::clone), skipped.collect());
        Applied { state, diagnostics: distinct(diagnostics), skipped }
    }
}

impl Applier<'_> {
    async fn apply(&self, program: Option<&Program>, journal: Arc<dyn Journal>) -> Fallible<()> {
        let (run, state) = (self.run, &self.run.state);
        if self.plan.is_provisional() || run.options.allow_unreadable {
            return Err(Diagnostic::error("a provisional plan cannot be applied").into());
        }
        none(self.plan.violations.clone())?;
        state.attach(journal).await?;
        none(self.plan.refusals())?;
        let (mut errors, mut complete) = (Vec::new(), true);
        if let Some(program) = program {
            self.begin_config(&program.config).await?;
            let walked = walk(run, self, program, |_| true, &self.schedule.implicit).await;
            let outputs = state.view(|state| outputs(&state.outputs, program, &walked, false));
            if walked.complete && !self.plan.incomplete.is_empty() {
                self.warn_of_unplanned_deletes(&walked);
            }
            let declared = Change::DeclareOutputs(declare_outputs(&outputs, &walked));
            (errors, complete) = (walked.errors, walked.complete);
            errors
                .extend(errors_of(state.commit(vec![Change::SetOutputs(outputs), declared]).await));
        }
        if !self.must_stop() && (complete || run.options.continue_on_error) {
            errors.extend(errors_of(self.delete_in_order(self.late_deletes(complete), true).await));
        }
        if !run.converging && state.view(|state| state.records.is_empty()) {
            let cleared =
                vec![Change::SetOutputs(Value::Null), Change::DeclareOutputs(Value::Null)];
            errors.extend(errors_of(state.commit(cleared).await));
            if self.plan.kind == Kind::Destroy {
                errors.extend(errors_of(self.clear_config().await));
            }
        }
        errors.extend(errors_of(state.tidy().await));
        none(errors)?;
        for record in self.late_deletes(true).iter().filter_map(|key| state.record(key)) {
            if run.engine.interrupt.is_cancelled() {
                return Err(Diagnostic::error("interrupted").into());
            }
            let mut progress = self.progress.lock();
            let kept = still_in_use(&record.address, progress.in_use.get(&record.key));
            progress.warnings.push(kept);
        }
        match program.filter(|_| complete) {
            Some(program) => self.finish_config(&program.config).await,
            None => Ok(()),
        }
    }

    /// A plan shows no delete where it cannot tell which resources are wanted, so none is made.
    fn warn_of_unplanned_deletes(&self, walked: &Walked) {
        // What lies in a group that was passed over may well be declared.
        let passed_over = walked.results.iter().filter(|(_, it)| it.upstream.blocked_by.is_some());
        let passed_over: Vec<_> = passed_over.map(|(id, _)| id.address.clone()).collect();
        let mut progress = self.progress.lock();
        for Record { address, status, .. } in self.run.state.all().iter().map(|it| &**it) {
            let is_due = names(&self.plan.incomplete, address)
                && self.run.options.selects(address)
                && !names(&passed_over, address);
            if is_due && *status == Status::Current && !progress.finished.contains(address) {
                let message = "it turned out to be no longer declared, so the next run deletes it";
                progress.warnings.push(Diagnostic::warning(message).about(address));
            }
        }
    }

    /// The planned deletes that are still due. After a failure, an old object stays unless its
    /// own successor is ready, and so do those that cannot tell who uses them.
    fn late_deletes(&self, complete: bool) -> Vec<Key> {
        let progress = self.progress.lock();
        let dropped = progress.dropped.iter().filter(|_| self.run.options.mode == Mode::Full);
        let keys = self.plan.deletes.keys().chain(&self.schedule.forgets).chain(dropped);
        let due = keys.filter_map(|key| self.run.state.record(key)).filter(|record| {
            let succeeded = !self.schedule.decisions.has(&record.address)
                || progress.finished.contains(&record.address);
            let traceable = !matches!(record.status, Status::Moved | Status::Dropped);
            let in_use = progress.taken.contains(&record.key) && record.status.is_current();
            let is_kept = self.schedule.generations.surplus.iter().any(|(surplus, to_replace)| {
                *surplus == record.key && progress.taken.contains(to_replace)
            });
            !in_use && !is_kept && succeeded && (complete || traceable)
        });
        due.map(|record| record.key.clone()).collect()
    }
}
