//! Go's values as far as templates can tell them apart. Clones are cheap, and maps are shared.

use std::cell::{Cell, Ref, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::{Number, Value as Json};

use crate::limits::Walk;

/// A value, or the message of the error that stops a template.
pub type Result<T = Value, E = String> = std::result::Result<T, E>;

/// A template value.
#[derive(Clone, Default)]
pub enum Value {
    /// `nil`, or a missing key.
    #[default]
    Nil,
    /// `bool`.
    Bool(bool),
    /// `int`: literals and lengths.
    Int(i64),
    /// `int64`: the results of arithmetic.
    Int64(i64),
    /// `float64`: every number that came from YAML or JSON.
    Float(f64),
    /// `string`; see [`crate::text`].
    Str(Rc<str>),
    /// A slice.
    List(List, ListType),
    /// A map with string keys.
    Map(Map, MapType),
    /// A struct, or a pointer to one.
    Struct(Rc<Struct>),
    /// A scalar that must not be shown.
    Secret(Rc<Secret>),
}

/// A scalar that is secret, or a text with secret parts. Templates cannot tell it from its value.
pub struct Secret {
    /// Never a list, a map or another secret.
    pub value: Value,
    /// Its text, with the host's placeholders for the secret parts.
    pub masked: Rc<str>,
}

/// The Go type of a list.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ListType {
    /// `[]interface {}`.
    Any,
    /// A nil `[]interface {}`, which JSON writes as `null`.
    Nil,
    /// `[]string`.
    Strings,
    /// `[]int`.
    Ints,
    /// `[]uint8`.
    Bytes,
    /// `.Capabilities.APIVersions`.
    Versions,
}

/// The Go type of a map.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MapType {
    /// `map[string]interface {}`.
    Any,
    /// `map[string]string`, whose missing keys are empty strings.
    Strings,
    /// `.Values`, which has methods.
    Values,
    /// `.Files`, which has methods.
    Files,
}

impl MapType {
    /// What templates see of an entry. Files are stored as strings, which is cheaper than bytes.
    pub(crate) fn element(self, stored: Option<Value>) -> Value {
        match (self, stored) {
            (Self::Files, file) => {
                let file = file.unwrap_or_default();
                let bytes = crate::text::to_bytes(file.str());
                Value::list(ListType::Bytes, bytes.iter().map(|&byte| Value::Int(byte.into())))
            }
            (Self::Strings, None) => "".into(),
            (_, stored) => stored.unwrap_or_default(),
        }
    }
}

/// A Go struct. The host supplies its methods.
pub struct Struct {
    /// What `typeOf` gives.
    pub type_name: &'static str,
    /// In declaration order. Templates cannot see those whose names start in lower case.
    pub fields: Vec<Field>,
    /// The result of its `String` method, if it has one.
    pub text: Option<String>,
    /// Its JSON form, if that is not its fields.
    pub json: Option<Value>,
}

impl Struct {
    /// A struct that is printed, and written as JSON, field by field.
    pub fn new(type_name: &'static str, fields: impl IntoIterator<Item = Field>) -> Self {
        Self { type_name, fields: fields.into_iter().collect(), text: None, json: None }
    }
}

/// One field of a [`Struct`].
pub struct Field {
    /// Its name in templates.
    pub name: &'static str,
    /// Its name in JSON, or `None` to leave it out.
    pub key: Option<&'static str>,
    /// Its value.
    pub value: Value,
}

impl Field {
    /// A field with the same name in JSON.
    pub fn new(name: &'static str, value: impl Into<Value>) -> Self {
        Self { name, key: Some(name), value: value.into() }
    }
}

type Entries = BTreeMap<Rc<str>, Value>;

/// A map whose clones all see each other's changes.
#[derive(Clone, Default)]
pub struct Map(Rc<Nested<RefCell<Entries>>>);

/// An immutable list.
#[derive(Clone, Default)]
pub struct List(Rc<Nested<Vec<Value>>>);

/// A loop can nest values without end; dropping those must not overflow the stack.
#[derive(Default)]
struct Nested<T: Default>(T);

impl<T: Default> Drop for Nested<T> {
    fn drop(&mut self) {
        thread_local!(static DEPTH: Cell<usize> = const { Cell::new(0) });
        let content = std::mem::take(&mut self.0);
        let depth = DEPTH.replace(DEPTH.get() + 1);
        match depth {
            ..=Walk::MAX_DEPTH => drop(content),
            _ => std::mem::forget(content),
        }
        DEPTH.set(depth);
    }
}

impl std::ops::Deref for List {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.0.0
    }
}

impl Map {
    /// Borrows the entries. Let go of them before anything may change the map.
    pub fn read(&self) -> Ref<'_, Entries> {
        self.0.0.borrow()
    }

    /// A copy of the entries, to go through while the map may change.
    pub fn entries(&self) -> Vec<(Rc<str>, Value)> {
        self.read().iter().map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    /// The value under a key.
    pub fn get(&self, key: &str) -> Option<Value> {
        self.read().get(key).cloned()
    }

    /// Adds or replaces an entry.
    pub fn set(&self, key: impl Into<Rc<str>>, value: impl Into<Value>) {
        self.0.0.borrow_mut().insert(key.into(), value.into());
    }

    /// Removes an entry.
    pub fn remove(&self, key: &str) {
        self.0.0.borrow_mut().remove(key);
    }

    /// Whether both are the very same map.
    pub fn is(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl<K: Into<Rc<str>>> FromIterator<(K, Value)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(entries: I) -> Self {
        let map = Self::default();
        entries.into_iter().for_each(|(key, value)| map.set(key, value));
        map
    }
}

impl Value {
    /// A list of the given type.
    pub fn list<T: Into<Self>>(kind: ListType, items: impl IntoIterator<Item = T>) -> Self {
        Self::List(List(Rc::new(Nested(items.into_iter().map(Into::into).collect()))), kind)
    }

    /// A `map[string]interface {}`.
    pub fn map<K: Into<Rc<str>>>(entries: impl IntoIterator<Item = (K, Self)>) -> Self {
        Self::Map(entries.into_iter().collect(), MapType::Any)
    }

    /// Converts as Go's JSON decoder does: every number becomes a float.
    pub fn from_json(json: &Json) -> Self {
        Self::from_json_with(json, |number| Self::Float(number.as_f64().unwrap_or_default()))
    }

    /// Converts JSON, and leaves its numbers to `number`.
    pub fn from_json_with(json: &Json, number: fn(&Number) -> Self) -> Self {
        let convert = |json| Self::from_json_with(json, number);
        match json {
            Json::Null => Self::Nil,
            Json::Bool(value) => Self::Bool(*value),
            Json::Number(value) => number(value),
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => Self::list(ListType::Any, items.iter().map(convert)),
            Json::Object(map) => Self::map(map.iter().map(|(k, v)| (k.as_str(), convert(v)))),
        }
    }

    /// Whether `if` takes its first branch.
    pub fn is_true(&self) -> bool {
        match self {
            Self::Nil => false,
            Self::Bool(value) => *value,
            Self::Int(value) | Self::Int64(value) => *value != 0,
            Self::Float(value) => *value != 0.0,
            Self::Str(text) => !text.is_empty(),
            Self::List(items, _) => !items.is_empty(),
            Self::Map(map, _) => !map.read().is_empty(),
            Self::Struct(_) => true,
            Self::Secret(secret) => secret.value.is_true(),
        }
    }

    /// The text of a string; empty for anything else.
    pub fn str(&self) -> &str {
        if let Self::Str(text) = self.bare() { text } else { "" }
    }

    /// The value of an integer; 0 for anything else.
    pub fn int(&self) -> i64 {
        if let Self::Int(value) | Self::Int64(value) = self.bare() { *value } else { 0 }
    }

    /// The items of a list; none for anything else.
    pub fn items(&self) -> &[Self] {
        if let Self::List(items, _) = self { items } else { &[] }
    }

    /// The map, if this is one.
    pub fn as_map(&self) -> Option<&Map> {
        if let Self::Map(map, _) = self { Some(map) } else { None }
    }

    /// The map itself, not a copy; a new, empty one for anything else.
    pub fn to_map(&self) -> Map {
        self.as_map().cloned().unwrap_or_default()
    }

    /// A field of a struct, hidden or not.
    pub fn field(&self, name: &str) -> Option<&Self> {
        let Self::Struct(data) = self else { return None };
        data.fields.iter().find(|field| field.name == name).map(|field| &field.value)
    }

    /// What indexing a map gives: the entry, or the zero value of the map's elements.
    pub fn entry(&self, key: &str) -> Self {
        let Self::Map(map, kind) = self else { return Self::Nil };
        kind.element(map.get(key))
    }

    /// The entry at a path such as `image.tag`.
    pub fn at_path(&self, path: &str) -> Self {
        path.split('.').fold(self.clone(), |value, key| value.entry(key))
    }

    /// The name of the Go type.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Nil => "<nil>",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Int64(_) => "int64",
            Self::Float(_) => "float64",
            Self::Str(_) => "string",
            Self::List(_, ListType::Any | ListType::Nil) => "[]interface {}",
            Self::List(_, ListType::Strings) => "[]string",
            Self::List(_, ListType::Ints) => "[]int",
            Self::List(_, ListType::Bytes) => "[]uint8",
            Self::List(_, ListType::Versions) => "chartutil.VersionSet",
            Self::Map(_, MapType::Any) => "map[string]interface {}",
            Self::Map(_, MapType::Strings) => "map[string]string",
            Self::Map(_, MapType::Values) => "chartutil.Values",
            Self::Map(_, MapType::Files) => "engine.files",
            Self::Struct(data) => data.type_name,
            Self::Secret(secret) => secret.value.type_name(),
        }
    }

    /// A copy that shares no map with the original.
    pub fn deep_copy(&self, walk: &mut Walk) -> Result {
        walk.enter(|walk| match self {
            Self::List(items, kind) => {
                let items = items.iter().map(|item| item.deep_copy(walk));
                Ok(Self::list(*kind, items.collect::<Result<Vec<_>>>()?))
            }
            Self::Map(map, kind) => {
                let mut entries = map.read().clone();
                for value in entries.values_mut() {
                    *value = value.deep_copy(walk)?;
                }
                Ok(Self::Map(Map(Rc::new(Nested(entries.into()))), *kind))
            }
            other => Ok(other.clone()),
        })
    }
}

macro_rules! conversions {
    ($($from:ty: $name:ident => $value:expr,)*) => {
        $(impl From<$from> for Value {
            fn from($name: $from) -> Self {
                $value
            }
        })*
    };
}

conversions! {
    bool: value => Self::Bool(value),
    f64: value => Self::Float(value),
    usize: count => Self::Int(count as i64),
    &str: text => Self::Str(text.into()),
    String: text => Self::Str(text.into()),
    Rc<str>: text => Self::Str(text),
    std::borrow::Cow<'_, str>: text => Self::Str(text.into()),
    &Value: value => value.clone(),
    Map: map => Self::Map(map, MapType::Any),
    Struct: data => Self::Struct(data.into()),
}
