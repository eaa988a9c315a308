//! Finding a revision's objects in the present state, under whatever address and status.

use std::collections::HashMap;
use std::sync::Arc;

use isoform_model::Address;
use isoform_model::record::{Place, Record, Status};
use isoform_model::state::State;

use crate::run::Revision;

/// The records that hold the revision's objects, each with the address that it had.
pub(super) fn survivors(revision: &Revision, state: &State) -> Vec<(Arc<Record>, Address)> {
    let mut existing: Vec<_> = state.records.values().collect();
    existing.retain(|record| !matches!(record.status, Status::Dropped | Status::Gone));
    // Of two records of one object, the current one counts.
    existing.sort_by_key(|record| record.status == Status::Current);
    let mut by_object: HashMap<_, _> = existing.into_iter().map(|it| (object(it), it)).collect();

    let (mut found, mut others) = (HashMap::new(), Vec::new());
    for earlier in revision.records.values() {
        match by_object.remove(&object(earlier)) {
            Some(own) => drop(found.insert(&own.key, (own.clone(), earlier.address.clone()))),
            None => others.push(earlier),
        }
    }
    // A replacement that deletes first keeps the key, and so is followed through a rename.
    for earlier in others {
        if let Some(own) = state.records.get(&earlier.key).filter(|it| it.status.is_current()) {
            found.entry(&own.key).or_insert((own.clone(), earlier.address.clone()));
        }
    }
    found.into_values().collect()
}

/// What tells one object from all others.
fn object(record: &Record) -> (&Place, &str, &str, &str) {
    let kind = if record.place.target().is_shared() { "" } else { &record.object.kind };
    (&record.place, &record.package, kind, &record.object.id)
}
