//! Working on a stack under its lock.

use std::sync::Arc;

use isoform_model::Diagnostic;
use isoform_model::state::{Journal, State};
use isoform_state::LockRequest;

use super::Project;
use crate::args::LockArgs;
use crate::failure::{FAILED, Failure, Outcome};

/// What the holder of a lock writes through, and what it leaves for the stack's history.
pub struct Held {
    /// Takes the changes.
    pub journal: Arc<dyn Journal>,
    /// What was done, in a few words.
    pub summary: String,
    /// The state as the work left it, to be rescued if the backend has failed.
    pub latest: Option<State>,
}

impl Project {
    /// A request for the lock that tells the user whom it waits for.
    pub fn lock_request(&self, operation: &str, args: &LockArgs) -> LockRequest {
        let (mut request, ui) = (LockRequest::new(operation), self.context.ui.clone());
        request.timeout = args.lock_timeout.unwrap_or(request.timeout);
        request.on_wait = Arc::new(move |line| ui.status(line));
        let interrupt = self.context.interrupt.clone();
        request.give_up = Arc::new(move || interrupt.is_cancelled());
        request
    }

    /// Locks the current stack, runs `work` on its state, and unlocks however that ends.
    pub async fn locked<T>(
        &self,
        operation: &str,
        args: &LockArgs,
        work: impl AsyncFnOnce(State, &mut Held) -> Outcome<T>,
    ) -> Outcome<T> {
        let (context, stack) = (&self.context, self.stack().await?);
        let request = self.lock_request(operation, args);
        let what = "locking and reading the state";
        let (session, state) = context.see_through(what, stack.begin(&request)).await?;
        if self.file.is_ok() {
            stack.remember_project();
        }

        let (lost, stopper) = (session.lost(), context.clone());
        let watcher = tokio::spawn(async move { stopper.stop(lost.await.message) });
        let mut held = Held { journal: session.journal(), summary: String::new(), latest: None };
        let result = match context.go_on(what) {
            Ok(()) => work(state, &mut held).await,
            Err(stopped) => Err(stopped),
        };
        watcher.abort();

        let _phase = context.ui.phase("saving the state and unlocking it");
        let outcome = isoform_state::Outcome { succeeded: result.is_ok(), summary: held.summary };
        let mut problems = session.finish(outcome, held.latest.as_ref()).await;
        match result {
            Err(Failure::Diagnostics(mut own)) => {
                own.append(&mut problems);
                Err(own.into())
            }
            result => {
                context.ui.diagnostics(&problems);
                let failed = problems.iter().any(Diagnostic::is_error);
                if failed { Err(Failure::Shown(FAILED)) } else { result }
            }
        }
    }
}
