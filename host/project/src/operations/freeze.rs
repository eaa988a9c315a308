use isoform_model::Diagnostic;
use isoform_state::{FREEZE, Revision, UNFREEZE};

use crate::lock::Transaction;
use crate::{Project, Result};

impl Project {
    /// Has `up`, `destroy` and `remove_stack` refuse until [`unfreeze`](Self::unfreeze). The reason
    /// is stored like a message. Returns the revision of the freeze that this one replaces.
    pub async fn freeze(&self, reason: &str) -> Result<Option<Revision>> {
        if reason.trim().is_empty() {
            return Err(Diagnostic::mistake("a freeze needs a reason").into());
        }
        self.change_freeze(FREEZE, Some(reason.into()), "frozen").await
    }

    /// Lifts the freeze, and returns the revision that made it; none if the stack is not frozen.
    pub async fn unfreeze(&self) -> Result<Option<Revision>> {
        self.change_freeze(UNFREEZE, self.settings.message.clone(), "unfrozen").await
    }

    /// The number of the revision that froze the stack, if it is frozen. The frontend is then told
    /// who did it, when and why.
    pub async fn frozen(&self) -> Result<Option<u64>> {
        let guards = self.guards().await?;
        self.warn_if_frozen(&guards);
        Ok(guards.freeze.map(|freeze| freeze.number))
    }

    /// The run's entry in the log is what makes or lifts the freeze.
    async fn change_freeze(
        &self,
        operation: &str,
        message: Option<String>,
        summary: &str,
    ) -> Result<Option<Revision>> {
        // Someone who has forgotten `--stack` must not freeze a default stack that nobody uses.
        self.require_stack().await?;
        let work = async |_, transaction: &mut Transaction| {
            transaction.summary = summary.into();
            Ok(transaction.freeze.take())
        };
        self.locked_for(self.lock_request_saying(operation, message), &mut None, work).await
    }
}
