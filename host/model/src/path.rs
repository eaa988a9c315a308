//! Paths into values, as users write them: `spec.containers[name=api].image`.

use std::fmt;
use std::str::FromStr;

use serde::ser::{Serialize, SerializeMap, Serializer};

/// One step of a [`Path`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    /// A map's key. On a list, a key of digits is an index, as in a JSON pointer.
    Key(String),
    /// A list's item.
    Index(usize),
    /// The list's items whose `field` reads as `value`.
    Match {
        /// The field to look at.
        field: String,
        /// Its text.
        value: String,
    },
    /// Every item or entry.
    Any,
}

/// A place in a value; the empty path is the value itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub struct Path(pub Vec<Step>);

/// Text that is not a path.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{text}` is not a path: {reason}")]
pub struct PathError {
    text: String,
    reason: &'static str,
}

impl Path {
    /// The path that a JSON pointer names.
    pub fn from_pointer(pointer: &str) -> Self {
        let unescape = |token: &str| Step::Key(token.replace("~1", "/").replace("~0", "~"));
        Self(pointer.split('/').skip(1).map(unescape).collect())
    }

    /// The JSON pointer of a path of keys and indexes.
    pub fn to_pointer(&self) -> String {
        let token = |step: &Step| match step {
            Step::Key(key) => format!("/{}", key.replace('~', "~0").replace('/', "~1")),
            Step::Index(index) => format!("/{index}"),
            Step::Match { .. } | Step::Any => "/*".to_owned(),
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
        (_, Some((field, value))) => Step::Match {
            field: field.trim().to_owned(),
            value: value.trim().trim_matches(['\'', '"']).to_owned(),
        },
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
                Step::Match { field, value } => write!(f, "[{field}={value}]")?,
                Step::Any => f.write_str("[*]")?,
            }
        }
        Ok(())
    }
}

/// The form that providers get, which spares them a parser.
impl Serialize for Step {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Key(key) => key.serialize(serializer),
            Self::Index(index) => index.serialize(serializer),
            Self::Any => serializer.serialize_none(),
            Self::Match { field, value } => {
                let mut map = serializer.serialize_map(Some(1))?;
                map.serialize_entry(field, value)?;
                map.end()
            }
        }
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
        assert_eq!(serde_json::to_string(&path).unwrap(), r#"["a",1,{"name":"x"},null]"#);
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
