//! The objects that make up a stack's state. Each holder of the lock has an *epoch*, and writes
//! only objects of that epoch, each of them once:
//!
//! - `lock/EPOCH-0` names the holder. `-1`, `-2`... renew the lock; `-free` or `-broken` ends it.
//! - `journal/EPOCH-N` are the consecutive pieces of its journal. The last may be the holder's
//!   own *commit*, or a *seal* by whoever took the lock from it. Since both claim the next number,
//!   a holder whose journal is sealed can neither append nor commit.
//! - `snapshot/EPOCH-REVISION-N` are the parts of a snapshot. They count once a commit lists them.
//! - `pack/EPOCH-N` hold the large lines of snapshots, and stay while a listed snapshot uses them.
//!
//! The state is the last snapshot of the latest commit, plus the journals of later epochs.

use std::collections::{BTreeMap, BTreeSet};

use sha2::{Digest, Sha256};

use crate::format::pack::PackId;
use crate::format::revision::{Revision, Snapshot};

/// One object of a stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Object {
    Lock { epoch: u64, state: LockState },
    Journal { epoch: u64, piece: u64 },
    Snapshot { epoch: u64, revision: u64, part: u64 },
    Pack(PackId),
}

/// What a lock object says. Of an epoch's lock objects, the greatest counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum LockState {
    /// Held, and renewed this often.
    Held(u64),
    /// Given up with a write perhaps still on its way, or taken away. It needs a seal.
    Broken,
    /// Given up, with nothing more to come.
    Free,
}

impl Object {
    /// The packs of a revision's snapshot, and then its parts.
    pub(crate) fn of_snapshot(revision: &Revision) -> impl Iterator<Item = Self> + use<> {
        let (Snapshot { epoch, parts, packs, .. }, revision) =
            (revision.snapshot.clone(), revision.number);
        let parts = (0..parts).map(move |part| Self::Snapshot { epoch, revision, part });
        packs.into_iter().map(Self::Pack).chain(parts)
    }

    pub(crate) fn key(self) -> String {
        match self {
            Self::Lock { epoch, state: LockState::Held(n) } => format!("lock/{epoch:06}-{n:06}"),
            Self::Lock { epoch, state: LockState::Broken } => format!("lock/{epoch:06}-broken"),
            Self::Lock { epoch, state: LockState::Free } => format!("lock/{epoch:06}-free"),
            Self::Journal { epoch, piece } => format!("journal/{epoch:06}-{piece:06}"),
            Self::Snapshot { epoch, revision, part } => {
                format!("snapshot/{epoch:06}-{revision:06}-{part:04}")
            }
            Self::Pack(PackId(epoch, number)) => format!("pack/{epoch:06}-{number:06}"),
        }
    }

    pub(crate) fn epoch(self) -> u64 {
        let (Self::Lock { epoch, .. }
        | Self::Journal { epoch, .. }
        | Self::Snapshot { epoch, .. }
        | Self::Pack(PackId(epoch, _))) = self;
        epoch
    }

    fn parse(key: &str) -> Option<Self> {
        let (area, name) = key.split_once('/')?;
        let (epoch, rest) = name.split_once('-')?;
        let number = |text: &str| text.parse::<u32>().ok().map(u64::from);
        let epoch = number(epoch)?;
        let object = match (area, rest) {
            ("lock", "free") => Self::Lock { epoch, state: LockState::Free },
            ("lock", "broken") => Self::Lock { epoch, state: LockState::Broken },
            ("lock", n) => Self::Lock { epoch, state: LockState::Held(number(n)?) },
            ("journal", piece) => Self::Journal { epoch, piece: number(piece)? },
            ("snapshot", rest) => {
                let (revision, part) = rest.split_once('-')?;
                Self::Snapshot { epoch, revision: number(revision)?, part: number(part)? }
            }
            ("pack", n) => Self::Pack(PackId(epoch, number(n)?)),
            _ => return None,
        };
        (object.key() == key).then_some(object)
    }
}

/// The objects that a stack had at one moment. Foreign ones are left out, and left alone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Listing(pub BTreeSet<Object>);

impl Listing {
    pub(crate) fn new(keys: &[String]) -> Self {
        Self(keys.iter().filter_map(|key| Object::parse(key)).collect())
    }

    pub(crate) fn last_epoch(&self) -> u64 {
        self.0.iter().map(|object| object.epoch()).max().unwrap_or(0)
    }

    /// The state of each epoch's lock.
    pub(crate) fn locks(&self) -> BTreeMap<u64, LockState> {
        let states = self.0.iter().filter_map(|object| match *object {
            Object::Lock { epoch, state } => Some((epoch, state)),
            _ => None,
        });
        states.collect()
    }

    /// The epoch and last renewal of the lock, if it is held.
    pub(crate) fn held(&self) -> Option<(u64, u64)> {
        match self.locks().pop_last()? {
            (epoch, LockState::Held(renewals)) => Some((epoch, renewals)),
            _ => None,
        }
    }

    /// The number of the last piece of each epoch's journal.
    pub(crate) fn journals(&self) -> BTreeMap<u64, u64> {
        let pieces = self.0.iter().filter_map(|object| match *object {
            Object::Journal { epoch, piece } => Some((epoch, piece)),
            _ => None,
        });
        pieces.collect()
    }

    /// The greatest revision that has a snapshot; 0 if there is none.
    pub(crate) fn last_revision(&self) -> u64 {
        let revisions = self.0.iter().filter_map(|object| match *object {
            Object::Snapshot { revision, .. } => Some(revision),
            _ => None,
        });
        revisions.max().unwrap_or(0)
    }

    /// Everything but the locks.
    pub(crate) fn data(&self) -> impl Iterator<Item = Object> {
        self.0.iter().copied().filter(|object| !matches!(object, Object::Lock { .. }))
    }
}

/// Whether `name` is a DNS label, length aside.
pub(crate) fn is_label(name: &str) -> bool {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    !name.is_empty() && name.chars().all(allowed) && name.trim_matches('-') == name
}

/// A project's or stack's name in a form that suits a file system that ignores case, an S3 key
/// and a Kubernetes label. Different names get different forms.
pub(crate) fn directory_name(name: &str) -> String {
    const LONGEST: usize = 40;
    if is_label(name) && name.len() <= LONGEST {
        return name.into();
    }
    let plain = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
    let slug: String = name.chars().map(plain).take(LONGEST).collect();
    let slug = Some(slug.trim_matches('-')).filter(|slug| !slug.is_empty()).unwrap_or("x");
    format!("{slug}.{}", short_digest(name))
}

pub(crate) fn short_digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..8])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_look_alike_stay_apart() {
        let long = "a".repeat(300);
        let names =
            ["feature/login", "feature-login", "Feature/Login", "..", "é", "names.index", &long];
        let forms: BTreeSet<_> = names.iter().map(|name| directory_name(name)).collect();
        assert_eq!(forms.len(), names.len());
        assert!(!forms.contains("names.index"));
        assert!(forms.iter().all(|form| form.len() <= 63 && form.split('.').all(is_label)));
    }

    #[test]
    fn foreign_objects_are_left_out() {
        let keys = ["journal/000002-000001", "journal/2-1", "journal/000002-000001.bak", "notes"];
        let listing = Listing::new(&keys.map(String::from));
        assert_eq!(listing.0, [Object::Journal { epoch: 2, piece: 1 }].into());
    }
}
