//! Folds what others did to an object into its manifest.
//!
//! Three views meet: the manifest, the live object, and the baseline, which is the live object
//! when the manifest was last in step with it. Where the live object still equals the baseline,
//! any difference from the manifest is the server's own doing (a default, a rewritten quantity,
//! a mutating webhook) and the author's spelling stays.

use std::borrow::Cow;

use isoform_sdk::{Json, json};
use serde_json::Map;

use super::managed;
use crate::object::{Meta, Object, Owner, quantity, values, with_secrets_of};
use crate::{Table, entries, items, json};

/// The manifest with each declared field as it is now. `baseline` may be null.
pub fn fold(object: &Object, baseline: &Json, live: &Json, owner: &Owner) -> Object {
    let declared = object.json();
    let tree = |entry| Tree { is_own: managed::is_own(entry, owner), fields: &entry["fieldsV1"] };
    let trees = live.managed_fields().iter().map(tree).collect();
    let place = Place { trees, ..Place::default() };
    let (baseline, live) = (as_declared(declared, baseline), as_declared(declared, live));
    let mut folded = place.fold(declared, Some(&*baseline).filter(|json| !json.is_null()), &live);
    if declared["aggregationRule"].is_object() && declared.get("rules").is_some() {
        folded["rules"] = declared["rules"].clone();
    }
    Object::new(with_secrets_of(&object.manifest, folded), object.origin.clone())
}

/// Whether `live` has all that `declared` asks for, in any spelling.
pub fn satisfies(live: &Json, declared: &Json) -> bool {
    Place::default().fold(declared, None, live) == *declared
}

/// A live Secret, with those keys in `stringData` that the manifest has there.
pub fn as_declared<'a>(declared: &Json, live: &'a Json) -> Cow<'a, Json> {
    let mut view = Cow::Borrowed(live);
    if values::is_secret(live) {
        for (key, _) in entries(&declared["stringData"]) {
            let Some(bytes) = live["data"][key].as_str().and_then(values::decode) else { continue };
            view.to_mut()["stringData"][key] = String::from_utf8_lossy(&bytes).into();
            view.to_mut()["data"][key] = declared["data"][key].clone();
        }
    }
    view
}

/// One manager's fields from some place down.
#[derive(Clone, Copy)]
struct Tree<'a> {
    is_own: bool,
    fields: &'a Json,
}

/// What is known of one place in an object.
#[derive(Default)]
struct Place<'a> {
    trees: Vec<Tree<'a>>,
    /// It lies in a value that is written whole, so that additions are drift too.
    atomic: bool,
    quantity: bool,
}

impl<'a> Place<'a> {
    fn fold(&self, declared: &Json, baseline: Option<&Json>, live: &Json) -> Json {
        if declared.is_null() || declared == live || baseline == Some(live) {
            return declared.clone();
        }
        match (declared, live) {
            (Json::Object(own), Json::Object(now)) => self.map(own, baseline, now).into(),
            (Json::Array(own), Json::Array(now)) => self.list(own, baseline, now).into(),
            (Json::Number(_), _) if declared.as_f64() == live.as_f64() => declared.clone(),
            _ if self.quantity && quantity::equal(declared, live) => declared.clone(),
            _ => live.clone(),
        }
    }

    fn map(
        &self,
        declared: &Map<String, Json>,
        baseline: Option<&Json>,
        live: &Map<String, Json>,
    ) -> Map<String, Json> {
        let is_leaf = !self.trees.is_empty() && self.children().next().is_none();
        // A map that is declared empty is a leaf whether or not it is atomic. If it is, whoever
        // added to it has taken it away.
        let is_taken = || !self.trees.iter().any(|tree| tree.is_own);
        let atomic = self.atomic || (is_leaf && (!declared.is_empty() || is_taken()));
        let mut folded = Map::new();
        for (key, own) in declared {
            let before = baseline.and_then(|baseline| baseline.get(key));
            let value = match live.get(key) {
                Some(_) if values::is_placeholder(key, own) => own.clone(),
                // The server kept this null, so it was a value.
                Some(now) if own.is_null() && before.is_some_and(Json::is_null) => now.clone(),
                Some(Json::Null) if values::is_empty(own) && before.is_none_or(Json::is_null) => {
                    own.clone()
                }
                Some(now) => {
                    let field = format!("f:{key}");
                    let below =
                        |tree: &Tree<'a>| Some(Tree { fields: tree.fields.get(&field)?, ..*tree });
                    let trees = self.trees.iter().filter_map(below).collect();
                    let quantity = quantity::is_field(key) || (self.quantity && !own.is_object());
                    // An empty map that the server left out has gained all that it holds now.
                    let was_left_out =
                        baseline.is_some() && own.is_object() && values::is_empty(own);
                    let before = before.or(was_left_out.then_some(&Json::Null));
                    Place { trees, atomic, quantity }.fold(own, before, now)
                }
                None if own.is_null() || (baseline.is_some() && before.is_none()) => own.clone(),
                // The server leaves out most fields that are false, zero or empty.
                None if values::is_empty(own) && before.is_none() => own.clone(),
                None if *own == json!({}) && self.was_filled_by_others(key, before) => own.clone(),
                None => continue,
            };
            folded.insert(key.clone(), value);
        }
        if let Some(baseline) = baseline.filter(|_| atomic) {
            for (key, now) in live {
                if !declared.contains_key(key) && baseline[key] != *now {
                    folded.insert(key.clone(), now.clone());
                }
            }
        }
        folded
    }

    /// Whether the map at `key`, which is declared empty, may have gone with someone else's keys.
    fn was_filled_by_others(&self, key: &str, before: Option<&Json>) -> bool {
        matches!(key, "labels" | "annotations")
            || (!self.atomic && before.is_some_and(|before| entries(before).next().is_some()))
    }

    fn list(&self, declared: &[Json], baseline: Option<&Json>, live: &[Json]) -> Vec<Json> {
        match self.children().next().and_then(|key| key.split_once(':')) {
            Some(("k", key)) => {
                self.keyed(&json::parse(key).unwrap_or_default(), declared, baseline, live)
            }
            Some(("v", _)) => declared.iter().filter(|item| live.contains(item)).cloned().collect(),
            _ => {
                let place = Place { atomic: true, ..Place::default() };
                let before = baseline.map(items).filter(|before| before.len() == declared.len());
                let item = |(index, now): (usize, &Json)| match declared.get(index) {
                    Some(own) => place.fold(own, before.map(|before| &before[index]), now),
                    None => now.clone(),
                };
                live.iter().enumerate().map(item).collect()
            }
        }
    }

    /// A list whose items are matched by the fields of `sample`. Other people's items are ignored.
    fn keyed(
        &self,
        sample: &Json,
        declared: &[Json],
        baseline: Option<&Json>,
        live: &[Json],
    ) -> Vec<Json> {
        let key = |item: &Json| -> String {
            let part = |(field, _): (&String, _)| match &item[field] {
                Json::Null if field == "protocol" => "\"TCP\"".to_owned(),
                value => json::encode(value),
            };
            entries(sample).map(part).collect()
        };
        // Of several items with one key, the second is matched with the second.
        let in_turn = |list: &[Json]| -> Vec<String> {
            let mut counts = Table::<usize>::default();
            let numbered = |key: String| {
                let count = counts.slot(&key).get_or_insert(0);
                *count += 1;
                format!("{key} {count}")
            };
            list.iter().map(key).map(numbered).collect()
        };
        let now: Table<_> = in_turn(live).into_iter().zip(live).collect();
        let before = baseline.map(items).unwrap_or_default();
        let before: Table<_> = in_turn(before).into_iter().zip(before).collect();
        let mut trees: Table<Vec<Tree>> = Table::default();
        for tree in &self.trees {
            for (name, fields) in entries(tree.fields) {
                if let Some(Ok(item)) = name.strip_prefix("k:").map(json::parse) {
                    trees.slot(key(&item)).get_or_insert_default().push(Tree { fields, ..*tree });
                }
            }
        }
        let item = |(turn, own): (String, &Json)| {
            // A key field with a default of its own keeps the item from being found by its key.
            let has_keys = |item: &&Json| {
                entries(sample).all(|(field, _)| own[field].is_null() || own[field] == item[field])
            };
            let partial = entries(sample).any(|(f, _)| own[f].is_null() && f != "protocol");
            let current =
                if partial { live.iter().find(has_keys) } else { now.get(&turn).copied() };
            let Some(current) = current else {
                return (baseline.is_some() && !partial && !before.contains(&turn))
                    .then(|| own.clone());
            };
            let trees = trees.get(&key(own)).cloned().unwrap_or_default();
            let place = Place { trees, ..Place::default() };
            Some(place.fold(own, before.get(&turn).copied(), current))
        };
        in_turn(declared).into_iter().zip(declared).filter_map(item).collect()
    }

    fn children(&self) -> impl Iterator<Item = &'a str> {
        let all = self.trees.iter().flat_map(|tree| managed::children(tree.fields));
        all.map(|(key, _)| key.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folded(declared: &Json, baseline: &Json, mut live: Json, tree: Json) -> Json {
        live["metadata"]["managedFields"] = json!([{"fieldsV1": tree}]);
        fold(&Object::new(declared.clone(), None), baseline, &live, &Owner::default()).manifest.json
    }

    #[test]
    fn the_servers_own_changes_are_not_drift() {
        let declared = json!({"image": "a", "hostPID": false, "limits": {"cpu": 0.25}});
        let live = json!({"image": "mirror/a", "limits": {"cpu": "250m"}, "dnsPolicy": "x"});
        let tree = json!({"f:image": {}});
        assert_eq!(folded(&declared, &live, live.clone(), tree.clone()), declared);
        let without_baseline =
            json!({"image": "mirror/a", "hostPID": false, "limits": {"cpu": 0.25}});
        assert_eq!(folded(&declared, &Json::Null, live, tree), without_baseline);
    }

    #[test]
    fn only_quantity_fields_are_read_as_quantities() {
        let (declared, live) = (json!({"data": {"n": "1000"}}), json!({"data": {"n": "1k"}}));
        assert_eq!(folded(&declared, &declared, live.clone(), json!({"f:x": {}})), live);
    }

    #[test]
    fn items_are_matched_by_key_and_sidecars_ignored() {
        let declared = json!({"c": [{"name": "a", "image": "1"}, {"name": "b", "image": "1"}]});
        let live = json!({"c": [{"name": "proxy"}, {"name": "b", "image": "2", "tty": true}]});
        let tree = json!({"f:c": {r#"k:{"name":"b"}"#: {"f:image": {}}}});
        let expected = json!({"c": [{"name": "b", "image": "2"}]});
        assert_eq!(folded(&declared, &declared, live, tree), expected);
    }

    #[test]
    fn additions_to_an_atomic_value_are_drift() {
        let declared = json!({"args": ["a"], "selector": {"app": "x"}, "labels": {"app": "x"}});
        let more = json!({"app": "x", "v": "2"});
        let live = json!({"args": ["a", "b"], "selector": more, "labels": more});
        let tree = json!({"f:args": {}, "f:selector": {}, "f:labels": {"f:app": {}}});
        let expected = json!({"args": ["a", "b"], "selector": more, "labels": {"app": "x"}});
        assert_eq!(folded(&declared, &declared, live, tree), expected);
    }

    #[test]
    fn a_selector_that_was_empty_or_left_out_can_be_narrowed() {
        let (declared, live) = (json!({"selector": {}}), json!({"selector": {"app": "x"}}));
        for baseline in [&declared, &json!({})] {
            assert_eq!(folded(&declared, baseline, live.clone(), json!({"f:selector": {}})), live);
        }
        let granular = json!({"f:selector": {"f:app": {}}});
        assert_eq!(folded(&declared, &declared, live, granular), declared);
    }

    #[test]
    fn a_new_default_in_a_map_that_is_still_ours_is_no_drift() {
        let (declared, owner) = (json!({"spec": {}}), Owner::default());
        let entry = json!({"manager": "", "operation": "Apply", "fieldsV1": {"f:spec": {}}});
        let live = json!({"metadata": {"managedFields": [entry]}, "spec": {"size": 3}});
        let folded = fold(&Object::new(declared.clone(), None), &declared, &live, &owner);
        assert_eq!(folded.manifest.json, declared);
    }

    #[test]
    fn a_removed_map_of_empty_values_is_drift() {
        let declared = json!({"securityContext": {"privileged": false}, "podSelector": {}});
        assert_eq!(folded(&declared, &declared, json!({}), json!({"f:x": {}})), json!({}));
    }

    #[test]
    fn a_removed_empty_value_is_drift() {
        let declared = json!({"data": {"a": "", "b": "1"}});
        let live = json!({"data": {"b": "1"}});
        assert_eq!(folded(&declared, &declared, live.clone(), json!({"f:x": {}})), live);
    }

    #[test]
    fn string_data_keeps_its_shape() {
        let secret = |field: &str, data| json!({"apiVersion": "v1", "kind": "Secret", field: data});
        let declared = secret("stringData", json!({"a": "x", "b": "x", "c": "x"}));
        let baseline = secret("data", json!({"a": "eA==", "b": "eA==", "c": "eA=="}));
        let live = secret("data", json!({"a": "eA==", "b": "eQ=="}));
        let expected = secret("stringData", json!({"a": "x", "b": "y"}));
        assert_eq!(folded(&declared, &baseline, live, json!({"f:data": {"f:a": {}}})), expected);
    }
}
