//! Matching the resources of an earlier state with those of a later one.

use std::collections::{BTreeMap, HashSet};

use crate::Address;
use crate::record::Record;
use crate::state::State;

/// One resource's current record in an earlier and a later state.
#[derive(Clone, Copy, Default)]
pub struct Pair<'a> {
    /// None if the resource is new.
    pub old: Option<&'a Record>,
    /// None if it is no more.
    pub new: Option<&'a Record>,
}

impl Pair<'_> {
    /// Its former address, if it was renamed.
    pub fn moved_from(self) -> Option<Address> {
        let (old, new) = self.old.zip(self.new)?;
        (old.address != new.address).then(|| old.address.clone())
    }
}

/// The resources by their later address. A record's key follows it through a rename.
pub fn pairs<'a>(before: &'a State, after: &'a State) -> BTreeMap<&'a Address, Pair<'a>> {
    let current = |state: &'a State| state.records.values().filter(|it| it.status.is_current());
    let mut pairs = BTreeMap::<_, Pair<'_>>::new();
    current(after).for_each(|new| pairs.entry(&new.address).or_default().new = Some(new));
    let mut followed = HashSet::new();
    for old in current(before) {
        if let Some(same) = after.records.get(&old.key) {
            followed.insert(&same.address);
            pairs.entry(&same.address).or_default().old = Some(old);
        } else if !followed.contains(&old.address) {
            pairs.entry(&old.address).or_default().old = Some(old);
        }
    }
    pairs
}
