//! A place in an object, named as `managedFields` names it.
//!
//! A set of fields is a tree with the keys `f:NAME` for a field, `k:{...}` for a list item with
//! those key fields, `v:VALUE` for an item of a set, and `.` for the node itself. Unlike a JSON
//! pointer, such a name finds the same item in a manifest and in the live object.

use std::fmt;

use isoform_sdk::{Json, json, path};

use crate::{entries, items, json};

/// The keys that lead to one place.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Field(Vec<String>);

impl Field {
    /// The field at these names, outside any list.
    pub fn at(names: &[&str]) -> Self {
        Self(names.iter().map(|name| format!("f:{name}")).collect())
    }

    pub fn child(&self, key: &str) -> Self {
        let mut child = self.clone();
        child.0.push(key.to_owned());
        child
    }

    /// The fields that it lies in, the outermost first.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> {
        (1..self.0.len()).map(|depth| Self(self.0[..depth].to_vec()))
    }

    /// Its name or, for an item, that of its list.
    pub fn name(&self) -> &str {
        self.0.iter().rev().find_map(|key| key.strip_prefix("f:")).unwrap_or_default()
    }

    pub fn is_item(&self) -> bool {
        self.0.last().is_some_and(|key| !key.starts_with("f:"))
    }

    /// Whether it is a map that several tools may add keys to, such as `data` or `labels`.
    pub fn is_open_map(&self) -> bool {
        self.0.len() == 1 || self.0.iter().any(|key| key == "f:metadata")
    }

    /// Whether `other` is this field or lies in it.
    pub fn contains(&self, other: &Self) -> bool {
        other.0.starts_with(&self.0)
    }

    /// Its value, or else null.
    pub fn get<'a>(&self, json: &'a Json) -> &'a Json {
        self.0.iter().fold(json, |json, key| part(key, json))
    }

    /// Its JSON pointer, if `json` has it.
    pub fn pointer(&self, mut json: &Json) -> Option<String> {
        let mut pointer = String::new();
        for key in &self.0 {
            (pointer, json) = match key.strip_prefix("f:") {
                Some(name) => (path::pointer(&pointer, name), json.get(name)?),
                None => position(key, json).map(|at| (format!("{pointer}/{at}"), &json[at]))?,
            };
        }
        Some(pointer)
    }

    /// Sets it, and makes the maps and list items on the way.
    pub fn set(&self, mut json: &mut Json, value: Json) {
        for key in &self.0 {
            if let Some(name) = key.strip_prefix("f:") {
                if !json.is_object() {
                    *json = json!({});
                }
                json = &mut json[name];
                continue;
            }
            let at = position(key, json).unwrap_or(items(json).len());
            if at == items(json).len() {
                *json = items(json).iter().cloned().chain([identity(key)]).collect();
            }
            json = &mut json[at];
        }
        *json = value;
    }

    pub fn remove(&self, json: &mut Json) {
        let Some((key, parents)) = self.0.split_last() else { return };
        let Some(parent) = Self(parents.to_vec()).pointer(json) else { return };
        let Some(parent) = json.pointer_mut(&parent) else { return };
        match (position(key, parent), parent) {
            (Some(at), Json::Array(list)) => drop(list.remove(at)),
            (_, Json::Object(map)) => drop(key.strip_prefix("f:").map(|name| map.remove(name))),
            _ => {}
        }
    }

    /// The part of a set of fields from here down, if there is any.
    pub fn subtree<'a>(&self, tree: &'a Json) -> Option<&'a Json> {
        self.0.iter().try_fold(tree, |tree, key| tree.get(key))
    }

    /// Whether the set has this very field, and not just some inside it.
    pub fn is_in(&self, tree: &Json) -> bool {
        self.subtree(tree).is_some_and(|tree| is_leaf(tree) || tree.get(".").is_some())
    }

    /// The set of just this field.
    pub fn tree(&self) -> Json {
        self.0.iter().rev().fold(json!({}), |tree, key| json!({key: tree}))
    }

    /// Takes it, with all that is inside it, out of a set.
    pub fn remove_from_tree(&self, tree: &mut Json) {
        fn remove(keys: &[String], tree: &mut Json) {
            let (Some((key, rest)), Json::Object(map)) = (keys.split_first(), tree) else { return };
            let Some(subtree) = map.get_mut(key).filter(|it| rest.is_empty() || !is_leaf(it))
            else {
                return;
            };
            remove(rest, subtree);
            // An emptied parent would read as a field of the set.
            if rest.is_empty() || is_leaf(subtree) {
                map.remove(key);
            }
        }
        remove(&self.0, tree);
    }
}

/// As users write it: `spec.containers[name=api].image`.
impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let step = |so_far: String, key: &String| match (key.strip_prefix("f:"), identity(key)) {
            (Some(name), _) => path::field(&so_far, name),
            (None, item) => match entries(&item).next() {
                Some((name, value)) => format!("{so_far}[{name}={}]", json::unquoted(value)),
                None => format!("{so_far}[{}]", json::unquoted(&item)),
            },
        };
        f.write_str(&self.0.iter().fold(String::new(), step))
    }
}

/// The field that autoscalers write.
pub fn replicas() -> Field {
    Field::at(&["spec", "replicas"])
}

/// Whether a node of a set has nothing below it.
pub fn is_leaf(tree: &Json) -> bool {
    entries(tree).next().is_none()
}

/// The part of `json` that one key names, or else null.
pub fn part<'a>(key: &str, json: &'a Json) -> &'a Json {
    match key.strip_prefix("f:") {
        Some(name) => &json[name],
        None => position(key, json).map_or(&Json::Null, |at| &json[at]),
    }
}

/// The key fields of an item of a list, or an item of a set itself.
fn identity(key: &str) -> Json {
    let item = key.strip_prefix("k:").or(key.strip_prefix("v:"));
    item.and_then(|item| json::parse(item).ok()).unwrap_or_default()
}

fn position(key: &str, list: &Json) -> Option<usize> {
    let (wanted, list) = (identity(key), list.as_array()?);
    if !key.starts_with("k:") {
        return list.iter().position(|item| *item == wanted);
    }
    // A manifest may leave out a key field that has a default. Only a protocol's is known here.
    let find = |any_default: bool| {
        list.iter().position(|item| {
            entries(&wanted).all(|(name, value)| match &item[name] {
                Json::Null if name == "protocol" => value == "TCP",
                Json::Null => any_default,
                own => own == value,
            })
        })
    };
    find(false).or_else(|| find(true))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn port(protocol: &str) -> Field {
        Field::at(&["ports"]).child(&format!(r#"k:{{"port":53,"protocol":"{protocol}"}}"#))
    }

    #[test]
    fn a_port_without_a_protocol_is_the_one_for_tcp() {
        let mut json = json!({"ports": [{"port": 53}]});
        assert_eq!(port("UDP").pointer(&json), None);
        port("UDP").child("f:name").set(&mut json, json!("dns"));
        port("TCP").remove(&mut json);
        assert_eq!(json, json!({"ports": [{"port": 53, "protocol": "UDP", "name": "dns"}]}));
        assert_eq!(port("UDP").child("f:name").to_string(), "ports[port=53].name");
    }

    #[test]
    fn a_set_loses_no_more_than_the_field_and_gains_nothing() {
        let mut tree = json!({"f:a": {"f:b": {"f:c": {}}}, "f:d": {}});
        Field::at(&["d", "inside"]).remove_from_tree(&mut tree);
        Field::at(&["a", "b"]).remove_from_tree(&mut tree);
        assert_eq!(tree, json!({"f:d": {}}));
    }
}
