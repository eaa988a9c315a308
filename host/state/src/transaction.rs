//! One epoch, from taking the lock to giving it back: its writes, its commit, and the objects that
//! the commit makes obsolete.

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;
use isoform_model::Diagnostic;
use tokio::sync::Mutex;

use crate::Environment;
use crate::author::Author;
use crate::error::{Result, warning};
use crate::format::JOURNAL;
use crate::format::commit::{Commit, JournalEnd};
use crate::format::stream::Encoder;
use crate::journal::Tail;
use crate::keys::DataKey;
use crate::layout::{Listing, Object};
use crate::lock::{self, Holder, Lock, LockRequest, LockStatus};
use crate::store::Store;

pub(crate) struct Transaction {
    pub store: Store,
    /// The objects of earlier epochs.
    pub listing: Listing,
    pub status: LockStatus,
    pub tail: Arc<Mutex<Tail>>,
    pub epoch: u64,
    pub lock: Lock,
    pub author: Author,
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
        let author = Author { holder, request: request.clone(), restored: Arc::default() };
        Ok(Self { store: store.clone(), listing, status, tail, epoch, author, lock })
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

    /// Creates an object of this epoch. It means nothing until a commit lists it.
    pub(crate) async fn write(&self, key: &str, bytes: Bytes) -> Result<()> {
        self.status.check()?;
        self.store.claim(key, bytes).await?.map_or(Ok(()), |_| Err(lock::lost()))
    }

    /// Closes the journal with `commit`, which is the state from that moment. Returns the keys of
    /// the objects that it makes obsolete, among them any that this epoch has `written` in vain.
    pub(crate) async fn commit(&self, commit: Commit, written: &[Object]) -> Result<Vec<String>> {
        let mut tail = self.tail.lock().await;
        self.status.check()?;
        let own = (0..tail.pieces).map(|piece| Object::Journal { epoch: self.epoch, piece });
        let listed: BTreeSet<_> = commit.history.iter().flat_map(Object::of_snapshot).collect();
        let obsolete = (self.listing.data().chain(own).chain(written.iter().copied()))
            .filter(|object| object.epoch() <= self.epoch && !listed.contains(object))
            .map(Object::key)
            .filter(|key| !commit.seals.contains(key) && !commit.salvage.contains(key))
            .collect();
        let bytes = JournalEnd::Commit(commit.into()).encode()?;
        tail.add_piece(bytes).await.map_err(|error| self.status.fail(error))?;
        Ok(obsolete)
    }

    /// Gives the lock back. Returns a warning if it is left to lapse.
    pub(crate) async fn release(self) -> Option<Diagnostic> {
        if self.store.directory().is_some() {
            // Nothing fences a local write, so one that is under way must end first.
            drop(self.tail.lock().await);
        }
        let released = self.lock.release(self.status.check().is_ok()).await;
        let lease = self.author.holder.lease;
        let lapse = format!("the lock was not released, and lapses in {lease} s");
        released.err().map(|error| warning(&lapse, error))
    }
}
