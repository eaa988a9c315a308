//! The secrets of one render, and the placeholders that stand for them in masked text.

use std::collections::HashMap;
use std::convert::Infallible;
use std::rc::Rc;

use isoform_template::{Result, Value, Walk};

/// What is shown in the place of a secret.
pub const MASK: &str = "[secret]";

/// A placeholder is a secret's number between these. Letters and digits pass through YAML, JSON
/// and quotes as they are.
const OPEN: &str = "XQZSECRET";
const CLOSE: &str = "X";

/// One secret text, and how it came about.
pub struct Part {
    pub text: Rc<str>,
    pub origin: Origin,
}

pub enum Origin {
    /// A secret value, a Secret's data, or something computed that cannot be restored.
    Other,
    /// One result of the call that has this key in the memo. It is `random` if it says nothing
    /// about the call's arguments, unlike a hash or a certificate.
    Generated { key: String, index: usize, random: bool },
    /// The base64 of this masked text.
    Base64(Rc<str>),
    /// Computed from public data and from the random values with the keys `sources`. If the result
    /// was `restored`, the memo has it under `key`.
    Derived { key: String, sources: Vec<String>, restored: bool },
}

#[derive(Default)]
pub struct Secrets {
    parts: Vec<Part>,
    /// Secrets that are keys of maps, by the address of their text: copies of a map share it.
    keys: HashMap<usize, Value>,
}

/// A stretch of masked text.
pub enum Piece<'a> {
    Public(&'a str),
    Placeholder(usize),
}

pub fn pieces(mut masked: &str) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let placeholder = masked.strip_prefix(OPEN).and_then(|rest| rest.split_once(CLOSE));
        if let Some((Ok(number), rest)) = placeholder.map(|(number, rest)| (number.parse(), rest)) {
            masked = rest;
            return Some(Piece::Placeholder(number));
        }
        let next = masked.match_indices(OPEN).map(|(at, _)| at).find(|at| *at > 0);
        let (public, rest) = masked.split_at(next.unwrap_or(masked.len()));
        masked = rest;
        (!public.is_empty()).then_some(Piece::Public(public))
    })
}

/// Whether masked text stands for anything secret.
pub fn has_placeholder(masked: &str) -> bool {
    masked.contains(OPEN)
}

/// Masked text as it is shown.
pub fn show(masked: &str) -> String {
    let shown = |piece| if let Piece::Public(text) = piece { text } else { MASK };
    pieces(masked).map(shown).collect()
}

fn address(text: &str) -> usize {
    text.as_ptr().addr()
}

impl Secrets {
    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// The secret that the masked text stands for, if it is a placeholder and no more.
    pub fn only(&self, masked: &str) -> Option<&Part> {
        let mut pieces = pieces(masked);
        match (pieces.next(), pieces.next()) {
            (Some(Piece::Placeholder(number)), None) => self.parts.get(number),
            _ => None,
        }
    }

    /// Makes a scalar secret as a whole. That a text is empty is no secret.
    pub fn add(&mut self, scalar: &Value, origin: Origin) -> Value {
        let text = match scalar {
            Value::Str(text) if text.is_empty() => return scalar.clone(),
            Value::Str(text) => text.clone(),
            other => other.print().unwrap_or_default().into(),
        };
        self.parts.push(Part { text, origin });
        Value::secret(scalar, format!("{OPEN}{}{CLOSE}", self.parts.len() - 1))
    }

    /// A copy in which every scalar and every key is secret.
    pub fn conceal(&mut self, value: &Value) -> Value {
        match value {
            Value::Nil | Value::Secret(_) => value.clone(),
            Value::List(items, kind) => Value::list(*kind, items.iter().map(|v| self.conceal(v))),
            Value::Map(map, kind) => {
                let entries = map.entries().into_iter();
                let entries = entries.map(|(key, v)| (self.conceal_key(&key), self.conceal(&v)));
                Value::Map(entries.collect(), *kind)
            }
            Value::Struct(data) if data.text.is_none() => {
                let Ok(copy) = data.with_fields::<Infallible>(&mut |v| Ok(self.conceal(v)));
                copy.into()
            }
            scalar => self.add(scalar, Origin::Other),
        }
    }

    pub fn conceal_key(&mut self, key: &str) -> Rc<str> {
        let secret = self.conceal(&key.into());
        self.as_key(key, secret.masked_str())
    }

    /// A key for a map that is shown as `masked`.
    pub fn as_key(&mut self, key: &str, masked: &str) -> Rc<str> {
        let key = Rc::<str>::from(key);
        self.keys.insert(address(&key), Value::secret(key.clone(), masked));
        key
    }

    /// A map's key as a value.
    pub fn key(&self, key: Rc<str>) -> Value {
        self.keys.get(&address(&key)).cloned().unwrap_or_else(|| key.into())
    }

    /// A copy with the masked text for each secret; `None` if the value holds none.
    pub fn masked(&self, value: &Value) -> Result<Option<Value>> {
        if self.is_empty() {
            return Ok(None);
        }
        let rename = |key: &Rc<str>| Some(self.keys.get(&address(key))?.masked_str().into());
        value.rewrite(&mut Walk::default(), &|secret| secret.masked.clone().into(), &rename)
    }

    /// The keys of the random values in masked text; `None` if it holds other secrets too.
    pub fn sources(&self, masked: &str) -> Option<Vec<String>> {
        let (mut keys, mut texts) = (Vec::new(), vec![masked]);
        while let Some(text) = texts.pop() {
            for piece in pieces(text) {
                let Piece::Placeholder(number) = piece else { continue };
                match &self.parts.get(number)?.origin {
                    Origin::Generated { key, random: true, .. } => keys.push(key.clone()),
                    Origin::Derived { sources, restored: false, .. } => {
                        keys.extend(sources.iter().cloned());
                    }
                    Origin::Base64(inner) => texts.push(inner),
                    _ => return None,
                }
                // A loop can double a text's sources with each turn.
                if keys.len() > 64 {
                    return None;
                }
            }
        }
        Some(keys)
    }
}
