use isoform_engine::{Goal, PlanOptions};

use crate::{Project, Result, Summary};

impl Project {
    /// Plans, asks, and deletes everything that the stack manages. It needs only the state.
    pub async fn destroy(&self, options: PlanOptions) -> Result<Summary> {
        self.check_can_confirm()?;
        let goal = Goal::Destroy(self.optional_program().await?);
        self.apply("destroy", "Delete these from stack", async |engine, state, _| {
            engine.plan(goal, state, options).await
        })
        .await
    }
}
