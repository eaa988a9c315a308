//! Putting a state together from its objects.

use bytes::Bytes;
use futures::{StreamExt, stream};
use isoform_model::state::State;

use crate::error::{ReadError, Result, damaged};
use crate::format::commit::{Commit, JournalEnd, Revision};
use crate::format::stream::Decoder;
use crate::format::{JOURNAL, SNAPSHOT};
use crate::keys::{DataKey, Keyring};
use crate::layout::{Listing, Object};
use crate::store::Store;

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
    /// Whether it has entries that no snapshot holds.
    pub uncompacted: bool,
}

impl Head {
    pub(crate) async fn find(store: &Store, listing: &Listing) -> Result<Self, ReadError> {
        let mut head = Self::default();
        let (journals, mut seals) = (listing.journals(), Vec::new());
        for (&epoch, &piece) in journals.iter().rev() {
            let last = Object::Journal { epoch, piece };
            let end = JournalEnd::decode(&fetch(store, last).await?).transpose();
            match end.map_err(|why| why.within(&store.describe(&last.key())))? {
                Some(JournalEnd::Commit(commit)) => {
                    (head.commit, head.epoch) = (commit, epoch);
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
            Some(revision) => snapshot(store, keyring, revision).await?,
            None => Loaded::default(),
        };
        let compacted = loaded.state.serial;
        for &(epoch, pieces) in &self.journals {
            let objects = (0..pieces).map(|piece| Object::Journal { epoch, piece }).collect();
            let decoder = Decoder::new(JOURNAL, keyring, &mut loaded.state);
            loaded.key = read(store, objects, PIECES_AHEAD, decoder).await?.or(loaded.key);
        }
        loaded.uncompacted = loaded.state.serial != compacted;
        Ok(loaded)
    }
}

pub(crate) async fn snapshot(
    store: &Store,
    keyring: &Keyring,
    revision: &Revision,
) -> Result<Loaded, ReadError> {
    let mut state = State::default();
    let decoder = Decoder::new(SNAPSHOT, keyring, &mut state);
    let key = read(store, Object::parts_of(revision).collect(), PARTS_AHEAD, decoder).await?;
    if state.serial != revision.serial {
        return damaged(format!("the snapshot of revision {} is another's", revision.number));
    }
    Ok(Loaded { state, key, uncompacted: false })
}

async fn read(
    store: &Store,
    objects: Vec<Object>,
    ahead: usize,
    mut decoder: Decoder<'_>,
) -> Result<Option<DataKey>, ReadError> {
    let get = |object| async move { (object, fetch(store, object).await) };
    let mut fetched = stream::iter(objects).map(get).buffered(ahead);
    let mut name = String::new();
    while let Some((object, bytes)) = fetched.next().await {
        name = store.describe(&object.key());
        decoder.feed(&bytes?).map_err(|why| why.within(&name))?;
    }
    decoder.finish().map_err(|why| why.within(&name))
}

async fn fetch(store: &Store, object: Object) -> Result<Bytes, ReadError> {
    match store.get(&object.key()).await? {
        Some(bytes) => Ok(bytes),
        None => damaged(format!("{} is missing", store.describe(&object.key()))),
    }
}
