//! What `up`, `rollback`, `refresh` and `destroy` share: lock, plan, show, ask, apply, sum up.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use isoform_engine::{Engine, Event, Operation, Plan, PreparedPlan, Rejected, Step, TaskKind};
use isoform_model::Address;
use isoform_model::state::State;
use isoform_state::LeftOut;
use isoform_system::lock;

use crate::lock::Transaction;
use crate::{Counts, Error, Project, Result, Summary, Tally};

impl Project {
    /// Awaits a plan. If there is none, the frontend gets the steps that explain why.
    pub(crate) async fn plan(
        &self,
        planning: impl Future<Output = Result<PreparedPlan, Rejected>>,
    ) -> Result<PreparedPlan> {
        let _phase = self.frontend.phase("planning");
        planning.await.map_err(|Rejected { diagnostics, steps }| {
            self.frontend.refused(&steps);
            diagnostics.into()
        })
    }

    /// Locks the stack, has `planner` plan from its state, and applies that if the user says yes
    /// to `question`, which the stack's name completes.
    pub(crate) async fn apply(
        &self,
        command: &'static str,
        question: &str,
        planner: impl AsyncFnOnce(&Engine, State, &Transaction) -> Result<PreparedPlan, Rejected>,
    ) -> Result<Summary> {
        let progress = Arc::new(Mutex::new(Progress::default()));
        let engine = counting(self.engine(), progress.clone());
        let mut summary_so_far = None;

        self.check_backend().await?;
        let work = async |state, transaction: &mut Transaction| {
            let mut plan = self.plan(planner(&engine, state, transaction)).await?;
            self.frontend.planned(&plan);
            self.approve(&mut plan, question).await?;
            let (changes, tally) = (plan.has_changes(), Tally::of(&plan.steps));
            lock(&progress).expect(&plan.steps);
            transaction.left_out = left_out(&plan);

            let (started, _phase) = (Instant::now(), self.frontend.phase("applying the plan"));
            let applied = engine.apply(plan, transaction.journal.clone()).await;
            let Progress { done, failed, .. } = std::mem::take(&mut *lock(&progress));
            let (elapsed, skipped) = (started.elapsed(), applied.skipped);
            let outputs = applied.state.outputs.clone();
            let summary = Summary {
                command,
                changes,
                tally,
                done,
                failed,
                skipped,
                outputs,
                elapsed,
                revision: None,
            };
            transaction.summary = summary.in_words();
            transaction.latest = Some(applied.state);
            // Saving the state may yet fail, and the summary belongs in that error too.
            summary_so_far = Some(summary.clone());
            self.warn_or_fail(applied.diagnostics).map(|()| summary)
        };
        let mut revision = None;
        let result = self.locked_for(self.lock_request(command), &mut revision, work).await;
        let numbered = |summary| Summary { revision, ..summary };
        let summary = summary_so_far.map(numbered).map(Box::new);
        result.map(numbered).map_err(|error| Error { summary, ..error })
    }

    /// Asks for the name of each resource that would lose data, and then for a yes. No answer
    /// overrules a policy.
    async fn approve(&self, plan: &mut PreparedPlan, question: &str) -> Result {
        if !plan.violations.is_empty() {
            return Err([plan.violations.clone(), plan.refusals()].concat().into());
        }
        let asks = plan.has_changes() && !self.settings.auto_approve;
        while let Some(refusal) = plan.refusals().into_iter().next() {
            let Some(losing) = refusal.address.filter(|_| asks) else {
                return Err(plan.refusals().into());
            };
            let prompt = format!("{losing} would lose data. Type its name to allow that:");
            let typed = Address::new(&self.answer(self.frontend.prompt(&prompt)).await?);
            if !typed.contains(&losing) {
                return Err(plan.refusals().into());
            }
            plan.allow_data_loss(typed);
        }
        if asks { self.confirm(&format!("{question} {}?", self.stack_name)).await } else { Ok(()) }
    }
}

/// What the plan's selectors and its mode leave out; none if it is a whole one.
fn left_out(plan: &Plan) -> Option<LeftOut> {
    let withheld = plan.steps.iter().filter(|step| step.withheld);
    let withheld: HashSet<_> = withheld.map(|step| step.address.clone()).collect();
    let options = plan.options().clone();
    if options.targets.is_empty() && options.excludes.is_empty() && withheld.is_empty() {
        return None;
    }
    Some(Box::new(move |address| !options.selects(address) || withheld.contains(address)))
}

/// The steps that have ended, counted as the plan counted them.
#[derive(Default)]
struct Progress {
    /// Deletions that are steps of the plan, rather than the end of a replacement or an update.
    deletions: HashMap<Address, usize>,
    /// Resources of which the plan has a step that is no deletion.
    staying: HashSet<Address>,
    done: Counts,
    failed: Vec<Address>,
}

impl Progress {
    fn expect(&mut self, steps: &[Step]) {
        for step in steps.iter().filter(|step| !step.withheld) {
            if step.operation == Operation::Delete {
                *self.deletions.entry(step.address.clone()).or_default() += 1;
            } else {
                self.staying.insert(step.address.clone());
            }
        }
    }

    fn finished(&mut self, address: &Address, operation: Operation, succeeded: bool) {
        if !succeeded {
            return self.failed.push(address.clone());
        }
        if operation == Operation::Delete && self.staying.contains(address) {
            let Some(left @ 1..) = self.deletions.get_mut(address) else { return };
            *left -= 1;
        }
        self.done.add(operation);
    }
}

fn counting(engine: Engine, progress: Arc<Mutex<Progress>>) -> Engine {
    let show = engine.observer.clone();
    let observer = move |event: Event| {
        if let Event::Finished { task, succeeded } = &event
            && let TaskKind::Step(operation, _) = task.kind
        {
            lock(&progress).finished(&task.address, operation, *succeeded);
        }
        show(event);
    };
    Engine { observer: Arc::new(observer), ..engine }
}
