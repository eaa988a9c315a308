//! Changes to a stack as a whole. Each takes effect with one commit, or not at all.

use isoform_model::Diagnostic;
use isoform_model::state::State;

use crate::error::{Result, Unreadable};
use crate::format::closing::{Commit, Revision};
use crate::keys::DataKey;
use crate::layout::Object;
use crate::load::{self, Loaded, Survey};
use crate::session::INHERITED;
use crate::tenure::{Tenure, warning};
use crate::{LockRequest, Outcome, Stack};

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
        let tenure = self.lock(request).await?;
        let done = self.replace_locked(&tenure, replacing, state, summary).await;
        released(tenure, done).await
    }

    /// The state, or else the reason if it is one that [`Replacing::Unreadable`] stands for.
    pub async fn read_to_replace(&self) -> Result<Result<State>> {
        self.check_cluster().await?;
        let read = |listing| async move {
            let survey = Survey::take(&self.store, &listing).await?;
            survey.load(&self.store, &self.backend.keyring).await
        };
        match load::unlocked(&self.store, read).await {
            Ok(loaded) => Ok(Ok(loaded.state)),
            Err(why @ (Unreadable::Damaged(_) | Unreadable::Moved(_))) => {
                Ok(Err(self.explain(why)))
            }
            Err(why) => Err(self.explain(why)),
        }
    }

    /// Encrypts the state and its history anew, with fresh data keys. The backend must have been
    /// opened with [`Keyring::rotating_to`](crate::Keyring::rotating_to).
    pub async fn rotate_key(&self, request: &LockRequest) -> Done {
        let tenure = self.lock(request).await?;
        let rotate = async {
            let (Survey { commit, .. }, loaded) = self.load(&tenure.listing).await?;
            if loaded.key.is_none() {
                return Ok(Vec::new());
            }
            let key = self.backend.keyring.new_key(None)?;
            tenure.open_journal(&key, loaded.state.serial).await?;
            let (history, warnings) =
                self.copy(&commit.history, &loaded.state, &tenure, &key, "changed the key").await?;
            // What was kept for salvage would still open with the old key.
            let commit = Commit { history, seals: commit.seals, ..Commit::default() };
            tenure.store.delete(tenure.commit(commit).await?).await?;
            Ok(warnings)
        };
        let done = rotate.await;
        released(tenure, done).await
    }

    /// Copies the state and its history to `target`, checks the copy, and leaves a note here that
    /// stops every run which still uses this backend. Run again, it finishes what it had begun.
    pub async fn migrate(&self, request: &LockRequest, target: &Self) -> Done {
        if self.backend.location == target.backend.location {
            let message = format!("the stack is in {} already", self.backend.location);
            return Err(Diagnostic::mistake(message));
        }
        target.backend.keyring.require()?;
        let tenure = self.lock(request).await?;
        let migrate = async {
            let (Survey { mut commit, .. }, loaded) = self.load(&tenure.listing).await?;
            let there = target.lock(request).await?;
            let copied = self.copy_to(&commit.history, &loaded.state, target, &there).await;
            // The target stays locked until the source is shut, so that both are never in use.
            let shut = async {
                let mut warnings = copied?;
                self.keep_uncompacted(&tenure, &mut commit, &loaded).await?;
                commit.moved = Some(target.backend.location.to_string());
                warnings.extend(tenure.commit_and_clear(commit).await?);
                Ok(warnings)
            };
            let done = shut.await;
            released(there, done).await
        };
        let done = migrate.await;
        released(tenure, done).await
    }

    /// Deletes the state and its history. Unless forced, refuses if the stack has resources or
    /// if that cannot be told.
    pub async fn remove(&self, request: &LockRequest, force: bool) -> Result<()> {
        self.check_cluster().await?;
        let tenure = Tenure::begin(self, request).await?;
        match self.remove_locked(&tenure, force).await {
            Ok(()) => tenure.erase().await,
            Err(error) => released(tenure, Err(error)).await.map(drop),
        }
    }

    async fn remove_locked(&self, tenure: &Tenure, force: bool) -> Result<()> {
        let (survey, loaded) = self.load_leniently(tenure).await;
        match loaded.map(|loaded| loaded.state.records_and_intended().count()) {
            Ok(0) | Err(Unreadable::Moved(_)) => {}
            Ok(_) | Err(Unreadable::Damaged(_) | Unreadable::Key(_)) if force => {}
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
        let empty = Commit { seals: survey.commit.seals, ..Commit::default() };
        self.store.delete(tenure.commit(empty).await?).await?;
        self.index.remove(&self.name).await?;
        if self.index.is_empty().await? {
            let _ = self.backend.index(None).remove(&self.project).await;
        }
        self.backend.witness.iter().for_each(|witness| witness.forget(self));
        self.store.delete([Object::Journal { epoch: tenure.epoch, piece: 0 }.key()]).await
    }

    async fn replace_locked(
        &self,
        tenure: &Tenure,
        replacing: Replacing,
        mut state: State,
        summary: &str,
    ) -> Done {
        let (Survey { mut commit, epoch, .. }, loaded) = self.load_leniently(tenure).await;
        let old = match (loaded, replacing) {
            (Ok(old), Replacing::Serial(serial)) if old.state.serial == serial => old,
            (Ok(_), _) => {
                return Err(Diagnostic::error("the state has changed since it was shown")
                    .with_help("run the command again"));
            }
            (Err(Unreadable::Damaged(_) | Unreadable::Moved(_)), Replacing::Unreadable) => {
                let unread = tenure.listing.data().filter(|object| object.epoch() > epoch);
                commit.salvage.extend(unread.map(Object::key));
                self.last_readable(&commit.history).await
            }
            (Err(why), _) => return Err(self.explain(why)),
        };
        self.keep_uncompacted(tenure, &mut commit, &old).await?;
        // The serial never goes back, or a saved plan could pass for a fresh one.
        let last = commit.history.last().map_or(0, |revision| revision.serial);
        state.serial = state.serial.max(old.state.serial).max(last).saturating_add(1);

        let key = self.backend.keyring.new_key(old.key.as_ref())?;
        self.register().await?;
        tenure.open_journal(&key, old.state.serial).await?;
        let outcome = Outcome { succeeded: true, summary: summary.into() };
        let revision = tenure.next_revision(&commit.history, &outcome);
        commit.history.push(tenure.snapshot(&state, &key, revision).await?);
        commit.moved = None;
        Ok(tenure.commit_and_clear(commit).await?.into_iter().collect())
    }

    /// As much as can be learned of a state that may be unreadable.
    async fn load_leniently(&self, tenure: &Tenure) -> (Survey, Result<Loaded, Unreadable>) {
        match Survey::take(&self.store, &tenure.listing).await {
            Ok(survey) => {
                let loaded = survey.load(&self.store, &self.backend.keyring).await;
                (survey, loaded)
            }
            Err(why) => (Survey::default(), Err(why)),
        }
    }

    /// The newest revision that loads. It tells what the stack is encrypted with.
    async fn last_readable(&self, history: &[Revision]) -> Loaded {
        for revision in history.iter().rev() {
            if let Ok(loaded) = load::snapshot(&self.store, &self.backend.keyring, revision).await {
                return loaded;
            }
        }
        Loaded::default()
    }

    /// Gives what a crashed run left in the journal a revision of its own.
    async fn keep_uncompacted(
        &self,
        tenure: &Tenure,
        into: &mut Commit,
        old: &Loaded,
    ) -> Result<()> {
        let Some(key) = old.key.as_ref().filter(|_| old.uncompacted) else { return Ok(()) };
        let outcome = Outcome { succeeded: false, summary: INHERITED.into() };
        let revision = tenure.next_revision(&into.history, &outcome);
        tenure.open_journal(key, old.state.serial).await?;
        into.history.push(tenure.snapshot(&old.state, key, revision).await?);
        Ok(())
    }

    async fn copy_to(
        &self,
        history: &[Revision],
        state: &State,
        target: &Self,
        there: &Tenure,
    ) -> Done {
        let (Survey { commit, .. }, found) = target.load_leniently(there).await;
        let serial = match found {
            Ok(Loaded { state: found, .. }) if found.serial == 0 || found == *state => found.serial,
            Ok(_) => {
                let (name, location) = (&self.name, &target.backend.location);
                let message = format!("{location} already has another state for stack `{name}`");
                return Err(Diagnostic::error(message)
                    .with_help("if it is not needed, remove it there with `isoform stack rm`"));
            }
            Err(Unreadable::Moved(_)) => 0,
            Err(why) => return Err(target.explain(why)),
        };
        let key = target.backend.keyring.new_key(None)?;
        target.register().await?;
        there.open_journal(&key, serial).await?;
        let summary = format!("migrated from {}", self.backend.location);
        let (history, mut warnings) = self.copy(history, state, there, &key, &summary).await?;
        warnings.extend(there.commit_and_clear(Commit { history, moved: None, ..commit }).await?);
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
        to: &Tenure,
        key: &DataKey,
        summary: &str,
    ) -> Result<(Vec<Revision>, Vec<Diagnostic>)> {
        let (mut copies, mut warnings) = (Vec::new(), Vec::new());
        let room = crate::tenure::HISTORY - 1;
        for revision in &history[history.len().saturating_sub(room)..] {
            let subject = format!("revision {}", revision.number);
            match load::snapshot(&self.store, &self.backend.keyring, revision).await {
                Ok(old) => copies.push(to.snapshot(&old.state, key, revision.clone()).await?),
                Err(why @ Unreadable::Damaged(_)) => {
                    warnings.push(warning("a revision was left out", why.explain(&subject)));
                }
                Err(why) => return Err(why.explain(&subject)),
            }
        }
        let outcome = Outcome { succeeded: true, summary: summary.into() };
        copies.push(to.snapshot(state, key, to.next_revision(history, &outcome)).await?);
        Ok((copies, warnings))
    }
}

async fn released(tenure: Tenure, done: Done) -> Done {
    let lapses = tenure.release().await;
    Ok(done?.into_iter().chain(lapses).collect())
}
