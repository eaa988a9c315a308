use isoform_engine::{Engine, Goal, Mode, PlanOptions, PreparedPlan, Rejected, Rollback};
use isoform_model::program::Program;
use isoform_model::state::State;
use isoform_model::{Address, Diagnostic};
use isoform_state::{Revision, Revisions};

use crate::project::stack_file_in;
use crate::revisions::{self, ROLLBACK};
use crate::{Plan, Project, Result, Summary};

const QUESTION: &str = "Roll back stack";

impl Project {
    /// Plans, asks, and makes the live objects match a revision: by default, the last successful
    /// `up` before what is deployed. It needs only the state.
    pub async fn rollback(&self, to: Option<u64>, options: PlanOptions) -> Result<Summary> {
        self.check_can_confirm()?;
        let program = self.program_for_credentials().await?;
        let applied = self.apply(ROLLBACK, QUESTION, async |engine, state, transaction| {
            if to.is_none() && transaction.wait.revisions.iter().any(Revision::deploys) {
                let message = "another deployment has ended while this rollback waited for the lock\n\
                               undoing that one could bring back the release that you meant to undo";
                let help = "see `isoform history`, and run it again or choose a revision with `--to`";
                return Err(Vec::from(Diagnostic::error(message).with_help(help)).into());
            }
            let history = transaction.history().await.map_err(Vec::from)?;
            let number = revisions::choose(&history, to).map_err(Vec::from)?;
            let rollback = self.load_revision(number, &history, program).await?;
            if is_whole(&options) {
                transaction.restores(number);
            }
            engine.plan(Goal::Rollback(rollback), state, options).await
        });
        let summary = applied.await?;
        if to.is_none() && !summary.changes {
            self.frontend.note("To go further back, choose a revision with `--to`.");
        }
        Ok(summary)
    }

    /// What [`rollback`](Self::rollback) would do.
    pub async fn preview_rollback(&self, to: Option<u64>, options: PlanOptions) -> Result<Plan> {
        let program = self.program_for_credentials().await?;
        let history = self.read_log(&self.stack().await?, Revisions::SinceOldestSnapshot).await?;
        let number = revisions::choose(&history, to)?;
        let rollback = self.load_revision(number, &history, program).await?;
        self.preview_goal(Goal::Rollback(rollback), self.state().await?, options).await
    }

    /// Returns to the last good revision after an `up` with these options has failed and made the
    /// revision `failed`. What could not be deleted without a word from the user stays.
    pub async fn undo_failed_up(&self, failed: u64, of_up: &PlanOptions) -> Result<Summary> {
        self.check_can_confirm()?;
        let program = self.program_for_credentials().await?;
        self.apply(ROLLBACK, QUESTION, async |engine, state, transaction| {
            let history = transaction.history().await.map_err(Vec::from)?;
            let number = revisions::before_failure(&history, failed).map_err(Vec::from)?;
            let rollback = self.load_revision(number, &history, program).await?;
            let options = limited_to(of_up, [&rollback.state, &state])?;
            if is_whole(&options) {
                transaction.restores(number);
            }
            self.plan_unattended(engine, rollback, state, options).await
        })
        .await
    }

    /// Tries the whole rollback, then one that leaves out the new resources which stop it, and
    /// then one that deletes nothing.
    async fn plan_unattended(
        &self,
        engine: &Engine,
        rollback: Box<Rollback>,
        state: State,
        options: PlanOptions,
    ) -> Result<PreparedPlan, Rejected> {
        let attempt = async |options| {
            let plan =
                engine.plan(Goal::Rollback(rollback.clone()), state.clone(), options).await?;
            let refusals = [plan.violations.clone(), plan.refusals()].concat();
            if refusals.is_empty() { Ok(plan) } else { Err(Rejected::from(refusals)) }
        };
        let rejected = match attempt(options.clone()).await {
            Ok(plan) => return Ok(plan),
            Err(rejected) => rejected,
        };
        let errors = || rejected.diagnostics.iter().filter(|it| it.is_error());
        let is_new = |at: &Address| rollback.state.records.values().all(|it| it.address != *at);
        let new = errors().filter_map(|error| error.address.clone()).filter(is_new);
        let excludes = options.excludes.iter().cloned().chain(new).collect();
        let lesser = [
            PlanOptions { excludes, ..options.clone() },
            PlanOptions { mode: Mode::NoDelete, ..options.clone() },
        ];
        for lesser in lesser.into_iter().filter(|it| *it != options && options.mode == Mode::Full) {
            if let Ok(plan) = attempt(lesser).await {
                self.frontend.diagnostics(&errors().map(left_in_place).collect::<Vec<_>>());
                return Ok(plan);
            }
        }
        Err(rejected)
    }

    /// Without a stack file there is none, and that deserves no warning.
    async fn program_for_credentials(&self) -> Result<Option<Program>> {
        match stack_file_in(self.directory()) {
            Some(_) => self.optional_program().await,
            None => Ok(None),
        }
    }

    /// Reads the revision, and tells the frontend which it is.
    async fn load_revision(
        &self,
        number: u64,
        history: &[Revision],
        program: Option<Program>,
    ) -> Result<Box<Rollback>, Vec<Diagnostic>> {
        let read = async {
            self.wait("reading that revision", self.stack().await?.revision(number)).await
        };
        let state = read.await.map_err(|error| error.diagnostics)?;
        let entry = history.iter().find(|entry| entry.number == number);
        let origin = entry.map(|it| format!(", made by {} at {:.0}", it.by, it.time));
        self.frontend
            .note(&format!("Going back to revision {number}{}.", origin.unwrap_or_default()));
        Ok(Box::new(Rollback { number, state, interpreter: isoform_stack::interpret, program }))
    }
}

/// A rollback that is told to leave something out has not restored its revision.
fn is_whole(options: &PlanOptions) -> bool {
    options.targets.is_empty() && options.excludes.is_empty() && options.mode == Mode::Full
}

/// The options of a rollback that touches no more than an `up` was allowed to.
fn limited_to(of_up: &PlanOptions, states: [&State; 2]) -> Result<PlanOptions, Vec<Diagnostic>> {
    // A selector that matches nothing is an error, and the `up` may have failed to make its match.
    let recorded = |selectors: &[Address]| -> Vec<_> {
        let records = || states.iter().flat_map(|state| state.records_and_intended());
        selectors
            .iter()
            .filter(|at| records().any(|it| at.contains(&it.address)))
            .cloned()
            .collect()
    };
    let (targets, excludes) = (recorded(&of_up.targets), recorded(&of_up.excludes));
    if targets.is_empty() && !of_up.targets.is_empty() {
        return Err(Diagnostic::error("nothing is rolled back: no target was made").into());
    }
    let (mode, allow_move) = (of_up.mode, of_up.allow_move);
    Ok(PlanOptions {
        targets,
        excludes,
        mode,
        allow_move,
        continue_on_error: true,
        policy_files: of_up.policy_files.clone(),
        ..<_>::default()
    })
}

fn left_in_place(error: &Diagnostic) -> Diagnostic {
    let message = format!("it is not rolled back in full, since {}", error.message);
    Diagnostic { address: error.address.clone(), ..Diagnostic::warning(message) }
}
