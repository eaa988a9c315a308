//! Marking the parts of a value that its schema calls secret.

use isoform_protocol::names::keyword;
use regex::Regex;
use serde_json::Value as Json;

use crate::{Path, Step, Value};

/// Whether a schema says of itself that it is secret, in our words or in OpenAPI's.
pub(super) fn is_secret(schema: &Json) -> bool {
    schema[keyword::SECRET] == true || schema["writeOnly"] == true || schema["format"] == "password"
}

pub(super) fn has_secret(json: &Json) -> bool {
    match json {
        Json::Object(entries) => is_secret(json) || entries.values().any(has_secret),
        Json::Array(items) => items.iter().any(has_secret),
        _ => false,
    }
}

/// The paths in `value` that `root` calls secret. The walk follows the value, so it ends even if
/// the schema refers to itself.
pub(super) fn paths(root: &Json, value: &Value) -> Vec<Path> {
    let mut found = Vec::new();
    let mut pending = vec![(Path::default(), value, vec![root])];
    while let Some((path, value, schemas)) = pending.pop() {
        let schemas = with_branches(root, schemas);
        if schemas.iter().copied().any(is_secret) {
            found.push(path);
        } else if !schemas.is_empty() {
            for (key, entry) in value.as_map().into_iter().flat_map(crate::Map::iter) {
                let inner = schemas.iter().flat_map(|schema| of_entry(schema, key)).collect();
                pending.push((path.join(Step::Key(key.into())), entry, inner));
            }
            for (index, item) in value.as_list().unwrap_or_default().iter().enumerate() {
                let inner = schemas.iter().filter_map(|schema| of_item(schema, index)).collect();
                pending.push((path.join(Step::Index(index)), item, inner));
            }
        }
    }
    found
}

/// Adds every schema that may apply to the same value. One secret alternative makes it secret.
fn with_branches<'a>(root: &'a Json, mut pending: Vec<&'a Json>) -> Vec<&'a Json> {
    let mut all: Vec<&Json> = Vec::new();
    while let Some(schema) = pending.pop() {
        if all.iter().any(|seen| std::ptr::eq(*seen, schema)) {
            continue;
        }
        all.push(schema);
        let lists = ["allOf", "anyOf", "oneOf"].iter().filter_map(|key| schema[key].as_array());
        pending.extend(lists.flatten());
        pending.extend(["then", "else"].iter().filter_map(|key| schema.get(key)));
        pending.extend(schema["dependentSchemas"].as_object().into_iter().flat_map(|m| m.values()));
        pending.extend(schema["$ref"].as_str().and_then(|to| root.pointer(to.strip_prefix('#')?)));
    }
    all
}

fn of_entry<'a>(schema: &'a Json, key: &str) -> Vec<&'a Json> {
    // A pattern that this library cannot read may match anything.
    let matches = |pattern: &str| Regex::new(pattern).map_or(true, |regex| regex.is_match(key));
    let patterns = schema["patternProperties"].as_object().into_iter().flatten();
    let matched = patterns.filter(|(pattern, _)| matches(pattern)).map(|(_, schema)| schema);
    let mut found: Vec<_> = schema["properties"].get(key).into_iter().chain(matched).collect();
    if found.is_empty() {
        found.extend(schema.get("additionalProperties").or(schema.get("unevaluatedProperties")));
    }
    found
}

fn of_item(schema: &Json, index: usize) -> Option<&Json> {
    match schema.get("items") {
        Some(Json::Array(tuple)) => tuple.get(index).or(schema.get("additionalItems")),
        rest => schema["prefixItems"].get(index).or(rest).or(schema.get("unevaluatedItems")),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::description::Schema;
    use crate::{Path, Value};

    #[test]
    fn every_way_to_say_secret_marks_just_what_it_names() {
        let schema = Schema::from(json!({
            "properties": {
                "name": {},
                "pin": {"format": "password"},
                "key": {"anyOf": [{"$ref": "#/properties/key"}, {"writeOnly": true}]},
                "login": {"prefixItems": [{}, {"x-secret": true}]},
                "child": {"$ref": "#"},
            },
            "patternProperties": {"^secret_": {"x-secret": true}},
        }));
        let mut value = Value::from(json!({
            "name": "a", "pin": 1, "key": "b", "login": ["c", "d"], "secret_e": "e", "other": "f",
            "child": {"child": {"name": "g", "secret_h": "h"}},
        }));
        schema.conceal(&mut value);
        let marked: Vec<_> = value.secret_paths().iter().map(Path::to_string).collect();
        assert_eq!(marked, ["child.child.secret_h", "key", "login[1]", "pin", "secret_e"]);
    }
}
