//! Conversions, and functions of numbers.

use std::cmp::Ordering;

use isoform_model::Value;

use super::operators::{compare, double};
use super::{Call, Fault, Function, Outcome, deep, outer};

pub const FUNCTIONS: &[Function] = &[
    deep("int(value)", 1..=1, |call| match &call.args[0] {
        Value::String(text) => parsed(call, text.trim().parse::<i64>().ok().map(Value::from)),
        _ => rounded(call, f64::trunc),
    }),
    deep("double(value)", 1..=1, |call| match &call.args[0] {
        Value::String(text) => parsed(call, text.trim().parse().ok().and_then(|n| double(n).ok())),
        _ => double(number(call)?),
    }),
    deep("bool(value)", 1..=1, |call| match &call.args[0] {
        Value::Bool(flag) => Ok((*flag).into()),
        _ => parsed(call, call.text(0)?.to_lowercase().parse::<bool>().ok().map(Value::from)),
    }),
    outer("type(value)", 1..=1, |call| {
        let name = match &call.args[0] {
            Value::Bool(_) => "bool",
            Value::Number(number) if number.is_f64() => "double",
            Value::Number(_) => "int",
            other => other.kind().trim_start_matches("a "),
        };
        Ok(name.into())
    }),
    deep("math.floor(number)", 1..=1, |call| rounded(call, f64::floor)),
    deep("math.ceil(number)", 1..=1, |call| rounded(call, f64::ceil)),
    deep("math.round(number)", 1..=1, |call| rounded(call, f64::round)),
    deep("math.abs(number)", 1..=1, |call| match &call.args[0] {
        Value::Number(n) if n.is_i64() => {
            Ok(Value::Number(n.as_i64().unwrap_or_default().unsigned_abs().into()))
        }
        _ => double(number(call)?.abs()),
    }),
    deep("math.least(values...)", 1..=usize::MAX, |call| extreme(call, Ordering::Less)),
    deep("math.greatest(values...)", 1..=usize::MAX, |call| extreme(call, Ordering::Greater)),
];

fn parsed(call: &Call, value: Option<Value>) -> Outcome {
    let name = call.function.name();
    value.ok_or_else(|| Fault::data(format!("`{name}` cannot convert {}", call.args[0])))
}

fn number(call: &Call) -> Outcome<f64> {
    let number = if let Value::Number(number) = &call.args[0] { number.as_f64() } else { None };
    number.ok_or_else(|| call.wrong(0, "a number"))
}

fn rounded(call: &Call, round: fn(f64) -> f64) -> Outcome {
    if matches!(&call.args[0], Value::Number(number) if !number.is_f64()) {
        return Ok(call.args[0].clone());
    }
    parsed(call, i64::try_from(round(number(call)?) as i128).ok().map(Value::from))
}

fn extreme(call: &Call, wanted: Ordering) -> Outcome {
    let values = match &call.args[..] {
        [Value::List(items)] => items,
        several => several,
    };
    let mut best = values.first().ok_or_else(|| Fault::data("the list is empty"))?;
    for value in values {
        if compare(value, best)? == wanted {
            best = value;
        }
    }
    Ok(best.clone())
}
