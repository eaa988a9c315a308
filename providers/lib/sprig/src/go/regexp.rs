//! Go's regular expressions, translated for `regex-lite`, which is small but stricter.

use std::collections::HashMap;

use isoform_template::Result;
use regex_lite::Regex;

use super::unicode;

/// Patterns in Go's syntax, each compiled once.
#[derive(Default)]
pub struct Regexes(HashMap<String, Regex>);

impl Regexes {
    pub(crate) fn get(&mut self, pattern: &str) -> Result<&Regex> {
        if !self.0.contains_key(pattern) {
            let regex = Regex::new(&translate(pattern))
                .map_err(|error| format!("error parsing regexp {pattern:?}: {error}"))?;
            self.0.insert(pattern.into(), regex);
        }
        Ok(&self.0[pattern])
    }

    /// Whether the pattern matches anywhere in the text.
    pub fn is_match(&mut self, pattern: &str, text: &str) -> Result<bool> {
        Ok(self.get(pattern)?.is_match(text))
    }
}

pub fn quote(text: &str) -> String {
    let backslash = |c| r"\.+*?()|[]{}^$".contains(c).then_some('\\');
    text.chars().flat_map(|c| backslash(c).into_iter().chain([c])).collect()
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
        let at_edge = class == Some(out.len()) || rest.starts_with(']');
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
            '-' if class.is_some() && (was_class || at_edge || out.ends_with('-')) => {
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
            let members = unicode::class(name, letter == 'P');
            (members.map_or_else(|| "\\p".into(), |members| bracket(&members)), rest)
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
