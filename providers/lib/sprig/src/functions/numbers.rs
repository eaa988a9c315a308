//! Conversions, arithmetic and sequences.

use isoform_template::{ListType, Result, Value, parse_float, parse_int};
use num_bigint::{BigInt, Sign};

use crate::function::{Function, check_count, ok, pure};

pub const FUNCTIONS: &[Function] = &[
    pure("int", "a", |a| Ok(Value::Int(to_int(&a[0])))),
    pure("int64", "a", |a| Ok(Value::Int64(to_int(&a[0])))),
    pure("float64", "a", |a| ok(to_float(&a[0]))),
    pure("atoi", "s", |a| Ok(Value::Int(a[0].str().parse().unwrap_or(0)))),
    pure("toDecimal", "a", |a| {
        Ok(Value::Int64(i64::from_str_radix(&a[0].print()?, 8).unwrap_or(0)))
    }),
    pure("add1", "a", |a| Ok(Value::Int64(to_int(&a[0]).wrapping_add(1)))),
    pure("add", "a*", |a| integers(a, i64::wrapping_add)),
    pure("sub", "aa", |a| integers(a, i64::wrapping_sub)),
    pure("mul", "aa*", |a| integers(a, i64::wrapping_mul)),
    pure("div", "aa", |a| divide(a, i64::wrapping_div)),
    pure("mod", "aa", |a| divide(a, i64::wrapping_rem)),
    pure("max biggest", "aa*", |a| integers(a, i64::max)),
    pure("min", "aa*", |a| integers(a, i64::min)),
    pure("maxf", "aa*", |a| ok(a.iter().map(to_float).fold(f64::NEG_INFINITY, f64::max))),
    pure("minf", "aa*", |a| ok(a.iter().map(to_float).fold(f64::INFINITY, f64::min))),
    pure("add1f", "a", |a| decimals(&[a[0].clone(), Value::Int(1)], '+')),
    pure("addf", "a*", |a| decimals(a, '+')),
    pure("subf", "aa*", |a| decimals(a, '-')),
    pure("mulf", "aa*", |a| decimals(a, '*')),
    pure("divf", "aa*", |a| decimals(a, '/')),
    pure("ceil", "a", |a| ok(to_float(&a[0]).ceil())),
    pure("floor", "a", |a| ok(to_float(&a[0]).floor())),
    pure("round", "aif*", round),
    pure("until", "i", |a| ints(steps(0, a[0].int(), a[0].int().signum())?)),
    pure("untilStep", "iii", |a| ints(steps(a[0].int(), a[1].int(), a[2].int())?)),
    pure("seq", "i*", sequence),
];

pub fn to_int(value: &Value) -> i64 {
    match value {
        Value::Float(value) => *value as i64,
        Value::Bool(value) => i64::from(*value),
        Value::Str(text) => {
            let is_zeros = |text: &str| !text.is_empty() && text.bytes().all(|b| b == b'0');
            let whole = text.rsplit_once('.').filter(|(_, fraction)| is_zeros(fraction));
            parse_int(whole.map_or(text, |(whole, _)| whole)).unwrap_or(0)
        }
        other => other.int(),
    }
}

fn to_float(value: &Value) -> f64 {
    match value {
        Value::Float(value) => *value,
        Value::Str(text) => parse_float(text).unwrap_or(0.0),
        other => to_int(other) as f64,
    }
}

fn integers(a: &[Value], combine: fn(i64, i64) -> i64) -> Result {
    Ok(Value::Int64(a.iter().map(to_int).reduce(combine).unwrap_or(0)))
}

fn divide(a: &[Value], combine: fn(i64, i64) -> i64) -> Result {
    if to_int(&a[1]) == 0 { Err("integer divide by zero".into()) } else { integers(a, combine) }
}

/// A number as digits and a power of ten.
fn decimal(value: &Value) -> Result<(BigInt, i32)> {
    let read = |text: String| {
        let (mantissa, exponent) = text.split_once('e')?;
        let decimals = mantissa.split_once('.').map_or(0, |(_, decimals)| decimals.len() as i32);
        let digits = mantissa.replace('.', "").parse::<i64>().ok()?;
        Some((digits.into(), exponent.parse::<i32>().ok()? - decimals))
    };
    read(format!("{:e}", to_float(value))).ok_or_else(|| "the number is not finite".into())
}

/// Sprig computes in decimal, so that 0.1 + 0.2 is 0.3. Quotients have 16 decimals.
fn decimals(a: &[Value], operator: char) -> Result {
    let scaled = |digits: BigInt, by: i32| digits * BigInt::from(10).pow(by.max(0).unsigned_abs());
    let (mut x, mut e) = decimal(a.first().unwrap_or(&Value::Nil))?;
    for operand in a.iter().skip(1) {
        let (y, f) = decimal(operand)?;
        (x, e) = match operator {
            '+' => (scaled(x, e - f) + scaled(y, f - e), e.min(f)),
            '-' => (scaled(x, e - f) - scaled(y, f - e), e.min(f)),
            '*' => (x * y, e + f),
            _ if y.sign() == Sign::NoSign => return Err("decimal division by 0".into()),
            _ => {
                let tenths = scaled(x, e - f + 17) / scaled(y, f - e - 17);
                let half = if tenths.sign() == Sign::Minus { -5 } else { 5 };
                ((tenths + half) / 10, -16)
            }
        };
    }
    ok(format!("{x}e{e}").parse().unwrap_or(0.0))
}

fn round(a: &[Value]) -> Result {
    let scale = 10_f64.powi(a[1].int().clamp(-400, 400) as i32);
    let value = to_float(&a[0]) * scale;
    let up = value.fract() >= a.get(2).map_or(0.5, to_float);
    ok(if up { value.ceil() } else { value.floor() } / scale)
}

fn steps(start: i64, stop: i64, step: i64) -> Result<impl Iterator<Item = i64>> {
    let heading = step != 0 && (stop < start) == (step < 0);
    let count = if heading { stop.abs_diff(start).div_ceil(step.unsigned_abs()) } else { 0 };
    check_count(usize::try_from(count).unwrap_or(usize::MAX))?;
    Ok((0..count as i64).map(move |turn| start.wrapping_add(turn.wrapping_mul(step))))
}

fn ints(numbers: impl Iterator<Item = i64>) -> Result {
    Ok(Value::list(ListType::Ints, numbers.map(Value::Int)))
}

fn sequence(a: &[Value]) -> Result {
    let (start, step, end) = match a {
        [end] => (1, None, end.int()),
        [start, end] => (start.int(), None, end.int()),
        [start, step, end] => (start.int(), Some(step.int()), end.int()),
        _ => return ok(""),
    };
    let direction = if end < start { -1 } else { 1 };
    let numbers = steps(start, end.saturating_add(direction), step.unwrap_or(direction))?;
    ok(numbers.map(|number| number.to_string()).collect::<Vec<_>>().join(" "))
}
