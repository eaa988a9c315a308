//! Reading JSON whose shape an API decides.

use crate::Json;

/// The string, or an empty one for anything else.
pub fn str_of(json: &Json) -> &str {
    json.as_str().unwrap_or_default()
}

/// A string as it is, null as an empty one, and anything else as JSON. For ids of either type.
pub fn plain(json: &Json) -> String {
    match json {
        Json::Null => String::new(),
        Json::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Takes a field out of an object; null if it is not there.
pub fn take(object: &mut Json, field: &str) -> Json {
    object.as_object_mut().and_then(|fields| fields.remove(field)).unwrap_or_default()
}
