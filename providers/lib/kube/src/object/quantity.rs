//! Resource quantities, which the server rewrites in a form of its own.

use isoform_sdk::Json;

/// Whether a map of this name holds quantities, or a field of this name is one.
pub fn is_field(key: &str) -> bool {
    matches!(
        key,
        "limits"
            | "requests"
            | "hard"
            | "capacity"
            | "overhead"
            | "podFixed"
            | "sizeLimit"
            | "divisor"
            | "averageValue"
            | "max"
            | "min"
            | "default"
            | "defaultRequest"
            | "maxLimitRequestRatio"
    )
}

/// Whether both are quantities of the same amount.
pub fn equal(left: &Json, right: &Json) -> bool {
    amount(left).is_some_and(|left| Some(left) == amount(right))
}

/// A number by which quantities can be ordered.
pub fn amount(json: &Json) -> Option<i128> {
    match json {
        Json::String(text) => nanos(text),
        Json::Number(number) => nanos(&number.to_string()),
        _ => None,
    }
}

/// The amount in billionths, rounded up as the server does.
fn nanos(text: &str) -> Option<i128> {
    let end = text.find(|c: char| !c.is_ascii_digit() && !"+-.".contains(c)).unwrap_or(text.len());
    let (number, suffix) = text.split_at(end);
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let mut amount: i128 = format!("{whole}{fraction}").parse().ok()?;
    let mut exponent = 9 - i32::try_from(fraction.len()).ok()?;
    let rank = |units: &[&str]| units.iter().position(|unit| *unit == suffix);
    if let Some(rank) = rank(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]) {
        amount = amount.checked_mul(1024 << (10 * rank))?;
    } else if let Some(rank) = rank(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]) {
        exponent += 3 * rank as i32 - 9;
    } else {
        exponent += i32::from(suffix.strip_prefix(['e', 'E'])?.parse::<i16>().ok()?);
    }
    let scale = 10_i128.checked_pow(exponent.unsigned_abs())?;
    if exponent >= 0 {
        amount.checked_mul(scale)
    } else {
        Some(amount.checked_add(scale - 1)? / scale)
    }
}

#[cfg(test)]
mod tests {
    use isoform_sdk::json;

    use super::*;

    #[test]
    fn amounts_are_compared_exactly() {
        for (left, right) in [
            (json!(0.25), "250m"),
            (json!(1000), "1k"),
            (json!("1.0"), "1"),
            (json!("1024Gi"), "1Ti"),
            (json!("1.1Gi"), "1181116006400m"),
            (json!("12e6"), "12M"),
        ] {
            assert!(equal(&left, &json!(right)), "{left}");
        }
        for (left, right) in [("1G", "1Gi"), ("1m", "1M"), ("x", "x"), ("1e999", "1e998")] {
            assert!(!equal(&json!(left), &json!(right)), "{left}");
        }
    }
}
