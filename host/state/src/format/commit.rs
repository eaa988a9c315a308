//! The object that ends an epoch's journal: a commit, which lists the snapshots, or a seal.

use std::collections::BTreeSet;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::failure::Failure;
use super::guards::{Deployed, Guards};
use super::log::Log;
use super::pack::PackSamples;
use super::revision::{Revision, Snapshot};
use super::{COMMIT, SEAL};
use crate::error::{ReadError, Result};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum JournalEnd {
    /// The holder has folded everything up to here into a snapshot.
    Commit(Box<Commit>),
    /// The lock was taken from the holder.
    Seal {},
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Commit {
    /// The revisions that have a snapshot, oldest first and without what they touched. The last is
    /// the state; with none, the state is empty.
    pub history: Vec<Revision>,
    /// Every revision.
    pub log: Log,
    /// The epoch that wrote the log anew, until the pages of earlier ones are seen to be deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_replaced: Option<u64>,
    /// What failed runs have left since the last good deployment.
    #[serde(skip_serializing_if = "Failure::is_over")]
    pub failure: Failure,
    /// The freeze, and the git commit that is deployed.
    pub guards: Guards,
    /// Tells which of the snapshots' packs are worth reading for chunks to share.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub samples: Vec<PackSamples>,
    /// The keys of the seals so far. They stay for good: a paused holder may wake at any time.
    pub seals: BTreeSet<String>,
    /// The keys of what could not be read when the state was replaced, kept for salvage.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub salvage: BTreeSet<String>,
    /// The address that the stack was migrated to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moved: Option<String>,
}

impl Commit {
    /// The revision `number`, if it has a snapshot.
    pub(crate) fn kept(&self, number: u64) -> Option<&Revision> {
        self.history.iter().find(|revision| revision.number == number)
    }

    /// Adds an entry to the log.
    pub(crate) fn append(&mut self, entry: Revision) {
        self.failure.note(&entry);
        self.guards.note(&entry, &self.history);
        self.log.entries.push(entry);
    }

    /// The guards once the `unfinished` runs that follow it are taken in.
    pub(crate) fn guards_after(&self, unfinished: &[Revision]) -> Guards {
        let mut guards = self.guards.clone();
        unfinished.iter().for_each(|run| guards.note(run, &self.history));
        guards
    }

    /// Formats 1 and 2 have no log: all that they remember is their snapshots. Format 3 has no guards.
    fn upgrade(&mut self) {
        if self.guards.deployed.is_none() {
            self.guards.deployed = Deployed::as_of(u64::MAX, &self.history);
        }
        if self.failure.is_over() {
            self.history.iter().for_each(|revision| self.failure.note(revision));
        }
        if self.log.last_number() > 0 {
            return;
        }
        for revision in &mut self.history {
            revision.changed &=
                revision.summary != "no resource changed" && revision.operation != "refresh";
            self.log.entries.push(Revision { snapshot: Snapshot::default(), ..revision.clone() });
        }
    }
}

impl JournalEnd {
    pub(crate) fn encode(&self) -> Result<Bytes> {
        if matches!(self, Self::Seal {}) { SEAL } else { COMMIT }.encode(self)
    }

    /// None if the bytes are an ordinary piece of a journal.
    pub(crate) fn decode(bytes: &[u8]) -> Option<Result<Self, ReadError>> {
        let mut end = COMMIT.decode(bytes)?;
        if let Ok(Self::Commit(commit)) = &mut end {
            commit.upgrade();
        }
        Some(end)
    }
}
