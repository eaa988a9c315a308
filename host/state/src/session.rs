//! A run that holds a stack's lock and appends to its journal.

use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use isoform_model::Diagnostic;
use isoform_model::state::{Journal, State};

use crate::error::Result;
use crate::format::closing::Commit;
use crate::format::stream::Encoder;
use crate::format::{JOURNAL, export};
use crate::history::{self, Marks};
use crate::journal::Appender;
use crate::keys::DataKey;
use crate::layout::directory_name;
use crate::load::{Loaded, Survey};
use crate::store::files;
use crate::tenure::{Tenure, warning};
use crate::{LockRequest, Stack};

/// How a run ended, for the history. It is stored in the clear.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Whether it did all it set out to.
    pub succeeded: bool,
    /// What it did, in a few words.
    pub summary: String,
}

/// A locked stack. End it with [`Session::finish`]; dropping it is like a crash.
pub struct Session {
    stack: Stack,
    tenure: Tenure,
    appender: Appender,
    commit: Commit,
    key: DataKey,
    /// The serial that the session began with.
    start: u64,
    /// Whether an earlier run left entries that no snapshot holds.
    inherited: bool,
    /// The secrets that the history is known not to hold in the clear.
    concealed: Marks,
}

impl Session {
    pub(crate) async fn begin(stack: &Stack, request: &LockRequest) -> Result<(Self, State)> {
        let tenure = stack.lock(request).await?;
        let prepare = async {
            let ((Survey { commit, .. }, loaded), _) =
                tokio::try_join!(stack.load(&tenure.listing), stack.register())?;
            let key = stack.backend.keyring.new_key(loaded.key.as_ref())?;
            let encoder = Encoder::new(JOURNAL, &key, loaded.state.serial)?;
            Ok((commit, loaded, key, encoder))
        };
        let (commit, Loaded { state, uncompacted, .. }, key, encoder) = match prepare.await {
            Ok(prepared) => prepared,
            Err(error) => {
                // Objects that a successor has cleared away are no damage.
                let error = tenure.alarm.confirm().await.err().unwrap_or(error);
                tenure.release().await;
                return Err(error);
            }
        };
        let (tail, alarm) = (tenure.tail.clone(), tenure.alarm.clone());
        let appender = Appender::new(state.clone(), encoder, tail, alarm);
        let (stack, start, inherited) = (stack.clone(), state.serial, uncompacted);
        // A run that did not finish has not seen to the history.
        let concealed = if inherited { Marks::default() } else { Marks::of(&state) };
        Ok((Self { stack, tenure, appender, commit, key, start, inherited, concealed }, state))
    }

    /// Where the run's changes go.
    pub fn journal(&self) -> Arc<dyn Journal> {
        Arc::new(self.appender.clone())
    }

    /// Completes once nothing more can be stored: the lock is lost, or a write has failed.
    pub fn lost(&self) -> impl Future<Output = Diagnostic> + Send + use<> {
        self.tenure.alarm.clone().raised()
    }

    /// Folds the journal into a snapshot, records it in the history, and unlocks. A run that
    /// changed nothing only unlocks.
    ///
    /// If some change could not be stored, saves a recovery copy on this machine instead: of
    /// `latest`, where the caller knows more than it has appended.
    pub async fn finish(self, outcome: Outcome, latest: Option<&State>) -> Vec<Diagnostic> {
        let (state, stored) = self.appender.close().await;
        let newest = latest.filter(|latest| latest.serial >= state.serial).unwrap_or(&state);
        let report = match (stored, self.tenure.alarm.check()) {
            (Err(cause), _) => Some(self.rescue(newest, cause)),
            (_, Err(cause)) if newest.serial > state.serial => Some(self.rescue(newest, cause)),
            (_, Err(cause)) => Some(cause),
            _ => self.compact(&state, outcome).await.unwrap_or_else(|cause| {
                Some(warning("every change is stored, but the journal was not compacted", cause))
            }),
        };
        report.into_iter().chain(self.tenure.release().await).collect()
    }

    async fn compact(&self, state: &State, outcome: Outcome) -> Result<Option<Diagnostic>> {
        let outcome = match (state.serial != self.start, self.inherited) {
            (true, _) => outcome,
            (false, true) => Outcome { summary: INHERITED.into(), ..outcome },
            (false, false) => return Ok(None),
        };
        let mut commit = self.commit.clone();
        let revision = self.tenure.next_revision(&commit.history, &outcome);
        self.tenure.open_journal(&self.key, self.start).await?;
        if !self.concealed.cover(state) {
            let keyring = &self.stack.backend.keyring;
            history::conceal(&mut commit.history, state, &self.tenure, keyring, &self.key).await?;
        }
        commit.history.push(self.tenure.snapshot(state, &self.key, revision).await?);
        self.tenure.commit_and_clear(commit).await
    }

    /// Saves `state` where the user can import it from, and says so.
    fn rescue(&self, state: &State, cause: Diagnostic) -> Diagnostic {
        let environment = &self.stack.backend.environment;
        // The project's disk may be the one that is full.
        let places = [environment.work_dir(), environment.get("TMPDIR").unwrap_or("/tmp").into()];
        let copy = match places.iter().find_map(|dir| self.save_copy(state, dir)) {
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

    fn save_copy(&self, state: &State, dir: &Path) -> Option<PathBuf> {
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

/// The summary of a revision that holds only what an earlier run left in the journal.
pub(crate) const INHERITED: &str = "kept the changes of a run that did not finish";
