//! Values for people: as compact as stays readable, with secrets masked.

use isoform_model::{Path, Step, Value, printable};
use isoform_project::words::is_naming_key;

use super::{Cleaner, name};

/// How wide a list or map may be and still stand on one line.
pub const INLINE: usize = 64;

/// The value on one line, unless it is a text of several lines or a collection wider than `room`.
pub fn inline(value: &Value, room: usize, cleaner: &Cleaner) -> Option<String> {
    let mut text = String::new();
    write_inline(value, room, cleaner, &mut text).map(|()| text)
}

fn write_inline(value: &Value, room: usize, cleaner: &Cleaner, text: &mut String) -> Option<()> {
    let item = |label: String, item: &Value, first: bool, text: &mut String| {
        text.push_str(if first { "" } else { ", " });
        text.push_str(&label);
        let fits = !matches!(item, Value::String(own) if own.len() > room);
        fits.then(|| write_inline(item, room, cleaner, text))??;
        (text.len() < room).then_some(())
    };
    match value {
        Value::String(own) if own.trim_end_matches('\n').contains('\n') => return None,
        Value::String(own) => text.push_str(&quoted(own, cleaner)),
        Value::List(items) => {
            text.push('[');
            for (position, value) in items.iter().enumerate() {
                item(String::new(), value, position == 0, text)?;
            }
            text.push(']');
        }
        Value::Map(map) => {
            text.push('{');
            for (position, (key, value)) in map.iter().enumerate() {
                item(format!("{}: ", name(key)), value, position == 0, text)?;
            }
            if map.is_open() {
                text.push_str(if map.is_empty() { "..." } else { ", ..." });
            }
            text.push('}');
        }
        other => text.push_str(&other.to_string()),
    }
    Some(())
}

/// Text in quotes, on one line.
pub fn quoted(text: &str, cleaner: &Cleaner) -> String {
    printable(&Value::from(&*cleaner.scrub(text)).to_string()).into_owned()
}

/// `path: value`, on as many lines as it takes.
pub fn tree(path: &Path, value: &Value, cleaner: &Cleaner) -> Vec<String> {
    let mut lines = Vec::new();
    write_tree(path.clone(), value, "", cleaner, &mut lines);
    lines
}

/// A [`tree`] for each entry of a map.
pub fn entries(map: &Value, cleaner: &Cleaner) -> Vec<String> {
    parts(map).into_iter().flat_map(|(step, item)| tree(&Path(vec![step]), item, cleaner)).collect()
}

fn write_tree(path: Path, value: &Value, indent: &str, cleaner: &Cleaner, lines: &mut Vec<String>) {
    let mut parts = parts(value);
    // `a: {b: {c: 1}}` reads better as `a.b.c: 1`.
    if let (Value::Map(map), [(step, only)]) = (value, &parts[..])
        && !map.is_open()
    {
        return write_tree(path.join(step.clone()), only, indent, cleaner, lines);
    }
    let label = if path.0.is_empty() { "value".to_owned() } else { name(&path) };
    let room = INLINE.saturating_sub(indent.len() + label.len());
    if let Some(text) = inline(value, room, cleaner) {
        return lines.push(format!("{indent}{label}: {text}"));
    }
    let deeper = format!("{indent}  ");
    match value {
        Value::String(text) => {
            lines.push(format!("{indent}{label}: |"));
            lines.extend(cleaner.text(text).lines().map(|line| format!("{deeper}{line}")));
        }
        Value::List(_) => {
            for (step, item) in parts {
                write_tree(path.join(step), item, indent, cleaner, lines);
            }
        }
        _ => {
            lines.push(format!("{indent}{label}:"));
            // What a thing is called comes before what it is like.
            parts.sort_by_key(|(step, _)| !matches!(step, Step::Key(key) if is_naming_key(key)));
            for (step, item) in parts {
                write_tree(Path(vec![step]), item, &deeper, cleaner, lines);
            }
            if value.as_map().is_some_and(|map| map.is_open()) {
                lines.push(format!("{deeper}... (more known after apply)"));
            }
        }
    }
}

/// The items or entries of a value that is not secret.
fn parts(value: &Value) -> Vec<(Step, &Value)> {
    match value {
        Value::List(items) => items.iter().enumerate().map(|(i, v)| (Step::Index(i), v)).collect(),
        Value::Map(map) => map.iter().map(|(key, v)| (Step::Key(key.to_owned()), v)).collect(),
        _ => Vec::new(),
    }
}
