//! A run that holds a stack's lock and appends to its journal.

use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use isoform_model::state::{Journal, State};
use isoform_model::{Address, Diagnostic};

use crate::conceal::{self, Concealer, keep_out_of_message, secrets_of};
use crate::draft::{Draft, Outcome};
use crate::error::{Result, warning};
use crate::format::export;
use crate::format::guards::{FREEZE, Guards, UNFREEZE};
use crate::format::revision::{Revision, is_deployment};
use crate::journal::Appender;
use crate::keys::DataKey;
use crate::layout::directory_name;
use crate::load::{Head, Loaded};
use crate::transaction::Transaction;
use crate::{LockRequest, Recipients, Revisions, Stack, files, history};

/// A locked stack. End it with [`Session::finish`]; dropping it is like a crash.
pub struct Session {
    stack: Stack,
    transaction: Transaction,
    appender: Appender,
    head: Head,
    /// What the session began with.
    start: Loaded,
    key: DataKey,
    left_out: Option<LeftOut>,
}

/// Tells which resources a deployment leaves alone that a whole one would not.
pub type LeftOut = Box<dyn Fn(&Address) -> bool + Send + Sync>;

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
            let ((head, start), ()) =
                tokio::try_join!(self.load(&transaction.listing), self.register())?;
            let key = self.backend.keyring.new_key(start.key.as_ref())?;
            Ok((head, start, key))
        };
        let (head, start, key) = match prepare.await {
            Ok(prepared) => prepared,
            Err(error) => {
                // If the lock is lost, missing objects were deleted by its next holder: no damage.
                let error = transaction.status.confirm().await.err().unwrap_or(error);
                transaction.release().await;
                return Err(error);
            }
        };
        let (state, author) = (start.state.clone(), transaction.author.clone());
        keep_out_of_message(&state, request);
        let (tail, status) = (transaction.tail.clone(), transaction.status.clone());
        let appender = Appender::new(state.clone(), key.clone(), author, tail, status);
        let stack = self.clone();
        Ok((Session { stack, transaction, appender, head, start, key, left_out: None }, state))
    }
}

impl Session {
    /// Where the run's changes go.
    pub fn journal(&self) -> Arc<dyn Journal> {
        Arc::new(self.appender.clone())
    }

    /// The [`Revisions::SinceOldestSnapshot`], oldest first, as of taking the lock. Nothing is read
    /// unless it is awaited.
    pub fn history(&self) -> impl Future<Output = Result<Vec<Revision>>> + Send + use<> {
        let (stack, commit) = (self.stack.clone(), self.head.commit.clone());
        let (runs, wanted) = (self.start.entries(), Revisions::SinceOldestSnapshot);
        async move {
            let read = history::entries(&stack.store, &commit, runs, wanted).await;
            Ok(read.map_err(|why| stack.explain(why))?.revisions)
        }
    }

    /// The revisions after the one numbered `seen`; by default, those of runs that were killed.
    pub async fn revisions_after(&self, seen: Option<u64>) -> Result<Vec<Revision>> {
        let Self { stack, head: Head { commit, .. }, start, .. } = self;
        let wanted = Revisions::Since(seen.unwrap_or(commit.log.last_number()) + 1);
        let read = history::entries(&stack.store, commit, start.entries(), wanted).await;
        let mut revisions = read.map_err(|why| stack.explain(why))?.revisions;
        self.mask_messages(&mut revisions);
        Ok(revisions)
    }

    /// The freeze and the deployed commit, as of taking the lock.
    pub fn guards(&self) -> Guards {
        let mut guards = self.head.commit.guards_after(&self.start.entries());
        self.mask_messages(guards.freeze.as_mut_slice());
        guards
    }

    /// A run that was killed has not concealed its new secrets in the log.
    fn mask_messages(&self, revisions: &mut [Revision]) {
        if !self.start.unfinished.is_empty() {
            Concealer::new(&self.start.unfinished, &self.start.state).mask(revisions);
        }
    }

    /// Who can open what the run writes; none if that is a passphrase or key file alone.
    pub fn recipients(&self) -> Option<&Recipients> {
        self.key.recipients()
    }

    /// Says that the run is a partial deployment, whose success does not vouch for the whole state.
    pub fn leave_out(&mut self, left_out: LeftOut) {
        self.left_out = Some(left_out);
    }

    /// The revision that the run returns to, if it is a rollback. Set it before the first append.
    pub fn restored(&self) -> Arc<OnceLock<u64>> {
        self.transaction.author.restored.clone()
    }

    /// Completes once nothing more can be stored: the lock is lost, or a write has failed.
    pub fn lost(&self) -> impl Future<Output = Diagnostic> + Send + use<> {
        self.transaction.status.clone().failure()
    }

    /// Folds the journal into a snapshot, records it in the history, and unlocks. A run that
    /// changed nothing only unlocks, unless it has to record that another git commit is deployed.
    ///
    /// If some change could not be stored, saves a recovery copy on this machine instead: of
    /// `latest`, where the caller knows more than it has appended.
    pub async fn finish(self, outcome: Outcome, latest: Option<&State>) -> Vec<Diagnostic> {
        self.finish_revision(outcome, latest).await.problems
    }

    /// [`Self::finish`], which also tells which revision was made.
    pub async fn finish_revision(self, outcome: Outcome, latest: Option<&State>) -> Finished {
        let (state, stored) = self.appender.close().await;
        let newest = latest.filter(|latest| latest.serial >= state.serial).unwrap_or(&state);
        let failed = |problem| Finished { revision: None, problems: vec![problem] };
        let mut finished = match (stored, self.transaction.status.check()) {
            (Err(cause), _) => failed(self.save_recovery_copy(newest, cause)),
            (_, Err(cause)) if newest.serial > state.serial => {
                failed(self.save_recovery_copy(newest, cause))
            }
            (_, Err(cause)) => failed(cause),
            // The commit is all that such a run stores.
            _ if self.changes_freeze(&outcome) => {
                self.compact(&state, outcome).await.unwrap_or_else(failed)
            }
            _ => self.compact(&state, outcome).await.unwrap_or_else(|cause| {
                failed(warning("every change is stored, but the journal was not compacted", cause))
            }),
        };
        finished.problems.extend(self.transaction.release().await);
        finished
    }

    async fn compact(&self, state: &State, outcome: Outcome) -> Result<Finished> {
        let Self { stack, transaction, head, start, key, .. } = self;
        let mut failure = head.commit.failure.clone();
        start.unfinished.iter().for_each(|run| failure.note(&run.entry));
        let found = failure.clone();
        let has_deployed = outcome.succeeded && is_deployment(&transaction.author.holder.operation);
        let left_out = self.left_out.as_ref().filter(|_| has_deployed);
        let leaves_failure = left_out.is_some_and(|left_out| failure.outlasts(left_out, state));
        let retry = has_deployed && !leaves_failure && !found.is_over();
        // A retry is worth a revision even if it changes nothing, and so is part of one: nothing
        // else says that the state is a good one to return to.
        let is_logged = state.serial != start.state.serial || retry || failure != found;
        let is_logged = is_logged || self.changes_freeze(&outcome);
        let unlogged = if has_deployed && !is_logged { self.unlogged_entry().await } else { None };
        if !is_logged && unlogged.is_none() && start.unfinished.is_empty() {
            return Ok(Finished::default());
        }
        let mut draft = Draft::begin(transaction, head, start, key.clone()).await?;
        let mut finished = Finished::default();
        // A run that did not finish has not concealed its new secrets in the history.
        if !start.unfinished.is_empty() || !secrets_of(state).is_subset(&secrets_of(&start.state)) {
            finished.problems =
                conceal::in_history(&mut draft, &start.unfinished, state, stack).await?;
        }
        if is_logged {
            let touched = self.appender.writes().touched(&start.state, state);
            let entry = draft.own_entry(outcome).await.having(touched, &start.state, state);
            (finished.revision, draft.commit.failure) = (Some(entry.number), failure);
            let partial = self.left_out.is_some();
            draft.add(Revision { leaves_failure, retry, partial, ..entry }, state).await?;
        }
        unlogged.iter().for_each(|run| draft.commit.guards.note(run, &draft.commit.history));
        finished.problems.extend(draft.commit_and_prune().await?);
        Ok(finished)
    }

    fn changes_freeze(&self, outcome: &Outcome) -> bool {
        let operation = &*self.transaction.author.holder.operation;
        let is_frozen = self.head.commit.guards.freeze.is_some();
        outcome.succeeded && (operation == FREEZE || (operation == UNFREEZE && is_frozen))
    }

    /// The entry of a deployment that changed nothing, if it makes another git commit the deployed
    /// one. That commit may revert one whose pipeline is still to come.
    async fn unlogged_entry(&self) -> Option<Revision> {
        let (run, partial) = (self.transaction.author.run().await, self.left_out.is_some());
        let entry = Revision { succeeded: true, partial, ..Revision::of(0, run) };
        let before = self.guards();
        let mut after = before.clone();
        after.note(&entry, &self.head.commit.history);
        (after.checkout() != before.checkout()).then_some(entry)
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
