//! Reading JSON without unwrapping: what is missing, or of another type, reads as empty.

pub use isoform_protocol::json::{encode, items};
use isoform_sdk::{Json, Result, path};

/// The string, or else an empty one.
pub fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_default()
}

/// The counter, or else zero.
pub(crate) fn count(json: &Json) -> i64 {
    json.as_i64().unwrap_or_default()
}

/// The object's entries, or else none.
pub fn entries(json: &Json) -> impl Iterator<Item = (&String, &Json)> {
    json.as_object().into_iter().flatten()
}

/// The entries or items of the value at `pointer`, each with its own pointer.
pub fn parts<'a>(json: &'a Json, pointer: &str) -> Vec<(String, &'a Json)> {
    let entry = |(key, entry): (&String, _)| (path::pointer(pointer, key), entry);
    let item = |(index, item)| (format!("{pointer}/{index}"), item);
    entries(json).map(entry).chain(items(json).iter().enumerate().map(item)).collect()
}

/// The part at a JSON pointer, or else null.
pub fn at<'a>(json: &'a Json, pointer: &str) -> &'a Json {
    json.pointer(pointer).unwrap_or(&Json::Null)
}

/// Takes the entry at a JSON pointer out of its object.
pub fn take(json: &mut Json, pointer: &str) -> Option<Json> {
    let (parent, last) = pointer.split_at(pointer.rfind('/')?);
    json.pointer_mut(parent)?.as_object_mut()?.remove(&path::keys(last).next()?)
}

/// Parses JSON text.
pub fn parse(json: &str) -> Result<Json> {
    Ok(serde_json::from_slice(json.as_bytes())?)
}

/// A string as it is, and any other value as JSON text.
pub(crate) fn unquoted(json: &Json) -> String {
    json.as_str().map_or_else(|| encode(json), str::to_owned)
}
