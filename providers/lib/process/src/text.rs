//! Values as the text that commands and ids take.

use isoform_sdk::{Json, Problem, Result, Value, path, serde_json};

/// A string as it is, and any other value as JSON.
pub fn text(value: &Json) -> String {
    // `to_string` would add a second serialiser to the component.
    value.as_str().map_or_else(|| serde_json::to_string(value).unwrap_or_default(), str::to_owned)
}

/// Two digits for each byte.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A path in its shortest spelling, by its text alone and with no leading slash.
pub fn shortest(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." && parts.last().is_some_and(|last| *last != "..") {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    parts.join("/")
}

/// Fails if a key of the input `field` cannot stand before `=`. Each key names `what`.
pub fn check_names(inputs: &Value, field: &str, what: &str) -> Result<()> {
    let mut names = inputs.json[field].as_object().into_iter().flat_map(|map| map.keys());
    let Some(name) = names.find(|name| name.is_empty() || name.contains(['=', '\0'])) else {
        return Ok(());
    };
    let problem = Problem::new(format!("`{name}` cannot be the name of {what}"));
    Err(problem.at(path::field(field, name)).into())
}
