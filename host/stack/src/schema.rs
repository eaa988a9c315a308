//! A JSON Schema of the stack file, for editors.

use std::collections::BTreeMap;
use std::sync::Arc;

use isoform_model::description::{Description, TypeDescription};
use serde_json::{Value as Json, json};

/// All but the providers' types.
const BASE: &str = include_str!("schema.yaml");

/// The JSON Schema (draft 7) of a stack file that uses these providers, each under the prefix of
/// its types. An expression may stand in the place of any property.
pub fn schema(providers: &BTreeMap<String, Arc<Description>>) -> Json {
    let mut schema = isoform_yaml::parse(BASE).unwrap_or_default();
    let definitions = &mut schema["definitions"];
    for (prefix, provider) in providers {
        let config = embed(definitions, provider.config.json());
        let entry = json!({"properties": {"config": config}});
        let test = json!({"properties": {"source": {"const": prefix}}, "required": ["source"]});
        push(&mut definitions["provider"]["allOf"], json!({"if": test, "then": entry}));
        add_types(definitions, "resource", prefix, &provider.resources);
        add_types(definitions, "lookup", prefix, &provider.lookups);
    }
    schema
}

fn add_types(
    definitions: &mut Json,
    section: &str,
    prefix: &str,
    types: &BTreeMap<String, TypeDescription>,
) {
    let name = |kind: &str| format!("{prefix}:{kind}");
    for (kind, described) in types {
        let mut test = match kind.as_str() {
            "*" => json!({
                "pattern": format!("^{}:", regex::escape(prefix).replace("\\-", "-")),
                "not": {"enum": types.keys().map(|kind| name(kind)).collect::<Vec<_>>()},
            }),
            kind => json!({"const": name(kind)}),
        };
        test["description"] = described.description.as_str().into();
        let properties = embed(definitions, described.inputs.json());
        let rule = json!({
            "if": {"properties": {"type": test}, "required": ["type"]},
            "then": {"properties": {"properties": properties}},
        });
        push(&mut definitions[section]["allOf"], rule);
        push(&mut definitions[section]["properties"]["type"]["anyOf"], test);
    }
}

fn push(list: &mut Json, item: Json) {
    if let Some(list) = list.as_array_mut() {
        list.push(item);
    }
}

/// Adds a provider's schema to `definitions`, and returns what refers to it.
fn embed(definitions: &mut Json, schema: &Json) -> Json {
    let name = format!("type{}", definitions.as_object().map_or(0, |own| own.len()));
    let home = format!("#/definitions/{name}");
    let mut schema = schema.clone();
    loosen(&mut schema, &home);
    definitions[&name] = schema;
    or_expression(json!({"$ref": home}))
}

fn or_expression(schema: Json) -> Json {
    let mut either = json!({"anyOf": [schema, {"$ref": "#/definitions/expression"}]});
    if let Some(description) = either["anyOf"][0].get("description").cloned() {
        either["description"] = description;
    }
    either
}

/// Lets an expression stand for each part, and points references at the schema's new `home`.
fn loosen(schema: &mut Json, home: &str) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.retain(|keyword, _| !["$id", "$schema", "propertyNames"].contains(&keyword.as_str()));
    let part = |schema: &mut Json| {
        loosen(schema, home);
        if schema.is_object() {
            *schema = or_expression(schema.take());
        }
    };
    for (keyword, value) in keywords.iter_mut() {
        match (keyword.as_str(), value) {
            ("$ref", Json::String(target)) if target.starts_with('#') => {
                target.replace_range(..1, home)
            }
            ("items" | "additionalProperties", value) => part(value),
            ("properties" | "patternProperties", Json::Object(parts)) => {
                parts.values_mut().for_each(part)
            }
            ("$defs" | "definitions", Json::Object(named)) => {
                named.values_mut().for_each(|named| loosen(named, home));
            }
            ("allOf" | "anyOf" | "oneOf", Json::Array(branches)) => {
                branches.iter_mut().for_each(|branch| loosen(branch, home));
            }
            ("then" | "else", branch) => loosen(branch, home),
            _ => {}
        }
    }
    // An expression fits every branch at once.
    if let Some(branches) = keywords.remove("oneOf") {
        keywords.entry("anyOf").or_insert(branches);
    }
}
