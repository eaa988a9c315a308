//! Sets or removes one entry in YAML text, and leaves the rest as it was written.

use std::ops::Range;

use isoform_model::Value;

use crate::yaml::{Entry, Kind, Node, Scalar};

/// The text of `document` with `value` at `keys`, or with that entry removed.
pub fn change(document: &Node, keys: &[&str], value: Option<&Value>) -> String {
    let mut text = document.span.file.text.clone();
    let edit = match value {
        Some(value) if document.is_null() => {
            let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
            Some((text.len()..text.len(), format!("{gap}{}\n", block(keys, value, 0))))
        }
        _ => within(&text, document, keys, value),
    };
    if let Some((range, new)) = edit.filter(|(range, _)| text.get(range.clone()).is_some()) {
        text.replace_range(range, &new);
    }
    text
}

type Edit = (Range<usize>, String);

fn within(text: &str, map: &Node, keys: &[&str], value: Option<&Value>) -> Option<Edit> {
    let (key, rest) = keys.split_first()?;
    let flow = text.get(map.span.range.start..)?.starts_with('{');
    let Some(entry) = map.entry(key) else { return insertion(text, map, flow, keys, value?) };
    let after_key = entry.key_span.range.end..end(text, entry);
    match (value, rest) {
        (_, [_, ..]) if matches!(entry.value.kind, Kind::Map(_)) => {
            within(text, &entry.value, rest, value)
        }
        (None, [_, ..]) => None,
        (None, []) if flow => {
            let after = text.get(after_key.end..)?;
            let comma =
                after.trim_start().strip_prefix(',').unwrap_or(after).trim_start_matches(' ');
            Some((entry.key_span.range.start..text.len() - comma.len(), String::new()))
        }
        (None, []) => {
            let lines = line_start(text, entry.key_span.range.start)..line_end(text, after_key.end);
            Some((lines.start..text.len().min(lines.end + 1), String::new()))
        }
        (Some(value), _) if flow || rest.is_empty() => {
            Some((after_key, format!(": {}", inline(rest, value))))
        }
        (Some(value), _) => {
            let line = after_key.end..line_end(text, after_key.end);
            let comment = text.get(line.clone())?;
            Some((after_key.start..line.end, format!(":{comment}\n{}", block(rest, value, 2))))
        }
    }
}

fn insertion(text: &str, map: &Node, flow: bool, keys: &[&str], value: &Value) -> Option<Edit> {
    let last = map.entries().iter().max_by_key(|entry| entry.key_span.range.start);
    if flow {
        let at = last.map_or(map.span.range.start + 1, |last| end(text, last));
        let comma = if last.is_some() { ", " } else { "" };
        let (key, rest) = keys.split_first()?;
        return Some((at..at, format!("{comma}{}: {}", quoted(key), inline(rest, value))));
    }
    let (start, at) = (last?.key_span.range.start, line_end(text, end(text, last?)));
    Some((at..at, format!("\n{}", block(keys, value, start - line_start(text, start)))))
}

/// Where an entry ends. An empty value has no place of its own.
fn end(text: &str, entry: &Entry) -> usize {
    let key_end = entry.key_span.range.end;
    match &entry.value.kind {
        Kind::Scalar(_) if entry.value.span.range.is_empty() => {
            text[key_end..].find(':').map_or(key_end, |colon| key_end + colon + 1)
        }
        _ => entry.value.span.range.end.max(key_end),
    }
}

fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |newline| newline + 1)
}

fn line_end(text: &str, at: usize) -> usize {
    text[at..].find('\n').map_or(text.len(), |newline| at + newline)
}

fn block(keys: &[&str], value: &Value, indent: usize) -> String {
    let line = |(depth, key): (usize, &&str)| {
        format!("{}{}:", " ".repeat(indent + 2 * depth), quoted(key))
    };
    let lines: Vec<_> = keys.iter().enumerate().map(line).collect();
    format!("{} {}", lines.join("\n"), inline(&[], value))
}

/// On one line, which is valid in either style.
pub fn inline(keys: &[&str], value: &Value) -> String {
    if let Some((key, rest)) = keys.split_first() {
        return format!("{{{}: {}}}", quoted(key), inline(rest, value));
    }
    match value {
        Value::String(text) => quoted(text),
        Value::List(items) => {
            let items: Vec<_> = items.iter().map(|item| inline(&[], item)).collect();
            format!("[{}]", items.join(", "))
        }
        Value::Map(map) => {
            let entry = |(key, value)| format!("{}: {}", quoted(key), inline(&[], value));
            format!("{{{}}}", map.iter().map(entry).collect::<Vec<_>>().join(", "))
        }
        other => crate::expr::as_text(other).map_or_else(|| "null".to_owned(), String::from),
    }
}

fn quoted(text: &str) -> String {
    let harmless = text.starts_with(char::is_alphanumeric)
        && text.chars().all(|c| c.is_alphanumeric() || "-_./+=@".contains(c));
    if harmless && Scalar::bare(text).is_ok_and(|scalar| scalar.value.as_str().is_some()) {
        return text.to_owned();
    }
    // JSON leaves these as they are, and YAML would not read them back.
    let escape = |c: char| match c {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.to_string(),
    };
    Value::from(text).to_string().chars().map(escape).collect()
}
