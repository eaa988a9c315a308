//! Places in values: paths as users write them, like `spec.containers[name=api].image`, and the
//! JSON pointers that marks use.

use std::fmt;
use std::str::FromStr;

use serde_json::{Value as Json, json};

use crate::json::{FromJson, ToJson};

/// One step of a [`Path`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    /// A map's key. On a list, a key of digits is an index, as in a JSON pointer.
    Key(String),
    /// A list's item.
    Index(usize),
    /// The list's items whose field (first) reads as this text (second).
    Match(String, String),
    /// Every item or entry.
    Any,
}

/// A place in a value; the empty path is the value itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Path(pub Vec<Step>);

/// Text that is not a path.
#[derive(Debug, PartialEq, Eq)]
pub struct PathError {
    text: String,
    reason: &'static str,
}

impl fmt::Display for PathError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` is not a path: {}", self.text, self.reason)
    }
}

impl std::error::Error for PathError {}

impl Path {
    /// The path that a JSON pointer names.
    pub fn from_pointer(pointer: &str) -> Self {
        Self(keys(pointer).map(Step::Key).collect())
    }

    /// The JSON pointer of a path of keys and indexes.
    pub fn to_pointer(&self) -> String {
        let token = |step: &Step| match step {
            Step::Key(key) => pointer("", key),
            Step::Index(index) => format!("/{index}"),
            Step::Match(..) | Step::Any => "/*".to_owned(),
        };
        self.0.iter().map(token).collect()
    }

    /// This path, one step further.
    #[must_use]
    pub fn join(&self, step: Step) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }

    /// Whether this pattern, which may hold [`Step::Any`], names exactly `path`.
    pub fn matches(&self, path: &Self) -> bool {
        self.0.len() == path.0.len()
            && self.0.iter().zip(&path.0).all(|(own, other)| *own == Step::Any || own == other)
    }
}

impl FromStr for Path {
    type Err = PathError;

    fn from_str(text: &str) -> Result<Self, PathError> {
        let error = |reason| PathError { text: text.to_owned(), reason };
        let mut steps = Vec::new();
        let mut rest = text.strip_prefix('.').unwrap_or(text);
        loop {
            if let Some(inside) = rest.strip_prefix('[') {
                let (step, after) = bracket(inside).map_err(error)?;
                steps.push(step);
                rest = after;
            } else {
                let (key, after) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
                steps.push(match key {
                    "" => return Err(error("a key is missing")),
                    "*" => Step::Any,
                    key => Step::Key(key.to_owned()),
                });
                rest = after;
            }
            match rest.strip_prefix('.') {
                Some(after) => rest = after,
                None if rest.is_empty() => return Ok(Self(steps)),
                None if rest.starts_with('[') => {}
                None => return Err(error("`.` or `[` must follow `]`")),
            }
        }
    }
}

/// Reads what follows a `[`, and returns the text after its `]`.
fn bracket(text: &str) -> Result<(Step, &str), &'static str> {
    if let Some(quote) = text.chars().next().filter(|c| matches!(c, '\'' | '"')) {
        let (key, rest) =
            text[1..].split_once(&format!("{quote}]")).ok_or("a quote is not closed")?;
        return Ok((Step::Key(key.to_owned()), rest));
    }
    let (inside, rest) = text.split_once(']').ok_or("a `[` is not closed")?;
    let step = match (inside.parse(), inside.split_once('=')) {
        _ if inside.is_empty() => return Err("`[]` names nothing; `[*]` is every item"),
        _ if inside == "*" => Step::Any,
        (Ok(index), _) => Step::Index(index),
        (_, Some((field, value))) => {
            Step::Match(field.trim().into(), value.trim().trim_matches(['\'', '"']).into())
        }
        _ => Step::Key(inside.to_owned()),
    };
    Ok((step, rest))
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-');
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Key(key) if !key.is_empty() && key.chars().all(plain) => {
                    write!(f, "{}{key}", if position == 0 { "" } else { "." })?;
                }
                Step::Key(key) if key.contains('\'') => write!(f, "[\"{key}\"]")?,
                Step::Key(key) => write!(f, "['{key}']")?,
                Step::Index(index) => write!(f, "[{index}]")?,
                Step::Match(field, value) => write!(f, "[{field}={value}]")?,
                Step::Any => f.write_str("[*]")?,
            }
        }
        Ok(())
    }
}

/// The form that providers get, which spares them a parser.
impl ToJson for Step {
    fn to_json(&self) -> Json {
        match self {
            Self::Key(key) => key.to_json(),
            Self::Index(index) => (*index).into(),
            Self::Match(field, value) => json!({field: value}),
            Self::Any => Json::Null,
        }
    }
}

impl FromJson for Step {
    fn from_json(json: &Json) -> Self {
        match json {
            Json::String(key) => Self::Key(key.clone()),
            Json::Number(_) => Self::Index(u64::from_json(json) as usize),
            Json::Object(fields) => fields.iter().next().map_or(Self::Any, |(field, value)| {
                Self::Match(field.clone(), String::from_json(value))
            }),
            _ => Self::Any,
        }
    }
}

#[cfg(feature = "host")]
impl serde::Serialize for Path {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.to_json().serialize(serializer)
    }
}

#[cfg(feature = "host")]
impl<'de> serde::Deserialize<'de> for Path {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Json::deserialize(deserializer).map(|steps| Self(Vec::from_json(&steps)))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn printed_paths_read_back() {
        for text in ["a.b[0].c", "spec.containers[name=api].image", "data['a.b/c']", "ports[*].x"] {
            assert_eq!(text.parse::<Path>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn providers_get_steps() {
        let path: Path = r#".a[1][name="x"][*]"#.parse().unwrap();
        assert_eq!(path.0.to_json().to_string(), r#"["a",1,{"name":"x"},null]"#);
    }

    #[test]
    fn broken_paths_are_refused() {
        for text in ["", "a..b", "a.", "a[", "a[]", "a['b]", "a[0]b"] {
            assert!(text.parse::<Path>().is_err(), "{text}");
        }
    }

    #[test]
    fn pointers_escape() {
        assert_eq!(Path::from_pointer("/a~1b/~0").to_string(), "['a/b']['~']");
        assert_eq!(Path::from_pointer("/a~1b/~0").to_pointer(), "/a~1b/~0");
    }
}
