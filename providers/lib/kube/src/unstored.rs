//! What the server would store of a manifest, and the fields that it has not stored.

use isoform_sdk::{Json, Result, path};

use crate::api::Served;
use crate::apply::Write;
use crate::refusal::Refusal;
use crate::{Inventory, Object, Session, Tracked, drift, entries, items, kinds, visible};

/// The object as a write would leave it; none if the cluster cannot or will not say.
pub fn rehearse(session: &Session, object: &Object, old: Option<&Tracked>) -> Result<Option<Json>> {
    let reference = object.reference();
    let Some(served) = Served::find(&reference, false)? else { return Ok(None) };
    let (adopt, autoscaled, dry_run) = (false, false, true);
    match (Write { session, object, old, ignored: &[], adopt, autoscaled, dry_run }).run(&served) {
        Ok(reply) => Ok(Some(reply.body)),
        Err(refusal @ (Refusal::Malformed(_) | Refusal::Invalid(_))) => {
            Err(object.blame(refusal.into_error(&reference)))
        }
        Err(_) => Ok(None),
    }
}

impl Inventory {
    /// Takes out of the manifests the fields that the server did not store but now would, because
    /// its schema has gained them. They then count as drift, and the next write sends them.
    pub fn forget_unstored_fields(&mut self, session: &Session) {
        for tracked in &mut self.0 {
            let (reference, declared) = (tracked.object.reference(), tracked.object.wire());
            let omits_empty = kinds::is_built_in(reference.group());
            let mut unstored = missing(&declared, &tracked.live.json, "", omits_empty);
            // The recorded view of a definition lacks its schemas.
            if unstored.is_empty() || reference.group_kind() == kinds::CRD {
                continue;
            }
            let Ok(Some(result)) = rehearse(session, &tracked.object, Some(tracked)) else {
                continue;
            };
            let result = visible(result, &tracked.object, &session.owner).json;
            let still_unknown = missing(&declared, &result, "", omits_empty);
            unstored.retain(|pointer| !still_unknown.contains(pointer));
            for pointer in unstored {
                tracked.object.manifest.remove(&pointer);
            }
        }
    }
}

/// The pointers of the fields of `declared` that `live` lacks. With `omits_empty`, the server is
/// known to leave out what is false, zero or empty.
fn missing(declared: &Json, live: &Json, pointer: &str, omits_empty: bool) -> Vec<String> {
    let mut found = Vec::new();
    for (key, own) in entries(declared) {
        match live.get(key) {
            Some(now) if now == own => {}
            Some(now) => found.extend(missing(own, now, &path::pointer(pointer, key), omits_empty)),
            None if own.is_null() || (omits_empty && drift::is_empty(own)) => {}
            None => found.push(path::pointer(pointer, key)),
        }
    }
    for (index, own) in items(declared).iter().enumerate() {
        let has_name = |item: &&Json| item["name"] == own["name"];
        let now = live.get(index).filter(has_name).or_else(|| items(live).iter().find(has_name));
        let within = |now| missing(own, now, &format!("{pointer}/{index}"), omits_empty);
        found.extend(now.map(within).unwrap_or_default());
    }
    found
}

#[cfg(test)]
mod tests {
    use isoform_sdk::json;

    use super::*;

    #[test]
    fn fields_are_missed_in_items_that_have_moved() {
        let declared = json!({"c": [{"name": "a", "new": 1, "off": false}], "size": "1000m"});
        let live = json!({"c": [{"name": "proxy", "new": 1}, {"name": "a"}], "size": "1"});
        assert_eq!(missing(&declared, &live, "", true), ["/c/0/new"]);
        assert_eq!(missing(&declared, &live, "", false), ["/c/0/new", "/c/0/off"]);
    }
}
