//! What type a scalar has.

use std::borrow::Cow;

use base64::Engine as _;
use serde_json::{Number, Value};

use crate::float;

/// The meaning of unquoted text that is not a string.
enum Typed {
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
}

fn typed(text: &str) -> Option<Typed> {
    Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Typed::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            Typed::Bool(true)
        }
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Typed::Bool(false)
        }
        ".nan" | ".NaN" | ".NAN" => Typed::Float(f64::NAN),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Typed::Float(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => Typed::Float(f64::NEG_INFINITY),
        _ => match text.as_bytes().first()? {
            b'.' => Typed::Float(float::parse(text)?),
            b'0'..=b'9' | b'+' | b'-' => {
                let text = text.replace('_', "");
                integer(&text).map(Typed::Int).or_else(|| float::parse(&text).map(Typed::Float))?
            }
            _ => return None,
        },
    })
}

fn integer(text: &str) -> Option<i128> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, unsigned.get(2..)?),
        [b'0', b'o' | b'O', ..] => (8, unsigned.get(2..)?),
        [b'0', b'b' | b'B', ..] => (2, unsigned.get(2..)?),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    let size = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let value = if text.starts_with('-') { -size } else { size };
    (!digits.starts_with('+') && value >= i128::from(i64::MIN)).then_some(value)
}

fn whole(value: i128) -> Option<Value> {
    i64::try_from(value).map(Value::from).or_else(|_| u64::try_from(value).map(Value::from)).ok()
}

/// JSON writes a whole float without a fraction, so that it is read back as an integer.
pub(crate) fn as_whole(value: f64) -> Option<Value> {
    if value.fract() != 0.0 || value.abs() > 2e19 {
        return None;
    }
    let (digits, exponent) = shortest(value);
    let zeros = u32::try_from(exponent + 1 - digits.len() as i32).ok()?;
    whole(digits.parse::<i128>().ok()? * 10i128.pow(zeros) * value.signum() as i128)
}

pub(crate) fn scalar(text: Cow<'_, str>, tag: Option<&str>, plain: bool) -> Result<Value, String> {
    let standard = tag.and_then(|tag| {
        tag.strip_prefix("!!")
            .or_else(|| tag.strip_prefix("!<tag:yaml.org,2002:")?.strip_suffix('>'))
    });
    let found = match standard {
        None if plain && tag.is_none() => typed(&text),
        Some(wanted @ ("null" | "bool" | "int" | "float")) => match (wanted, typed(&text)) {
            ("null", found @ Some(Typed::Null))
            | ("bool", found @ Some(Typed::Bool(_)))
            | ("int" | "float", found @ Some(Typed::Int(_)))
            | ("float", found @ Some(Typed::Float(_))) => found,
            _ => return Err(format!("cannot decode the value as a !!{wanted}")),
        },
        Some("binary") => {
            let bytes = base64::engine::general_purpose::STANDARD.decode(text.replace('\n', ""));
            let bytes = bytes.map_err(|_| "!!binary value contains invalid base64 data")?;
            return Ok(String::from_utf8_lossy(&bytes).into());
        }
        _ => None,
    };
    Ok(match found {
        None => text.into(),
        Some(Typed::Null) => Value::Null,
        Some(Typed::Bool(value)) => value.into(),
        Some(Typed::Int(value)) => whole(value).unwrap_or_default(),
        Some(Typed::Float(value)) if value.is_finite() => as_whole(value).unwrap_or(value.into()),
        Some(Typed::Float(_)) => return Err(format!("{text} has no JSON form; quote it")),
    })
}

pub(crate) fn key(key: Value) -> Result<String, &'static str> {
    match key {
        Value::String(text) => Ok(text),
        Value::Bool(value) => Ok(value.to_string()),
        Value::Number(number) => Ok(match number.as_f64() {
            Some(value) if number.is_f64() => format_float(value),
            _ => number.to_string(),
        }),
        Value::Null => Err("a map key cannot be null"),
        _ => Err("invalid map key: a list or a map cannot be a key"),
    }
}

/// The shortest form of a finite float in Go's `%g` style, such as `1.5`, `1e+06` and `1e-07`.
pub fn format_float(value: f64) -> String {
    let (sign, (digits, exponent)) =
        (if value.is_sign_negative() { "-" } else { "" }, shortest(value));
    let with_point = |after: usize| match digits.split_at_checked(after) {
        Some((whole, fraction)) if !fraction.is_empty() => format!("{whole}.{fraction}"),
        _ => format!("{digits:0<after$}"),
    };
    match exponent {
        0..6 => format!("{sign}{}", with_point(exponent as usize + 1)),
        -4..0 => format!("{sign}0.{}{digits}", "0".repeat((-exponent - 1) as usize)),
        _ => format!("{sign}{}e{exponent:+03}", with_point(1)),
    }
}

/// The fewest digits that tell a float, and the power of ten of the first. They come from
/// serde_json, since the standard library's formatter would add 20 KB to a component.
fn shortest(value: f64) -> (String, i32) {
    let text = Number::from_f64(value.abs()).map(|number| number.to_string()).unwrap_or_default();
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = [whole, fraction].concat();
    let significant = all.trim_start_matches('0');
    let first = significant.len() as i32 - fraction.len() as i32 - 1;
    match significant.trim_end_matches('0') {
        "" => ("0".into(), 0),
        digits => (digits.into(), first + exponent.parse::<i32>().unwrap_or(0)),
    }
}

/// Whether some YAML 1.1 reader would take this text, unquoted, for another type.
pub(crate) fn is_ambiguous(text: &str) -> bool {
    typed(text).is_some() || is_sexagesimal(text) || timestamp(text).is_some()
}

fn is_sexagesimal(text: &str) -> bool {
    let text = text.strip_prefix(['+', '-']).unwrap_or(text);
    if !text.starts_with(|c: char| c.is_ascii_digit()) {
        return false;
    }
    let (text, fraction) = text.split_once('.').unwrap_or((text, ""));
    let Some((first, rest)) = text.split_once(':') else { return false };
    first.bytes().chain(fraction.bytes()).all(|b| b.is_ascii_digit() || b == b'_')
        && rest
            .split(':')
            .all(|part| matches!(part.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']))
}

fn timestamp(text: &str) -> Option<()> {
    let field = |text: &str, width: usize, max: u32| {
        let digits = text.len() <= width && text.bytes().all(|b| b.is_ascii_digit());
        text.parse::<u32>().ok().filter(|&value| digits && value <= max)
    };
    let year = field(text.get(..4)?, 4, 9999)?;
    let (month, rest) = text.get(4..)?.strip_prefix('-')?.split_once('-')?;
    let (day, time) = rest.split_at(rest.find(['T', 't', ' ']).unwrap_or(rest.len()));
    let days = match field(month, 2, 12)? {
        0 => return None,
        2 => 28 + u32::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    };
    field(day, 2, days).filter(|&day| day > 0)?;
    let clock = match time.split_at_checked(1) {
        None => return Some(()),
        Some((" ", clock)) => clock.trim_start_matches(' '),
        Some((_, zoned)) => zoned.strip_suffix('Z').or_else(|| {
            let (clock, zone) = zoned.rsplit_once(['+', '-'])?;
            let (hours, minutes) = zone.split_once(':').filter(|_| zone.len() == 5)?;
            field(hours, 2, 24).and(field(minutes, 2, 60)).map(|_| clock)
        })?,
    };
    let (clock, fraction) = clock.split_once(['.', ',']).unwrap_or((clock, "0"));
    let mut parts = clock.splitn(3, ':');
    [23, 59, 59].into_iter().try_for_each(|max| field(parts.next()?, 2, max).map(drop))?;
    (!fraction.is_empty() && fraction.bytes().all(|b| b.is_ascii_digit())).then_some(())
}
