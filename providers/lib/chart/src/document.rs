//! Reads rendered documents, and finds the fields in them that hold secrets.

use isoform_protocol::path;
use isoform_sprig::has_placeholder;
use serde_json::Value as Json;

/// Reads a trimmed document as Helm's client does, which ends its last line. That decides how a
/// block scalar at its end ends.
pub fn parse_document(text: &str) -> Result<Json, isoform_yaml::Error> {
    isoform_yaml::parse(&format!("{text}\n"))
}

/// Helm cuts wherever a line begins with `---`, even inside a scalar.
pub fn split(file: &str) -> Vec<&str> {
    let file = file.trim();
    let mut rest = file.strip_prefix("---").unwrap_or(file).trim_ascii_start();
    let mut documents = Vec::new();
    while !rest.is_empty() {
        let (document, after) = rest.split_once("\n---").unwrap_or((rest, ""));
        documents.push(document.trim());
        rest = after.trim_ascii_start();
    }
    documents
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
                differences(value, &masked[key], &path::pointer(pointer, key), found);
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
