//! Rust types that have a JSON Schema.

use std::collections::BTreeMap;

use isoform_protocol::names::keyword;

use crate::{Error, Json, Result, json};

/// A type with a schema, and a way to and from JSON. [`data!`](crate::data) derives it.
pub trait Data: Sized {
    /// Whether a field of this type must be given, unless it has a default.
    const REQUIRED: bool = true;

    /// Its JSON Schema.
    fn schema() -> Json;

    /// Reads it. A missing field arrives as null.
    fn from_json(json: &Json) -> Result<Self>;

    /// Writes it. A field that gives null is left out.
    fn to_json(&self) -> Json;
}

/// Declares structs that implement [`Data`]. A field's doc comment is its description, and
/// `#[schema(...)]` adds keywords to its schema.
///
/// This is not a derive macro, because building one takes longer than all the rest of a provider.
///
/// ```
/// use isoform_sdk::typed::Data;
///
/// isoform_sdk::data! {
///     pub struct Disk {
///         /// Where it is.
///         #[schema("x-replace": true)]
///         pub zone: String,
///         #[schema("default": 10)]
///         pub size: u32,
///         pub label: Option<String>,
///     }
/// }
///
/// assert_eq!(Disk::schema()["required"], isoform_sdk::json!(["zone"]));
/// ```
#[macro_export]
macro_rules! data {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident {$(
            $(#[doc = $doc:literal])*
            $(#[schema($($keywords:tt)*)])?
            $field_visibility:vis $field:ident: $type:ty
        ),* $(,)?}
    )+) => {$(
        $(#[$attribute])*
        #[derive(Clone, Debug, PartialEq)]
        $visibility struct $name {$(
            $(#[doc = $doc])*
            $field_visibility $field: $type,
        )*}

        impl $crate::typed::Data for $name {
            fn schema() -> $crate::Json {
                $crate::typed::Fields::default()
                    $(.describe::<$type>(
                        stringify!($field),
                        concat!($($doc),*),
                        $crate::json!({$($($keywords)*)?}),
                    ))*
                    .schema()
            }

            fn from_json(_json: &$crate::Json) -> $crate::Result<Self> {
                Ok(Self {$($field: $crate::typed::Fields::read(_json, stringify!($field))?,)*})
            }

            fn to_json(&self) -> $crate::Json {
                $crate::typed::Fields::default()
                    $(.write(stringify!($field), &self.$field))*
                    .object()
            }
        }
    )+};
}

/// What the code that [`data!`](crate::data) writes is made of.
#[doc(hidden)]
#[derive(Default)]
pub struct Fields {
    entries: serde_json::Map<String, Json>,
    required: Vec<Json>,
}

/// A field named like a keyword is written `r#type`.
fn key(field: &str) -> &str {
    field.strip_prefix("r#").unwrap_or(field)
}

impl Fields {
    pub fn describe<T: Data>(mut self, field: &str, doc: &str, keywords: Json) -> Self {
        let mut schema = T::schema();
        if !doc.is_empty() {
            schema["description"] = doc.trim_start_matches(' ').into();
        }
        for (keyword, value) in keywords.as_object().into_iter().flatten() {
            schema[keyword] = value.clone();
        }
        if T::REQUIRED && schema["default"].is_null() {
            self.required.push(key(field).into());
        }
        self.entries.insert(key(field).into(), schema);
        self
    }

    pub fn schema(self) -> Json {
        let mut schema = json!({"type": "object", "additionalProperties": false});
        schema["required"] = Json::Array(self.required);
        schema["properties"] = Json::Object(self.entries);
        schema
    }

    pub fn read<T: Data>(json: &Json, field: &str) -> Result<T> {
        T::from_json(&json[key(field)]).map_err(|error| error.context(key(field)))
    }

    pub fn write(mut self, field: &str, value: &impl Data) -> Self {
        match value.to_json() {
            Json::Null => {}
            json => drop(self.entries.insert(key(field).into(), json)),
        }
        self
    }

    pub fn object(self) -> Json {
        Json::Object(self.entries)
    }
}

/// Indeterminate, since the data may be the reply to a write.
fn expected(kind: &str) -> Error {
    Error::new(format!("expected a JSON {kind}")).indeterminate()
}

macro_rules! scalars {
    ($kind:literal, $read:expr, $($type:ty),+) => {$(
        impl Data for $type {
            fn schema() -> Json {
                json!({"type": $kind})
            }

            fn from_json(json: &Json) -> Result<Self> {
                $read(json).and_then(|read| read.try_into().ok()).ok_or_else(|| expected($kind))
            }

            fn to_json(&self) -> Json {
                self.to_owned().into()
            }
        }
    )+};
}

scalars!("string", Json::as_str, String);
scalars!("boolean", Json::as_bool, bool);
scalars!("number", Json::as_f64, f64);
scalars!("integer", Json::as_i64, i32, i64);
scalars!("integer", Json::as_u64, u16, u32, u64);

/// A setting that only the host has: it adds it to requests as the grant says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Credential;

impl Data for Credential {
    fn schema() -> Json {
        json!({"type": "string", keyword::CREDENTIAL: true})
    }

    fn from_json(_: &Json) -> Result<Self> {
        Ok(Self)
    }

    fn to_json(&self) -> Json {
        Json::Null
    }
}

impl Data for Json {
    fn schema() -> Json {
        json!({})
    }

    fn from_json(json: &Json) -> Result<Self> {
        Ok(json.clone())
    }

    fn to_json(&self) -> Json {
        self.clone()
    }
}

impl<T: Data> Data for Option<T> {
    const REQUIRED: bool = false;

    fn schema() -> Json {
        T::schema()
    }

    fn from_json(json: &Json) -> Result<Self> {
        if json.is_null() { Ok(None) } else { T::from_json(json).map(Some) }
    }

    fn to_json(&self) -> Json {
        self.as_ref().map_or(Json::Null, T::to_json)
    }
}

impl<T: Data> Data for Vec<T> {
    fn schema() -> Json {
        json!({"type": "array", "items": T::schema()})
    }

    fn from_json(json: &Json) -> Result<Self> {
        json.as_array().ok_or_else(|| expected("array"))?.iter().map(T::from_json).collect()
    }

    fn to_json(&self) -> Json {
        self.iter().map(T::to_json).collect()
    }
}

impl<T: Data> Data for BTreeMap<String, T> {
    fn schema() -> Json {
        json!({"type": "object", "additionalProperties": T::schema()})
    }

    fn from_json(json: &Json) -> Result<Self> {
        let entries = json.as_object().ok_or_else(|| expected("object"))?;
        entries.iter().map(|(key, value)| Ok((key.clone(), T::from_json(value)?))).collect()
    }

    fn to_json(&self) -> Json {
        self.iter().map(|(key, value)| (key.clone(), value.to_json())).collect()
    }
}
