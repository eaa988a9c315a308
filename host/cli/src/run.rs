//! What `preview`, `up`, `refresh` and `destroy` share: plan, show, ask, apply, sum up.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use isoform_engine::{Engine, Event, Operation, Plan, Rejected, TaskKind};
use isoform_model::state::State;
use isoform_model::{Address, Diagnostic};

use crate::args::{ApplyArgs, RunArgs};
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::project::{Held, Project};
use crate::view::plan::PlanView;
use crate::view::summary::Summary;
use crate::view::{name, words::Counts};

/// Fails at once if the question that is to come could not be asked, and starts the clock.
pub fn prepare(context: &Context, run: &RunArgs, apply: &ApplyArgs) -> Outcome {
    if !apply.yes {
        context.ui.require_terminal()?;
    }
    context.stop_after(run.timeout);
    Ok(())
}

/// Awaits a plan. If there is none, shows the steps that explain why.
pub async fn plan(
    project: &Project,
    planning: impl Future<Output = Result<Plan, Rejected>>,
) -> Outcome<Plan> {
    let ui = &project.context.ui;
    let _phase = ui.phase("planning");
    planning.await.map_err(|Rejected { diagnostics, steps }| {
        ui.refused_steps(&PlanView { steps: &steps, ..PlanView::default() });
        diagnostics.into()
    })
}

/// Shows a plan and its warnings.
pub fn show(project: &Project, plan: &Plan, args: &RunArgs) {
    project.context.ui.plan(&PlanView::new(&project.stack_name, plan, args.full), &plan.warnings);
}

/// Locks the stack, has `planner` plan from its state, and applies that if the user agrees.
pub async fn apply(
    project: &Project,
    command: &'static str,
    run: &RunArgs,
    args: &ApplyArgs,
    planner: impl AsyncFnOnce(&Engine, State) -> Result<Plan, Rejected>,
) -> Outcome {
    let ui = &project.context.ui;
    let progress = Arc::new(Mutex::new(Progress::default()));
    let engine = counting(project.engine(run.parallel), progress.clone());
    let progress = || progress.lock().unwrap_or_else(PoisonError::into_inner);
    let mut summary = None;

    project.check_backend().await?;
    let work = async |state, held: &mut Held| {
        let mut plan = plan(project, planner(&engine, state)).await?;
        show(project, &plan, run);
        let changes = plan.has_changes();
        if changes {
            ui.gap();
        }
        if changes && !args.yes {
            confirm(project, command, &mut plan).await?;
        }
        let refusals = plan.refusals();
        if !refusals.is_empty() {
            return Err(refusals.into());
        }
        let tally = PlanView::new(&project.stack_name, &plan, false).tally();
        progress().expect(&plan);

        let (started, _phase) = (Instant::now(), ui.phase("applying the plan"));
        let applied = engine.apply(plan, held.journal.clone()).await;
        let Progress { done, failed, .. } = std::mem::take(&mut *progress());
        let (elapsed, skipped) = (started.elapsed(), applied.skipped);
        let outputs = applied.state.outputs.clone();
        let result = Summary { command, changes, tally, done, failed, skipped, outputs, elapsed };
        held.summary = summary.insert(result).in_words();
        held.latest = Some(applied.state);
        if applied.diagnostics.iter().any(Diagnostic::is_error) {
            return Err(applied.diagnostics.into());
        }
        ui.diagnostics(&applied.diagnostics);
        Ok(())
    };
    let result = project.locked(command, &args.lock, work).await;

    let Some(summary) = summary else { return result };
    if let Err(Failure::Diagnostics(diagnostics)) = &result {
        ui.gap();
        ui.diagnostics(diagnostics);
    }
    ui.summary(&summary, result.is_ok());
    result.map_err(|failure| Failure::Shown(failure.code()))
}

/// Asks for the name of each resource that would lose data, and then for a yes.
async fn confirm(project: &Project, command: &str, plan: &mut Plan) -> Outcome {
    let Project { context, stack_name, .. } = project;
    while let Some(losing) = plan.refusals().into_iter().find_map(|refusal| refusal.address) {
        let prompt = format!("{} would lose data. Type its name to allow that:", name(&losing));
        let typed = Address::new(&context.ask(context.ui.prompt(&prompt)).await?);
        if !typed.contains(&losing) {
            return Err(plan.refusals().into());
        }
        plan.allow_data_loss(typed);
    }
    let question = match command {
        "destroy" => format!("Delete these from stack {}?", name(stack_name)),
        "refresh" => format!("Record this in the state of stack {}?", name(stack_name)),
        _ => format!("Apply this to stack {}?", name(stack_name)),
    };
    context.confirm(&question).await?;
    context.ui.gap();
    Ok(())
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
    fn expect(&mut self, plan: &Plan) {
        for step in plan.steps.iter().filter(|step| !step.withheld) {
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
            let mut progress = progress.lock().unwrap_or_else(PoisonError::into_inner);
            progress.finished(&task.address, operation, *succeeded);
        }
        show(event);
    };
    Engine { observer: Arc::new(observer), ..engine }
}
