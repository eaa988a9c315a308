//! Putting a state together from its objects.

use bytes::Bytes;
use futures::{StreamExt, stream};
use isoform_model::state::State;

use crate::error::{Result, Unreadable, damaged};
use crate::format::closing::{Closing, Commit, Revision};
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
pub(crate) struct Survey {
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

impl Survey {
    pub(crate) async fn take(store: &Store, listing: &Listing) -> Result<Self, Unreadable> {
        let mut survey = Self::default();
        let mut seals = Vec::new();
        for (epoch, piece) in listing.journals().into_iter().rev() {
            let last = Object::Journal { epoch, piece };
            let closing = Closing::decode(&fetch(store, last).await?).transpose();
            match closing.map_err(|why| why.within(&store.describe(&last.key())))? {
                Some(Closing::Commit(commit)) => {
                    (survey.commit, survey.epoch) = (commit, epoch);
                    break;
                }
                Some(Closing::Seal {}) => {
                    seals.push(last.key());
                    survey.journals.push((epoch, piece));
                }
                None => survey.journals.push((epoch, piece + 1)),
            }
        }
        survey.commit.seals.extend(seals);
        survey.journals.reverse();
        if survey.epoch == 0 {
            survey.drop_bare_seals(listing);
        }
        // A snapshot is written after the start of its epoch's journal, which outlasts it until a
        // commit. So one that stands alone has lost its commit, and must not pass for no state.
        let journals = listing.journals();
        let alone = listing
            .data()
            .find(|it| it.epoch() > survey.epoch && !journals.contains_key(&it.epoch()));
        match alone {
            Some(it) => damaged(format!("{}: its commit is missing", store.describe(&it.key()))),
            None => Ok(survey),
        }
    }

    /// Removing a stack leaves its seals, and nothing that came before them.
    fn drop_bare_seals(&mut self, listing: &Listing) {
        let seals = &self.commit.seals;
        self.journals.retain(|&(epoch, pieces)| {
            !seals.contains(&Object::Journal { epoch, piece: pieces }.key())
                || (0..pieces).any(|piece| listing.0.contains(&Object::Journal { epoch, piece }))
        });
    }

    pub(crate) async fn load(
        &self,
        store: &Store,
        keyring: &Keyring,
    ) -> Result<Loaded, Unreadable> {
        if let Some(address) = &self.commit.moved {
            return Err(Unreadable::Moved(address.clone()));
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
) -> Result<Loaded, Unreadable> {
    let mut state = State::default();
    let decoder = Decoder::new(SNAPSHOT, keyring, &mut state);
    let key = read(store, revision.objects().collect(), PARTS_AHEAD, decoder).await?;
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
) -> Result<Option<DataKey>, Unreadable> {
    let get = |object| async move { (object, fetch(store, object).await) };
    let mut fetched = stream::iter(objects).map(get).buffered(ahead);
    let mut name = String::new();
    while let Some((object, bytes)) = fetched.next().await {
        name = store.describe(&object.key());
        decoder.feed(&bytes?).map_err(|why| why.within(&name))?;
    }
    decoder.finish().map_err(|why| why.within(&name))
}

async fn fetch(store: &Store, object: Object) -> Result<Bytes, Unreadable> {
    match store.get(&object.key()).await? {
        Some(bytes) => Ok(bytes),
        None => damaged(format!("{} is missing", store.describe(&object.key()))),
    }
}

/// Runs a read that holds no lock. A writer may clear away objects under it, which looks like
/// damage, so damage counts only if the objects are still the same.
pub(crate) async fn unlocked<T, F>(
    store: &Store,
    read: impl Fn(Listing) -> F,
) -> Result<T, Unreadable>
where
    F: Future<Output = Result<T, Unreadable>>,
{
    const TRIES: usize = 20;
    let mut listing = store.list().await?;
    for _ in 1..TRIES {
        let damage = match read(listing.clone()).await {
            Err(damage @ Unreadable::Damaged(_)) => damage,
            other => return other,
        };
        let before = std::mem::replace(&mut listing, store.list().await?);
        if before.data().eq(listing.data()) {
            return Err(damage);
        }
    }
    read(listing).await
}
