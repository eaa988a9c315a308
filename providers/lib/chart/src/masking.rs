//! From the secrets among the values to the fields of a document that hold any.

use isoform_sprig::{Library, has_placeholder};
use isoform_template::{Map, Value};
use serde_json::Value as Json;

use crate::parse_document;

/// The user's values.
#[derive(Clone, Copy)]
pub struct Values<'a> {
    /// A map, or null. Its numbers become floats, as those of a values file do.
    pub json: &'a Json,
    /// JSON pointers to the parts that are secret.
    pub secret: &'a [String],
}

impl<'a> From<&'a Json> for Values<'a> {
    fn from(json: &'a Json) -> Self {
        Self { json, secret: &[] }
    }
}

impl Values<'_> {
    pub(crate) fn to_map(self, library: &mut Library<'_>) -> Map {
        self.convert(self.json, "", library).as_map().cloned().unwrap_or_default()
    }

    fn convert(self, json: &Json, pointer: &str, library: &mut Library<'_>) -> Value {
        let mut inside = self.secret.iter().filter_map(|mark| mark.strip_prefix(pointer));
        match json {
            _ if inside.clone().any(str::is_empty) => library.conceal(&Value::from_json(json)),
            _ if !inside.any(|rest| rest.starts_with('/')) => Value::from_json(json),
            Json::Array(items) => {
                let items = items.iter().enumerate();
                let items =
                    items.map(|(at, v)| self.convert(v, &format!("{pointer}/{at}"), library));
                Value::list(isoform_template::ListType::Any, items)
            }
            Json::Object(map) => map
                .iter()
                .map(|(key, v)| (key.as_str(), self.convert(v, &child(pointer, key), library)))
                .collect::<Map>()
                .into(),
            scalar => Value::from_json(scalar),
        }
    }
}

fn child(pointer: &str, key: &str) -> String {
    format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// Reads a masked document; null if it cannot be read. A secret that is itself YAML, such as a few
/// entries of a map, has left a line that fits only once it is made an entry or an item.
pub fn parse_masked(masked: &str) -> Json {
    let is_fragment =
        |line: &str| has_placeholder(line) && line.trim().chars().all(char::is_alphanumeric);
    let attempts = [("", ""), ("", ": null"), ("- ", "")].into_iter().map(|(before, after)| {
        let lines = masked.lines().map(|line| match line.trim_start() {
            text if is_fragment(text) => {
                format!("{}{before}{text}{after}\n", &line[..line.len() - text.len()])
            }
            _ => format!("{line}\n"),
        });
        parse_document(lines.collect::<String>().trim_end())
    });
    attempts.flatten().next().unwrap_or_default()
}

/// Adds the pointers to the parts of `real` that `masked` does not show. A map with a secret key
/// counts as a whole.
pub fn differences(real: &Json, masked: &Json, pointer: &str, found: &mut Vec<String>) {
    match (real, masked) {
        _ if real == masked => {}
        (Json::Object(own), Json::Object(other))
            if own.keys().all(|key| other.contains_key(key)) =>
        {
            for (key, value) in own {
                differences(value, &masked[key], &child(pointer, key), found);
            }
        }
        (Json::Array(own), Json::Array(other)) if own.len() == other.len() => {
            for (index, (value, masked)) in own.iter().zip(other).enumerate() {
                differences(value, masked, &format!("{pointer}/{index}"), found);
            }
        }
        _ => found.push(pointer.into()),
    }
}
