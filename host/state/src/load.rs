//! Putting a state together from its objects.

use futures::{StreamExt, stream};
use isoform_model::state::State;

use crate::error::{ReadError, Result, damaged};
use crate::format::commit::{Commit, JournalEnd};
use crate::format::pack::{Packs, SealedPack};
use crate::format::revision::{Revision, Run, UNKNOWN};
use crate::format::stream::{Decoded, Decoder, run_of};
use crate::format::{JOURNAL, SNAPSHOT};
use crate::keys::{DataKey, Keyring};
use crate::layout::{Listing, Object};
use crate::store::Store;
use crate::touched;

/// Parts of a snapshot are large, and pieces of a journal many.
const PARTS_AHEAD: usize = 4;
const PIECES_AHEAD: usize = 32;

/// The latest commit and what follows it. Finding them takes no key.
#[derive(Clone, Default)]
pub(crate) struct Head {
    /// With the seals that were made since added.
    pub commit: Commit,
    /// The commit's epoch; 0 if there is none.
    pub epoch: u64,
    /// The later epochs, oldest first, and how many pieces the journal of each has.
    journals: Vec<(u64, u64)>,
}

/// A state, and what its reader learned on the way.
#[derive(Default)]
pub(crate) struct Loaded {
    pub state: State,
    /// The key of its newest part.
    pub key: Option<DataKey>,
    /// That key as it is stored, which is known even if it does not open.
    pub wrapped: Option<String>,
    /// The packs of its snapshot.
    pub packs: Packs,
    /// The runs whose entries no snapshot holds, oldest first.
    pub unfinished: Vec<Unfinished>,
}

/// A run that has appended to its journal and made no commit.
#[derive(Clone)]
pub(crate) struct Unfinished {
    pub entry: Revision,
    /// The state that it left.
    pub state: State,
}

impl Head {
    pub(crate) async fn find(store: &Store, listing: &Listing) -> Result<Self, ReadError> {
        let mut head = Self::default();
        let (journals, mut seals) = (listing.journals(), Vec::new());
        for (&epoch, &piece) in journals.iter().rev() {
            let last = Object::Journal { epoch, piece };
            let end = JournalEnd::decode(&store.require(&last.key()).await?).transpose();
            match end.map_err(|why| why.within(&store.describe(&last.key())))? {
                Some(JournalEnd::Commit(commit)) => {
                    (head.commit, head.epoch) = (*commit, epoch);
                    break;
                }
                Some(JournalEnd::Seal {}) => {
                    seals.push(last.key());
                    head.journals.push((epoch, piece));
                }
                None => head.journals.push((epoch, piece + 1)),
            }
        }
        head.commit.seals.extend(seals);
        head.journals.reverse();
        if head.epoch == 0 {
            head.skip_removed_journals(listing);
        }
        // A snapshot is written after the start of its epoch's journal, which outlasts it until a
        // commit. So a snapshot with no journal has lost its commit, and must not pass for no state.
        let is_orphan =
            |it: &Object| it.epoch() > head.epoch && !journals.contains_key(&it.epoch());
        match listing.data().find(is_orphan) {
            Some(it) => damaged(format!("{}: its commit is missing", store.describe(&it.key()))),
            None => Ok(head),
        }
    }

    /// Removing a stack leaves its seals but not the pieces before them, which is no damage.
    fn skip_removed_journals(&mut self, listing: &Listing) {
        let seals = &self.commit.seals;
        self.journals.retain(|&(epoch, pieces)| {
            !seals.contains(&Object::Journal { epoch, piece: pieces }.key())
                || (0..pieces).any(|piece| listing.0.contains(&Object::Journal { epoch, piece }))
        });
    }

    pub(crate) async fn load(&self, store: &Store, keyring: &Keyring) -> Result<Loaded, ReadError> {
        if let Some(address) = &self.commit.moved {
            return Err(ReadError::Moved(address.clone()));
        }
        let mut loaded = match self.commit.history.last() {
            Some(revision) => snapshot(store, keyring, revision, &Packs::default()).await?,
            None => Loaded::default(),
        };
        for &(epoch, pieces) in &self.journals {
            let objects = (0..pieces).map(|piece| Object::Journal { epoch, piece }).collect();
            let before = loaded.state.clone();
            let decoder = Decoder::new(JOURNAL, keyring, &mut loaded.state);
            let Decoded { key, wrapped, run, writes, .. } =
                read(store, objects, PIECES_AHEAD, decoder).await?;
            (loaded.key, loaded.wrapped) = (key.or(loaded.key), wrapped.or(loaded.wrapped));
            if loaded.state.serial != before.serial {
                let (state, touched) =
                    (loaded.state.clone(), writes.touched(&before, &loaded.state));
                let previous = loaded.unfinished.last().map(|run| &run.entry);
                let entry = self.entry_of(run.unwrap_or_else(Run::unknown), previous);
                let entry = Revision { summary: touched::in_words(&touched), ..entry };
                let entry = entry.having(touched, &before, &state);
                loaded.unfinished.push(Unfinished { entry, state });
            }
        }
        Ok(loaded)
    }

    /// The earliest epoch after the commit that has a journal.
    pub(crate) fn first_open_epoch(&self) -> Option<u64> {
        self.journals.first().map(|(epoch, _)| *epoch)
    }

    /// The entries of [`Loaded::unfinished`] if the state cannot be read: who ran what, and no more.
    pub(crate) async fn unfinished_by_headers(&self, store: &Store) -> Result<Vec<Revision>> {
        let mut runs = Vec::new();
        for &(epoch, pieces) in &self.journals {
            let mut start = Vec::new();
            for piece in 0..pieces {
                let key = Object::Journal { epoch, piece }.key();
                let Some(bytes) = store.get(&key).await? else { break };
                start.extend_from_slice(&bytes);
                if let Some(run) = run_of(&start) {
                    runs.push(self.entry_of(run, runs.last()));
                    break;
                }
            }
        }
        Ok(runs)
    }

    /// What its header tells of the run that follows the `previous` unfinished one, or the commit.
    fn entry_of(&self, mut run: Run, previous: Option<&Revision>) -> Revision {
        let number = previous.map_or(self.commit.log.last_number(), |it| it.number) + 1;
        let previous = previous.or(self.commit.history.last());
        if run.operation == UNKNOWN {
            run.time = previous.map(|revision| revision.time).unwrap_or_default();
        }
        let (lock, resources) = (run.lock.clone(), previous.map_or(0, |it| it.resources));
        Revision { unfinished: true, changed: true, resources, lock, ..Revision::of(number, run) }
    }
}

impl Loaded {
    /// The entries of the unfinished runs.
    pub(crate) fn entries(&self) -> Vec<Revision> {
        self.unfinished.iter().map(|run| run.entry.clone()).collect()
    }
}

/// Reads a snapshot, and those of its packs that are not `at_hand` from another.
pub(crate) async fn snapshot(
    store: &Store,
    keyring: &Keyring,
    revision: &Revision,
    at_hand: &Packs,
) -> Result<Loaded, ReadError> {
    let (mut state, packs) = (State::default(), at_hand.only(&revision.snapshot.packs));
    let is_open =
        |object: &Object| matches!(object, Object::Pack(id) if packs.opened.contains_key(id));
    let objects = Object::of_snapshot(revision).filter(|object| !is_open(object)).collect();
    let ahead = PARTS_AHEAD + revision.snapshot.packs.len().min(PIECES_AHEAD);
    let decoder = Decoder::new(SNAPSHOT, keyring, &mut state).with_packs(packs);
    let Decoded { key, wrapped, packs, .. } = read(store, objects, ahead, decoder).await?;
    if state.serial != revision.snapshot.serial {
        return damaged(format!("the snapshot of revision {} is another's", revision.number));
    }
    Ok(Loaded { state, key, wrapped, packs, unfinished: Vec::new() })
}

async fn read(
    store: &Store,
    objects: Vec<Object>,
    ahead: usize,
    mut decoder: Decoder<'_>,
) -> Result<Decoded, ReadError> {
    let get = |object: Object| async move { (object, store.require(&object.key()).await) };
    let mut fetched = stream::iter(objects).map(get).buffered(ahead);
    let mut name = String::new();
    while let Some((object, bytes)) = fetched.next().await {
        name = store.describe(&object.key());
        let fed = match object {
            Object::Pack(_) => SealedPack::decode(&bytes?).map(|pack| decoder.add_pack(pack)),
            _ => decoder.feed(&bytes?),
        };
        fed.map_err(|why| why.within(&name))?;
    }
    decoder.finish().map_err(|why| why.within(&name))
}
