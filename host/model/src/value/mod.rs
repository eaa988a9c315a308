//! JSON data in which any part may be unknown or secret.

mod map;
mod navigate;
mod redacted;
mod wire;

use std::fmt;
use std::sync::Arc;

pub use wire::{Wire, WireError};

use crate::{Path, Step};

/// What stands in the place of a secret.
pub const MASK: &str = "[secret]";

/// The entries of a [`Value::Map`].
pub type Map = map::SortedMap<Value>;

/// Marked data. Clones share their storage, and maps are sorted by key.
///
/// `==` compares marks too; [`Value::same_data`] does not. Neither `Debug` nor `Display` shows a
/// secret, but `Serialize` writes them as they are.
#[derive(Clone, Default, PartialEq)]
pub enum Value {
    /// JSON's null.
    #[default]
    Null,
    /// A boolean.
    Bool(bool),
    /// A number.
    Number(serde_json::Number),
    /// Text.
    String(Arc<str>),
    /// A list.
    List(Arc<[Value]>),
    /// A map.
    Map(Map),
    /// Not known until apply.
    Unknown,
    /// Never shown, and stored encrypted. Make one with [`Value::secret`].
    Secret(Arc<Value>),
}

impl Value {
    /// This value, secret as a whole.
    #[must_use]
    pub fn secret(self) -> Self {
        match self {
            Self::Secret(_) => self,
            other => Self::Secret(Arc::new(other.revealed())),
        }
    }

    /// This value with no secret mark at any depth.
    #[must_use]
    pub fn revealed(&self) -> Self {
        let mut copy = self.clone();
        copy.replace_secrets(&mut Self::clone);
        copy
    }

    /// What lies under a secret mark on the value itself.
    pub fn unwrapped(&self) -> &Self {
        match self {
            Self::Secret(inner) => inner.unwrapped(),
            other => other,
        }
    }

    /// Whether the value is secret as a whole.
    pub fn is_secret(&self) -> bool {
        matches!(self, Self::Secret(_))
    }

    /// Whether it is null, marked or not.
    pub fn is_null(&self) -> bool {
        matches!(self.unwrapped(), Self::Null)
    }

    /// Whether the value is unknown as a whole.
    pub fn is_unknown(&self) -> bool {
        matches!(self.unwrapped(), Self::Unknown)
    }

    /// Whether any part is secret.
    pub fn has_secret(&self) -> bool {
        self.is_secret() || self.children().any(Self::has_secret)
    }

    /// Whether any part is unknown, or any map may gain keys.
    pub fn has_unknown(&self) -> bool {
        self.is_unknown()
            || self.as_map().is_some_and(Map::is_open)
            || self.children().any(Self::has_unknown)
    }

    /// The text, looking through a secret mark.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self.unwrapped() { Some(text) } else { None }
    }

    /// The boolean, looking through a secret mark.
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(flag) = self.unwrapped() { Some(*flag) } else { None }
    }

    /// The items, looking through a secret mark, which they do not inherit.
    pub fn as_list(&self) -> Option<&[Self]> {
        if let Self::List(items) = self.unwrapped() { Some(items) } else { None }
    }

    /// The entries, looking through a secret mark, which they do not inherit.
    pub fn as_map(&self) -> Option<&Map> {
        if let Self::Map(map) = self.unwrapped() { Some(map) } else { None }
    }

    /// Whether both hold the same data, whatever is secret in either. `1` equals `1.0`.
    pub fn same_data(&self, other: &Self) -> bool {
        match (self.unwrapped(), other.unwrapped()) {
            (Self::List(a), Self::List(b)) => {
                a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.same_data(b))
            }
            (Self::Map(a), Self::Map(b)) => {
                a.len() == b.len()
                    && a.is_open() == b.is_open()
                    && a.iter().zip(b.iter()).all(|(a, b)| a.0 == b.0 && a.1.same_data(b.1))
            }
            (Self::Number(a), Self::Number(b)) if a.is_f64() || b.is_f64() => {
                a.as_f64() == b.as_f64()
            }
            (a, b) => a == b,
        }
    }

    /// Puts what `replace` returns in the place of each secret part, which it gets unmarked.
    pub fn replace_secrets(&mut self, replace: &mut impl FnMut(&Self) -> Self) {
        if let Self::Secret(inner) = self {
            *self = replace(&inner.revealed());
        } else if self.has_secret() {
            self.children_mut().for_each(|child| child.replace_secrets(replace));
        }
    }

    /// Marks as secret each unmarked string that `test` accepts.
    pub fn conceal_strings(&mut self, test: &impl Fn(&str) -> bool) {
        fn any(value: &Value, test: &impl Fn(&str) -> bool) -> bool {
            match value {
                Value::String(text) => test(text),
                Value::Secret(_) => false,
                other => other.children().any(|child| any(child, test)),
            }
        }
        match self {
            _ if !any(self, test) => {}
            Self::String(_) => *self = self.clone().secret(),
            _ => self.children_mut().for_each(|child| child.conceal_strings(test)),
        }
    }

    /// Calls `visit` with each string, and whether it is secret or lies in a secret.
    pub fn visit_strings(&self, visit: &mut impl FnMut(&str, bool)) {
        fn walk(value: &Value, secret: bool, visit: &mut impl FnMut(&str, bool)) {
            let secret = secret || value.is_secret();
            match value.as_str() {
                Some(text) => visit(text, secret),
                None => value.children().for_each(|child| walk(child, secret, visit)),
            }
        }
        walk(self, false, visit);
    }

    /// Calls `visit` with the text of each string and number that is secret or lies in a secret.
    pub fn visit_secrets(&self, visit: &mut impl FnMut(&str)) {
        fn walk(value: &Value, secret: bool, visit: &mut impl FnMut(&str)) {
            let secret = secret || value.is_secret();
            match value.unwrapped() {
                Value::String(text) if secret => visit(text),
                Value::Number(number) if secret => visit(&number.to_string()),
                other => other.children().for_each(|child| walk(child, secret, visit)),
            }
        }
        walk(self, false, visit);
    }

    /// The paths of the secret parts.
    pub fn secret_paths(&self) -> Vec<Path> {
        self.paths_where(Self::is_secret)
    }

    /// The paths of the unknown parts and of the maps that may gain keys.
    pub fn unknown_paths(&self) -> Vec<Path> {
        self.paths_where(|value| value.is_unknown() || value.as_map().is_some_and(Map::is_open))
    }

    /// What kind of value it is, for messages: "a list".
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Number(_) => "a number",
            Self::String(_) => "a string",
            Self::List(_) => "a list",
            Self::Map(_) => "a map",
            Self::Unknown => "unknown",
            Self::Secret(inner) => inner.kind(),
        }
    }

    fn paths_where(&self, test: fn(&Self) -> bool) -> Vec<Path> {
        /// Paths are built from the leaf up, so that unmarked parts cost no allocation.
        fn reversed(value: &Value, test: fn(&Value) -> bool, found: &mut Vec<Path>) {
            if test(value) {
                found.push(Path::default());
            }
            let mut descend = |child: &Value, step: &dyn Fn() -> Step| {
                let first = found.len();
                reversed(child, test, found);
                found[first..].iter_mut().for_each(|path| path.0.push(step()));
            };
            for (index, item) in value.as_list().unwrap_or_default().iter().enumerate() {
                descend(item, &|| Step::Index(index));
            }
            for (key, item) in value.as_map().into_iter().flat_map(Map::iter) {
                descend(item, &|| Step::Key(key.to_owned()));
            }
        }
        let mut found = Vec::new();
        reversed(self, test, &mut found);
        found.iter_mut().for_each(|path| path.0.reverse());
        found
    }

    fn children(&self) -> impl Iterator<Item = &Self> {
        let entries = self.as_map().into_iter().flat_map(Map::iter).map(|(_, value)| value);
        self.as_list().unwrap_or_default().iter().chain(entries)
    }

    fn children_mut(&mut self) -> Box<dyn Iterator<Item = &mut Self> + '_> {
        match self {
            Self::List(items) => Box::new(Arc::make_mut(items).iter_mut()),
            Self::Map(map) => Box::new(map.values_mut()),
            _ => Box::new(std::iter::empty()),
        }
    }
}

/// One line of JSON, with words in the place of secrets and unknowns.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |position| if position == 0 { "" } else { ", " };
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(flag) => flag.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::String(text) => serde_json::Value::from(&**text).fmt(f),
            Self::Unknown => f.write_str("(known after apply)"),
            Self::Secret(_) => f.write_str(MASK),
            Self::List(items) => {
                f.write_str("[")?;
                for (position, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", comma(position))?;
                }
                f.write_str("]")
            }
            Self::Map(map) => {
                f.write_str("{")?;
                for (position, (key, item)) in map.iter().enumerate() {
                    write!(f, "{}{}: {item}", comma(position), Self::from(key))?;
                }
                if map.is_open() {
                    write!(f, "{}...", comma(map.len()))?;
                }
                f.write_str("}")
            }
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::String(text.into())
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Number(number.into())
    }
}

impl From<Map> for Value {
    fn from(map: Map) -> Self {
        Self::Map(map)
    }
}

impl From<Vec<Self>> for Value {
    fn from(items: Vec<Self>) -> Self {
        Self::List(items.into())
    }
}

impl From<serde_json::Value> for Value {
    fn from(json: serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => Self::Bool(flag),
            Json::Number(number) => Self::Number(number),
            Json::String(text) => text.into(),
            Json::Array(items) => Self::List(items.into_iter().map(Self::from).collect()),
            Json::Object(map) => Self::Map(map.into_iter().map(|(k, v)| (k, v.into())).collect()),
        }
    }
}
