//! Places in values: JSON pointers for marks, and paths as users write them for messages.

use crate::Json;

/// One step of a path in [`Options::ignore_changes`](crate::Options::ignore_changes).
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// A map's key.
    Key(String),
    /// A list's item.
    Index(usize),
    /// The items whose field (first) reads as this text (second).
    Match(String, String),
    /// Every item or entry.
    Any,
}

impl Step {
    pub(crate) fn from_json(json: &Json) -> Self {
        match json {
            Json::String(key) => Self::Key(key.clone()),
            Json::Number(index) => Self::Index(index.as_u64().unwrap_or_default() as usize),
            Json::Object(fields) => fields.iter().next().map_or(Self::Any, |(field, value)| {
                Self::Match(field.clone(), value.as_str().unwrap_or_default().to_owned())
            }),
            _ => Self::Any,
        }
    }
}

/// The pointer to `key` under `pointer`.
pub fn pointer(pointer: &str, key: &str) -> String {
    format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// The keys and indexes of a pointer.
pub fn keys(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|token| token.replace("~1", "/").replace("~0", "~"))
}

/// What is left of `pointer` below `ancestor`, if it is there or below.
pub fn below<'a>(pointer: &'a str, ancestor: &str) -> Option<&'a str> {
    pointer.strip_prefix(ancestor).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The user's path to `key` under `path`: `spec.name`, `data['app.ini']`.
pub fn field(path: &str, key: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    if key.contains('\'') {
        format!("{path}[\"{key}\"]")
    } else if key.is_empty() || !key.chars().all(plain) {
        format!("{path}['{key}']")
    } else if path.is_empty() {
        key.to_owned()
    } else {
        format!("{path}.{key}")
    }
}
