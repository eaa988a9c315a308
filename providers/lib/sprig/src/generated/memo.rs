//! The stored results of the calls that generate something.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What earlier renders of a release generated. It holds passwords and private keys.
///
/// Entries outlive the calls that made them: a chart that generates a password only while
/// `lookup` finds none gets the same one back if its Secret is deleted.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Memo(pub(super) BTreeMap<String, Entry>);

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// A digest of the call's arguments.
    pub arguments: String,
    pub results: Vec<String>,
    pub secret: bool,
    /// Keys and certificates that the render has in the place of lost ones, such as the key of an
    /// authority that Helm made. The results hold only while nothing uses these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stand_ins: Vec<String>,
    /// Whether the results have just come from the seed or the clock.
    #[serde(skip)]
    pub fresh: bool,
}

/// The results of a call as the previous revision shows them, in their order. Only a certificate
/// has two: itself and its key.
pub type Previous = [Option<String>; 2];

impl Memo {
    /// Every generated password, uuid, hash, key and certificate; no times or integers.
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        let entries = self.0.values().filter(|entry| entry.secret);
        entries.flat_map(|entry| &entry.results).map(String::as_str)
    }

    /// Takes the results of an earlier memo back. Those of calls that it lacks stay, for the data
    /// that a later revision may have locked with them.
    pub fn roll_back(&mut self, earlier: &Self) {
        self.0.extend(earlier.0.clone());
    }

    /// Sets result `index` to `text`. If that is a certificate whose key is stored, adds the key.
    pub(super) fn complete(&self, previous: &mut Previous, index: usize, text: &str) {
        let has_it = |entry: &&Entry| entry.results.get(index).is_some_and(|own| own == text);
        let entry = self.0.values().find(has_it);
        for (at, result) in previous.iter_mut().enumerate() {
            let known =
                entry.and_then(|e| e.results.get(at).filter(|it| !e.stand_ins.contains(it)));
            *result =
                if at == index { Some(text.into()) } else { result.take().or(known.cloned()) };
        }
    }

    /// The keys of the entries with a stand-in that is in use.
    pub(super) fn relying_on(&self, is_used: &dyn Fn(&str) -> bool) -> Vec<String> {
        let relies = |entry: &Entry| entry.stand_ins.iter().any(|text| is_used(text));
        self.0.iter().filter(|(_, entry)| relies(entry)).map(|(key, _)| key.clone()).collect()
    }
}
