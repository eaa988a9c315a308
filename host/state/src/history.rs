//! Reading a stack's log and its earlier states. None of it takes the lock.

use isoform_model::Diagnostic;
use isoform_model::state::State;

use crate::Stack;
use crate::conceal::Concealer;
use crate::error::{ReadError, Result};
use crate::format::commit::Commit;
use crate::format::guards::Guards;
use crate::format::revision::Revision;
use crate::load::Head;
use crate::lock::{Holder, Lock};
use crate::log::{self, History};
use crate::retention::{GOOD, RECENT};
use crate::store::Store;
use crate::touched::{self, Action};

/// Which revisions to read.
#[derive(Clone, Copy, Debug)]
pub enum Revisions {
    /// The newest, up to this many.
    Last(u64),
    /// The one with this number, and all later ones.
    Since(u64),
    /// Those with these two numbers, and all between them.
    Between(u64, u64),
    /// The oldest that has a snapshot, and all later ones. A rollback chooses among them.
    SinceOldestSnapshot,
}

impl Stack {
    /// Every revision, oldest first. It needs no key.
    pub async fn history(&self) -> Result<Vec<Revision>> {
        let (History { revisions, warnings }, _) = self.log(Revisions::Since(1)).await?;
        let damage = warnings.into_iter().next();
        damage.map_or(Ok(revisions), |warning| Err(Diagnostic::error(warning.message)))
    }

    /// Part of the log, with the runs that were killed or are under way. Without the key, it is not
    /// known what those touched. Also returns the run that has the lock but no revision yet.
    pub async fn log(&self, wanted: Revisions) -> Result<(History, Option<Holder>)> {
        let explain = |why| self.explain(why);
        let (mut head, mut runs) = self.read_runs().await.map_err(explain)?;
        let mut holder = Lock::living_holder(&self.store).await?;
        let is_running = |run: &Revision, holder: &Option<Holder>| {
            holder.as_ref().is_some_and(|holder| holder.id == run.lock)
        };
        // A run that ended in good order between those two reads must not pass for a killed one.
        if runs.last().is_some_and(|last| !is_running(last, &holder)) {
            (head, runs) = self.read_runs().await.map_err(explain)?;
            holder = Lock::living_holder(&self.store).await?;
        }
        if let Some(last) = runs.last_mut().filter(|last| is_running(last, &holder)) {
            (last.running, holder) = (true, None);
        }
        let history = entries(&self.store, &head.commit, runs, wanted).await.map_err(explain)?;
        Ok((history, holder))
    }

    /// The freeze and the deployed commit. It needs no key.
    pub async fn guards(&self) -> Result<Guards> {
        let read = |head: Head| async move {
            Ok(head.commit.guards_after(&head.unfinished_by_headers(&self.store).await?))
        };
        let mut guards = self.read_unlocked(read).await.map_err(|why| self.explain(why))?;
        self.mask_messages(guards.freeze.as_mut_slice()).await;
        Ok(guards)
    }

    /// The number of the last revision whose run has ended in good order; 0 if there is none.
    pub async fn last_finished(&self) -> Result<u64> {
        let read = |head: Head| async move { Ok(head.commit.log.last_number()) };
        self.read_unlocked(read).await.map_err(|why| self.explain(why))
    }

    /// Masks in the messages of `revisions` what is secret in the present state, if that can be
    /// read. A run that was killed has not concealed its new secrets in the log.
    pub async fn mask_messages(&self, revisions: &mut [Revision]) {
        if revisions.iter().any(|revision| revision.message.is_some())
            && let Ok(loaded) = self.read_latest().await
        {
            Concealer::new(&loaded.unfinished, &loaded.state).mask(revisions);
        }
    }

    async fn read_runs(&self) -> Result<(Head, Vec<Revision>), ReadError> {
        let read = |head: Head| async move {
            let runs = match head.first_open_epoch() {
                None => Vec::new(),
                Some(_) => head.load(&self.store, &self.backend.keyring).await?.entries(),
            };
            Ok((head, runs))
        };
        let read_headers = |head: Head| async move {
            let runs = head.unfinished_by_headers(&self.store).await?;
            Ok((head, runs))
        };
        match self.read_unlocked(read).await {
            // The log is the way out of a damaged state, so it must not depend on the state.
            Err(why) if !matches!(why, ReadError::Backend(_) | ReadError::Newer { .. }) => {
                self.read_unlocked(read_headers).await
            }
            result => result,
        }
    }

    /// The state as it was at one revision.
    pub async fn revision(&self, number: u64) -> Result<State> {
        let read = |head: Head| async move {
            if let Some(revision) = head.commit.kept(number) {
                return Ok(self.load_revision(revision).await?.state);
            }
            if (1..=head.commit.log.last_number()).contains(&number) {
                return Err(pruned(number, &head.commit).into());
            }
            let runs = head.unfinished_by_headers(&self.store).await?;
            if runs.iter().all(|run| run.number != number) {
                return Err(self.no_revision(number).into());
            }
            let runs = head.load(&self.store, &self.backend.keyring).await?.unfinished;
            let run = runs.into_iter().find(|run| run.entry.number == number);
            Ok(run.ok_or_else(|| self.no_revision(number))?.state)
        };
        let state = self.read_unlocked(read).await;
        state.map_err(|why| why.explain(&format!("revision {number}")))
    }

    /// The error for a number that the log does not have.
    pub fn no_revision(&self, number: u64) -> Diagnostic {
        let message = format!("stack `{}` has no revision {number}", self.name);
        Diagnostic::mistake(message).with_help("`isoform history` lists them")
    }

    /// Works out from their snapshots what revisions in formats 1 and 2 touched, as far as those
    /// snapshots and the ones before them can be read.
    pub async fn infer_touched(&self, revisions: &mut [Revision]) -> Result<()> {
        let mut previous = Some((0, State::default()));
        for revision in revisions {
            if revision.touched.is_some() || revision.snapshot.parts == 0 {
                continue;
            }
            let state = match self.load_revision(revision).await {
                Ok(loaded) => loaded.state,
                Err(ReadError::Backend(error)) => return Err(error),
                Err(_) => continue,
            };
            if let Some((_, before)) = previous.filter(|it| it.0 + 1 == revision.number) {
                let mut touched = touched::replaced(&before, &state);
                let writes = revision.deploys() || revision.operation == "destroy";
                for it in touched.iter_mut().filter(|_| writes) {
                    it.action = match it.action {
                        Action::Import => Action::Create,
                        Action::Forget => Action::Delete,
                        other => other,
                    };
                }
                revision.touched = Some(touched);
            }
            previous = Some((revision.number, state));
        }
        Ok(())
    }
}

/// The `wanted` revisions: those of the commit's log, and then the `runs` that came after it.
pub(crate) async fn entries(
    store: &Store,
    commit: &Commit,
    runs: Vec<Revision>,
    wanted: Revisions,
) -> Result<History, ReadError> {
    let last = commit.log.last_number() + runs.len() as u64;
    let numbers = match wanted {
        Revisions::Last(count) => last.saturating_sub(count) + 1..=last,
        Revisions::Since(first) => first..=last,
        Revisions::Between(first, last) => first..=last,
        Revisions::SinceOldestSnapshot => commit.history.first().map_or(1, |it| it.number)..=last,
    };
    let History { mut revisions, warnings } =
        log::read(store, &commit.log, numbers.clone()).await?;
    for kept in commit.history.iter().filter(|kept| numbers.contains(&kept.number)) {
        match revisions.binary_search_by_key(&kept.number, |revision| revision.number) {
            Ok(at) => revisions[at].snapshot = kept.snapshot.clone(),
            // A damaged page must not hide a snapshot.
            Err(at) => revisions.insert(at, kept.clone()),
        }
    }
    let runs = runs.into_iter().filter(|run| numbers.contains(&run.number));
    revisions.extend(runs.map(|run| Revision { in_journal: true, ..run }));
    Ok(History { revisions, warnings })
}

fn pruned(number: u64, commit: &Commit) -> Diagnostic {
    let numbers: Vec<_> = commit.history.iter().map(|revision| revision.number).collect();
    let range = |range: &[u64]| match range {
        [first, .., last] => format!("{first} to {last}"),
        _ => range.iter().map(u64::to_string).collect(),
    };
    let kept: Vec<_> = numbers.chunk_by(|a, b| a + 1 == *b).map(range).collect();
    Diagnostic::mistake(format!(
        "the snapshot of revision {number} was pruned\n\
         a stack keeps those of its last {RECENT} revisions, and of its last {GOOD} successful \
         deployments that changed something"
    ))
    .with_help(format!(
        "these revisions have theirs: {}\n`isoform history {number}` shows what the log has",
        kept.join(", ")
    ))
}
