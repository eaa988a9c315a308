//! Working on a stack under its lock.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use isoform_model::Diagnostic;
use isoform_model::state::{Journal, State};
use isoform_state::{Finished, LeftOut, LockRequest, Outcome, Revision, Session, Stack};
use jiff::Timestamp;

use crate::{Project, Result};

const LOCKING: &str = "locking and reading the state";

/// What the holder of a lock writes through, and what it leaves for the stack's history.
pub struct Transaction {
    pub journal: Arc<dyn Journal>,
    /// What was done, in a few words.
    pub summary: String,
    /// The state as the work left it, to be rescued if the backend has failed.
    pub latest: Option<State>,
    /// What the plan leaves out, if it is a partial one.
    pub left_out: Option<LeftOut>,
    /// The revision that froze the stack, if it is frozen.
    pub freeze: Option<Revision>,
    /// What other runs did while this one waited for the lock.
    pub wait: Wait,
    history: Shared<BoxFuture<'static, Result<Vec<Revision>, Diagnostic>>>,
    restored: Arc<OnceLock<u64>>,
}

/// A wait for the lock.
pub struct Wait {
    pub began: Timestamp,
    /// The revisions that were made in the meantime.
    pub revisions: Vec<Revision>,
}

impl Transaction {
    /// The revisions from the oldest that has a snapshot on, as of taking the lock.
    pub async fn history(&self) -> Result<Vec<Revision>, Diagnostic> {
        self.history.clone().await
    }

    /// Says which revision the run returns to. Call it before the first append.
    pub fn restores(&self, number: u64) {
        self.restored.get_or_init(|| number);
    }
}

impl Project {
    /// A request for the lock that tells the frontend whom it waits for.
    pub(crate) fn lock_request(&self, operation: &str) -> LockRequest {
        self.lock_request_saying(operation, self.settings.message.clone())
    }

    /// The same, with another message for the history than that of the settings.
    pub(crate) fn lock_request_saying(
        &self,
        operation: &str,
        message: Option<String>,
    ) -> LockRequest {
        let (frontend, interrupt) = (self.frontend.clone(), self.settings.interrupt.clone());
        // That tells the keyring whom a new state is for. A fault in the file is reported elsewhere.
        let _ = self.read_config();
        LockRequest {
            operation: operation.into(),
            message: message.inspect(|_| self.learn_own_secrets()),
            scrubber: self.settings.scrubber.clone(),
            git: self.git_commit(),
            allow_older: self.settings.allow_older,
            timeout: self.settings.lock_timeout,
            on_wait: Arc::new(move |line| frontend.waiting(line)),
            give_up: Arc::new(move || interrupt.is_stopped()),
        }
    }

    /// Teaches the scrubber the secrets that a message may quote even if the run never uses them.
    fn learn_own_secrets(&self) {
        let config = self.read_config().ok().and_then(|mut config| config.secrets().ok());
        let passphrases = ["ISOFORM_PASSPHRASE", "ISOFORM_NEW_PASSPHRASE", "ISOFORM_AGE_KEY"];
        let passphrases = passphrases.iter().filter_map(|name| self.settings.variable(name));
        let secrets = config.iter().flatten().map(|(_, text)| text.as_str()).chain(passphrases);
        secrets.for_each(|secret| self.settings.scrubber.add(secret));
    }

    /// Locks the current stack, runs `work` on its state, and unlocks however that ends.
    pub(crate) async fn locked<T>(
        &self,
        operation: &str,
        work: impl AsyncFnOnce(State, &mut Transaction) -> Result<T>,
    ) -> Result<T> {
        self.locked_for(self.lock_request(operation), &mut None, work).await
    }

    /// [`Self::locked`], which sets `revision` to the one that the run made, even if it failed.
    pub(crate) async fn locked_for<T>(
        &self,
        request: LockRequest,
        revision: &mut Option<u64>,
        work: impl AsyncFnOnce(State, &mut Transaction) -> Result<T>,
    ) -> Result<T> {
        let stack = self.stack().await?;
        let (mut session, state, wait) = self.begin(&stack, request.clone()).await?;
        let guards = session.guards();
        self.warn_of_other_keys(session.recipients());
        if self.file().is_ok() {
            stack.remember_project();
        }

        let (lost, interrupt) = (session.lost(), self.settings.interrupt.clone());
        let watcher = tokio::spawn(async move { interrupt.stop(&lost.await.message) });
        let mut transaction = Transaction {
            journal: session.journal(),
            summary: String::new(),
            latest: None,
            left_out: None,
            freeze: guards.freeze.clone(),
            wait,
            history: session.history().boxed().shared(),
            restored: session.restored(),
        };
        let result = async {
            self.settings.interrupt.check(LOCKING)?;
            self.admit(&request, &guards).await?;
            work(state, &mut transaction).await
        }
        .await;
        watcher.abort();

        let _phase = self.frontend.phase("saving the state and unlocking it");
        if let Some(left_out) = transaction.left_out {
            session.leave_out(left_out);
        }
        let outcome = Outcome { succeeded: result.is_ok(), summary: transaction.summary };
        let Finished { revision: made, problems } =
            session.finish_revision(outcome, transaction.latest.as_ref()).await;
        *revision = made;
        match result {
            Ok(value) => self.warn_or_fail(problems).map(|()| value),
            Err(error) => Err([error.diagnostics, problems].concat().into()),
        }
    }

    /// Takes the lock. If that meant waiting, says what other runs did in the meantime.
    async fn begin(
        &self,
        stack: &Stack,
        mut request: LockRequest,
    ) -> Result<(Session, State, Wait)> {
        let mut wait = Wait { began: Timestamp::now(), revisions: Vec::new() };
        let waited = Arc::new(AtomicBool::new(false));
        let (show, flag) = (request.on_wait.clone(), waited.clone());
        request.on_wait = Arc::new(move |line| {
            flag.store(true, Ordering::Relaxed);
            show(line);
        });
        // Without a timeout, only a run that has died is waited for.
        let seen = match request.timeout.is_zero() {
            true => None,
            false => Some(self.wait(LOCKING, stack.last_finished()).await?),
        };
        let (session, state) = self.wait_to_end(LOCKING, stack.begin(&request)).await?;
        if waited.load(Ordering::Relaxed) {
            match session.revisions_after(seen).await {
                Ok(revisions) => wait.revisions = revisions,
                Err(error) => {
                    let message = format!("it is not known what ran during the wait\n{error}");
                    self.frontend.diagnostics(&[Diagnostic::warning(message)]);
                }
            }
        }
        self.report_wait(&wait.revisions);
        Ok((session, state, wait))
    }
}
