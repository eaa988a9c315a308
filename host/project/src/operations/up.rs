use isoform_engine::{Engine, Goal, PlanOptions, PreparedPlan, Rejected};
use isoform_model::Address;
use isoform_model::state::State;

use crate::lock::Wait;
use crate::{Error, Project, Result, SavedPlan, Summary};

const QUESTION: &str = "Apply this to stack";

impl Project {
    /// Plans, asks, and makes the live objects match the stack file.
    pub async fn up(&self, options: PlanOptions) -> Result<Summary> {
        self.check_can_confirm()?;
        self.check_can_find_drift(&options)?;
        let remembered = self.remembered().await?;
        let mut program = self.program_remembering(&[], remembered.clone()).await?;
        self.deploy(async |engine, state| {
            // The run that held the lock until now may have left other values.
            let latest = self.remembered_in(&state);
            if latest != remembered {
                let compiled = self.program_remembering(&[], latest).await;
                program = compiled.map_err(|error| error.diagnostics)?;
            }
            engine.plan(Goal::Up(program), state, options).await
        })
        .await
    }

    /// Applies a saved plan, unless that would by now do anything that the plan does not show.
    pub async fn up_saved(
        &self,
        saved: &SavedPlan,
        allow_data_loss: &[Address],
    ) -> Result<Summary> {
        self.check_can_confirm()?;
        let program = self.program(&saved.overrides).await?;
        self.check_can_find_drift(saved.plan.options())?;
        self.deploy(async |engine, state| {
            let mut plan = engine.resume(program, state, &saved.plan).await?;
            allow_data_loss.iter().for_each(|address| plan.allow_data_loss(address.clone()));
            Ok(plan)
        })
        .await
    }

    async fn deploy(
        &self,
        planner: impl AsyncFnOnce(&Engine, State) -> Result<PreparedPlan, Rejected>,
    ) -> Result<Summary> {
        let mut drifted = false;
        let applied = self.apply("up", QUESTION, async |engine, state, transaction| {
            let Wait { began, revisions } = &transaction.wait;
            let overtaken = self.refuse_if_overtaken(*began, revisions, &state).await;
            overtaken.map_err(|error| error.diagnostics)?;
            self.refuse_drift(planner(engine, state).await, &mut drifted)
        });
        let applied = applied.await;
        applied.map_err(|error| Error { drifted, ..error })
    }
}
