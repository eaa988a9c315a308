//! The object that ends an epoch's journal: a commit, which lists the history, or a seal.

use std::collections::BTreeSet;

use bytes::Bytes;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{COMMIT, SEAL, read_line, write_line};
use crate::error::{ReadError, Result};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum JournalEnd {
    /// The holder has folded everything up to here into a snapshot.
    Commit(Commit),
    /// The lock was taken from the holder.
    Seal {},
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Commit {
    /// Oldest first. The last is the state; with none, the state is empty.
    pub history: Vec<Revision>,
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
    /// Fills in what earlier formats did not store.
    fn upgrade(&mut self) {
        for revision in &mut self.history {
            revision.changed &=
                revision.summary != "no resource changed" && revision.operation != "refresh";
        }
    }
}

/// One entry of a stack's history: the state as a run left it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Revision {
    /// Counts from 1.
    pub number: u64,
    /// When the run ended, by its own clock.
    pub time: Timestamp,
    /// The command.
    pub operation: String,
    /// Who ran it, and on which machine.
    pub by: String,
    /// The CI job that ran it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<String>,
    /// Whether it did all it set out to.
    pub succeeded: bool,
    /// What it did.
    pub summary: String,
    /// How many resources it left.
    pub resources: usize,
    /// The revision that it returned to, if it is a rollback.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restored: Option<u64>,
    /// Whether it created, changed, renamed or deleted a resource, or tried to, or changed the
    /// stack's outputs. A run that only recorded what it read did not.
    #[serde(default = "yes")]
    pub changed: bool,
    pub(crate) serial: u64,
    pub(crate) epoch: u64,
    pub(crate) parts: u64,
}

fn yes() -> bool {
    true
}

impl Revision {
    /// Whether the state that it left is still kept.
    pub fn has_snapshot(&self) -> bool {
        self.parts > 0
    }
}

impl JournalEnd {
    pub(crate) fn encode(&self) -> Result<Bytes> {
        let format = if matches!(self, Self::Seal {}) { SEAL } else { COMMIT };
        let mut bytes = format.title().into_bytes();
        write_line(&mut bytes, 0, self)?;
        Ok(bytes.into())
    }

    /// None if the bytes are an ordinary piece of a journal.
    pub(crate) fn decode(bytes: &[u8]) -> Option<Result<Self, ReadError>> {
        let body = COMMIT.after_title(bytes)?;
        let mut end = body.and_then(|line| read_line(line.trim_ascii_end(), 0));
        if let Ok(Self::Commit(commit)) = &mut end {
            commit.upgrade();
        }
        Some(end)
    }
}
