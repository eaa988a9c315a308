//! Functions of strings. Positions count characters.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use isoform_model::Value;
use regex::{Captures, Regex, RegexBuilder};
use sha2::{Digest, Sha256};

use super::call::{Call, Function, deep};
use crate::expr::error::{Error, Result};
use crate::expr::values::as_text;

pub const FUNCTIONS: &[Function] = &[
    deep("string(value)", |call| {
        let text = as_text(&call.args[0]).map(|text| Value::from(&*text));
        let wrong = || call.wrong(0, "a string, number or boolean");
        text.ok_or_else(|| wrong().with_help("json.encode(value) makes text of anything"))
    }),
    deep("contains(text, part)", |call| Ok(call.text(0)?.contains(call.text(1)?).into())),
    deep("startsWith(text, prefix)", |call| Ok(call.text(0)?.starts_with(call.text(1)?).into())),
    deep("endsWith(text, suffix)", |call| Ok(call.text(0)?.ends_with(call.text(1)?).into())),
    deep("lowerAscii(text)", |call| Ok(call.text(0)?.to_ascii_lowercase().into())),
    deep("upperAscii(text)", |call| Ok(call.text(0)?.to_ascii_uppercase().into())),
    deep("trim(text)", |call| Ok(call.text(0)?.trim().into())),
    deep("trimPrefix(text, prefix)", |call| {
        Ok(call.text(0)?.strip_prefix(call.text(1)?).unwrap_or(call.text(0)?).into())
    }),
    deep("trimSuffix(text, suffix)", |call| {
        Ok(call.text(0)?.strip_suffix(call.text(1)?).unwrap_or(call.text(0)?).into())
    }),
    deep("indexOf(text, part)", |call| position(call, |text, part| text.find(part))),
    deep("lastIndexOf(text, part)", |call| position(call, |text, part| text.rfind(part))),
    deep("charAt(text, index)", |call| {
        let index = call.count(1, 0)?;
        substring(call.text(0)?, index, index.saturating_add(1))
    }),
    deep("substring(text, start, end?)", |call| {
        substring(call.text(0)?, call.count(1, 0)?, call.count(2, call.text(0)?.chars().count())?)
    }),
    deep("truncate(text, length)", |call| {
        Ok(call.text(0)?.chars().take(call.count(1, 0)?).collect::<String>().into())
    }),
    deep("replace(text, old, new, count?)", |call| {
        let (text, old, new) = (call.text(0)?, call.text(1)?, call.text(2)?);
        let found = text.matches(old).count();
        call.reserve(found.saturating_mul(new.len()))?;
        Ok(text.replacen(old, new, call.count(3, found)?).into())
    }),
    deep("split(text, separator, count?)", split),
    deep("join(list, separator?)", join),
    deep("indent(text, spaces)", |call| {
        let spaces = call.count(1, 0)?;
        call.reserve(spaces.saturating_mul(call.text(0)?.matches('\n').count() + 1))?;
        Ok(call.text(0)?.replace('\n', &format!("\n{}", " ".repeat(spaces))).into())
    }),
    deep("format(text, list)", format),
    deep("slug(text)", |call| Ok(slug(call.text(0)?).into())),
    deep("matches(text, pattern)", |call| Ok(pattern(call)?.is_match(call.text(0)?).into())),
    deep("regex.extract(text, pattern)", |call| {
        let found = pattern(call)?.captures(call.text(0)?);
        let part = found.and_then(|groups| groups.get(usize::from(groups.len() > 1)));
        Ok(part.map_or(Value::Null, |part| part.as_str().into()))
    }),
    deep("regex.replace(text, pattern, new)", replace_matches),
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

fn position(call: &Call, find: fn(&str, &str) -> Option<usize>) -> Result {
    let text = call.text(0)?;
    let found = find(text, call.text(1)?).map(|at| text[..at].chars().count());
    Ok(found.map_or((-1).into(), |at| Value::Number(at.into())))
}

fn substring(text: &str, start: usize, end: usize) -> Result {
    let length = text.chars().count();
    if start > end || end > length {
        let message = format!("{start} to {end} lies outside a text of {length} characters");
        return Err(Error::data(message).with_help("truncate(text, length) takes any length"));
    }
    Ok(text.chars().take(end).skip(start).collect::<String>().into())
}

fn split(call: &Call) -> Result {
    let (text, separator, most) = (call.text(0)?, call.text(1)?, call.count(2, usize::MAX)?);
    call.context.spend(text.matches(separator).count())?;
    Ok(Value::List(if separator.is_empty() {
        text.chars().map(|c| c.to_string().into()).collect()
    } else {
        text.splitn(most, separator).map(Value::from).collect()
    }))
}

fn join(call: &Call) -> Result {
    let (list, separator) = (call.list(0)?, if call.args.len() > 1 { call.text(1)? } else { "" });
    call.reserve(list.len().saturating_mul(separator.len()))?;
    let wrong = |item| Error::expected("each item", "a string, number or boolean", item);
    let texts = list.iter().map(|item| as_text(item).ok_or_else(|| wrong(item)));
    Ok(texts.collect::<Result<Vec<_>>>()?.join(separator).into())
}

fn format(call: &Call) -> Result {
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
        let value = values.next().ok_or_else(|| Error::data("`format` has too few values"))?;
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
            Error::data(format!("`%{size}{verb}` cannot format {}", value.kind()))
                .with_help("the forms are %s, %d, %03d, %x, %f, %.2f and %%")
        })?;
    }
    match values.next() {
        Some(_) => Err(Error::data("`format` has too many values")),
        None => Ok((result + rest).into()),
    }
}

thread_local! {
    /// Recent patterns, since each instance of a `forEach`, and each object that policies check,
    /// asks for the same ones.
    static PATTERNS: RefCell<HashMap<String, Rc<Regex>>> = RefCell::default();
}

fn pattern(call: &Call) -> Result<Rc<Regex>> {
    // Compiling is far dearer than a step, and matching may take the product of both lengths.
    call.context.spend(100)?;
    call.reserve(call.text(0)?.len().saturating_mul(1 + call.text(1)?.len() / 16))?;
    let source = call.text(1)?;
    if let Some(known) = PATTERNS.with_borrow(|known| known.get(source).cloned()) {
        return Ok(known);
    }
    let pattern = RegexBuilder::new(source).size_limit(1 << 20).build().map_err(|error| {
        let error = error.to_string();
        let why = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Error::data(format!("the pattern is no regular expression: {why}"))
    })?;
    let pattern = Rc::new(pattern);
    PATTERNS.with_borrow_mut(|known| {
        if known.len() >= 128 {
            known.clear();
        }
        known.insert(source.to_owned(), pattern.clone());
    });
    Ok(pattern)
}

fn replace_matches(call: &Call) -> Result {
    let pattern = pattern(call)?;
    let (text, new) = (call.text(0)?, call.text(2)?);
    let written = pattern.find_iter(text).count().saturating_mul(new.len());
    let copied = new.matches('\\').count().saturating_mul(text.len());
    call.reserve(written.saturating_add(copied))?;
    let replaced = pattern.replace_all(text, |groups: &Captures| {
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
