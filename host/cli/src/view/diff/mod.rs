//! The fields that differ.

mod document;
mod paths;
mod strings;
mod structure;
mod text;

use isoform_model::{Step, Value};
use isoform_project::FieldChange;
use isoform_project::words::{is_naming_key, plural};

use self::strings::{Strings, pair};
use super::value::{INLINE, inline, tree};
use super::{Cleaner, Line, Tone, name};

/// How much of a new object a brief plan shows.
const BRIEF_LINES: usize = 16;
const BRIEF_COLUMNS: usize = 160;

/// What a new object will be; unless `full`, only the start of it.
pub fn creation(changes: &[FieldChange], full: bool, cleaner: &Cleaner) -> Vec<Line> {
    let mut fields: Vec<_> = changes.iter().collect();
    fields
        .sort_by_key(|field| !matches!(&field.path.0[..], [Step::Key(key)] if is_naming_key(key)));
    let lines_of = |field: &&FieldChange| Some(tree(&field.path, field.after.as_ref()?, cleaner));
    let all: Vec<String> = fields.iter().filter_map(lines_of).flatten().collect();
    let shown = if full || all.len() <= BRIEF_LINES + 1 { all.len() } else { BRIEF_LINES };
    let columns = if full { usize::MAX } else { BRIEF_COLUMNS };
    let line = |whole: &String| Line::new(Tone::Plain, text::clipped(whole, columns));
    let mut lines: Vec<Line> = all[..shown].iter().map(line).collect();
    if shown < all.len() {
        let more = plural(all.len() - shown, "more line");
        lines.push(Line::new(Tone::Faint, format!("... {more} (--full shows all)")));
    }
    lines
}

/// Every difference.
pub fn fields(changes: &[FieldChange], indent: &str, cleaner: &Cleaner) -> Vec<Line> {
    let lines = changes.iter().flat_map(|change| field(change, cleaner));
    lines.map(|line| line.behind(indent)).collect()
}

/// The changes in groups. Those that do the same to fields of one name are together, as when a
/// label changes on a workload and on its pods.
pub fn grouped<'a>(changes: &'a [FieldChange], cleaner: &Cleaner) -> Vec<Vec<&'a FieldChange>> {
    paths::group(changes, |change| {
        let side = |value: &Option<Value>| match value {
            Some(value) => inline(value, INLINE, cleaner).map(Some),
            None => Some(None),
        };
        let key = paths::last_key(&change.path).filter(|_| is_in_full_view(change, cleaner))?;
        Some((key, side(&change.before)?, side(&change.after)?))
    })
}

/// One of the [`grouped`] changes.
pub fn group(alike: &[&FieldChange], cleaner: &Cleaner) -> Vec<Line> {
    let each = || alike.iter().flat_map(|change| field(change, cleaner)).collect();
    let [first, _, ..] = alike else { return each() };
    let label = name(paths::label(alike.iter().map(|change| &change.path)));
    let only = |sign: char, tone: Tone, value: &Value| {
        let text = inline(value, INLINE, cleaner)?;
        Some(vec![Line::new(tone, format!("{sign} {label}: {text}"))])
    };
    let lines = match (&first.before, &first.after) {
        (Some(old), Some(new)) => changed(&label, old, new, cleaner),
        (Some(old), None) => only('-', Tone::Removed, old),
        (None, new) => new.as_ref().and_then(|new| only('+', Tone::Added, new)),
    };
    lines.unwrap_or_else(each)
}

/// Whether nothing of it is secret or unknown. Two changes that only look alike for their masks
/// must not pass for the same.
pub fn is_in_full_view(change: &FieldChange, cleaner: &Cleaner) -> bool {
    let mut is_plain = true;
    for side in change.before.iter().chain(&change.after) {
        is_plain &= !side.has_secret() && !side.has_unknown();
        side.visit_strings(&mut |text, _| is_plain = is_plain && !cleaner.0.is_in(text));
    }
    is_plain
}

fn field(FieldChange { path, before, after }: &FieldChange, cleaner: &Cleaner) -> Vec<Line> {
    let side = |value: &Option<Value>, sign: char, tone: Tone| {
        let lines = value.iter().flat_map(|value| tree(path, value, cleaner));
        lines.map(|line| Line::new(tone, format!("{sign} {line}"))).collect::<Vec<_>>()
    };
    let both = || [side(before, '-', Tone::Removed), side(after, '+', Tone::Added)].concat();
    let sides = before.as_ref().zip(after.as_ref());
    sides.and_then(|(old, new)| changed(&name(path), old, new, cleaner)).unwrap_or_else(both)
}

/// None if the values are better shown one after the other.
fn changed(label: &str, old: &Value, new: &Value, cleaner: &Cleaner) -> Option<Vec<Line>> {
    if let (Value::String(old), Value::String(new)) = (old, new) {
        return Some(Strings::new(cleaner).diff(label, old, new));
    }
    Some(pair(label, &inline(old, INLINE, cleaner)?, &inline(new, INLINE, cleaner)?))
}
