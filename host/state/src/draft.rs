//! A commit in the making: the revisions that it adds, and the snapshots and packs that they need.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use futures::future::try_join_all;
use isoform_model::Diagnostic;
use isoform_model::state::State;

use crate::error::{Result, warning};
use crate::format::commit::Commit;
use crate::format::log::Log;
use crate::format::pack::{Packs, SealedPack, Split};
use crate::format::revision::{Revision, Snapshot};
use crate::format::stream::{Encoder, snapshot_lines};
use crate::keys::DataKey;
use crate::layout::Object;
use crate::load::{Head, Loaded, Unfinished};
use crate::packer::{Packed, Packer};
use crate::store::Store;
use crate::transaction::Transaction;
use crate::{log, retention};

/// How many packs are read or written at once.
const PACKS_AT_ONCE: usize = 8;

/// How a run ended, for the history. It is stored in the clear.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Whether it did all it set out to.
    pub succeeded: bool,
    /// What it did, in a few words.
    pub summary: String,
}

pub(crate) struct Draft<'a> {
    pub commit: Commit,
    /// The epochs whose pages of the log the commit does not list, if they wrote any.
    pub stale_pages: Range<u64>,
    transaction: &'a Transaction,
    key: DataKey,
    packer: Packer,
    written: Vec<Object>,
}

impl<'a> Draft<'a> {
    /// Starts from the latest commit and the state that was `loaded`. `key` encrypts what is new.
    pub(crate) async fn begin(
        transaction: &'a Transaction,
        head: &Head,
        loaded: &Loaded,
        key: DataKey,
    ) -> Result<Self> {
        transaction.open_journal(&key, loaded.state.serial).await?;
        let packer = Packer::new(&loaded.packs, transaction.epoch)?;
        let stale_pages = head.first_open_epoch().unwrap_or(transaction.epoch)..transaction.epoch;
        let commit = head.commit.clone();
        Ok(Self { commit, stale_pages, transaction, key, packer, written: Vec::new() })
    }

    /// Gives up every snapshot and pack, and the packs' key.
    pub(crate) fn drop_snapshots(&mut self) -> Result<()> {
        self.commit.history.clear();
        self.drop_packs()
    }

    /// Has what is stored from now on share no pack with what was before.
    pub(crate) fn drop_packs(&mut self) -> Result<()> {
        self.commit.samples.clear();
        self.packer = Packer::new(&Packs::default(), self.transaction.epoch)?;
        Ok(())
    }

    /// Where it is stored.
    pub(crate) fn destination(&self) -> &'a Store {
        &self.transaction.store
    }

    /// Has the whole log written anew with these entries, and its pages so far deleted.
    pub(crate) fn replace_log(&mut self, entries: Vec<Revision>) {
        self.commit.log = Log { pages: Vec::new(), entries };
        self.commit.log_replaced = Some(self.transaction.epoch);
    }

    /// The next entry of the log, for the run that holds the lock.
    pub(crate) async fn own_entry(&self, Outcome { succeeded, summary }: Outcome) -> Revision {
        // A log that was written anew may lack a damaged page at its end.
        let last_kept = self.commit.history.last().map_or(0, |revision| revision.number);
        let number = self.commit.log.last_number().max(last_kept) + 1;
        let run = self.transaction.author.run().await;
        let summary = summary.chars().take(500).collect();
        Revision { succeeded, summary, ..Revision::of(number, run) }
    }

    /// Logs `entry`, and stores `state` as its snapshot.
    pub(crate) async fn add(&mut self, entry: Revision, state: &State) -> Result<()> {
        let stored = self.store(&entry, state).await?;
        self.commit.history.push(stored);
        self.commit.append(entry);
        Ok(())
    }

    /// Gives each run that did not finish the revision that `history` has shown for it since.
    pub(crate) async fn add_unfinished(&mut self, runs: &[Unfinished]) -> Result<()> {
        let (earlier, recent) = runs.split_at(runs.len().saturating_sub(retention::RECENT));
        earlier.iter().for_each(|run| self.commit.append(run.entry.clone()));
        for run in recent {
            self.add(run.entry.clone(), &run.state).await?;
        }
        Ok(())
    }

    /// Writes a snapshot for `entry` in this epoch, and returns what the commit is to list.
    pub(crate) async fn store(&mut self, entry: &Revision, state: &State) -> Result<Revision> {
        let (store, epoch) = (&self.transaction.store, self.transaction.epoch);
        let snapshot = Snapshot { serial: state.serial, epoch, ..Snapshot::default() };
        let mut revision = Revision { touched: None, snapshot, ..entry.clone() };
        let written = self.write_snapshot(state, &mut revision).await;
        if written.is_err() && store.directory().is_some() {
            // The disk may be full, and these are of no use.
            let keys: Vec<_> = self.written.iter().map(|object| object.key()).collect();
            let _ = store.delete(keys).await;
        }
        written.map(|()| revision)
    }

    async fn write_snapshot(&mut self, state: &State, of: &mut Revision) -> Result<()> {
        let mut encoder = Encoder::for_snapshot(&self.key, state.serial, &self.packer.key)?;
        let mut large = Vec::new();
        for line in snapshot_lines(state) {
            large.extend(encoder.push_unless_large(line)?);
            self.write_full_parts(&mut encoder, of).await?;
        }
        let (names, large): (Vec<_>, Vec<_>) = large.into_iter().unzip();
        let Packed { lines, packs, .. } = self.write_packs(&large).await?;
        lines.iter().zip(names).try_for_each(|(spans, name)| encoder.push_packed(name, spans))?;
        encoder.end_snapshot()?;
        of.snapshot.packs = packs;
        self.write_full_parts(&mut encoder, of).await?;
        self.write_part(encoder.bytes, of).await
    }

    async fn write_full_parts(&mut self, encoder: &mut Encoder, of: &mut Revision) -> Result<()> {
        let size = self.transaction.store.part_size();
        while encoder.bytes.len() > size {
            let rest = encoder.bytes.split_off(size);
            self.write_part(std::mem::replace(&mut encoder.bytes, rest), of).await?;
        }
        Ok(())
    }

    async fn write_part(&mut self, bytes: Vec<u8>, of: &mut Revision) -> Result<()> {
        let Snapshot { epoch, parts: part, .. } = of.snapshot;
        let object = Object::Snapshot { epoch, revision: of.number, part };
        self.written.push(object);
        of.snapshot.parts += 1;
        self.transaction.write(&object.key(), bytes.into()).await
    }

    async fn write_packs(&mut self, lines: &[Split]) -> Result<Packed> {
        if lines.is_empty() {
            return Ok(Packed::default());
        }
        let (transaction, lines) = (self.transaction, self.packer.cut(lines));
        for ids in self.packer.worth_reading(&lines, &self.commit.samples).chunks(PACKS_AT_ONCE) {
            let keys: Vec<_> = ids.iter().map(|id| Object::Pack(*id).key()).collect();
            let found = try_join_all(keys.iter().map(|key| transaction.store.get(key))).await?;
            for (id, bytes) in ids.iter().zip(found) {
                let pack =
                    bytes.and_then(|it| SealedPack::decode(&it).ok()?.open(Some(&self.packer.key)));
                pack.iter().for_each(|chunks| self.packer.learn(*id, chunks));
            }
        }
        let packed = self.packer.pack(&lines)?;
        for packs in packed.new.chunks(PACKS_AT_ONCE) {
            let mut writes = Vec::new();
            for (samples, bytes) in packs {
                let (object, bytes) = (Object::Pack(samples.0), bytes.clone());
                self.written.push(object);
                self.commit.samples.push(samples.clone());
                writes.push(async move { transaction.write(&object.key(), bytes).await });
            }
            try_join_all(writes).await?;
        }
        Ok(packed)
    }

    /// Makes it the stack's commit. Returns the keys of the objects that are obsolete by that.
    pub(crate) async fn commit(self) -> Result<Vec<String>> {
        let Self { mut commit, stale_pages, transaction, written, .. } = self;
        retention::prune(&mut commit.history);
        let used: HashSet<_> = commit.history.iter().flat_map(|it| &it.snapshot.packs).collect();
        commit.samples.retain(|samples| used.contains(&samples.0));
        log::write_pages(&mut commit.log, transaction).await?;
        let stale = log::keys_of(&transaction.store, stale_pages).await?;
        let replaced =
            log::keys_of(&transaction.store, 0..commit.log_replaced.unwrap_or(0)).await?;
        commit.log_replaced.take_if(|_| replaced.is_empty());
        let pages = BTreeSet::from_iter(stale.into_iter().chain(replaced));
        Ok(transaction.commit(commit, &written).await?.into_iter().chain(pages).collect())
    }

    /// Commits, and deletes what is obsolete. Returns a warning if only the commit worked.
    pub(crate) async fn commit_and_prune(self) -> Result<Option<Diagnostic>> {
        let store = &self.transaction.store;
        let pruned = store.delete(self.commit().await?).await;
        Ok(pruned.err().map(|error| warning("old parts of the state were not deleted", error)))
    }
}
