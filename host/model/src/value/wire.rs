//! Values as JSON plus two lists of pointers, for providers and for storage.

use std::fmt;

use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize, Serializer};

use super::{Map, Value};
use crate::Path;

/// A value as it crosses the provider interface.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Wire {
    /// JSON text, with null for each unknown.
    pub json: String,
    /// Pointers to the unknown parts and the open maps.
    pub unknown: Vec<String>,
    /// Pointers to the secret parts.
    pub secret: Vec<String>,
}

/// A [`Wire`] that holds no value.
#[derive(Debug, thiserror::Error)]
pub enum WireError {
    /// The text is not JSON, or is nested too deeply.
    #[error("invalid JSON: {0}")]
    Json(#[from] serde_json::Error),
    /// A mark is not a JSON pointer.
    #[error("`{0}` is not a JSON pointer")]
    Pointer(String),
}

impl Value {
    /// The form that providers get.
    pub fn to_wire(&self) -> Wire {
        Wire {
            json: self.to_json_text(),
            unknown: pointers(&self.unknown_paths()),
            secret: pointers(&self.secret_paths()),
        }
    }

    /// Reads the form that providers return. A mark on a part that is not there is ignored.
    pub fn from_wire(wire: &Wire) -> Result<Self, WireError> {
        Self::from_json_text(&wire.json)?.marked(&wire.unknown, &wire.secret)
    }

    /// Reads plain JSON.
    pub fn from_json_text(text: &str) -> Result<Self, serde_json::Error> {
        serde_json::from_str::<Plain<Self>>(text).map(|plain| plain.0)
    }

    /// Plain JSON text: secrets are revealed and unknowns are null.
    pub fn to_json_text(&self) -> String {
        // Keys are strings and numbers are finite, so this cannot fail.
        serde_json::to_string(&Plain(self)).unwrap_or_default()
    }

    /// Plain JSON: secrets are revealed and unknowns are null.
    pub fn to_json(&self) -> serde_json::Value {
        serde_json::to_value(Plain(self)).unwrap_or_default()
    }

    fn marked(mut self, unknown: &[String], secret: &[String]) -> Result<Self, WireError> {
        let path = |pointer: &String| match pointer.chars().next() {
            None | Some('/') => Ok(Path::from_pointer(pointer)),
            Some(_) => Err(WireError::Pointer(pointer.clone())),
        };
        for pointer in unknown {
            self.modify(&path(pointer)?, &mut |part| {
                *part = match std::mem::take(part) {
                    Self::Map(map) => Self::Map(map.opened()),
                    _ => Self::Unknown,
                }
            });
        }
        for pointer in secret {
            self.conceal(&path(pointer)?);
        }
        Ok(self)
    }
}

impl From<&Value> for isoform_protocol::Value {
    fn from(value: &Value) -> Self {
        let (unknown, secret) = (pointers(&value.unknown_paths()), pointers(&value.secret_paths()));
        Self { json: value.to_json(), unknown, secret }
    }
}

fn pointers(paths: &[Path]) -> Vec<String> {
    paths.iter().map(Path::to_pointer).collect()
}

/// The stored form: like [`Wire`], but with the JSON in line.
#[derive(Serialize, Deserialize)]
struct Stored<T> {
    value: T,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    unknown: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    secret: Vec<String>,
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (unknown, secret) = (pointers(&self.unknown_paths()), pointers(&self.secret_paths()));
        Stored { value: Plain(self), unknown, secret }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = Stored::<Plain<Self>>::deserialize(deserializer)?;
        stored.value.0.marked(&stored.unknown, &stored.secret).map_err(serde::de::Error::custom)
    }
}

/// A value without its marks.
struct Plain<T>(T);

impl Serialize for Plain<&Value> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Null | Value::Unknown => serializer.serialize_unit(),
            Value::Bool(flag) => flag.serialize(serializer),
            Value::Number(number) => number.serialize(serializer),
            Value::String(text) => text.serialize(serializer),
            Value::List(items) => serializer.collect_seq(items.iter().map(Plain)),
            Value::Map(map) => serializer.collect_map(map.iter().map(|(k, v)| (k, Plain(v)))),
            Value::Secret(inner) => Plain(&**inner).serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Plain<Value> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(PlainVisitor).map(Plain)
    }
}

struct PlainVisitor;

impl<'de> Visitor<'de> for PlainVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(Value::Number(number.into()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(serde_json::Number::from_f64(number).map_or(Value::Null, Value::Number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(Plain(item)) = access.next_element::<Plain<Value>>()? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut entries = Vec::new();
        while let Some((Plain(key), Plain(value))) =
            access.next_entry::<Plain<Value>, Plain<Value>>()?
        {
            let Value::String(key) = key else {
                return Err(serde::de::Error::custom("a key is not a string"));
            };
            entries.push((key, value));
        }
        Ok(entries.into_iter().collect::<Map>().into())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn values() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            Just(Value::Null),
            Just(Value::Unknown),
            any::<i64>().prop_map(Value::from),
            "[a-z\"\\\\é]{0,4}".prop_map(Value::from),
        ];
        leaf.prop_recursive(4, 24, 4, |inner| {
            let map = prop::collection::vec(("[a~/01]{0,2}", inner.clone()), 0..4)
                .prop_map(|entries| entries.into_iter().collect::<Map>());
            prop_oneof![
                inner.clone().prop_map(Value::secret),
                prop::collection::vec(inner, 0..4).prop_map(Value::from),
                map.clone().prop_map(Value::from),
                map.prop_map(|map| map.opened().into()),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(isoform_test_support::seed()),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn marks_survive_both_forms(value in values()) {
            prop_assert_eq!(&Value::from_wire(&value.to_wire()).unwrap(), &value);
            let stored = serde_json::to_string(&value).unwrap();
            prop_assert_eq!(&serde_json::from_str::<Value>(&stored).unwrap(), &value);
        }
    }

    #[test]
    fn a_mark_must_be_a_pointer() {
        let wire = Wire { json: "{}".into(), secret: vec!["password".into()], unknown: vec![] };
        assert!(matches!(Value::from_wire(&wire), Err(WireError::Pointer(_))));
    }
}
