use isoform_engine::{Goal, Plan, PlanOptions, Step};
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
        let options = PlanOptions { allow_unreadable: true, ..options };
        self.check_can_find_drift(&options)?;
        let (engine, is_up) = (self.engine(), matches!(goal, Goal::Up(_)));
        let (state, guarded) = tokio::join!(self.state(), self.guard_warnings(is_up));
        let (state, guarded) = (state?, guarded?);
        let mut plan = self.plan(engine.plan(goal, state, options)).await?;
        if plan.options().check_health && !plan.options().skip_refresh {
            let _phase = self.frontend.phase("checking health");
            engine.check_health(&mut plan, isoform_stack::interpret).await;
            self.settings.interrupt.check("checking health")?;
        }
        let mut plan = plan.into_plan();
        plan.warnings.splice(..0, guarded);
        plan.warnings.extend(plan.steps.iter().filter_map(unhealthy).collect::<Vec<_>>());
        let as_warning = |refusal| Diagnostic { severity: Severity::Warning, ..refusal };
        plan.warnings.extend(plan.refusals().into_iter().map(as_warning));
        Ok(plan)
    }
}

fn unhealthy(step: &Step) -> Option<Diagnostic> {
    let message = format!("it is unhealthy: {}", step.trouble.as_ref()?);
    Some(Diagnostic::warning(message).about(&step.address).with_help("see `isoform status`"))
}
