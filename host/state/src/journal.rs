//! Appending to an epoch's journal. One write is in flight at a time, and the next takes along
//! every entry that has come in the meantime.

use std::fs::File;
use std::io::Write;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use bytes::Bytes;
use isoform_model::Diagnostic;
use isoform_model::state::{Change, Journal, State};
use tokio::sync::watch;

use crate::author::Author;
use crate::error::Result;
use crate::files;
use crate::format::stream::{Encoder, journal_start};
use crate::keys::DataKey;
use crate::layout::Object;
use crate::lock::{self, LockStatus};
use crate::store::Store;
use crate::touched::Writes;

/// The end of an epoch's journal.
pub(crate) struct Tail {
    store: Store,
    epoch: u64,
    /// How many pieces there are.
    pub pieces: u64,
    /// A local journal is a single piece that grows.
    file: Option<Arc<File>>,
}

impl Tail {
    pub(crate) fn new(store: Store, epoch: u64) -> Self {
        Self { store, epoch, pieces: 0, file: None }
    }

    pub(crate) async fn write(&mut self, mut bytes: Bytes) -> Result<()> {
        let Some(directory) = self.store.directory() else {
            while !bytes.is_empty() {
                self.add_piece(bytes.split_to(bytes.len().min(self.store.part_size()))).await?;
            }
            return Ok(());
        };
        let key = Object::Journal { epoch: self.epoch, piece: 0 }.key();
        let (path, open) = (directory.join(&key), self.file.take());
        let append = move || {
            let file = match open {
                Some(file) => file,
                None => {
                    files::make_parent(&path)?;
                    let file = files::private().create_new(true).open(&path)?;
                    files::sync_parent(&path)?;
                    Arc::new(file)
                }
            };
            (&*file).write_all(&bytes)?;
            file.sync_data().map(|()| file)
        };
        let file = files::blocking(append).await;
        self.file = Some(file.map_err(|error| self.store.failed("write to", &key, error))?);
        self.pieces = 1;
        Ok(())
    }

    /// Creates the next piece, unless a seal has taken its place.
    pub(crate) async fn add_piece(&mut self, bytes: Bytes) -> Result<()> {
        let key = Object::Journal { epoch: self.epoch, piece: self.pieces }.key();
        if self.store.claim(&key, bytes).await?.is_some() {
            return Err(lock::lost());
        }
        self.pieces += 1;
        Ok(())
    }
}

/// The [`Journal`] of a session.
#[derive(Clone)]
pub(crate) struct Appender {
    queue: Arc<Mutex<Queue>>,
    tail: Arc<tokio::sync::Mutex<Tail>>,
    /// The serial up to which entries are stored.
    durable: watch::Sender<u64>,
    status: LockStatus,
    header: Arc<Header>,
}

/// What the journal's header is made from, once there is an entry to follow it.
struct Header {
    author: Author,
    key: DataKey,
    serial: u64,
}

struct Queue {
    /// With every entry taken in, stored or not. It shares its records with the caller's.
    state: State,
    writes: Writes,
    encoder: Encoder,
    flushing: bool,
    closed: bool,
}

impl Appender {
    pub(crate) fn new(
        state: State,
        key: DataKey,
        author: Author,
        tail: Arc<tokio::sync::Mutex<Tail>>,
        status: LockStatus,
    ) -> Self {
        let (durable, encoder) = (watch::Sender::new(state.serial), Encoder::after_header(&key));
        let header = Arc::new(Header { author, key, serial: state.serial });
        let queue =
            Queue { state, writes: Writes::default(), encoder, flushing: false, closed: false };
        Self { queue: Arc::new(Mutex::new(queue)), tail, durable, status, header }
    }

    /// Refuses further entries and waits for those under way. Returns the state that all of them
    /// give, and whether they are all stored.
    pub(crate) async fn close(&self) -> (State, Result<()>) {
        let state = {
            let mut queue = self.queue();
            queue.closed = true;
            queue.state.clone()
        };
        let stored = self.stored(state.serial).await;
        (state, stored)
    }

    /// The writes that its entries have announced.
    pub(crate) fn writes(&self) -> Writes {
        self.queue().writes.clone()
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn enqueue(&self, changes: Vec<Change>) -> Result<u64> {
        let mut queue = self.queue();
        if queue.closed {
            return Err(Diagnostic::error("the state is no longer locked by this run"));
        }
        // Taken in even if it cannot be stored: the recovery copy should have it.
        let Queue { state, writes, .. } = &mut *queue;
        state.apply(changes.iter().cloned());
        writes.note(state, &changes);
        self.status.check()?;
        queue.encoder.push(changes).map_err(|error| self.status.fail(error))?;
        if !std::mem::replace(&mut queue.flushing, true) {
            // A task of its own, so that a caller that stops waiting cannot tear a write.
            tokio::spawn(self.clone().flush());
        }
        Ok(queue.state.serial)
    }

    async fn flush(self) {
        let mut tail = self.tail.lock().await;
        loop {
            // Lets the callers that are ready now join this write.
            tokio::task::yield_now().await;
            let (bytes, serial) = {
                let mut queue = self.queue();
                if queue.encoder.bytes.is_empty() || self.status.check().is_err() {
                    queue.flushing = false;
                    return;
                }
                (std::mem::take(&mut queue.encoder.bytes), queue.state.serial)
            };
            match self.write(&mut tail, bytes).await {
                Ok(()) => drop(self.durable.send_replace(serial)),
                Err(error) => drop(self.status.fail(error)),
            }
        }
    }

    async fn write(&self, tail: &mut Tail, mut entries: Vec<u8>) -> Result<()> {
        if tail.pieces == 0 {
            let Header { author, key, serial } = &*self.header;
            entries = [&journal_start(key, *serial, author.run().await)?[..], &entries].concat();
        }
        tail.write(entries.into()).await
    }

    async fn stored(&self, serial: u64) -> Result<()> {
        let mut durable = self.durable.subscribe();
        tokio::select! {
            biased;
            _ = durable.wait_for(|durable| *durable >= serial) => Ok(()),
            reason = self.status.clone().failure() => Err(reason),
        }
    }
}

#[async_trait]
impl Journal for Appender {
    async fn append(&self, changes: Vec<Change>) -> Result<()> {
        // An empty entry is not stored: it asks whether the lock is still held.
        if changes.is_empty() {
            return self.status.confirm().await;
        }
        let serial = self.enqueue(changes)?;
        self.stored(serial).await
    }
}
