//! Changes of case. Go maps one character to one, so `ß` stays as it is.
//!
//! `heck` cuts words elsewhere and drops punctuation, where Sprig's `snakecase` makes `http_2xx` of
//! `http2xx` and leaves `a.b/c` alone.

use isoform_template::{Result, Value};

use crate::function::{Function, ok, pure};

pub const FUNCTIONS: &[Function] = &[
    pure("upper", "s", |a| map(a, |_, c| Some(upper(c)))),
    pure("lower", "s", |a| map(a, |_, c| Some(lower(c)))),
    pure("title", "s", |a| map(a, |last, c| Some(if ends_word(last) { upper(c) } else { c }))),
    pure("untitle", "s", |a| {
        map(a, |last, c| Some(if starts_word(last, c) { lower(c) } else { c }))
    }),
    pure("initials", "s", |a| map(a, |last, c| starts_word(last, c).then_some(c))),
    pure("swapcase", "s", |a| {
        map(a, |_, c| Some(if c.is_uppercase() { lower(c) } else { upper(c) }))
    }),
    pure("camelcase", "s", |a| ok(pascal(a[0].str()))),
    pure("snakecase", "s", |a| ok(joined(a[0].str(), '_'))),
    pure("kebabcase", "s", |a| ok(joined(a[0].str(), '-'))),
];

fn upper(c: char) -> char {
    let mut mapped = c.to_uppercase();
    if mapped.len() == 1 { mapped.next().unwrap_or(c) } else { c }
}

fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

fn starts_word(last: char, c: char) -> bool {
    last.is_whitespace() && !c.is_whitespace()
}

fn ends_word(c: char) -> bool {
    c.is_whitespace() || c.is_ascii() && !c.is_ascii_alphanumeric() && c != '_'
}

/// Maps each character, given the one before it.
fn map(a: &[Value], one: fn(char, char) -> Option<char>) -> Result {
    let text = a[0].str();
    let pairs = std::iter::once(' ').chain(text.chars()).zip(text.chars());
    ok(pairs.filter_map(|(last, c)| one(last, c)).collect::<String>())
}

fn is_connector(c: char) -> bool {
    c == '-' || c == '_' || c.is_whitespace()
}

fn pascal(text: &str) -> String {
    let body = text.trim_start_matches(is_connector);
    let mut out = text.split_at(text.len() - body.len()).0.to_owned();
    let mut chars = body.chars();
    let Some(first) = chars.next() else {
        return out + text.get(text.len().saturating_sub(1)..).unwrap_or("");
    };
    let (mut held, mut in_capitals) = (upper(first), first.is_uppercase());
    for c in chars {
        let before = std::mem::replace(&mut held, c);
        if is_connector(before) && !is_connector(c) {
            (held, in_capitals) = (upper(c), c.is_uppercase());
            continue;
        }
        in_capitals &= c.is_uppercase();
        if in_capitals {
            held = lower(c);
        }
        out.push(before);
    }
    out.push(held);
    out
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Connector,
    Punctuation,
    Upper,
    Lower,
    Number,
    Other,
}

fn class(c: char) -> Class {
    match c {
        _ if is_connector(c) => Class::Connector,
        _ if c.is_ascii_punctuation() && !"$+<=>^`|~".contains(c) => Class::Punctuation,
        _ if c.is_uppercase() => Class::Upper,
        _ if c.is_alphabetic() && !('\u{3400}'..='\u{9fcc}').contains(&c) => Class::Lower,
        _ if c.is_numeric() => Class::Number,
        _ => Class::Other,
    }
}

/// Splits `HTTPServer2x` into `HTTP`, `Server`, `2` and `x`.
fn words(mut chars: &[char]) -> Vec<(Class, &[char])> {
    let mut words = Vec::new();
    while let Some(&first) = chars.first() {
        let kind = class(first);
        let run = |from: usize, kind: Class| {
            let same =
                |c: &&char| class(**c) == kind || kind == Class::Punctuation && "-_".contains(**c);
            from + chars[from..].iter().take_while(same).count()
        };
        let end = match run(1, kind) {
            1 if kind == Class::Upper => run(1, Class::Lower),
            end if kind == Class::Upper && run(end, Class::Lower) > end => end - 1,
            end => end,
        };
        words.push((kind, &chars[..end]));
        chars = &chars[end..];
    }
    words
}

fn joined(text: &str, connector: char) -> String {
    let chars: Vec<_> = text.chars().collect();
    let words = words(&chars);
    let kind_at = |at: usize| words.get(at).map(|word| word.0);
    let mut out = String::new();
    // Inside a word that began with a number, such as `2xx`.
    let mut numbered = false;
    for (at, &(kind, word)) in words.iter().enumerate() {
        let before = at.checked_sub(1).and_then(kind_at);
        let apart = match (before, kind) {
            (None | Some(Class::Connector | Class::Punctuation), _)
            | (_, Class::Connector | Class::Punctuation) => false,
            (_, Class::Lower | Class::Number) if numbered => false,
            (_, Class::Number) => kind_at(at + 1) == Some(Class::Lower),
            _ => true,
        };
        let starts = apart || matches!(before, None | Some(Class::Connector | Class::Punctuation));
        numbered = kind == Class::Number && starts
            || numbered && matches!(kind, Class::Lower | Class::Number);
        out.extend(apart.then_some(connector));
        let written = |&c| if kind == Class::Connector { connector } else { lower(c) };
        out.extend(word.iter().map(written));
    }
    out
}
