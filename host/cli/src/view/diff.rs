//! The fields that differ.

use std::time::Duration;

use isoform_model::{MASK, Step, Value};
use isoform_project::FieldChange;
use isoform_project::words::{is_naming_key, plural};
use similar::{ChangeTag, TextDiff};

use super::value::{INLINE, inline, quoted, tree};
use super::{Cleaner, Line, Tone, name};

/// How much of a new object a brief plan shows.
const BRIEF_LINES: usize = 16;
const BRIEF_COLUMNS: usize = 160;

/// Unchanged lines around a change in a text.
const CONTEXT: usize = 2;

/// What a new object will be; unless `full`, only the start of it.
pub fn creation(changes: &[FieldChange], indent: &str, full: bool, cleaner: &Cleaner) -> Vec<Line> {
    let mut fields: Vec<_> = changes.iter().collect();
    fields
        .sort_by_key(|field| !matches!(&field.path.0[..], [Step::Key(key)] if is_naming_key(key)));
    let lines_of = |field: &&FieldChange| Some(tree(&field.path, field.after.as_ref()?, cleaner));
    let all: Vec<String> = fields.iter().filter_map(lines_of).flatten().collect();
    let shown = if full || all.len() <= BRIEF_LINES + 1 { all.len() } else { BRIEF_LINES };
    let columns = if full { usize::MAX } else { BRIEF_COLUMNS };
    let line = |text: &String| {
        let cut = text.char_indices().nth(columns).map(|(end, _)| format!("{}...", &text[..end]));
        Line::new(Tone::Plain, format!("{indent}{}", cut.as_ref().unwrap_or(text)))
    };
    let mut lines: Vec<Line> = all[..shown].iter().map(line).collect();
    if shown < all.len() {
        let more = plural(all.len() - shown, "more line");
        lines.push(Line::new(Tone::Faint, format!("{indent}... {more} (--full shows all)")));
    }
    lines
}

/// Every difference, in full.
pub fn fields(changes: &[FieldChange], indent: &str, cleaner: &Cleaner) -> Vec<Line> {
    let mut lines: Vec<Line> = changes.iter().flat_map(|change| field(change, cleaner)).collect();
    lines.iter_mut().for_each(|line| line.text.insert_str(0, indent));
    lines
}

fn field(change: &FieldChange, cleaner: &Cleaner) -> Vec<Line> {
    let FieldChange { path, before, after } = change;
    let side = |value: &Option<Value>, sign: char, tone: Tone| {
        let lines = value.iter().flat_map(|value| tree(path, value, cleaner));
        lines.map(|line| Line::new(tone, format!("{sign} {line}"))).collect::<Vec<_>>()
    };
    let both = || [side(before, '-', Tone::Removed), side(after, '+', Tone::Added)].concat();
    let (Some(old), Some(new)) = (before, after) else { return both() };
    let label = name(path);
    let heading = |rest: &str| Line::new(Tone::Changed, format!("~ {label}:{rest}"));
    let pair = |old: &str, new: &str| {
        if old.len() + new.len() <= INLINE {
            return vec![heading(&format!(" {old} -> {new}"))];
        }
        let old = Line::new(Tone::Removed, format!("    - {old}"));
        vec![heading(""), old, Line::new(Tone::Added, format!("    + {new}"))]
    };
    match (inline(old, INLINE, cleaner), inline(new, INLINE, cleaner), old, new) {
        (Some(old), Some(new), ..) => pair(&old, &new),
        (.., Value::String(old), Value::String(new)) => {
            let (before, after) = (cleaner.scrub(old), cleaner.scrub(new));
            if before == after {
                pair(MASK, MASK)
            } else if before.lines().eq(after.lines()) {
                line_ends(&before, &after, cleaner).map_or_else(both, |(old, new)| pair(&old, &new))
            } else {
                [vec![heading("")], text(&before, &after)].concat()
            }
        }
        _ => both(),
    }
}

/// The first line that differs, of texts that differ only in how their lines end.
fn line_ends(old: &str, new: &str, cleaner: &Cleaner) -> Option<(String, String)> {
    let mut pairs = old.split_inclusive('\n').zip(new.split_inclusive('\n'));
    let (old, new) = pairs.find(|(old, new)| old != new)?;
    Some((format!("... {}", quoted(old, cleaner)), format!("... {}", quoted(new, cleaner))))
}

/// A line diff of texts that hold no secret.
fn text(old: &str, new: &str) -> Vec<Line> {
    let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    // Past the time limit the diff is still right, but no longer the shortest.
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_slices(&old, &new);
    let mut lines = Vec::new();
    for group in diff.grouped_ops(CONTEXT) {
        let start = group.first().map_or(0, |op| op.new_range().start);
        if start > 0 {
            lines.push(Line::new(Tone::Faint, format!("    @ line {}", start + 1)));
        }
        for change in group.iter().flat_map(|op| diff.iter_changes(op)) {
            let (sign, tone) = match change.tag() {
                ChangeTag::Equal => (' ', Tone::Faint),
                ChangeTag::Delete => ('-', Tone::Removed),
                ChangeTag::Insert => ('+', Tone::Added),
            };
            let text = isoform_model::printable(change.value());
            lines.push(Line::new(tone, format!("    {sign} {text}")));
        }
    }
    lines
}
