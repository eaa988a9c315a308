//! Bringing the recorded objects up to date, in few requests.

use isoform_sdk::host::report;
use isoform_sdk::{Inspection, Json, Result, path};

use crate::api::{self, ApiResource, Context, access};
use crate::apply::dry_run;
use crate::fields::{drift, outputs, undeclared};
use crate::object::{CRD, Inventory, Marks, Meta, Reference, Tracked, health, values};
use crate::{Inspector, Table, entries, items, text};

/// From this many objects on, one list call is cheaper than a GET for each.
const WORTH_LISTING: usize = 4;

/// What a read found.
#[derive(Clone, Debug, PartialEq)]
pub enum Seen {
    /// It exists; with the reason if it is not healthy.
    Found(Option<String>),
    /// It does not exist, or someone else's object has taken its name.
    Missing,
}

/// Brings each object's live view up to date and folds drift into its manifest.
pub fn refresh(
    context: &Context,
    inspector: &mut Inspector,
    objects: &mut [Tracked],
) -> Vec<Result<Seen>> {
    let references: Vec<_> = objects.iter().map(Tracked::reference).collect();
    let mut kinds: Table<Vec<usize>> = Table::default();
    for (index, reference) in references.iter().enumerate() {
        kinds.slot(reference.type_name()).get_or_insert_default().push(index);
    }
    let mut results = vec![Ok(Seen::Missing); objects.len()];
    for indexes in kinds.into_values() {
        let served = match ApiResource::find_any_version(&references[indexes[0]]) {
            Ok(Some(served)) => served,
            Ok(None) => continue,
            Err(error) => {
                indexes.iter().for_each(|index| results[*index] = Err(error.clone()));
                continue;
            }
        };
        let wanted = indexes.iter().map(|index| (*index, &references[*index]));
        read_kind(context, &served, wanted.collect(), &mut |index, live| {
            let tracked = &mut objects[index];
            results[index] = match live {
                Err(error) if access::is_excused(context.options, &error) => {
                    access::mark_unreadable(&mut tracked.live, access::unreadable(&served.kind));
                    Ok(Seen::Found(None))
                }
                live => live.map(|live| absorb(context, inspector, tracked, live)),
            };
        });
    }
    results
}

impl Inventory {
    /// Refreshes the members and drops those that are gone. Returns why they are not healthy.
    pub fn refresh(
        &mut self,
        context: &Context,
        inspector: &mut Inspector,
    ) -> Result<Option<String>> {
        let mut seen = Vec::new();
        for (result, tracked) in
            refresh(context, inspector, &mut self.0).into_iter().zip(&mut self.0)
        {
            seen.push(match result {
                // A read-only account may see a workload, and not the Secret beside it.
                Err(error) if context.options.inspect => {
                    access::mark_unreadable(&mut tracked.live, error.to_string());
                    Seen::Found(None)
                }
                result => result?,
            });
        }
        let trouble = seen.iter().find_map(|seen| match seen {
            Seen::Found(trouble) => trouble.clone(),
            Seen::Missing => None,
        });
        let mut seen = seen.into_iter();
        self.0.retain(|_| seen.next() != Some(Seen::Missing));
        Ok(trouble)
    }

    /// Takes out of the manifests the fields that the server did not store but now would, because
    /// its schema has gained them. They then count as drift, and the next write sends them.
    pub fn forget_unstored_fields(&mut self, context: &Context) {
        for tracked in &mut self.0 {
            let (declared, omits_empty) = (tracked.object.wire(), tracked.is_built_in());
            let mut unstored = missing(&declared, &tracked.live.json, "", omits_empty);
            // The recorded view of a definition lacks its schemas.
            if unstored.is_empty() || tracked.group_kind() == CRD {
                continue;
            }
            let Ok(Some(result)) = dry_run(context, &tracked.object, Some(tracked)) else {
                continue;
            };
            let result = outputs::visible(result, &tracked.object, &context.owner).json;
            let still_unknown = missing(&declared, &result, "", omits_empty);
            unstored.retain(|pointer| !still_unknown.contains(pointer));
            for pointer in unstored {
                tracked.object.manifest.remove(&pointer);
            }
        }
    }
}

/// Reads the objects of one kind, and delivers each with its index.
fn read_kind(
    context: &Context,
    served: &ApiResource,
    wanted: Vec<(usize, &Reference)>,
    deliver: &mut dyn FnMut(usize, Result<Option<Json>>),
) {
    let mut namespaces: Table<usize> = Table::default();
    // Two records may name one object for a while; the second is left to a GET.
    let mut unlisted = Table::default();
    let mut rest = Vec::new();
    for &(index, reference) in &wanted {
        *namespaces.slot(&reference.namespace).get_or_insert(0) += 1;
        rest.extend(unlisted.insert(reference.qualified_name(), (index, reference)));
    }
    let query = api::label_query(context.owner.labels.iter().map(|(k, v)| (&**k, &**v)));
    let mut list = |namespace: &str| {
        let listed = served.for_each(namespace, &query, &mut |live| {
            if let Some((index, _)) = unlisted.remove(&live.reference().qualified_name()) {
                deliver(index, Ok(Some(live)));
            }
        });
        listed.is_ok()
    };
    let namespaces: Vec<_> = namespaces.into_entries().collect();
    if namespaces.len() < WORTH_LISTING || !list("") {
        for (namespace, _) in namespaces.into_iter().filter(|(_, count)| *count >= WORTH_LISTING) {
            list(&namespace);
        }
    }
    // What a list left out may only lack the label, or the list may have been forbidden.
    for (index, reference) in unlisted.into_values().into_iter().chain(rest) {
        deliver(index, served.get(reference));
    }
}

/// Takes in what was read of one object.
fn absorb(
    context: &Context,
    inspector: &mut Inspector,
    tracked: &mut Tracked,
    live: Option<Json>,
) -> Seen {
    let ours =
        |live: &Json| context.options.import || context.owner.recognises(live, tracked.uid());
    let Some(live) = live.filter(ours) else {
        // A Job that has done its work must not run again.
        let expired = health::has_expired(&tracked.live.json, !context.options.skip_readiness);
        if expired && context.options.inspect && !health::needs_no_run(&tracked.live.json) {
            inspector.expired(&tracked.live.json).add_to(&mut tracked.live);
        }
        return if expired { Seen::Found(None) } else { Seen::Missing };
    };
    let is_recorded = tracked.is_written();
    let accepted = Marks::of(if is_recorded { &tracked.live.json } else { &live });
    if let Some(owner) = context.new_owner(&live, &accepted) {
        let taken = format!("{} now {owner}", live.reference());
        if context.options.inspect {
            Inspection::fatal(taken).add_to(&mut tracked.live);
            return Seen::Found(None);
        }
        report::warn(&taken);
        if !is_recorded {
            return Seen::Missing;
        }
        // What its new owner does to it is no drift. Without a version, a delete looks first.
        tracked.live.set("/metadata/resourceVersion", Json::from(""));
        return Seen::Found(None);
    }
    let before = &tracked.live.json;
    let trouble = health::trouble(&live).map(|why| format!("{}: {why}", live.reference()));
    let same = |field| text(before.meta(field)) == text(live.meta(field));
    let is_as_seen = same("uid") && same("resourceVersion") && is_recorded;
    let is_news = !is_as_seen || !undeclared::by_hand(&live, &tracked.object).is_empty();
    // Fields of another version cannot be compared.
    if is_news && live["apiVersion"] == tracked.json()["apiVersion"] {
        let comparable = same("uid") && before["apiVersion"] == live["apiVersion"];
        let baseline = if comparable { before } else { &Json::Null };
        tracked.object = if context.options.import && !is_recorded {
            undeclared::as_found(&tracked.object, &live, &context.owner)
        } else {
            drift::fold(&tracked.object, baseline, &live, &context.owner)
        };
    }
    let inspection =
        context.options.inspect.then(|| inspector.inspect(context, &live, &tracked.object));
    if is_news {
        tracked.live = outputs::visible(live, &tracked.object, &context.owner);
    }
    let Some(inspection) = inspection else { return Seen::Found(trouble) };
    inspection.add_to(&mut tracked.live);
    Seen::Found(None)
}

/// The pointers of the fields of `declared` that `live` lacks. With `omits_empty`, the server is
/// known to leave out what is false, zero or empty.
fn missing(declared: &Json, live: &Json, pointer: &str, omits_empty: bool) -> Vec<String> {
    let mut found = Vec::new();
    for (key, own) in entries(declared) {
        match live.get(key) {
            Some(now) if now == own => {}
            Some(now) => found.extend(missing(own, now, &path::pointer(pointer, key), omits_empty)),
            None if own.is_null() || (omits_empty && values::is_empty(own)) => {}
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
