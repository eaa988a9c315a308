//! Functions of strings. Positions count characters.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use isoform_model::Value;
use sha2::{Digest, Sha256};

use super::{Call, Fault, Function, Outcome, as_text, deep};

pub const FUNCTIONS: &[Function] = &[
    deep("string(value)", 1..=1, |call| {
        let text = as_text(&call.args[0]).map(|text| Value::from(&*text));
        let wrong = || call.wrong(0, "a string, number or boolean");
        text.ok_or_else(|| wrong().with_help("json.encode(value) makes text of anything"))
    }),
    deep("contains(text, part)", 2..=2, |call| Ok(call.text(0)?.contains(call.text(1)?).into())),
    deep("startsWith(text, prefix)", 2..=2, |call| {
        Ok(call.text(0)?.starts_with(call.text(1)?).into())
    }),
    deep("endsWith(text, suffix)", 2..=2, |call| Ok(call.text(0)?.ends_with(call.text(1)?).into())),
    deep("lowerAscii(text)", 1..=1, |call| Ok(call.text(0)?.to_ascii_lowercase().into())),
    deep("upperAscii(text)", 1..=1, |call| Ok(call.text(0)?.to_ascii_uppercase().into())),
    deep("trim(text)", 1..=1, |call| Ok(call.text(0)?.trim().into())),
    deep("trimPrefix(text, prefix)", 2..=2, |call| {
        Ok(call.text(0)?.strip_prefix(call.text(1)?).unwrap_or(call.text(0)?).into())
    }),
    deep("trimSuffix(text, suffix)", 2..=2, |call| {
        Ok(call.text(0)?.strip_suffix(call.text(1)?).unwrap_or(call.text(0)?).into())
    }),
    deep("indexOf(text, part)", 2..=2, |call| position(call, |text, part| text.find(part))),
    deep("lastIndexOf(text, part)", 2..=2, |call| position(call, |text, part| text.rfind(part))),
    deep("charAt(text, index)", 2..=2, |call| {
        let index = call.count(1, 0)?;
        substring(call.text(0)?, index, index.saturating_add(1))
    }),
    deep("substring(text, start, end?)", 2..=3, |call| {
        substring(call.text(0)?, call.count(1, 0)?, call.count(2, call.text(0)?.chars().count())?)
    }),
    deep("truncate(text, length)", 2..=2, |call| {
        Ok(call.text(0)?.chars().take(call.count(1, 0)?).collect::<String>().into())
    }),
    deep("replace(text, old, new, count?)", 3..=4, |call| {
        let found = call.text(0)?.matches(call.text(1)?).count();
        call.reserve(found.saturating_mul(call.text(2)?.len()))?;
        Ok(call.text(0)?.replacen(call.text(1)?, call.text(2)?, call.count(3, found)?).into())
    }),
    deep("split(text, separator, count?)", 2..=3, split),
    deep("join(list, separator?)", 1..=2, join),
    deep("indent(text, spaces)", 2..=2, |call| {
        let spaces = call.count(1, 0)?;
        call.reserve(spaces.saturating_mul(call.text(0)?.matches('\n').count() + 1))?;
        Ok(call.text(0)?.replace('\n', &format!("\n{}", " ".repeat(spaces))).into())
    }),
    deep("format(text, list)", 2..=2, format),
    deep("slug(text)", 1..=1, |call| Ok(slug(call.text(0)?).into())),
    deep("matches(text, pattern)", 2..=2, |call| Ok(pattern(call)?.is_match(call.text(0)?).into())),
    deep("regex.extract(text, pattern)", 2..=2, |call| {
        let found = pattern(call)?.captures(call.text(0)?);
        let part = found.and_then(|groups| groups.get(usize::from(groups.len() > 1)));
        Ok(part.map_or(Value::Null, |part| part.as_str().into()))
    }),
    deep("regex.replace(text, pattern, new)", 3..=3, replace_matches),
];

/// A DNS label, short enough to leave room for a prefix. Where that loses more than case and
/// punctuation, a digest keeps different names apart.
pub fn slug(name: &str) -> String {
    const LONGEST: usize = 40;
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let plain = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    if name.is_ascii() && (1..=LONGEST).contains(&plain.len()) {
        return plain;
    }
    let head = plain[..plain.len().min(LONGEST - 9)].trim_end_matches('-');
    let digest = hex::encode(&Sha256::digest(name)[..4]);
    format!("{}-{digest}", if head.is_empty() { "x" } else { head })
}

fn position(call: &Call, find: fn(&str, &str) -> Option<usize>) -> Outcome {
    let text = call.text(0)?;
    let found = find(text, call.text(1)?).map(|at| text[..at].chars().count());
    Ok(found.map_or((-1).into(), |at| Value::Number(at.into())))
}

fn substring(text: &str, start: usize, end: usize) -> Outcome {
    let length = text.chars().count();
    if start > end || end > length {
        let message = format!("{start} to {end} lies outside a text of {length} characters");
        return Err(Fault::data(message).with_help("truncate(text, length) takes any length"));
    }
    Ok(text.chars().take(end).skip(start).collect::<String>().into())
}

fn split(call: &mut Call) -> Outcome {
    let parts = call.text(0)?.matches(call.text(1)?).count();
    call.machine.spend(parts)?;
    let (text, separator, most) = (call.text(0)?, call.text(1)?, call.count(2, usize::MAX)?);
    Ok(Value::List(if separator.is_empty() {
        text.chars().map(|c| c.to_string().into()).collect()
    } else {
        text.splitn(most, separator).map(Value::from).collect()
    }))
}

fn texts(list: &[Value]) -> Outcome<Vec<std::borrow::Cow<'_, str>>> {
    let wrong = |item| Fault::expected("each item", "a string, number or boolean", item);
    list.iter().map(|item| as_text(item).ok_or_else(|| wrong(item))).collect()
}

fn join(call: &mut Call) -> Outcome {
    call.args.resize(2, "".into());
    call.reserve(call.list(0)?.len().saturating_mul(call.text(1)?.len()))?;
    Ok(texts(call.list(0)?)?.join(call.text(1)?).into())
}

fn format(call: &mut Call) -> Outcome {
    let (mut rest, mut values) = (call.text(0)?, call.list(1)?.iter());
    let mut result = String::new();
    while let Some((before, after)) = rest.split_once('%') {
        result.push_str(before);
        let end = after.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(after.len());
        let (size, verb) = (&after[..end], after[end..].chars().next().unwrap_or(' '));
        rest = after.get(end + verb.len_utf8()..).unwrap_or_default();
        if (size, verb) == ("", '%') {
            result.push('%');
            continue;
        }
        let value = values.next().ok_or_else(|| Fault::data("`format` has too few values"))?;
        let number = if let Value::Number(number) = value { Some(number) } else { None };
        let whole = number.and_then(serde_json::Number::as_i64);
        let digits = |mark| size.strip_prefix(mark)?.parse::<u8>().ok().map(usize::from);
        let text = match (size, verb) {
            ("", 's') => as_text(value).map(String::from),
            ("", 'd') => whole.map(|n| n.to_string()),
            ("", 'x') => whole.map(|n| format!("{n:x}")),
            (_, 'd') => whole.zip(digits('0')).map(|(n, width)| format!("{n:0width$}")),
            (_, 'f') => number
                .and_then(serde_json::Number::as_f64)
                .zip(if size.is_empty() { Some(6) } else { digits('.') })
                .map(|(n, places)| format!("{n:.places$}")),
            _ => None,
        };
        result += &text.ok_or_else(|| {
            Fault::data(format!("`%{size}{verb}` cannot format {}", value.kind()))
                .with_help("the forms are %s, %d, %03d, %x, %f, %.2f and %%")
        })?;
    }
    match values.next() {
        Some(_) => Err(Fault::data("`format` has too many values")),
        None => Ok((result + rest).into()),
    }
}

thread_local! {
    /// Recent patterns, since each instance of a `forEach` asks for the same ones.
    static PATTERNS: RefCell<HashMap<String, Rc<regex::Regex>>> = RefCell::default();
}

fn pattern(call: &mut Call) -> Outcome<Rc<regex::Regex>> {
    // Compiling is far dearer than a step, and matching may take the product of both lengths.
    call.machine.spend(100)?;
    call.reserve(call.text(0)?.len().saturating_mul(1 + call.text(1)?.len() / 16))?;
    let source = call.text(1)?;
    if let Some(known) = PATTERNS.with_borrow(|known| known.get(source).cloned()) {
        return Ok(known);
    }
    let pattern =
        regex::RegexBuilder::new(source).size_limit(1 << 20).build().map_err(|error| {
            let error = error.to_string();
            let why = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Fault::data(format!("the pattern is no regular expression: {why}"))
        })?;
    let (source, pattern) = (source.to_owned(), Rc::new(pattern));
    PATTERNS.with_borrow_mut(|known| {
        if known.len() >= 16 {
            known.clear();
        }
        known.insert(source, pattern.clone());
    });
    Ok(pattern)
}

fn replace_matches(call: &mut Call) -> Outcome {
    let pattern = pattern(call)?;
    let (text, new) = (call.text(0)?, call.text(2)?);
    let written = pattern.find_iter(text).count().saturating_mul(new.len());
    let copied = new.matches('\\').count().saturating_mul(text.len());
    call.reserve(written.saturating_add(copied))?;
    let (text, new) = (call.text(0)?, call.text(2)?);
    let replaced = pattern.replace_all(text, |groups: &regex::Captures| {
        let (mut result, mut letters) = (String::new(), new.chars());
        while let Some(letter) = letters.next() {
            match (letter == '\\').then(|| letters.next()).flatten() {
                Some(digit @ '0'..='9') => {
                    result += groups.get(digit as usize - '0' as usize).map_or("", |m| m.as_str());
                }
                escaped => result.push(escaped.unwrap_or(letter)),
            }
        }
        result
    });
    Ok((*replaced).into())
}
