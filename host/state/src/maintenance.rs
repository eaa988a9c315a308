//! Changes to a stack as a whole. Each takes effect with one commit, or not at all.

use isoform_model::Diagnostic;
use isoform_model::state::State;

use crate::error::{ReadError, Result, warning};
use crate::format::commit::{Commit, Revision};
use crate::keys::DataKey;
use crate::layout::Object;
use crate::load::{Head, Loaded};
use crate::transaction::{HISTORY, Outcome, Transaction};
use crate::{LockRequest, Stack, touched};

/// What the caller of [`Stack::replace`] saw, and agreed to replace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replacing {
    /// The state with this serial.
    Serial(u64),
    /// One that is damaged, or was migrated away. Its objects are kept for salvage.
    Unreadable,
}

/// The warnings of an operation that worked.
type Done = Result<Vec<Diagnostic>>;

impl Stack {
    /// Makes `state` the next revision. Refuses one that is not valid.
    pub async fn replace(
        &self,
        request: &LockRequest,
        replacing: Replacing,
        state: State,
        summary: &str,
    ) -> Done {
        let faults = state.verify();
        if !faults.is_empty() {
            return Err(Diagnostic::error(format!("that state is invalid\n{}", faults.join("\n"))));
        }
        let transaction = self.lock(request).await?;
        let done = self.replace_locked(&transaction, replacing, state, summary).await;
        released(transaction, done).await
    }

    /// The state, or else the reason if it is one that [`Replacing::Unreadable`] stands for.
    pub async fn read_to_replace(&self) -> Result<Result<State>> {
        match self.read_latest().await {
            Ok(loaded) => Ok(Ok(loaded.state)),
            Err(why @ (ReadError::Damaged(_) | ReadError::Moved(_))) => Ok(Err(self.explain(why))),
            Err(why) => Err(self.explain(why)),
        }
    }

    /// Encrypts the state and its history anew, with fresh data keys. The backend must have been
    /// opened with [`Keyring::rotating_to`](crate::Keyring::rotating_to).
    pub async fn rotate_key(&self, request: &LockRequest) -> Done {
        let transaction = self.lock(request).await?;
        let rotate = async {
            let (commit, loaded) = self.load(&transaction.listing).await?;
            if loaded.key.is_none() {
                return Ok(Vec::new());
            }
            let key = self.backend.keyring.new_key(None)?;
            transaction.open_journal(&key, loaded.state.serial).await?;
            let (history, warnings) = self
                .copy(&commit.history, &loaded.state, &transaction, &key, "changed the key")
                .await?;
            // What was kept for salvage would still open with the old key.
            let commit = Commit { history, seals: commit.seals, ..Commit::default() };
            transaction.store.delete(transaction.commit(commit).await?).await?;
            Ok(warnings)
        };
        let done = rotate.await;
        released(transaction, done).await
    }

    /// Copies the state and its history to `target`, checks the copy, and leaves a note here that
    /// stops every run which still uses this backend. Run again, it finishes what it had begun.
    pub async fn migrate(&self, request: &LockRequest, target: &Self) -> Done {
        if self.backend.location == target.backend.location {
            let message = format!("the stack is in {} already", self.backend.location);
            return Err(Diagnostic::mistake(message));
        }
        target.backend.keyring.require()?;
        let transaction = self.lock(request).await?;
        let migrate = async {
            let (mut commit, loaded) = self.load(&transaction.listing).await?;
            let there = target.lock(request).await?;
            let copied = self.copy_to(&commit.history, &loaded.state, target, &there).await;
            // The target stays locked until the source is marked, so that both are never in use.
            let mark_moved = async {
                let mut warnings = copied?;
                transaction.keep_uncompacted(&mut commit, &loaded).await?;
                commit.moved = Some(target.backend.location.to_string());
                warnings.extend(transaction.commit_and_prune(commit).await?);
                Ok(warnings)
            };
            let done = mark_moved.await;
            released(there, done).await
        };
        let done = migrate.await;
        released(transaction, done).await
    }

    /// Deletes the state and its history. Unless forced, refuses if the stack has resources or
    /// if that cannot be told.
    pub async fn remove(&self, request: &LockRequest, force: bool) -> Result<()> {
        self.check_cluster().await?;
        let transaction =
            Transaction::begin(&self.store, &self.name, &self.backend.environment, request).await?;
        match self.remove_locked(&transaction, force).await {
            Ok(()) => transaction.lock.erase().await,
            Err(error) => released(transaction, Err(error)).await.map(drop),
        }
    }

    async fn remove_locked(&self, transaction: &Transaction, force: bool) -> Result<()> {
        let (head, loaded) = self.try_load(&transaction.listing).await;
        match loaded.map(|loaded| loaded.state.records_and_intended().count()) {
            Ok(0) | Err(ReadError::Moved(_)) => {}
            Ok(_) | Err(ReadError::Damaged(_) | ReadError::Key(_)) if force => {}
            Ok(count) => {
                let plural = if count == 1 { "" } else { "s" };
                let message = format!("stack `{}` still has {count} resource{plural}", self.name);
                return Err(Diagnostic::error(message).with_help(
                    "run `isoform destroy` first, or forget the resources with `--force`",
                ));
            }
            Err(why) => return Err(self.explain(why)),
        }
        // An empty commit first, so that a crash from here on leaves an empty stack.
        let empty = Commit { seals: head.commit.seals, ..Commit::default() };
        self.store.delete(transaction.commit(empty).await?).await?;
        self.index.remove(&self.name).await?;
        if self.index.is_empty().await? {
            let _ = self.backend.index(None).remove(&self.project).await;
        }
        self.backend.pin.iter().for_each(|pin| pin.forget(&self.full_name()));
        self.store.delete([Object::Journal { epoch: transaction.epoch, piece: 0 }.key()]).await
    }

    async fn replace_locked(
        &self,
        transaction: &Transaction,
        replacing: Replacing,
        mut state: State,
        summary: &str,
    ) -> Done {
        let (Head { mut commit, epoch, .. }, loaded) = self.try_load(&transaction.listing).await;
        let old = match (loaded, replacing) {
            (Ok(old), Replacing::Serial(serial)) if old.state.serial == serial => old,
            (Ok(_), _) => {
                return Err(Diagnostic::error("the state has changed since it was shown")
                    .with_help("run the command again"));
            }
            (Err(ReadError::Damaged(_) | ReadError::Moved(_)), Replacing::Unreadable) => {
                let unread = transaction.listing.data().filter(|object| object.epoch() > epoch);
                commit.salvage.extend(unread.map(Object::key));
                self.last_readable(&commit.history).await
            }
            (Err(why), _) => return Err(self.explain(why)),
        };
        transaction.keep_uncompacted(&mut commit, &old).await?;
        // The serial never goes back, or a saved plan could pass for a fresh one.
        let last = commit.history.last().map_or(0, |revision| revision.serial);
        state.serial = state.serial.max(old.state.serial).max(last).saturating_add(1);

        let key = self.backend.keyring.new_key(old.key.as_ref())?;
        self.register().await?;
        transaction.open_journal(&key, old.state.serial).await?;
        let outcome = Outcome { succeeded: true, summary: summary.into() };
        transaction.add_revision(&mut commit.history, &state, &key, outcome).await?;
        if let Some(added) = commit.history.last_mut() {
            let touched = touched::replaced(&old.state, &state);
            added.changed = touched::is_change(&touched, &old.state, &state);
        }
        commit.moved = None;
        Ok(transaction.commit_and_prune(commit).await?.into_iter().collect())
    }

    /// The newest revision that loads. It tells what the stack is encrypted with.
    async fn last_readable(&self, history: &[Revision]) -> Loaded {
        for revision in history.iter().rev() {
            if let Ok(loaded) = self.load_revision(revision).await {
                return loaded;
            }
        }
        Loaded::default()
    }

    async fn copy_to(
        &self,
        history: &[Revision],
        state: &State,
        target: &Self,
        there: &Transaction,
    ) -> Done {
        let (Head { commit, .. }, found) = target.try_load(&there.listing).await;
        let serial = match found {
            Ok(Loaded { state: found, .. }) if found.serial == 0 || found == *state => found.serial,
            Ok(_) => {
                let (name, location) = (&self.name, &target.backend.location);
                let message = format!("{location} already has another state for stack `{name}`");
                return Err(Diagnostic::error(message)
                    .with_help("if it is not needed, remove it there with `isoform stack rm`"));
            }
            Err(ReadError::Moved(_)) => 0,
            Err(why) => return Err(target.explain(why)),
        };
        let key = target.backend.keyring.new_key(None)?;
        target.register().await?;
        there.open_journal(&key, serial).await?;
        let summary = format!("migrated from {}", self.backend.location);
        let (history, mut warnings) = self.copy(history, state, there, &key, &summary).await?;
        warnings.extend(there.commit_and_prune(Commit { history, moved: None, ..commit }).await?);
        if target.read().await? != *state {
            return Err(Diagnostic::error("the copy differs from the state, which stays here"));
        }
        Ok(warnings)
    }

    /// Writes this stack's history, and then `state`, as snapshots of `to` under `key`.
    async fn copy(
        &self,
        history: &[Revision],
        state: &State,
        to: &Transaction,
        key: &DataKey,
        summary: &str,
    ) -> Result<(Vec<Revision>, Vec<Diagnostic>)> {
        let (mut copies, mut warnings) = (Vec::new(), Vec::new());
        for revision in &history[history.len().saturating_sub(HISTORY - 1)..] {
            let subject = format!("revision {}", revision.number);
            match self.load_revision(revision).await {
                Ok(old) => copies.push(to.snapshot(&old.state, key, revision).await?),
                Err(why @ ReadError::Damaged(_)) => {
                    warnings.push(warning("a revision was left out", why.explain(&subject)));
                }
                Err(why) => return Err(why.explain(&subject)),
            }
        }
        let outcome = Outcome { succeeded: true, summary: summary.into() };
        to.add_revision(&mut copies, state, key, outcome).await?;
        Ok((copies, warnings))
    }
}

/// Unlocks, whether or not the operation worked.
async fn released(transaction: Transaction, done: Done) -> Done {
    let lapses = transaction.release().await;
    Ok(done?.into_iter().chain(lapses).collect())
}
