//! `managedFields`: who owns what, and how lists merge.
//!
//! A set of fields is a tree with the keys `f:NAME` for a field, `k:{...}` for a list item with
//! those key fields, `v:VALUE` for an item of a set, and `.` for the node itself.

use isoform_sdk::{Json, json, path};
use serde_json::Map;

use crate::{Owner, api, entries, items, rivals, text};

/// The entries of `managedFields`.
pub fn managers(live: &Json) -> &[Json] {
    items(&live["metadata"]["managedFields"])
}

/// Whether the entry records this owner's applies.
pub fn is_own(entry: &Json, owner: &Owner) -> bool {
    entry["manager"] == *owner.manager
        && entry["operation"] == "Apply"
        && entry["subresource"].is_null()
}

/// The part of `json` that a key of a tree names.
fn named<'a>(key: &str, json: &'a Json) -> Option<&'a Json> {
    let (sort, name) = key.split_once(':')?;
    if sort == "f" {
        return json.get(name);
    }
    let wanted = api::parse(name).ok()?;
    // A manifest may leave out a key field that has a default, such as a port's protocol.
    let has_keys = |item: &Json| entries(&wanted).all(|(k, v)| item[k] == *v || item[k].is_null());
    items(json).iter().find(|item| if sort == "k" { has_keys(item) } else { **item == wanted })
}

/// Whether the entry owns the part of `live` at `pointer`.
pub fn holds(entry: &Json, live: &Json, pointer: &str) -> bool {
    let found = path::keys(pointer).try_fold((&entry["fieldsV1"], live), |(tree, json), key| {
        let Json::Array(list) = json else {
            return Some((tree.get(format!("f:{key}"))?, json.get(&key)?));
        };
        let item = list.get(key.parse::<usize>().ok()?)?;
        let (_, subtree) = entries(tree).find(|(key, _)| named(key, json) == Some(item))?;
        Some((subtree, item))
    });
    found.is_some()
}

/// Splits a tree into the fields that `declared` has and the rest.
fn split(tree: &Json, declared: &Json) -> (Map<String, Json>, Map<String, Json>) {
    let (mut inside, mut outside) = (Map::new(), Map::new());
    for (key, subtree) in entries(tree) {
        let is_leaf = entries(subtree).next().is_none();
        match if key == "." { Some(declared) } else { named(key, declared) } {
            None => drop(outside.insert(key.clone(), subtree.clone())),
            Some(_) if is_leaf => drop(inside.insert(key.clone(), subtree.clone())),
            Some(part) => {
                let (within, without) = split(subtree, part);
                for (side, half) in [(&mut inside, within), (&mut outside, without)] {
                    if !half.is_empty() {
                        side.insert(key.clone(), half.into());
                    }
                }
            }
        }
    }
    (inside, outside)
}

fn merge(into: &mut Json, tree: Json) {
    let (Json::Object(into), Json::Object(tree)) = (into, tree) else { return };
    for (key, subtree) in tree {
        match into.get_mut(&key) {
            Some(own) => merge(own, subtree),
            None => drop(into.insert(key, subtree)),
        }
    }
}

/// `managedFields` with declared fields moved to the owner, or none if nothing needs to move.
///
/// An apply removes a field only if nobody else owns it. So fields of `old` that `new` drops, and
/// the [`rivals`] of those in `new`, are taken from managers that the owner overrides. On adoption
/// all declared fields are taken from everyone, or the tool that made the object would contest
/// each later change.
pub fn take_over(live: &Json, owner: &Owner, old: &Json, new: &Json, adopt: bool) -> Option<Json> {
    let mut all = managers(live).to_vec();
    let mut taken = json!({});
    let mut needed = false;
    let rivals = rivals::find("", live, new).unwrap_or_default();
    for entry in &mut all {
        let yields = owner.overrides(text(&entry["manager"])) || adopt;
        let comparable = entry["subresource"].is_null() && entry["apiVersion"] == new["apiVersion"];
        if is_own(entry, owner) || !yields || !comparable {
            continue;
        }
        for declared in [old, &rivals, new].into_iter().take(if adopt { 3 } else { 2 }) {
            let (inside, outside) = split(&entry["fieldsV1"], declared);
            let (any, inside) = (!inside.is_empty(), Json::from(inside));
            needed |= (adopt && any) || !split(&inside, new).1.is_empty();
            entry["fieldsV1"] = outside.into();
            merge(&mut taken, inside);
        }
    }
    if !needed {
        return None;
    }
    match all.iter_mut().find(|entry| is_own(entry, owner)) {
        Some(own) => merge(&mut own["fieldsV1"], taken),
        None => all.push(json!({
            "manager": owner.manager, "operation": "Apply", "apiVersion": new["apiVersion"],
            "fieldsType": "FieldsV1", "fieldsV1": taken,
        })),
    }
    all.retain(|entry| entries(&entry["fieldsV1"]).next().is_some());
    Some(all.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn live(manager: &str) -> Json {
        let fields = json!({"f:data": {"f:a": {}, "f:b": {}, "f:theirs": {}}});
        let entry = json!({"manager": manager, "operation": "Update", "fieldsV1": fields});
        json!({"metadata": {"managedFields": [entry]}, "data": {"a": "", "b": "", "theirs": ""}})
    }

    #[test]
    fn fields_move_only_when_they_must_and_may() {
        let owner = Owner { manager: "us".into(), ..Owner::default() };
        let (both, one) = (json!({"data": {"a": "", "b": ""}}), json!({"data": {"a": ""}}));
        assert_eq!(take_over(&live("kubectl-edit"), &owner, &both, &both, false), None);
        assert_eq!(take_over(&live("operator"), &owner, &both, &one, false), None);
        for (manager, new, adopt) in [("kubectl-edit", &one, false), ("operator", &both, true)] {
            let moved = take_over(&live(manager), &owner, &both, new, adopt).unwrap();
            assert_eq!(moved[0]["fieldsV1"], json!({"f:data": {"f:theirs": {}}}));
            assert_eq!(moved[1]["fieldsV1"], json!({"f:data": {"f:a": {}, "f:b": {}}}));
        }
    }

    #[test]
    fn ownership_is_followed_through_lists() {
        let entry = json!({"fieldsV1": {"f:c": {r#"k:{"name":"b"}"#: {"f:image": {}}}}});
        let live = json!({"c": [{"name": "a", "image": "1"}, {"name": "b", "image": "1"}]});
        assert!(holds(&entry, &live, "/c/1/image") && !holds(&entry, &live, "/c/0/image"));
    }
}
