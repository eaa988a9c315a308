//! How a value follows from resources' outputs, with all else folded into constants.
//!
//! A rollback has no stack file. If it must make a server anew, the stored formula of a DNS record
//! gives that record the new address. The serialised form is part of the stored format.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::record::Key;
use crate::{Diagnostic, Map, Value};

/// Gives the outputs of a record.
pub type Outputs<'a> = &'a dyn Fn(&Key) -> Value;

/// Evaluates a [`Formula::Apply`], whose operators belong to the program's language.
pub type Interpreter = fn(&Formula, Outputs<'_>) -> Result<Value, Diagnostic>;

/// An expression that needs nothing but resources' outputs. Clones share their storage.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Formula {
    /// A constant.
    Value(Value),
    /// The outputs of a record.
    Outputs(Key),
    /// A map, less the entries that are computed and turn out null.
    Map(Arc<BTreeMap<String, Self>>),
    /// A list, less such items.
    List(Arc<[Self]>),
    /// An operator and its operands.
    Apply(Arc<str>, Arc<[Self]>),
}

impl Formula {
    /// A map, which is a constant if all its entries are.
    pub fn map<K: Into<String>>(entries: impl IntoIterator<Item = (K, Self)>) -> Self {
        let entries: BTreeMap<_, _> = entries.into_iter().map(|(k, it)| (k.into(), it)).collect();
        let constants = entries.iter().map(|(key, it)| Some((&**key, it.constant()?.clone())));
        match constants.collect() {
            Some(map) => Self::Value(Value::Map(map)),
            None => Self::Map(entries.into()),
        }
    }

    /// A list, likewise.
    pub fn list(items: Vec<Self>) -> Self {
        match items.iter().map(|item| item.constant().cloned()).collect() {
            Some(list) => Self::Value(Value::List(list)),
            None => Self::List(items.into()),
        }
    }

    /// Its value, if it depends on nothing.
    pub fn constant(&self) -> Option<&Value> {
        if let Self::Value(value) = self { Some(value) } else { None }
    }

    /// The entry under `key`, if that takes no evaluation.
    pub fn field(&self, key: &str) -> Option<Self> {
        match self {
            Self::Value(Value::Map(map)) => map.get(key).cloned().map(Self::Value),
            Self::Map(entries) => entries.get(key).cloned(),
            _ => None,
        }
    }

    /// The records whose outputs it reads.
    pub fn keys(&self) -> BTreeSet<&Key> {
        match self {
            Self::Outputs(key) => [key].into(),
            _ => self.operands().flat_map(Self::keys).collect(),
        }
    }

    /// Whether it nests at most `depth` deep, and takes about as many `bytes` at most, which it
    /// counts off.
    pub fn fits(&self, depth: usize, bytes: &mut usize) -> bool {
        depth > 0
            && is_within(self.constant().unwrap_or(&Value::Null), bytes)
            && self.operands().all(|operand| operand.fits(depth - 1, bytes))
    }

    /// This formula, with what `replace` gives in the place of each record's outputs.
    #[must_use]
    pub fn substituted(&self, replace: &dyn Fn(&Key) -> Self) -> Self {
        let all = |operands: &[Self]| operands.iter().map(|it| it.substituted(replace)).collect();
        match self {
            Self::Value(_) => self.clone(),
            Self::Outputs(key) => replace(key),
            Self::Map(entries) => {
                Self::map(entries.iter().map(|(key, it)| (key, it.substituted(replace))))
            }
            Self::List(items) => Self::List(all(items)),
            Self::Apply(operator, operands) => Self::Apply(operator.clone(), all(operands)),
        }
    }

    /// Its value, given records' outputs.
    pub fn evaluate(&self, apply: Interpreter, outputs: Outputs<'_>) -> Result<Value, Diagnostic> {
        let kept = |part: &Self| {
            let is_kept = |value: &Value| !value.is_null() || part.constant().is_some();
            part.evaluate(apply, outputs).map(|it| Some(it).filter(is_kept)).transpose()
        };
        match self {
            Self::Value(value) => Ok(value.clone()),
            Self::Outputs(key) => Ok(outputs(key)),
            Self::Map(entries) => {
                let entries = entries.iter();
                let entries = entries.filter_map(|(k, it)| Some(kept(it)?.map(|it| (&**k, it))));
                entries.collect::<Result<_, _>>().map(Value::Map)
            }
            Self::List(items) => {
                items.iter().filter_map(kept).collect::<Result<_, _>>().map(Value::List)
            }
            Self::Apply(..) => apply(self, outputs),
        }
    }

    fn operands(&self) -> Box<dyn Iterator<Item = &Self> + '_> {
        match self {
            Self::Value(_) | Self::Outputs(_) => Box::new(std::iter::empty()),
            Self::Map(entries) => Box::new(entries.values()),
            Self::List(operands) | Self::Apply(_, operands) => Box::new(operands.iter()),
        }
    }
}

fn is_within(value: &Value, bytes: &mut usize) -> bool {
    *bytes = bytes.saturating_sub(16 + value.as_str().map_or(0, str::len));
    let entries = value.as_map().into_iter().flat_map(Map::iter).map(|(_, entry)| entry);
    let mut parts = value.as_list().unwrap_or_default().iter().chain(entries);
    *bytes > 0 && parts.all(|part| is_within(part, bytes))
}
