//! Changes to a stack as a whole. Each takes effect with one commit, or not at all.

use isoform_model::Diagnostic;
use isoform_model::state::State;

use crate::conceal::{self, Concealer, keep_out_of_message};
use crate::draft::{Draft, Outcome};
use crate::error::{ReadError, Result, warning};
use crate::format::commit::Commit;
use crate::format::pack::Packs;
use crate::format::revision::Revision;
use crate::layout::Object;
use crate::load::{Head, Loaded};
use crate::log::{self, History};
use crate::transaction::Transaction;
use crate::{ConfigKey, LockRequest, Rekey, Stack, touched};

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

    /// Encrypts the state and its history anew, with the keys that `rekey` leads to. Before any
    /// write, `adopt` gets the config file's next key, and the state as it is to be stored.
    pub async fn change_keys(
        &self,
        request: &LockRequest,
        rekey: Rekey<'_>,
        adopt: impl FnOnce(&ConfigKey, &mut State) -> Result<()>,
    ) -> Done {
        self.check_cluster().await?;
        let transaction =
            Transaction::begin(&self.store, &self.name, &self.backend.environment, request).await?;
        let change = async {
            let (head, mut loaded) = self.load(&transaction.listing).await?;
            let (key, config_key) = self.backend.keyring.rekey(loaded.key.as_ref(), rekey)?;
            adopt(&config_key, &mut loaded.state)?;
            if loaded.key.is_none() {
                return Ok(Vec::new());
            }
            keep_out_of_message(&loaded.state, request);
            let mut draft = Draft::begin(&transaction, &head, &loaded, key).await?;
            let warnings = self.copy(&head, &loaded, &mut draft, &rekey.change.summary()).await?;
            // What was kept for salvage would still open with the old key.
            draft.commit.salvage.clear();
            transaction.store.delete(draft.commit().await?).await?;
            Ok(warnings)
        };
        let done = change.await;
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
            let (head, loaded) = self.load(&transaction.listing).await?;
            keep_out_of_message(&loaded.state, request);
            let there = target.lock(request).await?;
            let copied = self.copy_to(&head, &loaded, target, &there).await;
            // The target stays locked until the source is marked, so that both are never in use.
            let mark_moved = async {
                let mut warnings = copied?;
                let key = self.backend.keyring.new_key(loaded.key.as_ref())?;
                let mut draft = Draft::begin(&transaction, &head, &loaded, key).await?;
                // What stays here must not hold in the clear what the copy conceals.
                let Loaded { unfinished, state, .. } = &loaded;
                conceal::in_history(&mut draft, unfinished, state, self).await?;
                draft.commit.moved = Some(target.backend.location.to_string());
                warnings.extend(draft.commit_and_prune().await?);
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
        // The freeze of a stack that was migrated has gone with it.
        if let (Some(frozen), None) = (head.commit.guards.frozen(&self.name), &head.commit.moved) {
            return Err(frozen);
        }
        match loaded.map(|loaded| loaded.state.records_and_intended().count()) {
            Ok(0) | Err(ReadError::Moved(_)) => {}
            Ok(_) | Err(ReadError::Damaged(_) | ReadError::NoKey(_) | ReadError::Key(_))
                if force => {}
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
        let pages = log::keys_of(&self.store, 0..transaction.epoch).await?;
        self.store.delete([transaction.commit(empty, &[]).await?, pages].concat()).await?;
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
        let (mut head, loaded) = self.try_load(&transaction.listing).await;
        let old = match (loaded, replacing) {
            (Ok(old), Replacing::Serial(serial)) if old.state.serial == serial => old,
            (Ok(_), _) => {
                return Err(Diagnostic::error("the state has changed since it was shown")
                    .with_help("run the command again"));
            }
            (Err(ReadError::Damaged(_) | ReadError::Moved(_)), Replacing::Unreadable) => {
                self.salvage(&mut head, transaction).await?;
                self.last_readable(&head.commit.history).await
            }
            (Err(why), _) => return Err(self.explain(why)),
        };
        state = conceal::after_runs(&old.unfinished, state);
        // The serial never goes back, or a saved plan could pass for a fresh one.
        let last = head.commit.history.last().map_or(0, |revision| revision.snapshot.serial);
        state.serial = state.serial.max(old.state.serial).max(last).saturating_add(1);
        keep_out_of_message(&old.state, &transaction.author.request);
        keep_out_of_message(&state, &transaction.author.request);

        let key = self.backend.keyring.new_key(old.key.as_ref())?;
        self.register().await?;
        let mut draft = Draft::begin(transaction, &head, &old, key).await?;
        let mut warnings = conceal::in_history(&mut draft, &old.unfinished, &state, self).await?;
        let mut entry = draft.own_entry(Outcome { succeeded: true, summary: summary.into() }).await;
        if replacing == Replacing::Unreadable && head.epoch == 0 {
            // The newest entries are lost with the commit, but their numbers are not used again.
            entry.number = entry.number.max(transaction.listing.last_revision() + 1);
            draft.stale_pages = 0..0;
        }
        let touched = touched::replaced(&old.state, &state);
        draft.add(entry.having(touched, &old.state, &state), &state).await?;
        draft.commit.moved = None;
        warnings.extend(draft.commit_and_prune().await?);
        Ok(warnings)
    }

    /// Has the commit keep what could not be read, and as much of the log as can still be found.
    async fn salvage(&self, head: &mut Head, transaction: &Transaction) -> Result<()> {
        let unread = transaction.listing.data().filter(|object| object.epoch() > head.epoch);
        head.commit.salvage.extend(unread.map(Object::key));
        if head.epoch == 0 {
            head.commit.log = log::salvage(&self.store).await?;
        }
        let runs = head.unfinished_by_headers(&self.store).await?;
        runs.into_iter().for_each(|run| head.commit.append(run));
        Ok(())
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

    async fn copy_to(&self, head: &Head, own: &Loaded, target: &Self, there: &Transaction) -> Done {
        let found = match target.try_load(&there.listing).await {
            (head, Ok(found)) if found.state.serial == 0 || found.state == own.state => {
                (head, found)
            }
            (_, Ok(_)) => {
                let (name, location) = (&self.name, &target.backend.location);
                let message = format!("{location} already has another state for stack `{name}`");
                return Err(Diagnostic::error(message)
                    .with_help("if it is not needed, remove it there with `isoform stack rm`"));
            }
            (head, Err(ReadError::Moved(_))) => (head, Loaded::default()),
            (_, Err(why)) => return Err(target.explain(why)),
        };
        let log = log::read(&self.store, &head.commit.log, 1..=u64::MAX).await;
        let History { revisions, mut warnings } = log.map_err(|why| self.explain(why))?;
        // A remote backend may refuse the default key file, but recipients always stay.
        let like = own.key.as_ref().filter(|key| key.recipients().is_some());
        let key = target.backend.keyring.new_key(like)?;
        target.register().await?;
        let mut draft = Draft::begin(there, &found.0, &found.1, key).await?;
        draft.replace_log(revisions);
        let Commit { guards, moved, .. } = &mut draft.commit;
        let frozen_there = std::mem::replace(guards, head.commit.guards.clone()).freeze;
        guards.freeze = guards.freeze.take().or(frozen_there.filter(|_| moved.is_none()));
        (draft.commit.moved, draft.commit.failure) = (None, head.commit.failure.clone());
        let summary = format!("migrated from {}", self.backend.location);
        warnings.extend(self.copy(head, own, &mut draft, &summary).await?);
        warnings.extend(draft.commit_and_prune().await?);
        if target.read().await? != own.state {
            return Err(Diagnostic::error("the copy differs from the state, which stays here"));
        }
        Ok(warnings)
    }

    /// Gives `to` this stack's snapshots in the place of its own, and then the state once more.
    async fn copy(&self, head: &Head, own: &Loaded, to: &mut Draft<'_>, summary: &str) -> Done {
        let (mut warnings, mut packs) = (Vec::new(), Packs::default());
        let concealer = Concealer::new(&own.unfinished, &own.state);
        to.drop_snapshots()?;
        for revision in &head.commit.history {
            let subject = format!("revision {}", revision.number);
            match self.load_next(revision, &mut packs).await {
                Ok(state) => {
                    let copy = to.store(revision, &concealer.concealed(state)).await?;
                    to.commit.history.push(copy);
                }
                Err(why @ ReadError::Damaged(_)) => {
                    warnings.push(warning("a snapshot was left out", why.explain(&subject)));
                }
                Err(why) => return Err(why.explain(&subject)),
            }
        }
        warnings.extend(concealer.conceal_log(to).await?);
        let mut entry = to.own_entry(Outcome { succeeded: true, summary: summary.into() }).await;
        // The log that was copied may lack a damaged page at its end.
        entry.number = head.commit.log.last_number() + own.unfinished.len() as u64 + 1;
        to.add(entry.having(Vec::new(), &own.state, &own.state), &own.state).await?;
        Ok(warnings)
    }
}

/// Unlocks, whether or not the operation worked.
async fn released(transaction: Transaction, done: Done) -> Done {
    let lapses = transaction.release().await;
    Ok(done?.into_iter().chain(lapses).collect())
}
