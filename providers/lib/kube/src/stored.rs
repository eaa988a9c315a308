//! The form that work takes in cursors and plans: tuples, whose readers are far less code than
//! those of named fields. Nothing here outlives a run or a saved plan.

use isoform_sdk::Value;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Object, Tracked};

/// Serialises the listed fields as a tuple; the others come back as their defaults.
macro_rules! stored {
    ($type:ty: $($field:ident),*) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                ($(&self.$field,)*).serialize(serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            #[allow(clippy::needless_update, reason = "only some types leave fields out")]
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                let ($($field,)*) = serde::Deserialize::deserialize(from)?;
                Ok(Self { $($field,)* ..Self::default() })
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

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let (json, unknown, secret, origin) = Deserialize::deserialize(from)?;
        Ok(Self { manifest: Value { json, unknown, secret }, origin })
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
