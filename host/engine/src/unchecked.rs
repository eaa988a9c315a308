//! What a preview had to leave unread or untried, since its account lacks the right or the key.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use isoform_model::provider::INSPECTION;
use isoform_model::record::{Object, Record, Target};
use isoform_model::{Address, Diagnostic, Path, Step, Value};

use crate::diagnostics::with_details;

/// How many resources a line of the warning names.
const MOST_NAMED: usize = 8;

#[derive(Default)]
pub(crate) struct Unchecked {
    /// By what providers say of them.
    resources: BTreeMap<String, BTreeSet<Address>>,
    /// Whether any object on each target could be read.
    is_readable: HashMap<Target, bool>,
}

impl Unchecked {
    pub(crate) fn add(&mut self, address: &Address, gaps: impl IntoIterator<Item = String>) {
        for gap in gaps {
            self.resources.entry(gap).or_default().insert(address.clone());
        }
    }

    /// Takes from a reading of `record` what it says was not read. `object` is none if it is gone.
    pub(crate) fn add_reading(&mut self, record: &Record, object: Option<&mut Object>) {
        let mut is_read = true;
        if let Some(object) = object {
            let own = take_unreadable(&mut object.outputs, &[]);
            let (unread, members) = (take_unreadable_members(object), object.members.len());
            is_read = if members == 0 { own.is_none() } else { unread.len() < members };
            self.add(&record.address, own.into_iter().chain(unread));
        }
        *self.is_readable.entry(record.place.target()).or_default() |= is_read;
    }

    /// Whether there is a target on which no object at all could be read.
    pub(crate) fn misses_a_target(&self) -> bool {
        self.is_readable.values().any(|is_readable| !is_readable)
    }

    /// The one warning that tells of it all.
    pub(crate) fn warning(&self) -> Option<Diagnostic> {
        self.resources.first_key_value()?;
        let line = |(gap, addresses): (&String, &BTreeSet<Address>)| {
            let named: Vec<_> = addresses.iter().take(MOST_NAMED).map(Address::as_str).collect();
            match addresses.len() - named.len() {
                0 => format!("{gap}: {}", named.join(", ")),
                more => format!("{gap}: {} and {more} more", named.join(", ")),
            }
        };
        let lines = self.resources.iter().map(line);
        let message = with_details("this preview cannot check everything", lines);
        Some(Diagnostic::warning(message).with_help("`up` checks it all, and may find more to do"))
    }
}

/// Removes the inspection from the part of `outputs` at these keys, and gives its `unreadable`.
pub(crate) fn take_unreadable(outputs: &mut Value, keys: &[&str]) -> Option<String> {
    let path = Path(keys.iter().chain([&INSPECTION]).map(|&key| Step::Key(key.into())).collect());
    let inspection = outputs.get(&path)?;
    outputs.remove(&path);
    inspection.revealed().field("unreadable")?.as_str().map(Into::into)
}

/// The same for each member.
pub(crate) fn take_unreadable_members(Object { outputs, members, .. }: &mut Object) -> Vec<String> {
    members.iter().filter_map(|it| take_unreadable(outputs, &["objects", &it.name])).collect()
}
