//! Conversions, and functions of numbers.

use std::cmp::Ordering;

use isoform_model::Value;

use super::call::{Call, Function, deep, outer};
use super::operators::{compare, double};
use crate::expr::error::{Error, Result};

pub const FUNCTIONS: &[Function] = &[
    deep("int(value)", |call| match &call.args[0] {
        Value::String(text) => parsed(call, text.trim().parse::<i64>().ok().map(Value::from)),
        _ => rounded(call, f64::trunc),
    }),
    deep("double(value)", |call| match &call.args[0] {
        Value::String(text) => parsed(call, text.trim().parse().ok().and_then(|n| double(n).ok())),
        _ => double(number(call)?),
    }),
    deep("bool(value)", |call| match &call.args[0] {
        Value::Bool(flag) => Ok((*flag).into()),
        _ => parsed(call, call.text(0)?.to_lowercase().parse::<bool>().ok().map(Value::from)),
    }),
    outer("type(value)", |call| {
        let name = match &call.args[0] {
            Value::Bool(_) => "bool",
            Value::Number(number) if number.is_f64() => "double",
            Value::Number(_) => "int",
            other => other.kind().trim_start_matches("a "),
        };
        Ok(name.into())
    }),
    deep("math.floor(number)", |call| rounded(call, f64::floor)),
    deep("math.ceil(number)", |call| rounded(call, f64::ceil)),
    deep("math.round(number)", |call| rounded(call, f64::round)),
    deep("math.abs(number)", |call| match &call.args[0] {
        Value::Number(n) if n.is_i64() => {
            Ok(Value::Number(n.as_i64().unwrap_or_default().unsigned_abs().into()))
        }
        _ => double(number(call)?.abs()),
    }),
    deep("math.least(values...)", |call| extreme(call, Ordering::Less)),
    deep("math.greatest(values...)", |call| extreme(call, Ordering::Greater)),
];

fn parsed(call: &Call, value: Option<Value>) -> Result {
    let name = call.function.name();
    value.ok_or_else(|| Error::data(format!("`{name}` cannot convert {}", call.args[0])))
}

fn number(call: &Call) -> Result<f64> {
    let number = if let Value::Number(number) = &call.args[0] { number.as_f64() } else { None };
    number.ok_or_else(|| call.wrong(0, "a number"))
}

fn rounded(call: &Call, round: fn(f64) -> f64) -> Result {
    if matches!(&call.args[0], Value::Number(number) if !number.is_f64()) {
        return Ok(call.args[0].clone());
    }
    parsed(call, i64::try_from(round(number(call)?) as i128).ok().map(Value::from))
}

fn extreme(call: &Call, wanted: Ordering) -> Result {
    let values = match &call.args[..] {
        [Value::List(items)] => items,
        several => several,
    };
    let mut best = values.first().ok_or_else(|| Error::data("the list is empty"))?;
    for value in values {
        if compare(value, best)? == wanted {
            best = value;
        }
    }
    Ok(best.clone())
}
