//! Rules about values that operators, functions, loops and templates share.

use std::borrow::Cow;
use std::sync::Arc;

use isoform_model::{Map, Value};

use super::error::{Error, ErrorKind, Result};

pub fn marked(value: Value, secret: bool) -> Value {
    if secret { value.secret() } else { value }
}

/// A string, number or boolean as it reads in text.
pub fn as_text(value: &Value) -> Option<Cow<'_, str>> {
    match value.unwrapped() {
        Value::String(text) => Some(Cow::Borrowed(text)),
        Value::Number(number) if number.is_f64() => Some(number.as_f64()?.to_string().into()),
        scalar @ (Value::Number(_) | Value::Bool(_)) => Some(scalar.to_string().into()),
        _ => None,
    }
}

/// `2.0` as `2`, as it would be if it were written out: an API that wants an integer refuses `2.0`.
pub fn whole_number(value: Value) -> Value {
    let Value::Number(number) = &value else { return value };
    let whole = number.as_f64().filter(|n| number.is_f64() && n.fract() == 0.0 && n.abs() < 9e15);
    whole.map_or(value, |whole| (whole as i64).into())
}

/// A condition's value; none while it is unknown.
pub fn truth(value: &Value) -> Result<Option<bool>> {
    match value.as_bool() {
        None if !value.is_unknown() => Err(Error::expected("a condition", "a boolean", value)
            .with_help("compare it with something, such as `!= null` or `!= ''`")),
        known => Ok(known),
    }
}

/// `||` over `parts` if `deciding` is true, else `&&`. As in CEL, one deciding part outweighs
/// unknowns and errors on either side of it, and the parts after it are not evaluated.
pub fn decide(deciding: bool, parts: impl Iterator<Item = Result>) -> Result {
    let (mut secret, mut unknown, mut failure) = (false, false, None);
    for part in parts {
        secret |= part.as_ref().is_ok_and(Value::is_secret);
        match part.and_then(|value| truth(&value)) {
            Ok(Some(found)) if found == deciding => return Ok(marked(found.into(), secret)),
            Ok(found) => unknown |= found.is_none(),
            Err(error) if error.kind == ErrorKind::Limit => return Err(error),
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    match failure {
        _ if unknown => Ok(marked(Value::Unknown, secret)),
        Some(error) => Err(error),
        None => Ok(marked((!deciding).into(), secret)),
    }
}

/// Collects entries whose keys are computed.
#[derive(Default)]
pub struct MapBuilder {
    entries: Vec<(Arc<str>, Value)>,
    open: bool,
}

impl MapBuilder {
    pub fn add(&mut self, key: &Value, value: Value) -> Result<()> {
        match key {
            Value::Secret(_) => {
                let help = "keys are shown and stored in the clear; make the secret a value";
                return Err(Error::new(ErrorKind::Type, "a key cannot be secret").with_help(help));
            }
            Value::Unknown => self.open = true,
            Value::String(key) => self.entries.push((key.clone(), value)),
            _ => {
                let text = as_text(key).ok_or_else(|| Error::expected("a key", "text", key));
                self.entries.push((text?.into(), value));
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result {
        self.entries.sort_by(|a, b| a.0.cmp(&b.0));
        if let Some([(key, _), _]) = self.entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            let error = Error::data(format!("duplicate key `{key}`"));
            return Err(error.with_help("make the keys differ, or let one win with merge(a, b)"));
        }
        let map: Map = self.entries.into_iter().collect();
        Ok(if self.open { map.opened() } else { map }.into())
    }
}
