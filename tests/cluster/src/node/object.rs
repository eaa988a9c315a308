//! Reading the objects that the node is told of.

use serde_json::Value;

/// The name of the node.
pub(super) const NAME: &str = "simulated";

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The path of a namespaced object. `api` is such as `/api/v1`.
pub(super) fn path_of(api: &str, plural: &str, object: &Value) -> String {
    let meta = &object["metadata"];
    format!("{api}/namespaces/{}/{plural}/{}", text(&meta["namespace"]), text(&meta["name"]))
}

/// A number that is the same for an object every time.
pub(super) fn number_of(object: &Value) -> u32 {
    let uid = text(&object["metadata"]["uid"]);
    uid.get(..8).and_then(|digits| u32::from_str_radix(digits, 16).ok()).unwrap_or_default()
}

pub(super) fn now() -> String {
    format!("{:.0}", jiff::Timestamp::now())
}
