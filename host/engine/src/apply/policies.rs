//! Holding what an apply decides anew to the policies, before it is written.

use isoform_model::Diagnostic;

use super::applier::Applier;
use crate::diagnostics::{Fallible, none};
use crate::planning::{Decision, Deletion, Effects, check_deletion, recheck_step};
use crate::policy::Stage;

impl Applier<'_> {
    /// Whether the plan had to put off a check of this step.
    pub(super) fn awaits_policy(&self, decision: &Decision) -> bool {
        self.run.enforcer.as_ref().is_some_and(|it| it.is_pending(&decision.draft.address))
    }

    pub(super) async fn enforce_on_step(
        &self,
        decision: &Decision,
        replaced: Option<&(Deletion, Effects)>,
    ) -> Fallible<()> {
        self.enforce(recheck_step(self.run, &self.schedule.decisions, decision, replaced).await?)
    }

    /// A step that was only likely may be deleted to make way for another before it is decided.
    pub(super) async fn enforce_on_delete(
        &self,
        deletion: &Deletion,
        effects: &Effects,
    ) -> Fallible<()> {
        let decision = self.schedule.decisions.get(&deletion.record.address).map(|it| &**it);
        self.enforce(check_deletion(self.run, deletion, effects, decision, Stage::Write).await?)
    }

    fn enforce(&self, found: Vec<Diagnostic>) -> Fallible<()> {
        let (errors, warnings): (_, Vec<_>) = found.into_iter().partition(Diagnostic::is_error);
        self.progress.lock().warnings.extend(warnings);
        none(errors)
    }
}
