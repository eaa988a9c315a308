//! CEL's operators, less those that may leave an operand unevaluated.

use std::cmp::Ordering;

use isoform_model::Value;
use serde_json::Number;

use super::call::{Call, Function, outer, raw};
use crate::expr::error::{Error, ErrorKind, Result};
use crate::expr::values::{as_text, marked, truth};

pub const OPERATORS: &[Function] = &[
    outer("_+_(a, b)", add),
    outer("_-_(a, b)", |call| arithmetic(&call.args, "-", i64::checked_sub, |a, b| a - b)),
    outer("_*_(a, b)", |call| arithmetic(&call.args, "*", i64::checked_mul, |a, b| a * b)),
    outer("_/_(a, b)", |call| arithmetic(&call.args, "/", i64::checked_div, |a, b| a / b)),
    outer("_%_(a, b)", |call| arithmetic(&call.args, "%", i64::checked_rem, |a, b| a % b)),
    outer("-_(a)", |call| {
        arithmetic(&[0.into(), call.args[0].clone()], "-", i64::checked_sub, |a, b| a - b)
    }),
    outer("!_(a)", |call| Ok((truth(&call.args[0])? == Some(false)).into())),
    outer("_<_(a, b)", |call| ordered(call, Ordering::is_lt)),
    outer("_<=_(a, b)", |call| ordered(call, Ordering::is_le)),
    outer("_>_(a, b)", |call| ordered(call, Ordering::is_gt)),
    outer("_>=_(a, b)", |call| ordered(call, Ordering::is_ge)),
    raw("_==_(a, b)", |call| equality(call, true)),
    raw("_!=_(a, b)", |call| equality(call, false)),
    outer("@in(a, b)", member),
];

pub fn double(number: f64) -> Result {
    let finite = Number::from_f64(number).map(Value::Number);
    finite.ok_or_else(|| Error::new(ErrorKind::Type, "the result is no finite number"))
}

fn mismatch(operator: &str, a: &Value, b: &Value) -> Error {
    let error = format!("`{operator}` does not apply to {} and {}", a.kind(), b.kind());
    let error = Error::new(ErrorKind::Type, error);
    match (a.unwrapped(), b.unwrapped()) {
        (Value::Null, _) | (_, Value::Null) => error.with_help("give a fallback: x.orValue(...)"),
        (Value::Map(_), Value::Map(_)) => error.with_help("maps are joined by merge(a, b)"),
        _ => error.with_help("convert one side with string(x), int(x) or double(x)"),
    }
}

fn add(call: &Call) -> Result {
    match &call.args[..] {
        [Value::String(a), Value::String(b)] => Ok([&**a, &**b].concat().into()),
        [Value::List(a), Value::List(b)] => Ok([&**a, &**b].concat().into()),
        numbers => arithmetic(numbers, "+", i64::checked_add, |a, b| a + b),
    }
}

fn arithmetic(
    args: &[Value],
    operator: &str,
    whole: fn(i64, i64) -> Option<i64>,
    fractional: fn(f64, f64) -> f64,
) -> Result {
    let [Value::Number(a), Value::Number(b)] = args else {
        return Err(mismatch(operator, &args[0], &args[1]));
    };
    if a.is_f64() || b.is_f64() {
        return double(fractional(a.as_f64().unwrap_or_default(), b.as_f64().unwrap_or_default()));
    }
    let result = a.as_i64().zip(b.as_i64()).and_then(|(a, b)| whole(a, b));
    let why = if b.as_i64() == Some(0) { "division by zero" } else { "the number is too large" };
    result.map(Value::from).ok_or_else(|| Error::data(why))
}

pub fn compare(a: &Value, b: &Value) -> Result<Ordering> {
    Ok(match (a.unwrapped(), b.unwrapped()) {
        (Value::String(a), Value::String(b)) => a.cmp(b),
        (Value::Bool(a), Value::Bool(b)) => a.cmp(b),
        (Value::Number(a), Value::Number(b)) => {
            // A double's whole part settles ties, which keeps the order total beyond 2^53.
            let key = |number: &Number| {
                let near = number.as_f64().unwrap_or_default();
                (near, number.as_i128().unwrap_or(near as i128))
            };
            key(a).partial_cmp(&key(b)).unwrap_or(Ordering::Equal)
        }
        _ => return Err(mismatch("<", a, b)),
    })
}

fn ordered(call: &Call, test: fn(Ordering) -> bool) -> Result {
    Ok(test(compare(&call.args[0], &call.args[1])?).into())
}

/// The items of `(key, item)` pairs in the order of their keys.
pub fn sorted(mut pairs: Vec<(Value, Value)>) -> Result {
    if pairs.iter().any(|(key, _)| key.is_unknown()) {
        return Ok(Value::Unknown);
    }
    for (key, _) in &pairs {
        compare(&pairs[0].0, key)?;
    }
    pairs.sort_by(|a, b| compare(&a.0, &b.0).unwrap_or(Ordering::Equal));
    Ok(Value::List(pairs.into_iter().map(|(_, item)| item).collect()))
}

/// Compares no more than it must, so that `db != null` is known and plain whatever `db` holds.
fn equal(call: &Call, a: &Value, b: &Value, secret: &mut bool) -> Result<Option<bool>> {
    call.context.spend(1)?;
    *secret |= a.is_secret() || b.is_secret();
    let mut verdict = Some(true);
    let pairs: Vec<(&Value, &Value)> = match (a.unwrapped(), b.unwrapped()) {
        (Value::Unknown, _) | (_, Value::Unknown) => return Ok(None),
        (Value::List(a), Value::List(b)) if a.len() == b.len() => a.iter().zip(&**b).collect(),
        (Value::Map(a), Value::Map(b)) if a.is_open() || b.is_open() => return Ok(None),
        (Value::Map(a), Value::Map(b)) if a.iter().map(|e| e.0).eq(b.iter().map(|e| e.0)) => {
            a.iter().zip(b.iter()).map(|(a, b)| (a.1, b.1)).collect()
        }
        (Value::List(_) | Value::Map(_), _) => return Ok(Some(false)),
        (a, b) => return Ok(Some(a.same_data(b))),
    };
    for (a, b) in pairs {
        match equal(call, a, b, secret)? {
            Some(true) => {}
            Some(false) => return Ok(Some(false)),
            None => verdict = None,
        }
    }
    Ok(verdict)
}

fn equality(call: &Call, wanted: bool) -> Result {
    let mut secret = false;
    let verdict = equal(call, &call.args[0], &call.args[1], &mut secret)?;
    Ok(marked(verdict.map_or(Value::Unknown, |same| (same == wanted).into()), secret))
}

fn member(call: &Call) -> Result {
    let (wanted, mut secret, mut unknown) = (&call.args[0], false, false);
    match &call.args[1] {
        Value::Map(map) => match as_text(wanted).and_then(|key| map.get(&key)) {
            Some(found) if !found.is_unknown() => return Ok(true.into()),
            found => unknown = found.is_some() || map.is_open(),
        },
        Value::List(items) => {
            for item in items.iter() {
                match equal(call, wanted, item, &mut secret)? {
                    Some(true) => return Ok(marked(true.into(), secret)),
                    verdict => unknown |= verdict.is_none(),
                }
            }
        }
        other => {
            let error = Error::expected("what follows `in`", "a list or a map", other);
            return Err(error.with_help("to search text, write text.contains(part)"));
        }
    }
    Ok(marked(if unknown { Value::Unknown } else { false.into() }, secret))
}
