//! The form that work takes in cursors and plans: tuples. Nothing here outlives a run or a saved
//! plan.
//!
//! They are read from parsed JSON. Serde's typed readers, and the float formatting that their
//! errors bring along, would add 30 KB to the Kubernetes provider.

use isoform_sdk::{Error, Json, Result, Value};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Object, Tracked, api};

/// What can be read back from its serialised form. A part that does not fit reads as its default.
pub trait Stored: Serialize + Sized {
    /// Reads it from the JSON that it was serialised to.
    fn restore(json: Json) -> Self;

    /// Reads a cursor or a plan.
    fn parse(text: &str) -> Result<Self, Error> {
        api::parse(text).map(Self::restore)
    }
}

/// The items of a tuple or list, which are read in order.
pub(crate) struct Fields(std::vec::IntoIter<Json>);

impl Fields {
    pub(crate) fn of(json: Json) -> Self {
        Self(if let Json::Array(items) = json { items } else { Vec::new() }.into_iter())
    }

    pub(crate) fn next<T: Stored>(&mut self) -> T {
        T::restore(self.0.next().unwrap_or_default())
    }
}

/// Lets a type that derives its reader hold one of these.
pub(crate) fn deserialize<'de, D: Deserializer<'de>, T: Stored>(from: D) -> Result<T, D::Error> {
    Json::deserialize(from).map(T::restore)
}

/// Serialises the listed fields as a tuple; the others come back as their defaults.
macro_rules! stored {
    ($type:ty: $($field:ident),*) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                ($(&self.$field,)*).serialize(serializer)
            }
        }

        impl crate::stored::Stored for $type {
            #[allow(clippy::needless_update, reason = "only some types leave fields out")]
            fn restore(json: isoform_sdk::Json) -> Self {
                let mut fields = crate::stored::Fields::of(json);
                Self { $($field: fields.next(),)* ..Self::default() }
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                crate::stored::deserialize(from)
            }
        }
    };
}

pub(crate) use stored;

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Value { json, unknown, secret } = &self.manifest;
        (json, unknown, secret, &self.origin).serialize(serializer)
    }
}

impl Stored for Object {
    fn restore(json: Json) -> Self {
        let mut fields = Fields::of(json);
        let manifest = Value { json: fields.next(), unknown: fields.next(), secret: fields.next() };
        Self { manifest, origin: fields.next() }
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        deserialize(from)
    }
}

impl Serialize for Tracked {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.name, &self.object, &self.live.json, &self.live.secret).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Tracked {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let (name, object, json, secret) = Deserialize::deserialize(from)?;
        Ok(Self { name, object, live: Value { json, unknown: Vec::new(), secret } })
    }
}

impl Stored for Json {
    fn restore(json: Json) -> Self {
        json
    }
}

impl Stored for String {
    fn restore(json: Json) -> Self {
        if let Json::String(text) = json { text } else { Self::new() }
    }
}

impl Stored for bool {
    fn restore(json: Json) -> Self {
        json == true
    }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Stored for $type {
            fn restore(json: Json) -> Self {
                json.as_i64().and_then(|number| number.try_into().ok()).unwrap_or_default()
            }
        }
    )*};
}

integers!(i64, u64, usize);

impl<T: Stored> Stored for Option<T> {
    fn restore(json: Json) -> Self {
        (!json.is_null()).then(|| T::restore(json))
    }
}

impl<T: Stored> Stored for Vec<T> {
    fn restore(json: Json) -> Self {
        Fields::of(json).0.map(T::restore).collect()
    }
}

impl<A: Stored, B: Stored> Stored for (A, B) {
    fn restore(json: Json) -> Self {
        let mut fields = Fields::of(json);
        (fields.next(), fields.next())
    }
}
