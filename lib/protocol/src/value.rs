//! JSON with unknown and secret parts.

use serde_json::Value as Json;

use crate::json::{FromJson, ToJson, write};
use crate::path::{self, below};

/// What stands for each secret, in inputs and states alike, in a run without the stack's key. It is
/// valid both as base64 and as a DNS label, so that a dry run is likely to accept it.
pub const REDACTED: &str = "redacted0by0isoform0";

/// JSON with marks. Methods name its parts by JSON pointer, like `/ports/0/name`.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Value {
    /// The data, with secrets in the clear.
    pub json: Json,
    /// Parts not known until apply: each holds null, or an object that may gain more keys.
    pub unknown: Vec<String>,
    /// Parts that are never shown.
    pub secret: Vec<String>,
}

impl Value {
    /// A value that is not known until apply.
    pub fn unknown() -> Self {
        Self { unknown: vec![String::new()], ..Self::default() }
    }

    /// A value that is secret as a whole.
    pub fn secret(json: impl Into<Json>) -> Self {
        Self { json: json.into(), unknown: Vec::new(), secret: vec![String::new()] }
    }

    /// The data at `pointer`; null if there is none.
    pub fn get(&self, pointer: &str) -> &Json {
        self.json.pointer(pointer).unwrap_or(&Json::Null)
    }

    /// The string at `pointer`.
    pub fn str(&self, pointer: &str) -> Option<&str> {
        self.get(pointer).as_str()
    }

    /// Whether all that stands at `pointer` is known, be it only that nothing does.
    pub fn is_known(&self, pointer: &str) -> bool {
        !self.unknown.iter().any(|mark| below(mark, pointer).is_some() || self.hides(mark, pointer))
    }

    /// Whether `pointer` lies in an unknown part, or is missing from an object that may grow.
    fn hides(&self, mark: &str, pointer: &str) -> bool {
        let Some(rest) = below(pointer, mark) else { return false };
        path::keys(rest).next().is_some_and(|key| self.get(mark).get(&key).is_none())
    }

    /// Whether anything at `pointer` is secret.
    pub fn has_secret(&self, pointer: &str) -> bool {
        self.secret.iter().any(|mark| below(mark, pointer).or(below(pointer, mark)).is_some())
    }

    /// A copy of the part at `pointer`, with its marks.
    #[must_use]
    pub fn part(&self, pointer: &str) -> Self {
        let inner = |marks: &[String]| -> Vec<String> {
            marks.iter().filter_map(|mark| below(mark, pointer)).map(str::to_owned).collect()
        };
        let json = self.get(pointer).clone();
        let mut part = Self { json, unknown: inner(&self.unknown), secret: inner(&self.secret) };
        if self.unknown.iter().any(|mark| self.hides(mark, pointer)) {
            part.unknown = vec![String::new()];
        }
        if self.secret.iter().any(|mark| below(pointer, mark).is_some()) {
            part.secret = vec![String::new()];
        }
        part
    }

    /// Puts `value` and its marks at `pointer`, making the objects on the way.
    pub fn set(&mut self, pointer: &str, value: impl Into<Self>) {
        let value = value.into();
        let mut place = &mut self.json;
        for key in path::keys(pointer) {
            let length = place.as_array().map_or(0, Vec::len);
            place = match key.parse::<usize>() {
                Ok(index) if index < length => &mut place[index],
                _ if place.is_object() => &mut place[key],
                _ => {
                    *place = Json::Null;
                    &mut place[key]
                }
            };
        }
        *place = value.json;
        self.unmark(pointer);
        self.unknown.extend(value.unknown.iter().map(|mark| format!("{pointer}{mark}")));
        self.secret.extend(value.secret.iter().map(|mark| format!("{pointer}{mark}")));
    }

    /// Takes the entry at `pointer` out of its object, and drops its marks.
    pub fn remove(&mut self, pointer: &str) -> Option<Json> {
        let (parent, last) = pointer.split_at(pointer.rfind('/')?);
        let entries = self.json.pointer_mut(parent)?.as_object_mut()?;
        let removed = entries.remove(&path::keys(last).next()?);
        self.unmark(pointer);
        removed
    }

    /// Marks the part at `pointer` as secret.
    pub fn conceal(&mut self, pointer: &str) {
        if !self.secret.iter().any(|mark| below(pointer, mark).is_some()) {
            self.secret.push(pointer.to_owned());
        }
    }

    fn unmark(&mut self, pointer: &str) {
        self.unknown.retain(|mark| below(mark, pointer).is_none());
        self.secret.retain(|mark| below(mark, pointer).is_none());
    }
}

impl From<Json> for Value {
    fn from(json: Json) -> Self {
        Self { json, unknown: Vec::new(), secret: Vec::new() }
    }
}

/// As a call's option, where it has no unknown part.
impl ToJson for Value {
    fn to_json(&self) -> Json {
        if self.json.is_null() {
            return Json::Null;
        }
        let mut marked = write(&[("secret", &self.secret, false)]);
        marked["value"] = self.json.clone();
        marked
    }
}

impl FromJson for Value {
    fn from_json(json: &Json) -> Self {
        Self { secret: Vec::from_json(&json["secret"]), ..json["value"].clone().into() }
    }
}

/// Leaves secrets out.
impl std::fmt::Debug for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut json = self.json.clone();
        for mark in &self.secret {
            if let Some(part) = json.pointer_mut(mark) {
                *part = "(secret)".into();
            }
        }
        write!(f, "{json}")?;
        if self.unknown.is_empty() { Ok(()) } else { write!(f, " unknown: {:?}", self.unknown) }
    }
}
