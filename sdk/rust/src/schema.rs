//! The `check` and `diff` that follow from a JSON Schema.

use crate::{Action, Difference, Json, Problem, Value, path};

/// Bounds a walk through schemas that refer to themselves.
const MOST_BRANCHES: usize = 32;

/// Adds the `default` of each property that is missing from an object that is there.
pub fn with_defaults(schema: &Json, mut inputs: Value) -> Value {
    if inputs.json.is_null() && inputs.unknown.is_empty() {
        inputs.json = Json::Object(serde_json::Map::new());
    }
    fill(schema, schema, &mut inputs.json, "", &inputs.unknown);
    inputs
}

fn fill(root: &Json, schema: &Json, json: &mut Json, pointer: &str, unknown: &[String]) {
    let open = unknown.iter().any(|mark| mark == pointer);
    for schema in branches(root, schema) {
        match json {
            Json::Object(entries) => {
                for (key, property) in schema["properties"].as_object().into_iter().flatten() {
                    if !open && !property["default"].is_null() && !entries.contains_key(key) {
                        entries.insert(key.clone(), property["default"].clone());
                    }
                }
                for (key, entry) in entries {
                    fill(root, property(schema, key), entry, &path::pointer(pointer, key), unknown);
                }
            }
            Json::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    fill(root, &schema["items"], item, &format!("{pointer}/{index}"), unknown);
                }
            }
            _ => {}
        }
    }
}

/// Compares inputs. A change under `x-replace` is a replacement, and any other an update.
pub fn diff(schema: &Json, old: Option<&Value>, new: &Value) -> Difference {
    let Some(old) = old else { return Action::Create.into() };
    if old.json == new.json && new.unknown.is_empty() {
        return Action::Same.into();
    }
    let mut search = Search { root: schema, old, new, reasons: Vec::new(), certain: false };
    search.visit(schema, "", "", 0);
    let replaced = !search.reasons.is_empty();
    let mut difference = Difference::from(if replaced { Action::Replace } else { Action::Update });
    difference.details.uncertain = if replaced { !search.certain } else { !new.unknown.is_empty() };
    difference.details.reasons = search.reasons;
    difference
}

/// A search for changes that replace.
struct Search<'a> {
    root: &'a Json,
    old: &'a Value,
    new: &'a Value,
    reasons: Vec<Problem>,
    certain: bool,
}

impl Search<'_> {
    fn visit(&mut self, schema: &Json, pointer: &str, place: &str, depth: usize) {
        let (old, new) = (self.old.get(pointer), self.new.get(pointer));
        let known = self.new.is_known(pointer);
        // Under an unknown there is no data to end the walk.
        let endless = old.is_null() && new.is_null() && depth > 4;
        if (known && old == new) || endless {
            return;
        }
        for schema in branches(self.root, schema) {
            if schema["x-replace"] == true {
                self.certain |= known;
                let reason = Problem::new("it cannot be changed in place").at(place);
                if !self.reasons.contains(&reason) {
                    self.reasons.push(reason);
                }
                return;
            }
            let maps = [&schema["properties"], old, new];
            for (index, map) in maps.iter().enumerate() {
                let keys = map.as_object().into_iter().flat_map(|map| map.keys());
                for key in
                    keys.filter(|key| maps[..index].iter().all(|seen| seen.get(key).is_none()))
                {
                    let (pointer, place) = (path::pointer(pointer, key), path::field(place, key));
                    self.visit(property(schema, key), &pointer, &place, depth + 1);
                }
            }
            let length = |json: &Json| json.as_array().map_or(0, Vec::len);
            for index in 0..length(old).max(length(new)) {
                let (pointer, place) = (format!("{pointer}/{index}"), format!("{place}[{index}]"));
                self.visit(&schema["items"], &pointer, &place, depth + 1);
            }
        }
    }
}

fn property<'a>(schema: &'a Json, key: &str) -> &'a Json {
    schema["properties"].get(key).unwrap_or(&schema["additionalProperties"])
}

/// The schema, and those that it takes in by `$ref`, `allOf`, `anyOf` and `oneOf`.
fn branches<'a>(root: &'a Json, schema: &'a Json) -> Vec<&'a Json> {
    let mut found: Vec<&Json> = schema.is_object().then_some(schema).into_iter().collect();
    let mut next = 0;
    while let Some(&schema) = found.get(next).filter(|_| next < MOST_BRANCHES) {
        found.extend(schema["$ref"].as_str().and_then(|to| root.pointer(to.strip_prefix('#')?)));
        for keyword in ["allOf", "anyOf", "oneOf"] {
            found.extend(schema[keyword].as_array().into_iter().flatten());
        }
        next += 1;
    }
    found
}
