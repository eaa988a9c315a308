//! Making a plan, or taking a stored one up again.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Deref;

use isoform_model::program::Program;
use isoform_model::record::{Key, Status};
use isoform_model::state::State;
use isoform_model::{Address, Diagnostic};

use super::context::Context;
use super::goals::{self, Draft, Schedule};
use super::{Rollback, config, guards, unrecorded};
use crate::diagnostics::{Fallible, distinct};
use crate::plan::{Kind, Seeds};
use crate::run::Run;
use crate::walk::connect_providers;
use crate::{Engine, Operation, Plan, PlanOptions, Step};

/// What a plan is for.
#[derive(Clone)]
pub enum Goal {
    /// Making the world match the program.
    Up(Program),
    /// Making the state match the world. A program, if there is one, gives fresh credentials.
    Refresh(Option<Program>),
    /// Deleting everything. A program, if there is one, gives fresh credentials.
    Destroy(Option<Program>),
    /// Making the world match an earlier revision.
    Rollback(Box<Rollback>),
}

/// A [`Plan`] with what it takes to apply it: the program, the open connections, and the state as
/// it was read.
pub struct PreparedPlan {
    pub(crate) plan: Plan,
    pub(crate) run: Run,
    /// None unless the goal is `Up` or `Rollback`.
    pub(crate) program: Option<Program>,
    pub(crate) schedule: Schedule,
    /// It was approved as a stored plan, by someone who will not see it being applied.
    pub(crate) resumed: bool,
}

impl PreparedPlan {
    /// The plan alone.
    pub fn into_plan(self) -> Plan {
        self.plan
    }

    /// See [`Plan::allow_data_loss`]. Nothing else of a prepared plan can be changed.
    pub fn allow_data_loss(&mut self, address: Address) {
        self.plan.allow_data_loss(address);
    }
}

impl Deref for PreparedPlan {
    type Target = Plan;

    fn deref(&self) -> &Plan {
        &self.plan
    }
}

/// Why there is no plan.
#[derive(Debug, Default)]
pub struct Rejected {
    /// At least one error, and any warnings.
    pub diagnostics: Vec<Diagnostic>,
    /// The refused steps, where seeing them explains the error: a protected replacement, say.
    pub steps: Vec<Step>,
}

impl From<Vec<Diagnostic>> for Rejected {
    fn from(diagnostics: Vec<Diagnostic>) -> Self {
        Self { diagnostics: distinct(diagnostics), steps: Vec::new() }
    }
}

impl Engine {
    /// Works out what reaching the goal takes. Writes nothing, anywhere.
    pub async fn plan(
        &self,
        goal: Goal,
        state: State,
        options: PlanOptions,
    ) -> Result<PreparedPlan, Rejected> {
        self.prepare(goal, state, options, None).await
    }

    /// Prepares a stored plan: plans again, with its options, generated names and values, against
    /// fresh reads. Refuses if the state or the program has changed since, or if anything else
    /// would be done.
    pub async fn resume(
        &self,
        program: Program,
        state: State,
        stored: &Plan,
    ) -> Result<PreparedPlan, Rejected> {
        let stale = |why: &str| {
            let error = Diagnostic::error(format!("the saved plan is stale: {why}"));
            error.with_help("make a new one with `isoform preview --out FILE`")
        };
        if stored.stack != *self.stack {
            let message = format!("the saved plan is for stack `{}`, not this one", stored.stack);
            return Err(vec![Diagnostic::error(message)].into());
        }
        let other_lineage = state.lineage.as_ref().is_some_and(|own| own.id != stored.seeds.owner);
        if other_lineage || state.serial != stored.serial {
            return Err(vec![stale("the state has changed since it was made")].into());
        }
        let goal = match stored.kind {
            Kind::Up => Goal::Up(program),
            Kind::Refresh => Goal::Refresh(Some(program)),
            Kind::Destroy => Goal::Destroy(Some(program)),
            Kind::Rollback(_) => {
                return Err(
                    vec![Diagnostic::error("the plan of a rollback cannot be saved")].into()
                );
            }
        };
        let options = PlanOptions { allow_unreadable: false, ..stored.options.clone() };
        let prepared = self.prepare(goal, state, options, Some(stored.seeds.clone())).await?;
        let exists =
            |key: &Key| prepared.run.state.record(key).is_some_and(|it| it.status != Status::Gone);
        let departures = prepared.departures_from(stored, exists);
        let mut diagnostics: Vec<_> =
            departures.iter().map(|(at, why)| stale(why).about(at)).collect();
        let changed = prepared.changed_external(stored);
        diagnostics.extend(changed.map(|name| stale(&format!("{name} has changed"))));
        if diagnostics.is_empty() {
            return Ok(prepared);
        }
        let steps = prepared.plan.steps.into_iter();
        let steps = steps.filter(|step| departures.contains_key(&step.address)).collect();
        Err(Rejected { diagnostics, steps })
    }

    async fn prepare(
        &self,
        goal: Goal,
        state: State,
        options: PlanOptions,
        seeds: Option<Seeds>,
    ) -> Result<PreparedPlan, Rejected> {
        let (serial, resumed) = (state.serial, seeds.is_some());
        let (kind, run, program, draft) = self.draft(goal, state, options, seeds).await?;
        let Draft { steps, outputs, deletes, mut diagnostics, mut schedule } = draft;
        diagnostics.extend(guards::selectors(&Context::new(&run, &schedule.decisions)));
        let unchecked = std::mem::take(&mut run.state.observed.lock().unchecked);
        diagnostics.extend(unchecked.warning());
        let diagnostics = distinct(diagnostics);
        if diagnostics.iter().any(|it| it.is_error() && it.violation.is_none()) {
            return Err(rejection(diagnostics, steps));
        }
        let (violations, warnings) = diagnostics.into_iter().partition(Diagnostic::is_error);
        let externals = program.as_ref().and_then(|program| program.externals.as_ref());
        // A provisional plan is never stored.
        let externals = externals.filter(|_| !run.options.provisional);
        let mut plan = Plan {
            stack: self.stack.to_string(),
            steps,
            targets: run.targets.uses(),
            outputs,
            incomplete: schedule.decisions.incomplete.clone(),
            warnings,
            violations,
            misses_a_target: unchecked.misses_a_target(),
            kind,
            options: run.options.clone(),
            serial,
            seeds: run.seeds.clone(),
            externals: externals.map(|externals| externals.digests()).unwrap_or_default(),
            deletes,
            data_losses: std::mem::take(&mut schedule.losses.refusals),
            unmarked_secrets: BTreeSet::new(),
        };
        plan.note_secrets(&self.scrubber);
        Ok(PreparedPlan { plan, run, program, schedule, resumed })
    }

    /// Starts a run and plans its goal. Only a goal that converges has a program to apply.
    async fn draft(
        &self,
        goal: Goal,
        state: State,
        mut options: PlanOptions,
        seeds: Option<Seeds>,
    ) -> Fallible<(Kind, Run, Option<Program>, Draft)> {
        let (kind, program) = match goal {
            Goal::Up(program) if program.partial => {
                return Err(Diagnostic::error("a stack with mistakes cannot be planned").into());
            }
            Goal::Up(program) => {
                let warnings = config::warnings(&state.config, &program.config, &options);
                let run = Run::new(self, state, options, seeds, true)?;
                let run = run.under_policies(Kind::Up, Some(&program)).await?;
                let mut draft = goals::up(&run, &program, HashMap::new()).await?;
                draft.diagnostics.extend(warnings);
                return Ok((Kind::Up, run, Some(program), draft));
            }
            Goal::Rollback(rollback) => {
                let kind = Kind::Rollback(rollback.number);
                let (run, program, draft) = rollback.plan(self, state, options).await?;
                return Ok((kind, run, Some(program), draft));
            }
            Goal::Refresh(program) => (Kind::Refresh, program),
            Goal::Destroy(program) => (Kind::Destroy, program),
        };
        if let (Kind::Destroy, Some(program)) = (kind, &program) {
            unrecorded::refuse_unrecorded_guards(self, program, state.clone(), options.clone())
                .await?;
        }
        // A delete finds out for itself whether there is anything to delete.
        options.skip_refresh = kind == Kind::Destroy;
        let run = Run::new(self, state, options, seeds, false)?;
        let run = run.under_policies(kind, program.as_ref()).await?;
        if let Some(program) = &program {
            connect_providers(&run, program).await;
        }
        let draft = match kind {
            Kind::Refresh => goals::refresh(&run).await?,
            _ => goals::destroy(&run).await?,
        };
        Ok((kind, run, None, draft))
    }
}

/// Keeps the steps that would destroy what an error is about.
fn rejection(diagnostics: Vec<Diagnostic>, mut steps: Vec<Step>) -> Rejected {
    let errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
    let refused: HashSet<&Address> = errors.filter_map(|error| error.address.as_ref()).collect();
    let destroys = |step: &Step| step.operation.replaces() || step.operation == Operation::Delete;
    steps.retain(|step| destroys(step) && refused.contains(&step.address));
    Rejected { diagnostics, steps }
}
