//! The form that work takes in cursors and plans: tuples. Nothing here outlives a run or a saved
//! plan.
//!
//! They are read from parsed JSON. Serde's typed readers, and the float formatting that their
//! errors bring along, would add 30 KB to the Kubernetes provider.

use isoform_sdk::{Json, Result};
use serde::Serialize;

use crate::json;

/// What can be read back from its serialised form. A part that does not fit reads as its default.
pub trait Stored: Serialize + Sized {
    /// Reads it from the JSON that it was serialised to.
    fn restore(json: Json) -> Self;

    /// Reads a cursor or a plan.
    fn parse(text: &str) -> Result<Self> {
        json::parse(text).map(Self::restore)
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

/// Serialises the listed fields as a tuple; the others come back as their defaults.
macro_rules! stored {
    ($type:ty: $($($field:ident).+),*) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                ($(&self.$($field).+,)*).serialize(serializer)
            }
        }

        impl crate::stored::Stored for $type {
            fn restore(json: isoform_sdk::Json) -> Self {
                let (mut fields, mut restored) = (crate::stored::Fields::of(json), Self::default());
                $(restored.$($field).+ = fields.next();)*
                restored
            }
        }

        /// Lets a type that derives its reader hold this one.
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                isoform_sdk::Json::deserialize(from).map(crate::stored::Stored::restore)
            }
        }
    };
}

pub(crate) use stored;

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
