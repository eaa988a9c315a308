//! Values to text, byte for byte as Helm's `toYaml` writes it: charts hash that text.

use std::cmp::Ordering;
use std::fmt::Write as _;

use serde_json::Value;

use crate::resolve;

const WIDTH: usize = 80;
const LONGEST_SIMPLE_KEY: usize = 128;

pub(crate) const ESCAPES: [(u8, char); 15] = [
    (b'0', '\0'),
    (b'a', '\x07'),
    (b'b', '\x08'),
    (b't', '\t'),
    (b'n', '\n'),
    (b'v', '\x0b'),
    (b'f', '\x0c'),
    (b'r', '\r'),
    (b'e', '\x1b'),
    (b'"', '"'),
    (b'\\', '\\'),
    (b'N', '\u{85}'),
    (b'_', '\u{a0}'),
    (b'L', '\u{2028}'),
    (b'P', '\u{2029}'),
];

/// Writes one document, ending in a newline (which Helm's `toYaml` then drops).
pub fn to_string(value: &Value) -> String {
    Emitter::default().document(value)
}

/// Writes as Helm's `toYamlPretty` does: lists are indented and long lines are not folded.
pub fn to_pretty_string(value: &Value) -> String {
    Emitter { pretty: true, ..Emitter::default() }.document(value)
}

#[derive(Default)]
struct Emitter {
    out: String,
    pretty: bool,
    column: usize,
    /// Whether the line holds more than indentation and the indicators `-`, `?` and `:`.
    has_content: bool,
}

fn is_printable(c: char) -> bool {
    matches!(c, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}')
        && !matches!(c, '\u{feff}' | '\u{2028}' | '\u{2029}')
}

fn can_be_plain(text: &str) -> bool {
    let indicator = match text.as_bytes() {
        [b'-' | b'?'] | [b'-' | b'?', b' ', ..] => true,
        [b'-', b'-', b'-', ..] | [b'.', b'.', b'.', ..] => true,
        [first, ..] => b" #,[]{}&*!|>'\"%@`".contains(first),
        [] => true,
    };
    !indicator
        && !text.ends_with([' ', ':'])
        && !text.as_bytes().windows(2).any(|pair| pair == b": " || pair == b" #")
}

/// Orders runs of digits by value, and anything else before a letter.
fn natural(a: &str, b: &str) -> Ordering {
    let Some(((at, x), y)) = a.char_indices().zip(b.chars()).find(|((_, x), y)| x != y) else {
        return a.len().cmp(&b.len());
    };
    match (x.is_alphabetic(), y.is_alphabetic()) {
        (true, true) => return x.cmp(&y),
        (false, false) => {}
        (left, right) => return left.cmp(&right),
    }
    let inside_number = (x == '0' || y == '0')
        && a.bytes().take(at).rev().take_while(u8::is_ascii_digit).any(|digit| digit != b'0');
    let number = |text: &str| {
        let digits = text.bytes().skip(at).take_while(u8::is_ascii_digit);
        digits.fold((i64::from(inside_number), 0), |(value, length), digit| {
            (value.wrapping_mul(10).wrapping_add(i64::from(digit - b'0')), length + 1)
        })
    };
    number(a).cmp(&number(b)).then(x.cmp(&y))
}

/// A merge sort, because `natural` is not a total order and the standard sort may panic on that.
fn sort_entries(entries: &mut [(&String, &Value)]) {
    if entries.is_sorted_by(|a, b| natural(a.0, b.0).is_le()) {
        return;
    }
    let mut copy = entries.to_vec();
    let (left, right) = copy.split_at_mut(entries.len() / 2);
    sort_entries(left);
    sort_entries(right);
    let (mut left, mut right) = (left.iter().peekable(), right.iter().peekable());
    for slot in entries {
        let next = match (left.peek(), right.peek()) {
            (Some(a), Some(b)) if natural(a.0, b.0).is_gt() => right.next(),
            _ => left.next().or_else(|| right.next()),
        };
        *slot = next.copied().unwrap_or(*slot);
    }
}

impl Emitter {
    fn document(mut self, value: &Value) -> String {
        self.node(value, None, false);
        self.start_line(0);
        self.out
    }

    fn put(&mut self, text: &str) {
        self.out.push_str(text);
        self.column += text.chars().count();
        self.has_content = true;
    }

    /// Writes text after a separating space, unless it opens the line.
    fn word(&mut self, text: &str) {
        if self.column > 0 && !self.out.ends_with(' ') {
            self.put(" ");
        }
        self.put(text);
    }

    fn newline(&mut self) {
        self.out.push('\n');
        (self.column, self.has_content) = (0, false);
    }

    fn start_line(&mut self, indent: usize) {
        if self.has_content || self.column > indent {
            self.newline();
        }
        self.out.extend(std::iter::repeat_n(' ', indent - self.column));
        self.column = indent;
    }

    fn indicator(&mut self, indent: usize, text: &str) {
        self.start_line(indent);
        self.put(text);
        self.has_content = false;
    }

    fn node(&mut self, value: &Value, parent: Option<usize>, in_map: bool) {
        let indent = parent.map_or(0, |parent| parent + 2);
        match value {
            Value::Null => self.word("null"),
            Value::Bool(value) => self.word(if *value { "true" } else { "false" }),
            Value::Number(number) => self.word(&match number.as_f64() {
                Some(value) if number.is_f64() => match resolve::as_whole(value) {
                    Some(whole) if !self.pretty => whole.to_string(),
                    _ => resolve::format_float(value),
                },
                _ => number.to_string(),
            }),
            Value::String(text) => self.string(text, indent.max(2), !self.pretty),
            Value::Array(items) if items.is_empty() => self.word("[]"),
            Value::Object(map) if map.is_empty() => self.word("{}"),
            Value::Array(items) => {
                let indent =
                    if in_map && self.has_content && !self.pretty { indent - 2 } else { indent };
                for item in items {
                    self.indicator(indent, "-");
                    self.node(item, Some(indent), false);
                }
            }
            Value::Object(map) => {
                let mut entries: Vec<_> = map.iter().collect();
                sort_entries(&mut entries);
                for (key, value) in entries {
                    if key.len() <= LONGEST_SIMPLE_KEY && !key.contains(['\n', '\r']) {
                        self.start_line(indent);
                        self.string(key, indent + 2, false);
                        self.put(":");
                    } else {
                        self.indicator(indent, "?");
                        self.string(key, indent + 2, true);
                        self.indicator(indent, ":");
                    }
                    self.node(value, Some(indent), true);
                }
            }
        }
    }

    fn string(&mut self, text: &str, indent: usize, fold: bool) {
        if !text.chars().all(is_printable) {
            self.double_quoted(text, indent, fold);
        } else if text.contains('\n') {
            if text.ends_with(' ') || text.contains(" \n") {
                self.double_quoted(text, indent, fold);
            } else {
                self.literal(text, indent);
            }
        } else if resolve::is_ambiguous(text) {
            self.double_quoted(text, indent, fold);
        } else if can_be_plain(text) {
            self.word("");
            self.folded(text, indent, fold);
        } else {
            self.word("'");
            self.folded(&text.replace('\'', "''"), indent, fold);
            self.put("'");
        }
    }

    /// Breaks the line at lone spaces beyond the width.
    fn folded(&mut self, text: &str, indent: usize, fold: bool) {
        if !fold || self.column + text.len() <= WIDTH {
            return self.put(text);
        }
        let mut previous = None;
        for word in text.split(' ') {
            match previous.replace(word) {
                Some(last) if self.column > WIDTH && !last.is_empty() && !word.is_empty() => {
                    self.start_line(indent);
                }
                Some(_) => self.put(" "),
                None => {}
            }
            self.put(word);
        }
    }

    fn double_quoted(&mut self, text: &str, indent: usize, fold: bool) {
        self.word("\"");
        let mut chars = text.chars().peekable();
        let mut after_word = false;
        while let Some(c) = chars.next() {
            if !is_printable(c) || matches!(c, '\n' | '"' | '\\') {
                let start = self.out.len();
                let code = u32::from(c);
                // Writing to a string cannot fail.
                let _ = match ESCAPES.iter().find(|(_, named)| *named == c) {
                    Some(&(name, _)) => write!(self.out, "\\{}", char::from(name)),
                    None if code <= 0xff => write!(self.out, "\\x{code:02X}"),
                    None if code <= 0xffff => write!(self.out, "\\u{code:04X}"),
                    None => write!(self.out, "\\U{code:08X}"),
                };
                self.column += self.out.len() - start;
            } else if c == ' '
                && fold
                && after_word
                && self.column > WIDTH
                && chars.peek().is_some()
            {
                self.has_content = true;
                self.start_line(indent);
                if chars.peek() == Some(&' ') {
                    self.put("\\");
                }
            } else {
                self.out.push(c);
                self.column += 1;
            }
            after_word = c != ' ';
        }
        self.put("\"");
    }

    fn literal(&mut self, text: &str, indent: usize) {
        self.word(if text.starts_with([' ', '\n']) { "|2" } else { "|" });
        if !text.ends_with('\n') {
            self.put("-");
        } else if text == "\n" || text.ends_with("\n\n") {
            self.put("+");
        }
        for line in text.split('\n') {
            self.newline();
            if !line.is_empty() {
                self.start_line(indent);
                self.put(line);
            }
        }
    }
}
