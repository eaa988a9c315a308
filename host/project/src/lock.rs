//! Working on a stack under its lock.

use std::sync::Arc;

use isoform_model::state::{Journal, State};
use isoform_state::{LockRequest, Outcome};

use crate::{Project, Result};

/// What the holder of a lock writes through, and what it leaves for the stack's history.
pub struct Transaction {
    pub journal: Arc<dyn Journal>,
    /// What was done, in a few words.
    pub summary: String,
    /// The state as the work left it, to be rescued if the backend has failed.
    pub latest: Option<State>,
}

impl Project {
    /// A request for the lock that tells the frontend whom it waits for.
    pub(crate) fn lock_request(&self, operation: &str) -> LockRequest {
        let (frontend, interrupt) = (self.frontend.clone(), self.settings.interrupt.clone());
        LockRequest {
            operation: operation.into(),
            timeout: self.settings.lock_timeout,
            on_wait: Arc::new(move |line| frontend.waiting(line)),
            give_up: Arc::new(move || interrupt.is_stopped()),
        }
    }

    /// Locks the current stack, runs `work` on its state, and unlocks however that ends.
    pub(crate) async fn locked<T>(
        &self,
        operation: &str,
        work: impl AsyncFnOnce(State, &mut Transaction) -> Result<T>,
    ) -> Result<T> {
        let (stack, request) = (self.stack().await?, self.lock_request(operation));
        let phase = "locking and reading the state";
        let (session, state) = self.wait_to_end(phase, stack.begin(&request)).await?;
        if self.file().is_ok() {
            stack.remember_project();
        }

        let (lost, interrupt) = (session.lost(), self.settings.interrupt.clone());
        let watcher = tokio::spawn(async move { interrupt.stop(&lost.await.message) });
        let mut transaction =
            Transaction { journal: session.journal(), summary: String::new(), latest: None };
        let result = match self.settings.interrupt.check(phase) {
            Ok(()) => work(state, &mut transaction).await,
            Err(stopped) => Err(stopped),
        };
        watcher.abort();

        let _phase = self.frontend.phase("saving the state and unlocking it");
        let outcome = Outcome { succeeded: result.is_ok(), summary: transaction.summary };
        let problems = session.finish(outcome, transaction.latest.as_ref()).await;
        match result {
            Ok(value) => self.warn_or_fail(problems).map(|()| value),
            Err(error) => Err([error.diagnostics, problems].concat().into()),
        }
    }
}
