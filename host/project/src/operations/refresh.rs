use isoform_engine::{Engine, Goal, PlanOptions};

use crate::{Project, Result, Summary};

impl Project {
    /// Reads the live objects, asks, and records what changed outside. It needs only the state.
    pub async fn refresh(&self, options: PlanOptions) -> Result<Summary> {
        self.check_can_confirm()?;
        let goal = Goal::Refresh(self.optional_program().await?);
        let planner = async |engine: &Engine, state| engine.plan(goal, state, options).await;
        self.apply("refresh", "Record this in the state of stack", planner).await
    }
}
