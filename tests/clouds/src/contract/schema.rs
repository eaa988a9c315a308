//! Turns an OpenAPI 3.0 schema into a self-contained JSON Schema.

use serde_json::{Map, Value, json};

use crate::message::{items, text};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    /// Read-only fields are left out, and a field that is not declared is refused.
    Request,
    /// Write-only fields are refused.
    Reply,
}

const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
const ASSERTIONS: [&str; 11] = [
    "type",
    "enum",
    "pattern",
    "minimum",
    "maximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "uniqueItems",
    "multipleOf",
];

/// Converts the schema of a whole value, as opposed to one branch of a combinator.
pub(super) fn convert(document: &Value, schema: &Value, to: Direction) -> Value {
    let mut converted = branch(document, schema, to);
    if to == Direction::Request && declares_fields(&converted) {
        // Unlike `additionalProperties`, this sees the fields of the branches that matched.
        converted["unevaluatedProperties"] = false.into();
    }
    converted
}

fn declares_fields(schema: &Value) -> bool {
    schema.get("properties").is_some()
        || COMBINATORS.iter().any(|key| items(&schema[key]).iter().any(declares_fields))
}

fn branch(document: &Value, schema: &Value, to: Direction) -> Value {
    let node = resolve(document, schema);
    let mut out = Map::new();
    for (key, value) in node.as_object().into_iter().flatten() {
        let converted = match key.as_str() {
            "items" => convert(document, value, to),
            "additionalProperties" if value.is_object() => convert(document, value, to),
            "additionalProperties" => value.clone(),
            key if ASSERTIONS.contains(&key) => value.clone(),
            key if COMBINATORS.contains(&key) => {
                items(value).iter().map(|part| branch(document, part, to)).collect()
            }
            _ => continue,
        };
        out.insert(key.clone(), converted);
    }
    let marker = if to == Direction::Request { "readOnly" } else { "writeOnly" };
    // Cloudflare's file also puts the marker beside a reference.
    let barred = |field: &Value| field[marker] == true || resolve(document, field)[marker] == true;
    if let Some(fields) = node["properties"].as_object() {
        let fields = fields.iter().map(|(name, field)| {
            (name.clone(), if barred(field) { false.into() } else { convert(document, field, to) })
        });
        out.insert("properties".into(), fields.collect());
    }
    let required = items(&node["required"]).iter();
    let required: Vec<_> =
        required.filter(|name| !barred(&node["properties"][text(name)])).cloned().collect();
    if !required.is_empty() {
        out.insert("required".into(), required.into());
    }
    if node["nullable"] == true || schema["nullable"] == true {
        json!({"anyOf": [{"type": "null"}, out]})
    } else {
        out.into()
    }
}

/// Follows references within `document`.
pub(super) fn resolve<'a>(document: &'a Value, mut node: &'a Value) -> &'a Value {
    while let Some(target) = node["$ref"].as_str() {
        node = document.pointer(&target[1..]).expect("every reference resolves");
    }
    node
}
