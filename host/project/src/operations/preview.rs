use isoform_engine::{Goal, Plan, PlanOptions, Step};
use isoform_model::Diagnostic;
use isoform_model::state::State;
use isoform_state::{Recipients, Redact};

use crate::guards::as_warning;
use crate::{Project, Result};

impl Project {
    /// What [`up`](Self::up) would do. It takes no lock and changes nothing. A plan that
    /// policies refuse is returned too, with its [`violations`](Plan::violations). Without the
    /// stack's key the plan is provisional, and its warnings say which secrets it cannot compare.
    pub async fn preview(&self, options: PlanOptions) -> Result<Plan> {
        self.file()?;
        let stack = self.stack().await?.redacting(Redact::WithoutKey);
        let (state, key) = self.wait("reading the state", stack.read_with_wrapped_key()).await?;
        if let Some(key) = key {
            self.warn_of_other_keys(Recipients::of(&key)?.as_ref());
        }
        let program = self.program_to_show(&state).await?;
        if !self.lacks_key(&state) {
            return self.preview_goal(Goal::Up(program), state, options).await;
        }
        let program = self.following_settings(program, &state).await?;
        let (wanted, options) = (program.config.clone(), PlanOptions { redacted: true, ..options });
        let mut plan = self.preview_goal(Goal::Up(program), state.clone(), options).await?;
        plan.warnings.extend(self.secrets_in_plan(&plan, &state, &wanted));
        Ok(plan)
    }

    /// What [`destroy`](Self::destroy) would do.
    pub async fn preview_destroy(&self, options: PlanOptions) -> Result<Plan> {
        let state = self.state_to_show().await?;
        let goal = Goal::Destroy(self.optional_program_to_show(&state).await?);
        let options = PlanOptions { redacted: self.lacks_key(&state), ..options };
        self.preview_goal(goal, state, options).await
    }

    /// A plan that is only to be drawn, so it spares the warnings about applying it.
    pub async fn graph(&self, options: PlanOptions) -> Result<Plan> {
        self.file()?;
        let state = self.state_to_show().await?;
        let goal = Goal::Up(self.program_to_show(&state).await?);
        let options =
            PlanOptions { provisional: true, redacted: self.lacks_key(&state), ..options };
        Ok(self.plan(self.engine().plan(goal, state, options)).await?.into_plan())
    }

    pub(super) async fn preview_goal(
        &self,
        goal: Goal,
        state: State,
        options: PlanOptions,
    ) -> Result<Plan> {
        self.check_backend().await?;
        let options = PlanOptions { allow_unreadable: true, ..options };
        self.check_can_find_drift(&options)?;
        let (engine, is_up) = (self.engine(), matches!(goal, Goal::Up(_)));
        let guarded = self.guard_warnings(is_up).await?;
        let mut plan = self.plan(engine.plan(goal, state, options)).await?;
        if plan.options().check_health && !plan.options().skip_refresh {
            let _phase = self.frontend.phase("checking health");
            engine.check_health(&mut plan, isoform_stack::interpret).await;
            self.settings.interrupt.check("checking health")?;
        }
        let mut plan = plan.into_plan();
        plan.warnings.splice(..0, guarded);
        plan.warnings.extend(plan.steps.iter().filter_map(unhealthy).collect::<Vec<_>>());
        plan.warnings.extend(plan.refusals().into_iter().map(as_warning));
        Ok(plan)
    }
}

fn unhealthy(step: &Step) -> Option<Diagnostic> {
    let message = format!("it is unhealthy: {}", step.trouble.as_ref()?);
    Some(Diagnostic::warning(message).about(&step.address).with_help("see `isoform status`"))
}
