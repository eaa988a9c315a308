//! Go's regular expressions, translated for `regex-lite`, which is small but stricter.

use std::collections::HashMap;

use isoform_template::{ListType, Value, check_length};
use regex_lite::Regex;

use crate::Body::{Pure, Stateful};
use crate::{Function, Outcome, ok, unicode};

pub const FUNCTIONS: &[Function] = &[
    Function(
        "regexMatch",
        "ss",
        Stateful(|l, a, _| ok(l.regexes.is_match(a[0].str(), a[1].str()).unwrap_or(false))),
    ),
    Function(
        "mustRegexMatch",
        "ss",
        Stateful(|l, a, _| ok(l.regexes.is_match(a[0].str(), a[1].str())?)),
    ),
    Function(
        "regexFind mustRegexFind",
        "ss",
        Stateful(|l, a, _| {
            ok(l.regexes.get(a[0].str())?.find(a[1].str()).map_or("", |m| m.as_str()))
        }),
    ),
    Function(
        "regexFindAll mustRegexFindAll",
        "ssi",
        Stateful(|l, a, _| find_all(l.regexes.get(a[0].str())?, a)),
    ),
    Function(
        "regexReplaceAll mustRegexReplaceAll",
        "sss",
        Stateful(|l, a, _| replace(l.regexes.get(a[0].str())?, a, true)),
    ),
    Function(
        "regexReplaceAllLiteral mustRegexReplaceAllLiteral",
        "sss",
        Stateful(|l, a, _| replace(l.regexes.get(a[0].str())?, a, false)),
    ),
    Function(
        "regexSplit mustRegexSplit",
        "ssi",
        Stateful(|l, a, _| split(l.regexes.get(a[0].str())?, a)),
    ),
    Function("regexQuoteMeta", "s", Pure(|a| ok(quote(a[0].str())))),
];

/// Patterns in Go's syntax, each compiled once.
#[derive(Default)]
pub struct Regexes(HashMap<String, Regex>);

impl Regexes {
    fn get(&mut self, pattern: &str) -> Outcome<&Regex> {
        if !self.0.contains_key(pattern) {
            let regex = Regex::new(&translate(pattern))
                .map_err(|error| format!("error parsing regexp {pattern:?}: {error}"))?;
            self.0.insert(pattern.into(), regex);
        }
        Ok(&self.0[pattern])
    }

    /// Whether the pattern matches anywhere in the text.
    pub fn is_match(&mut self, pattern: &str, text: &str) -> Outcome<bool> {
        Ok(self.get(pattern)?.is_match(text))
    }
}

pub fn quote(text: &str) -> String {
    text.chars()
        .flat_map(|c| r"\.+*?()|[]{}^$".contains(c).then_some('\\').into_iter().chain([c]))
        .collect()
}

fn is_repetition(text: &str) -> bool {
    let Some((counts, _)) = text.split_once('}') else { return false };
    let (low, high) = counts.split_once(',').unwrap_or((counts, ""));
    !low.is_empty() && low.bytes().chain(high.bytes()).all(|b| b.is_ascii_digit())
}

fn translate(pattern: &str) -> String {
    let (mut out, mut rest) = (String::new(), pattern);
    // Where the open bracket's members start in `out`, and whether the last was itself a class.
    let (mut class, mut after_class) = (None, false);
    while let Some(c) = rest.chars().next() {
        rest = rest.split_at(c.len_utf8()).1;
        let was_class = std::mem::take(&mut after_class);
        match c {
            '\\' => {
                let Some(next) = rest.chars().next() else { return out + "\\" };
                rest = rest.split_at(next.len_utf8()).1;
                after_class = "dDsSwWpP".contains(next);
                rest = escape(next, rest, class.is_some(), &mut out);
            }
            '[' if class.is_none() => {
                out.push(c);
                if let Some(members) = rest.strip_prefix('^') {
                    out.push('^');
                    rest = members;
                }
                class = Some(out.len());
            }
            '[' if rest.starts_with(':') && rest.contains(":]") => {
                let (name, after) = rest.split_once(":]").unwrap_or_default();
                out.extend(["[", name, ":]"]);
                (rest, after_class) = (after, true);
            }
            ']' if class.is_some_and(|start| start < out.len()) => {
                out.push(c);
                class = None;
            }
            '-' if class.is_some()
                && (was_class
                    || class == Some(out.len())
                    || rest.starts_with(']')
                    || out.ends_with('-')) =>
            {
                out += "\\x2d"
            }
            '[' | ']' | '&' | '~' if class.is_some() => out.extend(['\\', c]),
            '{' if class.is_none() && !is_repetition(rest) => out += "\\{",
            _ => out.push(c),
        }
    }
    out
}

/// Translates the escape `\letter`, and returns what is left of the pattern.
fn escape<'a>(letter: char, rest: &'a str, in_class: bool, out: &mut String) -> &'a str {
    let braced = rest.strip_prefix('{').and_then(|rest| rest.split_once('}'));
    let bracket = |members: &str| if in_class { members.into() } else { format!("[{members}]") };
    let (text, rest) = match (letter, braced) {
        ('Q', _) => {
            let (literal, rest) = rest.split_once("\\E").unwrap_or((rest, ""));
            (quote(literal), rest)
        }
        ('x', Some((code, rest))) => (format!("\\x{{{code}}}"), rest),
        ('p' | 'P', _) => {
            let (name, rest) = braced.or(rest.split_at_checked(1)).unwrap_or_default();
            (
                unicode::class(name, letter == 'P')
                    .map_or_else(|| "\\p".into(), |members| bracket(&members)),
                rest,
            )
        }
        // `regex-lite` has no negated classes inside brackets.
        ('S', _) => (bracket(r"\x00-\x08\x0b\x0e-\x1f!-\x{10ffff}"), rest),
        ('D', _) => (bracket(r"\x00-/:-\x{10ffff}"), rest),
        ('W', _) => (bracket(r"\x00-/:-@\[-\^`\{-\x{10ffff}"), rest),
        _ if letter.is_ascii() && !letter.is_ascii_alphanumeric() => {
            (format!("\\x{:02x}", u32::from(letter)), rest)
        }
        _ => (format!("\\{letter}"), rest),
    };
    *out += &text;
    rest
}

fn limit(value: &Value) -> usize {
    usize::try_from(value.int()).unwrap_or(usize::MAX)
}

/// With `nil`, no parts make a nil slice rather than an empty one.
fn strings(parts: Vec<&str>, nil: bool) -> Outcome {
    crate::check_count(parts.len())?;
    Ok(Value::list(if nil && parts.is_empty() { ListType::Nil } else { ListType::Strings }, parts))
}

fn find_all(regex: &Regex, a: &[Value]) -> Outcome {
    strings(
        regex.find_iter(a[1].str()).take(limit(&a[2])).map(|found| found.as_str()).collect(),
        true,
    )
}

fn replace(regex: &Regex, a: &[Value], expand: bool) -> Outcome {
    let (text, mut out, mut done) = (a[1].str(), String::new(), 0);
    for groups in regex.captures_iter(text) {
        let Some(found) = groups.get(0) else { continue };
        out += &text[done..found.start()];
        if expand {
            groups.expand(a[2].str(), &mut out)
        } else {
            out += a[2].str()
        }
        done = found.end();
        check_length(out.len())?;
    }
    ok(out + &text[done..])
}

fn split(regex: &Regex, a: &[Value]) -> Outcome {
    let (text, limit) = (a[1].str(), limit(&a[2]));
    let (mut parts, mut start, mut end) = (Vec::new(), 0, 0);
    for found in regex.find_iter(text).take(limit) {
        if parts.len() + 1 >= limit {
            break;
        }
        end = found.start();
        parts.extend((found.end() != 0).then(|| &text[start..end]));
        start = found.end();
    }
    if limit > 0 && (end != text.len() || text.is_empty() && !a[0].str().is_empty()) {
        parts.push(&text[start..]);
    }
    strings(parts, limit == 0)
}
