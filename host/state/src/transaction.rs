//! One epoch, from taking the lock to giving it back: its snapshots, its commit, and the deletion
//! of the objects that the commit makes obsolete.

use std::collections::BTreeSet;
use std::sync::Arc;

use isoform_model::Diagnostic;
use isoform_model::state::State;
use jiff::Timestamp;
use tokio::sync::Mutex;

use crate::Environment;
use crate::error::{Result, warning};
use crate::format::commit::{Commit, JournalEnd, Revision};
use crate::format::stream::{Encoder, snapshot_lines};
use crate::format::{JOURNAL, SNAPSHOT};
use crate::journal::Tail;
use crate::keys::DataKey;
use crate::layout::{Listing, Object};
use crate::load::Loaded;
use crate::lock::{self, Holder, Lock, LockRequest, LockStatus};
use crate::store::Store;

/// How many revisions a stack keeps.
pub(crate) const HISTORY: usize = 20;

/// How a run ended, for the history. It is stored in the clear.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Whether it did all it set out to.
    pub succeeded: bool,
    /// What it did, in a few words.
    pub summary: String,
}

impl Outcome {
    /// Of a revision that holds only what an earlier run left in the journal.
    pub(crate) fn recovered(succeeded: bool) -> Self {
        Self { succeeded, summary: "kept the changes of a run that did not finish".into() }
    }
}

pub(crate) struct Transaction {
    pub store: Store,
    /// The objects of earlier epochs.
    pub listing: Listing,
    pub status: LockStatus,
    pub tail: Arc<Mutex<Tail>>,
    pub epoch: u64,
    pub lock: Lock,
    holder: Holder,
}

impl Transaction {
    pub(crate) async fn begin(
        store: &Store,
        stack: &str,
        environment: &Environment,
        request: &LockRequest,
    ) -> Result<Self> {
        let (holder, status) =
            (Holder::new(&request.operation, environment)?, LockStatus::default());
        let (lock, epoch, listing) = Lock::acquire(store, stack, &holder, request, &status).await?;
        let tail = Arc::new(Mutex::new(Tail::new(store.clone(), epoch)));
        Ok(Self { store: store.clone(), listing, status, tail, epoch, holder, lock })
    }

    /// Makes sure that this epoch has a journal, which a snapshot must not be found without.
    /// `serial` is that of the stored state.
    pub(crate) async fn open_journal(&self, key: &DataKey, serial: u64) -> Result<()> {
        let mut tail = self.tail.lock().await;
        if tail.pieces > 0 {
            return Ok(());
        }
        let header = Encoder::new(JOURNAL, key, serial)?.bytes;
        tail.write(header.into()).await.map_err(|error| self.status.fail(error))
    }

    /// Stores `state` as the next revision of `history`. It means nothing until it is committed.
    pub(crate) async fn add_revision(
        &self,
        history: &mut Vec<Revision>,
        state: &State,
        key: &DataKey,
        outcome: Outcome,
    ) -> Result<()> {
        let revision = Revision {
            number: history.last().map_or(1, |last| last.number + 1),
            time: Timestamp::now(),
            operation: self.holder.operation.clone(),
            by: self.holder.by.clone(),
            job: self.holder.job.clone(),
            succeeded: outcome.succeeded,
            summary: outcome.summary.chars().take(500).collect(),
            resources: state.records.values().filter(|it| it.status.is_current()).count(),
            restored: None,
            changed: true,
            serial: state.serial,
            epoch: self.epoch,
            parts: 0,
        };
        history.push(self.snapshot(state, key, &revision).await?);
        Ok(())
    }

    /// Gives what a crashed run left in the journal a revision of its own.
    pub(crate) async fn keep_uncompacted(&self, into: &mut Commit, old: &Loaded) -> Result<()> {
        let Some(key) = old.key.as_ref().filter(|_| old.uncompacted) else { return Ok(()) };
        self.open_journal(key, old.state.serial).await?;
        self.add_revision(&mut into.history, &old.state, key, Outcome::recovered(false)).await
    }

    /// Writes the snapshot of `revision` in this epoch, and returns the revision that lists it.
    pub(crate) async fn snapshot(
        &self,
        state: &State,
        key: &DataKey,
        revision: &Revision,
    ) -> Result<Revision> {
        let mut revision = Revision { epoch: self.epoch, parts: 0, ..revision.clone() };
        let written = self.write_parts(state, key, &mut revision).await;
        if written.is_err() && self.store.directory().is_some() {
            // The disk may be full, and these are of no use.
            let _ = self.store.delete(Object::parts_of(&revision).map(Object::key)).await;
        }
        written.map(|()| revision)
    }

    async fn write_parts(&self, state: &State, key: &DataKey, into: &mut Revision) -> Result<()> {
        let size = self.store.part_size();
        let mut encoder = Encoder::new(SNAPSHOT, key, state.serial)?;
        for line in snapshot_lines(state) {
            encoder.push(line)?;
            while encoder.bytes.len() > size {
                let rest = encoder.bytes.split_off(size);
                self.write_part(std::mem::replace(&mut encoder.bytes, rest), into).await?;
            }
        }
        self.write_part(encoder.bytes, into).await
    }

    async fn write_part(&self, bytes: Vec<u8>, of: &mut Revision) -> Result<()> {
        self.status.check()?;
        let object = Object::Snapshot { epoch: of.epoch, revision: of.number, part: of.parts };
        if self.store.claim(&object.key(), bytes.into()).await?.is_some() {
            return Err(lock::lost());
        }
        of.parts += 1;
        Ok(())
    }

    /// Closes the journal with `commit`, which is the state from that moment. Returns the keys of
    /// the objects that it makes obsolete.
    pub(crate) async fn commit(&self, mut commit: Commit) -> Result<Vec<String>> {
        commit.history.drain(..commit.history.len().saturating_sub(HISTORY));
        let mut tail = self.tail.lock().await;
        self.status.check()?;
        let own = (0..tail.pieces).map(|piece| Object::Journal { epoch: self.epoch, piece });
        let listed: BTreeSet<_> = commit.history.iter().flat_map(Object::parts_of).collect();
        let obsolete = (self.listing.data().chain(own))
            .filter(|object| object.epoch() <= self.epoch && !listed.contains(object))
            .map(Object::key)
            .filter(|key| !commit.seals.contains(key) && !commit.salvage.contains(key))
            .collect();
        let bytes = JournalEnd::Commit(commit).encode()?;
        tail.add_piece(bytes).await.map_err(|error| self.status.fail(error))?;
        Ok(obsolete)
    }

    /// Commits, and deletes what is obsolete. Returns a warning if only the commit worked.
    pub(crate) async fn commit_and_prune(&self, commit: Commit) -> Result<Option<Diagnostic>> {
        let pruned = self.store.delete(self.commit(commit).await?).await;
        Ok(pruned.err().map(|error| warning("old parts of the state were not deleted", error)))
    }

    /// Gives the lock back. Returns a warning if it is left to lapse.
    pub(crate) async fn release(self) -> Option<Diagnostic> {
        if self.store.directory().is_some() {
            // Nothing fences a local write, so one that is under way must end first.
            drop(self.tail.lock().await);
        }
        let released = self.lock.release(self.status.check().is_ok()).await;
        let lapse = format!("the lock was not released, and lapses in {} s", self.holder.lease);
        released.err().map(|error| warning(&lapse, error))
    }
}
