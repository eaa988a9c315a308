//! The log of every revision. A commit holds its newest entries, and pages hold the rest.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::PAGE;
use super::revision::Revision;
use crate::error::{ReadError, Result, damaged};

/// The end of a log: all of it in a commit, and in a page all up to that page's last entry.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Log {
    /// The last few pages before the entries, oldest first. Each lists those before it in turn.
    pub pages: Vec<Page>,
    /// Oldest first.
    pub entries: Vec<Revision>,
}

/// Where a page is, and which revisions it has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Page {
    pub epoch: u64,
    pub first: u64,
    pub last: u64,
    pub parts: u64,
    /// Neither it nor an earlier page has a message, so a new secret cannot be in them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub no_messages: bool,
}

impl Log {
    /// That of its newest revision; 0 if it has none.
    pub(crate) fn last_number(&self) -> u64 {
        let in_pages = self.pages.last().map_or(0, |page| page.last);
        self.entries.last().map_or(in_pages, |entry| entry.number)
    }

    pub(crate) fn has_paged_messages(&self) -> bool {
        self.pages.last().is_some_and(|page| !page.no_messages)
    }

    pub(crate) fn encode(&self) -> Result<Bytes> {
        PAGE.encode(self)
    }

    pub(crate) fn decode(bytes: &[u8]) -> Result<Self, ReadError> {
        PAGE.decode(bytes).unwrap_or_else(|| damaged("its first line is wrong"))
    }
}
