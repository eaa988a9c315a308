//! String functions. Like Go's, they count bytes.

use std::rc::Rc;

use isoform_template::text::{from_bytes, to_bytes};
use isoform_template::{ListType, MapType, Result, Value, check_length};

use crate::function::{Function, check_count, ok, pure, size};
use crate::go::printf;

pub const FUNCTIONS: &[Function] = &[
    pure("hello", "", |_| ok("Hello!")),
    pure("toString", "a", |a| ok(a[0].text()?)),
    pure("toStrings", "a", |a| Ok(Value::list(ListType::Strings, texts(&a[0])?))),
    pure("join", "sa", |a| join(&texts(&a[1])?, a[0].str())),
    pure("trim", "s", |a| ok(a[0].str().trim())),
    pure("trimAll trimall", "ss", |a| ok(a[1].str().trim_matches(|c| a[0].str().contains(c)))),
    pure("trimPrefix", "ss", |a| ok(a[1].str().strip_prefix(a[0].str()).unwrap_or(a[1].str()))),
    pure("trimSuffix", "ss", |a| ok(a[1].str().strip_suffix(a[0].str()).unwrap_or(a[1].str()))),
    pure("contains", "ss", |a| ok(a[1].str().contains(a[0].str()))),
    pure("hasPrefix", "ss", |a| ok(a[1].str().starts_with(a[0].str()))),
    pure("hasSuffix", "ss", |a| ok(a[1].str().ends_with(a[0].str()))),
    pure("quote", "a*", |a| spaced(a, |v| Ok(printf::quote(&v.text()?, '"', false)))),
    pure("squote", "a*", |a| spaced(a, |v| Ok(format!("'{}'", v.print()?)))),
    pure("cat", "a*", |a| spaced(a, Value::print)),
    pure("indent", "is", |a| indent("", a)),
    pure("nindent", "is", |a| indent("\n", a)),
    pure("replace", "sss", replace),
    pure("repeat", "is", |a| ok(repeat(a[1].str(), size(&a[0])?)?)),
    pure("plural", "ssi", |a| ok(&a[usize::from(a[2].int() != 1)])),
    pure("nospace", "s", no_space),
    pure("trunc", "is", truncate),
    pure("substr", "iis", substring),
    pure("abbrev", "is", |a| abbreviate(&a[1], 0, a[0].int())),
    pure("abbrevboth", "iis", |a| abbreviate(&a[2], a[0].int(), a[1].int())),
    pure("wrap", "is", |a| wrap(a[1].str(), a[0].int(), "\n", false)),
    pure("wrapWith", "iss", |a| wrap(a[2].str(), a[0].int(), a[1].str(), true)),
    pure("splitList", "ss", |a| Ok(Value::list(ListType::Strings, split(&a[0], -1, &a[1])?))),
    pure("split", "ss", |a| Ok(numbered(split(&a[0], -1, &a[1])?))),
    pure("splitn", "sis", |a| Ok(numbered(split(&a[0], a[1].int(), &a[2])?))),
];

/// What `toStrings` gives.
pub fn texts(value: &Value) -> Result<Vec<Rc<str>>> {
    let items = if let Value::List(items, _) = value { items } else { std::slice::from_ref(value) };
    items.iter().filter(|item| !matches!(item, Value::Nil)).map(Value::text).collect()
}

fn join(parts: &[Rc<str>], separator: &str) -> Result {
    let lengths = parts.iter().map(|part| part.len() + separator.len());
    check_length(lengths.fold(0, usize::saturating_add))?;
    ok(parts.join(separator))
}

fn spaced(args: &[Value], show: fn(&Value) -> Result<String>) -> Result {
    let parts = args.iter().filter(|arg| !matches!(arg, Value::Nil)).map(show);
    ok(parts.collect::<Result<Vec<_>>>()?.join(" "))
}

fn repeat(text: &str, count: usize) -> Result<String> {
    check_length(text.len().saturating_mul(count))?;
    Ok(text.repeat(count))
}

fn indent(lead: &str, a: &[Value]) -> Result {
    let pad = repeat(" ", size(&a[0])?)?;
    let mut out = String::with_capacity(a[1].str().len() + pad.len() + 1);
    for (index, line) in a[1].str().split('\n').enumerate() {
        out.extend([if index == 0 { lead } else { "\n" }, &pad, line]);
        check_length(out.len())?;
    }
    ok(out)
}

fn replace(a: &[Value]) -> Result {
    let (old, new, text) = (a[0].str(), a[1].str(), a[2].str());
    if new.len() > old.len() {
        check_length(text.matches(old).count().saturating_mul(new.len()))?;
    }
    ok(text.replace(old, new))
}

/// Sprig reads each byte as a character here, which garbles text that is not ASCII.
fn no_space(a: &[Value]) -> Result {
    let bytes = to_bytes(a[0].str());
    let chars = || bytes.iter().copied().map(char::from);
    if chars().any(char::is_whitespace) {
        ok(chars().filter(|c| !c.is_whitespace()).collect::<String>())
    } else {
        ok(&a[0])
    }
}

fn cut(bytes: &[u8], start: i64, end: i64) -> Result<String> {
    let range = usize::try_from(start).ok().zip(usize::try_from(end).ok());
    let part = range.and_then(|(start, end)| bytes.get(start..end));
    Ok(from_bytes(part.ok_or_else(|| format!("slice bounds out of range [{start}:{end}]"))?).into())
}

fn truncate(a: &[Value]) -> Result {
    let bytes = to_bytes(a[1].str());
    let (count, length) = (a[0].int(), bytes.len() as i64);
    match count {
        ..0 => ok(cut(&bytes, (length + count).max(0), length)?),
        _ => ok(cut(&bytes, 0, count.min(length))?),
    }
}

fn substring(a: &[Value]) -> Result {
    let bytes = to_bytes(a[2].str());
    let (start, end, length) = (a[0].int(), a[1].int(), bytes.len() as i64);
    let end = if start >= 0 && (end < 0 || end > length) { length } else { end };
    ok(cut(&bytes, start.max(0), end)?)
}

fn abbreviate(text: &Value, offset: i64, width: i64) -> Result {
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

fn wrap(text: &str, width: i64, newline: &str, break_words: bool) -> Result {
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

fn split<'a>(separator: &Value, limit: i64, text: &'a Value) -> Result<Vec<&'a str>> {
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
