//! `managedFields`: who owns what, and how lists and maps merge.

use isoform_sdk::{Json, json, path};

use super::Field;
use super::field::{is_leaf, part};
use crate::object::{Meta, Owner};
use crate::{entries, take};

/// The entries of `managedFields` for the object itself, and not for its status or scale.
pub fn writers(live: &Json) -> impl Iterator<Item = &Json> {
    live.managed_fields().iter().filter(|entry| entry["subresource"].is_null())
}

/// Whether the entry records this owner's applies.
pub fn is_own(entry: &Json, owner: &Owner) -> bool {
    entry["manager"] == *owner.manager
        && entry["operation"] == "Apply"
        && entry["subresource"].is_null()
}

/// An entry which says that the owner has applied these fields.
pub fn applied_by(owner: &Owner, api_version: &Json, fields: &Json) -> Json {
    json!({
        "manager": owner.manager, "operation": "Apply", "apiVersion": api_version,
        "fieldsType": "FieldsV1", "fieldsV1": fields,
    })
}

/// Adds an entry to `managedFields`, where no two may be of the same writer.
pub fn add(all: &mut Vec<Json>, entry: Json) {
    let keys = ["manager", "operation", "apiVersion", "subresource"];
    match all.iter_mut().find(|other| keys.iter().all(|key| other[key] == entry[key])) {
        Some(other) => merge(&mut other["fieldsV1"], &entry["fieldsV1"]),
        None => all.push(entry),
    }
}

/// Whether the entry owns the part of `live` at `pointer`.
pub fn holds(entry: &Json, live: &Json, pointer: &str) -> bool {
    let mut keys = path::keys(pointer);
    let found = keys.try_fold((&entry["fieldsV1"], live), |(tree, json), key| {
        let Json::Array(list) = json else {
            return Some((tree.get(format!("f:{key}"))?, json.get(&key)?));
        };
        let item = list.get(key.parse::<usize>().ok()?)?;
        let (_, subtree) = entries(tree).find(|(key, _)| part(key, json) == item)?;
        Some((subtree, item))
    });
    found.is_some()
}

/// The entry of the tool that made the object, taken to be the one with the most declared fields.
pub fn creator<'a>(live: &'a Json, declared: &Json) -> Option<&'a Json> {
    let share = |entry: &&Json| leaves(&split(&entry["fieldsV1"], declared).0).len();
    writers(live).filter(|entry| share(entry) > 0).max_by_key(share)
}

/// Splits a set into the fields that `declared` has and the rest.
pub fn split(tree: &Json, declared: &Json) -> (Json, Json) {
    let (mut inside, mut outside) = (json!({}), json!({}));
    for (key, subtree) in entries(tree) {
        match if key == "." { declared } else { part(key, declared) } {
            Json::Null => outside[key] = subtree.clone(),
            _ if is_leaf(subtree) => inside[key] = subtree.clone(),
            part => {
                let (within, without) = split(subtree, part);
                for (side, half) in [(&mut inside, within), (&mut outside, without)] {
                    if !is_leaf(&half) {
                        side[key] = half;
                    }
                }
            }
        }
    }
    (inside, outside)
}

/// Adds one set to another.
pub fn merge(into: &mut Json, tree: &Json) {
    for (key, subtree) in entries(tree) {
        match into.get_mut(key) {
            Some(own) => merge(own, subtree),
            None => into[key] = subtree.clone(),
        }
    }
}

/// The set of these fields.
pub fn set_of(fields: &[Field]) -> Json {
    let mut tree = json!({});
    fields.iter().for_each(|field| merge(&mut tree, &field.tree()));
    tree
}

/// An apply of a Secret's `stringData` is recorded as such, although the keys end up in `data`.
pub fn move_string_data(tree: &mut Json, object: &Json) {
    if object.group_kind() == ("", "Secret")
        && let Some(keys) = take(tree, "/f:stringData")
    {
        merge(tree, &json!({"f:data": keys}));
    }
}

/// The innermost fields of a set.
pub fn leaves(tree: &Json) -> Vec<Field> {
    fn collect(field: &Field, tree: &Json, found: &mut Vec<Field>) {
        for (key, subtree) in children(tree) {
            match is_leaf(subtree) {
                true => found.push(field.child(key)),
                false => collect(&field.child(key), subtree, found),
            }
        }
    }
    let mut found = Vec::new();
    collect(&Field::default(), tree, &mut found);
    found
}

/// What lies below a node of a set.
pub fn children(tree: &Json) -> impl Iterator<Item = (&String, &Json)> {
    entries(tree).filter(|(key, _)| *key != ".")
}

/// How an object's lists and maps merge, as far as the fields of all its managers show it.
pub struct Shape(Json);

impl Shape {
    pub fn of(live: &Json) -> Self {
        let mut all = json!({});
        live.managed_fields().iter().for_each(|entry| merge(&mut all, &entry["fieldsV1"]));
        move_string_data(&mut all, live);
        Self(all)
    }

    /// Whether any manager owns the field, or something in it.
    pub fn has(&self, field: &Field) -> bool {
        field.subtree(&self.0).is_some()
    }

    /// The keys of the parts of `value`, which stands at `field`. None if it is written whole.
    /// Items that no manager owns are left out.
    pub fn parts(&self, field: &Field, value: &Json) -> Option<Vec<String>> {
        let tree = field.subtree(&self.0);
        let owned = || tree.into_iter().flat_map(children).map(|(key, _)| key);
        match value {
            Json::Object(map) if !tree.is_some_and(is_leaf) || *field == Field::default() => {
                Some(map.keys().map(|name| format!("f:{name}")).collect())
            }
            Json::Array(_) if owned().next().is_some() => {
                Some(owned().filter(|key| !part(key, value).is_null()).cloned().collect())
            }
            _ => None,
        }
    }

    /// The values in an object that are written whole.
    pub fn values<'a>(&self, object: &'a Json) -> Vec<(Field, &'a Json)> {
        let (mut found, mut open) = (Vec::new(), vec![(Field::default(), object)]);
        while let Some((field, value)) = open.pop() {
            match self.parts(&field, value) {
                Some(keys) => open.extend(keys.iter().map(|k| (field.child(k), part(k, value)))),
                None => found.push((field, value)),
            }
        }
        found
    }

    /// What an apply of `declared` makes of `live`, but for what it removes.
    pub fn merged(&self, field: &Field, live: &Json, declared: &Json) -> Json {
        let Some(keys) = self.parts(field, live) else { return declared.clone() };
        let mut merged = declared.clone();
        for key in keys.iter().filter(|_| declared.is_object() || declared.is_array()) {
            let (place, now) = (Field::default().child(key), part(key, live));
            let value = match place.pointer(declared) {
                Some(_) => self.merged(&field.child(key), now, part(key, declared)),
                None => now.clone(),
            };
            place.set(&mut merged, value);
        }
        merged
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ownership_is_followed_through_lists() {
        let entry = json!({"fieldsV1": {"f:c": {r#"k:{"name":"b"}"#: {"f:image": {}}}}});
        let live = json!({"c": [{"name": "a", "image": "1"}, {"name": "b", "image": "1"}]});
        assert!(holds(&entry, &live, "/c/1/image") && !holds(&entry, &live, "/c/0/image"));
    }

    #[test]
    fn items_merge_by_key_and_atomic_values_do_not_merge() {
        let item = json!({"f:args": {}, "f:selector": {}});
        let shape = Shape(json!({"f:c": {r#"k:{"name":"a"}"#: item, r#"k:{"name":"b"}"#: {}}}));
        let first = json!({"name": "a", "args": [1], "selector": {"x": 1}, "tty": true});
        let live = json!({"c": [first, {"name": "b"}]});
        let declared = json!({"c": [{"name": "a", "args": [2], "selector": {"y": 1}}]});
        let first = json!({"name": "a", "args": [2], "selector": {"y": 1}, "tty": true});
        let merged = shape.merged(&Field::default(), &live, &declared);
        assert_eq!(merged, json!({"c": [first, {"name": "b"}]}));
    }
}
