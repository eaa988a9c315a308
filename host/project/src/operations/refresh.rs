use isoform_engine::{Goal, PlanOptions};

use crate::{Project, Result, Summary};

impl Project {
    /// Reads the live objects, asks, and records what changed outside. It needs only the state.
    pub async fn refresh(&self, options: PlanOptions) -> Result<Summary> {
        self.check_can_confirm()?;
        let goal = Goal::Refresh(self.optional_program().await?);
        self.apply("refresh", "Record this in the state of stack", async |engine, state, _| {
            engine.plan(goal, state, options).await
        })
        .await
    }
}
