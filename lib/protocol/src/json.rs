//! Structs to and from JSON without serde's derive macros, which would add 25 KB to a guest and
//! take the Kubernetes provider past its size limit.

use serde_json::{Map, Value as Json};

/// Has a form as JSON.
pub trait ToJson {
    /// That form. An object leaves out the keys that are null, false, empty or zero.
    fn to_json(&self) -> Json;
}

/// Can be read from JSON that the host has written.
pub trait FromJson {
    /// Reads it. What is missing, or of another type, is false, empty or zero.
    fn from_json(json: &Json) -> Self;
}

/// Declares a struct whose fields are the keys of a JSON object, in camel case. It implements
/// [`ToJson`] and, `with FromJson`, that too. A field that is `#[sent_empty = true]` is never left
/// out.
macro_rules! object {
    (
        $(#[$attribute:meta])*
        pub struct $name:ident with FromJson {
            $($(#[$($marks:tt)*])* pub $field:ident: $type:ty,)*
        }
    ) => {
        $crate::json::object! {
            $(#[$attribute])*
            pub struct $name { $($(#[$($marks)*])* pub $field: $type,)* }
        }

        impl $crate::json::FromJson for $name {
            fn from_json(json: &serde_json::Value) -> Self {
                Self { $($field: <$type>::from_json($crate::json::read(json, stringify!($field))),)* }
            }
        }
    };
    (
        $(#[$attribute:meta])*
        pub struct $name:ident $(<$($item:ident),+>)? {
            $(
                $(#[doc = $doc:literal])*
                $(#[sent_empty = $sent:literal])?
                pub $field:ident: $type:ty,
            )*
        }
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        pub struct $name $(<$($item),+>)? {
            $($(#[doc = $doc])* pub $field: $type,)*
        }

        impl $(<$($item: $crate::json::ToJson),+>)? $crate::json::ToJson for $name $(<$($item),+>)? {
            fn to_json(&self) -> serde_json::Value {
                $crate::json::write(&[$((stringify!($field), &self.$field, false $(|| $sent)?)),*])
            }
        }
    };
}
pub(crate) use object;

/// The key of a field: `lastChance` for `last_chance`.
fn camel_case(field: &str) -> String {
    let (mut key, mut starts_word) = (String::with_capacity(field.len()), false);
    for letter in field.bytes() {
        if letter != b'_' {
            key.push(if starts_word { letter.to_ascii_uppercase() } else { letter }.into());
        }
        starts_word = letter == b'_';
    }
    key
}

#[inline(never)]
pub(crate) fn read<'a>(object: &'a Json, field: &str) -> &'a Json {
    &object[camel_case(field).as_str()]
}

/// An object of fields, each with its value and whether that is sent even if it is empty.
pub(crate) fn write(fields: &[(&str, &dyn ToJson, bool)]) -> Json {
    let mut object = Map::new();
    for (field, value, sent_empty) in fields {
        let value = value.to_json();
        let is_empty = match &value {
            Json::Null | Json::Bool(false) => true,
            Json::Number(number) => number.as_u64() == Some(0),
            Json::String(text) => text.is_empty(),
            Json::Array(items) => items.is_empty(),
            _ => false,
        };
        if *sent_empty || !is_empty {
            object.insert(camel_case(field), value);
        }
    }
    object.into()
}

macro_rules! scalars {
    ($($type:ty: $read:ident),*) => {$(
        impl ToJson for $type {
            fn to_json(&self) -> Json {
                self.to_owned().into()
            }
        }

        impl FromJson for $type {
            fn from_json(json: &Json) -> Self {
                json.$read().unwrap_or_default().to_owned()
            }
        }
    )*};
}

scalars!(String: as_str, bool: as_bool, u64: as_u64);

impl<T: ToJson> ToJson for Option<T> {
    fn to_json(&self) -> Json {
        self.as_ref().map_or(Json::Null, T::to_json)
    }
}

impl<T: ToJson> ToJson for Vec<T> {
    fn to_json(&self) -> Json {
        self.iter().map(T::to_json).collect()
    }
}

impl<T: FromJson> FromJson for Vec<T> {
    fn from_json(json: &Json) -> Self {
        items(json).iter().map(T::from_json).collect()
    }
}

/// The items, or none for anything but a list.
pub fn items(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

/// The keys, or none for anything but an object.
pub fn keys(json: &Json) -> impl Iterator<Item = &str> {
    json.as_object().into_iter().flat_map(Map::keys).map(String::as_str)
}

/// Reads JSON text; empty text is null. Each way of calling serde_json adds a parser to a
/// component, so a guest does well to use only this one.
pub fn parse(text: &str) -> serde_json::Result<Json> {
    if text.is_empty() { Ok(Json::Null) } else { serde_json::from_slice(text.as_bytes()) }
}

/// JSON text. Faster than `Display`, and less code.
pub fn encode(json: &Json) -> String {
    serde_json::to_string(json).unwrap_or_default()
}
