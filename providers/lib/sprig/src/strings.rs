//! String functions. Like Go's, they count bytes.

use std::rc::Rc;

use isoform_template::text::{from_bytes, to_bytes};
use isoform_template::{ListType, MapType, Value, check_length};

use crate::Body::Pure;
use crate::{Function, Outcome, check_count, ok, printf, size};

pub const FUNCTIONS: &[Function] = &[
    Function("hello", "", Pure(|_| ok("Hello!"))),
    Function("toString", "a", Pure(|a| ok(text(&a[0])?))),
    Function("toStrings", "a", Pure(|a| Ok(Value::list(ListType::Strings, texts(&a[0])?)))),
    Function("join", "sa", Pure(|a| join(&texts(&a[1])?, a[0].str()))),
    Function("trim", "s", Pure(|a| ok(a[0].str().trim()))),
    Function(
        "trimAll trimall",
        "ss",
        Pure(|a| ok(a[1].str().trim_matches(|c| a[0].str().contains(c)))),
    ),
    Function(
        "trimPrefix",
        "ss",
        Pure(|a| ok(a[1].str().strip_prefix(a[0].str()).unwrap_or(a[1].str()))),
    ),
    Function(
        "trimSuffix",
        "ss",
        Pure(|a| ok(a[1].str().strip_suffix(a[0].str()).unwrap_or(a[1].str()))),
    ),
    Function("contains", "ss", Pure(|a| ok(a[1].str().contains(a[0].str())))),
    Function("hasPrefix", "ss", Pure(|a| ok(a[1].str().starts_with(a[0].str())))),
    Function("hasSuffix", "ss", Pure(|a| ok(a[1].str().ends_with(a[0].str())))),
    Function("quote", "a*", Pure(|a| spaced(a, |v| Ok(printf::quote(&text(v)?, '"', false))))),
    Function("squote", "a*", Pure(|a| spaced(a, |v| Ok(format!("'{}'", v.print()?))))),
    Function("cat", "a*", Pure(|a| spaced(a, Value::print))),
    Function("indent", "is", Pure(|a| indent("", a))),
    Function("nindent", "is", Pure(|a| indent("\n", a))),
    Function("replace", "sss", Pure(replace)),
    Function("repeat", "is", Pure(|a| ok(repeat(a[1].str(), size(&a[0])?)?))),
    Function("plural", "ssi", Pure(|a| ok(&a[usize::from(a[2].int() != 1)]))),
    Function("nospace", "s", Pure(no_space)),
    Function("trunc", "is", Pure(truncate)),
    Function("substr", "iis", Pure(substring)),
    Function("abbrev", "is", Pure(|a| abbreviate(&a[1], 0, a[0].int()))),
    Function("abbrevboth", "iis", Pure(|a| abbreviate(&a[2], a[0].int(), a[1].int()))),
    Function("wrap", "is", Pure(|a| wrap(a[1].str(), a[0].int(), "\n", false))),
    Function("wrapWith", "iss", Pure(|a| wrap(a[2].str(), a[0].int(), a[1].str(), true))),
    Function(
        "splitList",
        "ss",
        Pure(|a| Ok(Value::list(ListType::Strings, split(&a[0], -1, &a[1])?))),
    ),
    Function("split", "ss", Pure(|a| Ok(numbered(split(&a[0], -1, &a[1])?)))),
    Function("splitn", "sis", Pure(|a| Ok(numbered(split(&a[0], a[1].int(), &a[2])?)))),
];

/// What `toString` gives.
pub fn text(value: &Value) -> Outcome<Rc<str>> {
    Ok(match value {
        Value::Str(text) => text.clone(),
        Value::List(items, ListType::Bytes) => {
            from_bytes(&items.iter().map(|byte| byte.int() as u8).collect::<Vec<_>>()).into()
        }
        other => other.print()?.into(),
    })
}

/// What `toStrings` gives.
pub fn texts(value: &Value) -> Outcome<Vec<Rc<str>>> {
    let items = if let Value::List(items, _) = value { items } else { std::slice::from_ref(value) };
    items.iter().filter(|item| !matches!(item, Value::Nil)).map(text).collect()
}

fn join(parts: &[Rc<str>], separator: &str) -> Outcome {
    check_length(
        parts.iter().fold(0, |sum, part| sum.saturating_add(part.len() + separator.len())),
    )?;
    ok(parts.join(separator))
}

fn spaced(args: &[Value], show: fn(&Value) -> Outcome<String>) -> Outcome {
    let parts: Outcome<Vec<_>> =
        args.iter().filter(|arg| !matches!(arg, Value::Nil)).map(show).collect();
    ok(parts?.join(" "))
}

fn repeat(text: &str, count: usize) -> Outcome<String> {
    check_length(text.len().saturating_mul(count))?;
    Ok(text.repeat(count))
}

fn indent(lead: &str, a: &[Value]) -> Outcome {
    let pad = repeat(" ", size(&a[0])?)?;
    let mut out = String::with_capacity(a[1].str().len() + pad.len() + 1);
    for (index, line) in a[1].str().split('\n').enumerate() {
        out.extend([if index == 0 { lead } else { "\n" }, &pad, line]);
        check_length(out.len())?;
    }
    ok(out)
}

fn replace(a: &[Value]) -> Outcome {
    let (old, new, text) = (a[0].str(), a[1].str(), a[2].str());
    if new.len() > old.len() {
        check_length(text.matches(old).count().saturating_mul(new.len()))?;
    }
    ok(text.replace(old, new))
}

/// Sprig reads each byte as a character here, which garbles text that is not ASCII.
fn no_space(a: &[Value]) -> Outcome {
    let bytes = to_bytes(a[0].str());
    let chars = || bytes.iter().copied().map(char::from);
    if chars().any(char::is_whitespace) {
        ok(chars().filter(|c| !c.is_whitespace()).collect::<String>())
    } else {
        ok(&a[0])
    }
}

fn cut(bytes: &[u8], start: i64, end: i64) -> Outcome<String> {
    let range = usize::try_from(start).ok().zip(usize::try_from(end).ok());
    let part = range.and_then(|(start, end)| bytes.get(start..end));
    Ok(from_bytes(part.ok_or_else(|| format!("slice bounds out of range [{start}:{end}]"))?).into())
}

fn truncate(a: &[Value]) -> Outcome {
    let bytes = to_bytes(a[1].str());
    let (count, length) = (a[0].int(), bytes.len() as i64);
    ok(if count < 0 {
        cut(&bytes, (length + count).max(0), length)?
    } else {
        cut(&bytes, 0, count.min(length))?
    })
}

fn substring(a: &[Value]) -> Outcome {
    let bytes = to_bytes(a[2].str());
    let (start, end, length) = (a[0].int(), a[1].int(), bytes.len() as i64);
    let end = if start >= 0 && (end < 0 || end > length) { length } else { end };
    ok(cut(&bytes, start.max(0), end)?)
}

fn abbreviate(text: &Value, offset: i64, width: i64) -> Outcome {
    let bytes = to_bytes(text.str());
    let length = bytes.len() as i64;
    if width < 4 || offset > 0 && width < 7 || length <= width {
        return ok(text);
    }
    let offset = offset.min(length - (width - 3));
    ok(if offset <= 4 {
        cut(&bytes, 0, width - 3)? + "..."
    } else if offset + width - 3 < length {
        format!("...{}...", cut(&bytes, offset, offset + width - 6)?)
    } else {
        format!("...{}", cut(&bytes, offset, length)?)
    })
}

fn wrap(text: &str, width: i64, newline: &str, break_words: bool) -> Outcome {
    let width = usize::try_from(width.max(1)).unwrap_or(usize::MAX);
    let newline = if newline.is_empty() { "\n" } else { newline };
    let bytes = to_bytes(text);
    let (mut rest, mut out) = (&bytes[..], Vec::new());
    while rest.len() > width {
        let (end, next) = match rest[..=width].iter().rposition(|&b| b == b' ') {
            _ if rest[0] == b' ' => {
                rest = &rest[1..];
                continue;
            }
            Some(space) => (space, space + 1),
            None if break_words => (width, width),
            None => match rest.iter().position(|&b| b == b' ') {
                Some(space) => (space, space + 1),
                None => break,
            },
        };
        out.extend(rest[..end].iter().chain(newline.as_bytes()));
        check_length(out.len())?;
        rest = &rest[next..];
    }
    out.extend(rest);
    ok(from_bytes(&out))
}

fn split<'a>(separator: &Value, limit: i64, text: &'a Value) -> Outcome<Vec<&'a str>> {
    let (separator, text) = (separator.str(), text.str());
    let limit = usize::try_from(limit).unwrap_or(usize::MAX);
    check_count(text.matches(separator).take(limit).count())?;
    if !separator.is_empty() {
        return Ok(text.splitn(limit, separator).collect());
    }
    // Rust also matches the empty string at both ends.
    let limit = if limit < text.chars().count() { limit } else { usize::MAX - 1 };
    Ok(text.splitn(limit + 1, "").skip(1).filter(|part| !part.is_empty()).collect())
}

fn numbered(parts: Vec<&str>) -> Value {
    let entries =
        parts.into_iter().enumerate().map(|(index, part)| (format!("_{index}"), part.into()));
    Value::Map(entries.collect(), MapType::Strings)
}
