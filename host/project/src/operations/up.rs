use isoform_engine::{Goal, PlanOptions};
use isoform_model::Address;

use crate::{Project, Result, SavedPlan, Summary};

const QUESTION: &str = "Apply this to stack";

impl Project {
    /// Plans, asks, and makes the live objects match the stack file.
    pub async fn up(&self, options: PlanOptions) -> Result<Summary> {
        self.check_can_confirm()?;
        let remembered = self.remembered().await?;
        let mut program = self.program_remembering(&[], remembered.clone()).await?;
        self.apply("up", QUESTION, async |engine, state, _| {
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
        self.apply("up", QUESTION, async |engine, state, _| {
            let mut plan = engine.resume(program, state, &saved.plan).await?;
            allow_data_loss.iter().for_each(|address| plan.allow_data_loss(address.clone()));
            Ok(plan)
        })
        .await
    }
}
