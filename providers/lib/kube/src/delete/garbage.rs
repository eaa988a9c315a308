//! Owner references, along which the garbage collector deletes.

use isoform_sdk::Json;

use crate::api::{self, ApiResource};
use crate::object::{Meta, Reference};
use crate::{Table, text};

/// Ends the walk if the references form a cycle.
const DEEPEST: usize = 8;

/// The reference to an object's controller, or else to its first owner.
fn owner_reference(object: &Json) -> Option<&Json> {
    let owners = object.owner_references();
    owners.iter().find(|owner| owner["controller"] == true).or(owners.first())
}

/// The object that this one goes with.
pub fn owner(object: &Json) -> Option<Reference> {
    let owner = owner_reference(object)?;
    let (api_version, kind) = (text(&owner["apiVersion"]), text(&owner["kind"]));
    let mut reference = Reference::new(api_version, kind, object.namespace(), text(&owner["name"]));
    if matches!(ApiResource::find(&reference), Ok(Some(served)) if !served.namespaced) {
        reference.namespace.clear();
    }
    Some(reference)
}

/// Follows owner references, and fetches each owner once.
#[derive(Default)]
pub struct Owners(Table<Option<Json>>);

impl Owners {
    /// The ids of an object's owner, that one's owner, and so on. None if the object or one of
    /// them is gone or going, so that the object is garbage already.
    pub fn of(&mut self, object: &Json) -> Option<Vec<String>> {
        let (mut ids, mut current) = (Vec::new(), metadata_only(object));
        while ids.len() < DEEPEST {
            if current.is_terminating() {
                return None;
            }
            let (Some(entry), Some(owner)) = (owner_reference(&current), owner(&current)) else {
                break;
            };
            let fetch = || match api::fetch(&owner) {
                Ok(live) => live.filter(|live| *live.meta("uid") == entry["uid"]),
                // An owner that may not be read ends the chain.
                Err(_) => Some(Json::Null),
            };
            let slot = self.0.slot(text(&entry["uid"]));
            let next = slot.get_or_insert_with(|| fetch().as_ref().map(metadata_only)).clone();
            ids.push(owner.id());
            current = next?;
        }
        Some(ids)
    }

    /// Whether the object will still be there once those with these ids have been deleted.
    pub fn outlives(&mut self, object: &Json, deleted: &Table) -> bool {
        self.of(object).is_some_and(|owners| !owners.iter().any(|id| deleted.contains(id)))
    }
}

fn metadata_only(object: &Json) -> Json {
    let mut kept = Json::Null;
    for field in ["namespace", "ownerReferences", "deletionTimestamp"] {
        kept["metadata"][field] = object.meta(field).clone();
    }
    kept
}
