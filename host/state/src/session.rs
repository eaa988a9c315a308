//! A run that holds a stack's lock and appends to its journal.

use std::collections::HashSet;
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use isoform_model::Diagnostic;
use isoform_model::state::{Journal, State};

use crate::conceal::{self, secrets_of};
use crate::error::{Result, warning};
use crate::files;
use crate::format::commit::Commit;
use crate::format::stream::Encoder;
use crate::format::{JOURNAL, export};
use crate::journal::Appender;
use crate::keys::DataKey;
use crate::layout::directory_name;
use crate::load::Loaded;
use crate::transaction::{Outcome, Transaction};
use crate::{LockRequest, Revision, Stack, touched};

/// A locked stack. End it with [`Session::finish`]; dropping it is like a crash.
pub struct Session {
    stack: Stack,
    transaction: Transaction,
    appender: Appender,
    commit: Commit,
    key: DataKey,
    /// The state that the session began with.
    start: State,
    restored: Arc<OnceLock<u64>>,
    /// Whether an earlier run left entries that no snapshot holds.
    uncompacted: bool,
    /// The secrets that the history is known not to hold in the clear.
    concealed: HashSet<(String, String)>,
}

/// How a session ended.
#[derive(Debug, Default)]
pub struct Finished {
    /// The number of the revision that it made, if it made one.
    pub revision: Option<u64>,
    /// Errors and warnings about storing the state and unlocking it.
    pub problems: Vec<Diagnostic>,
}

impl Stack {
    /// Locks the stack, creating it if need be, and then loads its state.
    pub async fn begin(&self, request: &LockRequest) -> Result<(Session, State)> {
        let transaction = self.lock(request).await?;
        let prepare = async {
            let ((commit, loaded), ()) =
                tokio::try_join!(self.load(&transaction.listing), self.register())?;
            let key = self.backend.keyring.new_key(loaded.key.as_ref())?;
            let encoder = Encoder::new(JOURNAL, &key, loaded.state.serial)?;
            Ok((commit, loaded, key, encoder))
        };
        let (commit, Loaded { state, uncompacted, .. }, key, encoder) = match prepare.await {
            Ok(prepared) => prepared,
            Err(error) => {
                // If the lock is lost, missing objects were deleted by its next holder: no damage.
                let error = transaction.status.confirm().await.err().unwrap_or(error);
                transaction.release().await;
                return Err(error);
            }
        };
        let (tail, status) = (transaction.tail.clone(), transaction.status.clone());
        let appender = Appender::new(state.clone(), encoder, tail, status);
        // A run that did not finish has not concealed its new secrets in the history.
        let concealed = if uncompacted { HashSet::new() } else { secrets_of(&state) };
        let (stack, start, restored) = (self.clone(), state.clone(), Arc::default());
        let session = Session {
            stack,
            transaction,
            appender,
            commit,
            key,
            start,
            restored,
            uncompacted,
            concealed,
        };
        Ok((session, state))
    }
}

impl Session {
    /// Where the run's changes go.
    pub fn journal(&self) -> Arc<dyn Journal> {
        Arc::new(self.appender.clone())
    }

    /// The recent revisions and all that have a snapshot, oldest first.
    pub fn history(&self) -> Vec<Revision> {
        self.commit.history.clone()
    }

    /// The revision that the run returns to, if it is a rollback. Set it before the first append.
    pub fn restored(&self) -> Arc<OnceLock<u64>> {
        self.restored.clone()
    }

    /// Completes once nothing more can be stored: the lock is lost, or a write has failed.
    pub fn lost(&self) -> impl Future<Output = Diagnostic> + Send + use<> {
        self.transaction.status.clone().failure()
    }

    /// Folds the journal into a snapshot, records it in the history, and unlocks. A run that
    /// changed nothing only unlocks.
    ///
    /// If some change could not be stored, saves a recovery copy on this machine instead: of
    /// `latest`, where the caller knows more than it has appended.
    pub async fn finish(self, outcome: Outcome, latest: Option<&State>) -> Vec<Diagnostic> {
        self.finish_revision(outcome, latest).await.problems
    }

    /// [`Self::finish`], which also tells which revision was made.
    pub async fn finish_revision(self, outcome: Outcome, latest: Option<&State>) -> Finished {
        let mut revision = None;
        let (state, stored) = self.appender.close().await;
        let newest = latest.filter(|latest| latest.serial >= state.serial).unwrap_or(&state);
        let report = match (stored, self.transaction.status.check()) {
            (Err(cause), _) => Some(self.save_recovery_copy(newest, cause)),
            (_, Err(cause)) if newest.serial > state.serial => {
                Some(self.save_recovery_copy(newest, cause))
            }
            (_, Err(cause)) => Some(cause),
            _ => match self.compact(&state, outcome).await {
                Ok(mut compacted) => {
                    revision = compacted.revision;
                    compacted.problems.pop()
                }
                Err(cause) => Some(warning(
                    "every change is stored, but the journal was not compacted",
                    cause,
                )),
            },
        };
        let problems = report.into_iter().chain(self.transaction.release().await).collect();
        Finished { revision, problems }
    }

    async fn compact(&self, state: &State, outcome: Outcome) -> Result<Finished> {
        let Self { stack, transaction, key, .. } = self;
        let outcome = match (state.serial != self.start.serial, self.uncompacted) {
            (true, _) => outcome,
            (false, true) => Outcome::recovered(outcome.succeeded),
            (false, false) => return Ok(Finished::default()),
        };
        let mut commit = self.commit.clone();
        transaction.open_journal(key, self.start.serial).await?;
        if !secrets_of(state).is_subset(&self.concealed) {
            conceal::in_history(&mut commit.history, state, stack, transaction, key).await?;
        }
        transaction.add_revision(&mut commit.history, state, key, outcome).await?;
        if let Some(added) = commit.history.last_mut() {
            let touched = self.appender.writes().touched(&self.start, state);
            added.changed = self.uncompacted || touched::is_change(&touched, &self.start, state);
            added.restored = self.restored.get().copied();
        }
        let revision = commit.history.last().map(|added| added.number);
        let problems = transaction.commit_and_prune(commit).await?.into_iter().collect();
        Ok(Finished { revision, problems })
    }

    /// Saves `state` where the user can import it from, and says so.
    fn save_recovery_copy(&self, state: &State, cause: Diagnostic) -> Diagnostic {
        let environment = &self.stack.backend.environment;
        // The project's disk may be the one that is full.
        let places = [environment.work_dir(), environment.get("TMPDIR").unwrap_or("/tmp").into()];
        let copy = match places.iter().find_map(|dir| self.write_copy(state, dir)) {
            Some(path) => format!("this run's view of the state is saved in {}", path.display()),
            None => "no recovery copy could be saved on this machine either".into(),
        };
        Diagnostic::error(format!("the last changes were not stored: {}\n{copy}", cause.message))
            .with_help(
                "mend the cause and run the command again: every write was announced in the \
                 state beforehand, so the next run finds what this one did. The copy is for \
                 `isoform state import`, should the backend's data be lost",
            )
    }

    fn write_copy(&self, state: &State, dir: &Path) -> Option<PathBuf> {
        let time = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ");
        let stack = directory_name(&self.stack.name);
        let path = dir.join(format!("recovery-{stack}-{time}-{}.json", std::process::id()));
        files::make_own_dir(dir).ok()?;
        let file = files::private().create_new(true).open(&path).ok()?;
        let written = export::write(state.clone(), Some(&self.key), BufWriter::new(&file));
        if written.is_ok() && file.sync_all().is_ok() {
            return Some(path);
        }
        let _ = std::fs::remove_file(path);
        None
    }
}
