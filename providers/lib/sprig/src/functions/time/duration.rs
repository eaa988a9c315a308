//! Go's durations, such as `1h30m`, held as nanoseconds. `jiff` reads and writes another syntax,
//! with spaces and names such as `1 hour`.

use isoform_template::{Field, Struct, Value};

const SECOND: u64 = 1_000_000_000;
const MINUTE: u64 = 60 * SECOND;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;

pub fn value(nanoseconds: i64) -> Value {
    let count = Value::Int64(nanoseconds);
    let duration = Struct::new("time.Duration", [Field::new("count", &count)]);
    Struct { text: Some(format(nanoseconds)), json: Some(count), ..duration }.into()
}

pub fn nanoseconds(value: &Value) -> i64 {
    value.field("count").unwrap_or(value).int()
}

pub fn parse(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut total = 0_i64;
    loop {
        let (number, after) = rest.split_at(rest.find(|c| !numeric(c))?);
        let (unit, after) = after.split_at(after.find(numeric).unwrap_or(after.len()));
        let unit = match unit {
            "ns" => 1,
            "us" | "µs" | "μs" => 1_000,
            "ms" => 1_000_000,
            "s" => SECOND,
            "m" => MINUTE,
            "h" => HOUR,
            _ => return None,
        };
        let amount = match number.parse::<i64>() {
            Ok(whole) => whole.checked_mul(unit as i64)?,
            Err(_) => (number.parse::<f64>().ok()? * unit as f64).round() as i64,
        };
        total = total.checked_add(amount)?;
        rest = after;
        if rest.is_empty() {
            return Some(if text.starts_with('-') { -total } else { total });
        }
    }
}

pub fn format(nanoseconds: i64) -> String {
    let (sign, size) = (if nanoseconds < 0 { "-" } else { "" }, nanoseconds.unsigned_abs());
    let seconds = (size % MINUTE) as f64 / 1e9;
    match size {
        HOUR.. => format!("{sign}{}h{}m{seconds}s", size / HOUR, size % HOUR / MINUTE),
        MINUTE.. => format!("{sign}{}m{seconds}s", size / MINUTE),
        0 | SECOND.. => format!("{sign}{seconds}s"),
        1_000_000.. => format!("{sign}{}ms", size as f64 / 1e6),
        1_000.. => format!("{sign}{}µs", size as f64 / 1e3),
        _ => format!("{sign}{size}ns"),
    }
}

/// Keeps only the largest unit.
pub fn round(nanoseconds: i64) -> String {
    let size = nanoseconds.unsigned_abs();
    let units =
        [(365 * DAY, "y"), (30 * DAY, "mo"), (DAY, "d"), (HOUR, "h"), (MINUTE, "m"), (SECOND, "s")];
    let largest = units.iter().find(|(unit, _)| size > *unit);
    largest.map_or("0s".into(), |(unit, name)| format!("{}{name}", size / unit))
}
