use isoform_engine::{Goal, Plan, PlanOptions};
use isoform_model::{Diagnostic, Severity};

use crate::program::Secrets;
use crate::{Project, Result};

impl Project {
    /// What [`up`](Self::up) would do. It takes no lock and changes nothing. A plan that
    /// policies refuse is returned too, with its [`violations`](Plan::violations).
    pub async fn preview(&self, options: PlanOptions) -> Result<Plan> {
        self.preview_goal(Goal::Up(self.program(&[]).await?), options).await
    }

    /// What [`destroy`](Self::destroy) would do.
    pub async fn preview_destroy(&self, options: PlanOptions) -> Result<Plan> {
        self.preview_goal(Goal::Destroy(self.optional_program().await?), options).await
    }

    /// A plan that is only to be drawn, so it spares the warnings about applying it.
    pub async fn graph(&self, options: PlanOptions) -> Result<Plan> {
        self.file()?;
        let state = self.state().await?;
        let goal = Goal::Up(self.offline_program(Secrets::Decrypted, Some(&state)).await?);
        let options = PlanOptions { provisional: true, ..options };
        Ok(self.plan(self.engine().plan(goal, state, options)).await?.into_plan())
    }

    pub(super) async fn preview_goal(&self, goal: Goal, options: PlanOptions) -> Result<Plan> {
        self.check_backend().await?;
        let (engine, state) = (self.engine(), self.state().await?);
        let mut plan = self.plan(engine.plan(goal, state, options)).await?.into_plan();
        let as_warning = |refusal| Diagnostic { severity: Severity::Warning, ..refusal };
        plan.warnings.extend(plan.refusals().into_iter().map(as_warning));
        Ok(plan)
    }
}
