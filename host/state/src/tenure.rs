//! One epoch, from taking the lock to giving it back: its snapshots, its commit, and clearing away
//! what that commit has made needless.

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;
use isoform_model::Diagnostic;
use isoform_model::state::State;
use jiff::Timestamp;
use tokio::sync::Mutex;

use crate::error::Result;
use crate::format::closing::{Closing, Commit, Revision};
use crate::format::stream::{Encoder, snapshot_lines};
use crate::format::{JOURNAL, SNAPSHOT};
use crate::journal::Tail;
use crate::keys::DataKey;
use crate::layout::{Listing, Object};
use crate::lock::{self, Alarm, Holder, Lock, LockRequest};
use crate::store::Store;
use crate::{Outcome, Stack};

/// How many revisions a stack keeps.
pub(crate) const HISTORY: usize = 20;

pub(crate) struct Tenure {
    pub store: Store,
    /// The objects of earlier epochs.
    pub listing: Listing,
    pub alarm: Alarm,
    pub tail: Arc<Mutex<Tail>>,
    pub epoch: u64,
    holder: Holder,
    lock: Lock,
}

impl Tenure {
    pub(crate) async fn begin(stack: &Stack, request: &LockRequest) -> Result<Self> {
        let holder = Holder::new(&request.operation, &stack.backend.environment)?;
        let (store, alarm) = (stack.store.clone(), Alarm::default());
        let (lock, epoch, listing) =
            Lock::acquire(&store, &stack.name, &holder, request, &alarm).await?;
        let tail = Arc::new(Mutex::new(Tail::new(store.clone(), epoch)));
        Ok(Self { store, listing, alarm, tail, epoch, holder, lock })
    }

    /// An entry for the history that follows `history`, yet to get its snapshot.
    pub(crate) fn next_revision(&self, history: &[Revision], outcome: &Outcome) -> Revision {
        Revision {
            number: history.last().map_or(1, |last| last.number + 1),
            time: Timestamp::now(),
            operation: self.holder.operation.clone(),
            by: self.holder.by.clone(),
            job: self.holder.job.clone(),
            succeeded: outcome.succeeded,
            summary: outcome.summary.chars().take(500).collect(),
            resources: 0,
            serial: 0,
            epoch: 0,
            parts: 0,
        }
    }

    /// Makes sure that this epoch has a journal, which a snapshot must not be found without.
    /// `serial` is that of the stored state.
    pub(crate) async fn open_journal(&self, key: &DataKey, serial: u64) -> Result<()> {
        let mut tail = self.tail.lock().await;
        if tail.pieces > 0 {
            return Ok(());
        }
        let header = Encoder::new(JOURNAL, key, serial)?.bytes;
        tail.write(header.into()).await.map_err(|error| self.alarm.raise(error))
    }

    /// Stores `state` as the snapshot of `revision`. It means nothing until it is committed.
    pub(crate) async fn snapshot(
        &self,
        state: &State,
        key: &DataKey,
        revision: Revision,
    ) -> Result<Revision> {
        let mut revision = Revision {
            resources: state.records.values().filter(|it| it.status.is_current()).count(),
            serial: state.serial,
            epoch: self.epoch,
            parts: 0,
            ..revision
        };
        let written = self.write_parts(state, key, &mut revision).await;
        if written.is_err() && self.store.directory().is_some() {
            // The disk may be full, and these are of no use.
            let _ = self.store.delete(revision.objects().map(Object::key)).await;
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
        self.alarm.check()?;
        let object = Object::Snapshot { epoch: of.epoch, revision: of.number, part: of.parts };
        if self.store.claim(&object.key(), Bytes::from(bytes)).await?.is_some() {
            return Err(lock::lost());
        }
        of.parts += 1;
        Ok(())
    }

    /// Closes the journal with `commit`, which is the state from that moment. Returns the keys of
    /// the objects that it makes needless.
    pub(crate) async fn commit(&self, mut commit: Commit) -> Result<Vec<String>> {
        commit.history.drain(..commit.history.len().saturating_sub(HISTORY));
        let mut tail = self.tail.lock().await;
        self.alarm.check()?;
        let own = (0..tail.pieces).map(|piece| Object::Journal { epoch: self.epoch, piece });
        let listed: BTreeSet<_> = commit.history.iter().flat_map(Revision::objects).collect();
        let needless = (self.listing.data().chain(own))
            .filter(|object| object.epoch() <= self.epoch && !listed.contains(object))
            .map(Object::key)
            .filter(|key| !commit.seals.contains(key) && !commit.salvage.contains(key))
            .collect();
        let bytes = Closing::Commit(commit).encode()?;
        tail.add_piece(bytes).await.map_err(|error| self.alarm.raise(error))?;
        Ok(needless)
    }

    /// Commits and clears away. Returns a warning if only the former worked.
    pub(crate) async fn commit_and_clear(&self, commit: Commit) -> Result<Option<Diagnostic>> {
        let cleared = self.store.delete(self.commit(commit).await?).await;
        Ok(cleared.err().map(|error| warning("old parts of the state were not deleted", error)))
    }

    /// Gives the lock back. Returns a warning if it is left to lapse.
    pub(crate) async fn release(self) -> Option<Diagnostic> {
        if self.store.directory().is_some() {
            // Nothing fences a local write, so one that is under way must end first.
            drop(self.tail.lock().await);
        }
        let released = self.lock.release(self.alarm.check().is_ok()).await;
        let lapse = format!("the lock was not released, and lapses in {} s", self.holder.lease);
        released.err().map(|error| warning(&lapse, error))
    }

    /// Ends the lock of a stack that has been removed.
    pub(crate) async fn erase(self) -> Result<()> {
        self.lock.erase().await
    }
}

pub(crate) fn warning(headline: &str, cause: Diagnostic) -> Diagnostic {
    Diagnostic { help: cause.help, ..Diagnostic::warning(format!("{headline}\n{}", cause.message)) }
}
