//! A string that changes: side by side if it is short, by structure if it is JSON or YAML, and
//! otherwise as text.

use std::time::{Duration, Instant};

use isoform_model::{MASK, Path, Step};
use isoform_project::words::plural;

use super::document::{Node, Scalar, Stream};
use super::structure::{Change, Comparison};
use super::text::{LONG_LINE, clipped, signed};
use super::{paths, text};
use crate::view::value::{INLINE, quoted};
use crate::view::{Cleaner, Line, Tone};

/// How long the search for the shortest diff of one string may take.
const PATIENCE: Duration = Duration::from_secs(1);

/// How many documents deep, each in a string of the last, structure is looked for.
const MOST_NESTED: usize = 4;

/// How much is shown of a change that leaves the data as it is.
const LAYOUT_LINES: usize = 20;

/// Two values that each fit on a line.
pub fn pair(label: &str, old: &str, new: &str) -> Vec<Line> {
    if old.len() + new.len() <= INLINE {
        return under(label, &format!(" {old} -> {new}"), Vec::new());
    }
    under(label, "", vec![signed('-', old), signed('+', new)])
}

fn under(label: &str, remark: &str, lines: Vec<Line>) -> Vec<Line> {
    let heading = Line::new(Tone::Changed, format!("~ {label}:{remark}"));
    [heading].into_iter().chain(lines.into_iter().map(|line| line.behind("    "))).collect()
}

/// Compares two strings, and the strings inside them.
#[derive(Clone, Copy)]
pub struct Strings<'a> {
    cleaner: &'a Cleaner,
    deadline: Instant,
    depth: usize,
}

impl<'a> Strings<'a> {
    pub fn new(cleaner: &'a Cleaner) -> Self {
        Self { cleaner, deadline: Instant::now() + PATIENCE, depth: 0 }
    }

    /// The label must be clean.
    pub fn diff(self, label: &str, old: &str, new: &str) -> Vec<Line> {
        let (before, after) = (self.cleaner.scrub(old), self.cleaner.scrub(new));
        let fit = |most: usize| {
            let is_line = |text: &str| !text.trim_end_matches('\n').contains('\n');
            is_line(&before) && is_line(&after) && before.len() + after.len() <= most
        };
        // A mask is no part of the syntax around it, and would make two secrets look equal.
        let has_secret = before != old || after != new;
        if !fit(INLINE)
            && !has_secret
            && let Some(lines) = self.by_structure(label, old, new)
        {
            return lines;
        }
        if fit(2 * LONG_LINE) {
            return pair(label, &quoted(old, self.cleaner), &quoted(new, self.cleaner));
        }
        if before == after {
            return pair(label, MASK, MASK);
        }
        let mut lines = self.as_text(&before, &after);
        if let [only] = &lines[..]
            && before.lines().eq(after.lines())
        {
            return under(label, &format!(" {}", only.text), Vec::new());
        }
        if has_secret && self.secrets_in(old) != self.secrets_in(new) {
            lines.push(Line::new(Tone::Note, "the secrets in it differ too"));
        }
        under(label, "", lines)
    }

    fn secrets_in(self, text: &str) -> Vec<&str> {
        self.cleaner.0.find(text).into_iter().filter_map(|at| text.get(at)).collect()
    }

    fn as_text(self, old: &str, new: &str) -> Vec<Line> {
        if old.lines().eq(new.lines()) {
            // Only the ends of lines differ, so the first of them stands for all.
            let mut pairs = old.split_inclusive('\n').zip(new.split_inclusive('\n'));
            let (old, new) = pairs.find(|(old, new)| old != new).unwrap_or_default();
            let [old, new] = [old, new].map(|line| {
                let start = line.floor_char_boundary(line.len().saturating_sub(INLINE / 2));
                quoted(&line[start..], self.cleaner)
            });
            return vec![Line::new(Tone::Changed, format!("... {old} -> ... {new}"))];
        }
        let mut lines = text::lines(old, new, self.deadline);
        let ends = |text: &str| (text.ends_with('\n'), text.contains("\r\n"));
        if ends(old) != ends(new) && !old.is_empty() && !new.is_empty() {
            lines.push(Line::new(Tone::Note, "the ends of its lines differ too"));
        }
        lines
    }

    fn by_structure(self, label: &str, old: &str, new: &str) -> Option<Vec<Line>> {
        if self.depth == MOST_NESTED {
            return None;
        }
        let (before, after) = (Stream::parse(old)?, Stream::parse(new)?);
        let format = if before.is_json && after.is_json { "JSON" } else { "YAML" };
        let Comparison { changes, reordered, .. } =
            Comparison::of(&before.documents, &after.documents, self.deadline);
        if changes.is_empty() {
            let remark = format!(" (the same {format}, but for comments, order or layout)");
            return Some(under(label, &remark, brief(self.as_text(old, new))));
        }
        if changes.iter().any(|change| change.path.0.is_empty()) {
            return None;
        }
        let inner = Self { depth: self.depth + 1, ..self };
        let alike =
            paths::group(changes, |it| Some((paths::last_key(&it.path)?, it.before, it.after)));
        let mut lines: Vec<_> = alike.iter().flat_map(|alike| inner.change(alike)).collect();
        if let Some(first) = reordered.first() {
            let first = if first.0.is_empty() { "the top".into() } else { self.label([first]) };
            let maps = plural(reordered.len(), "map");
            let text = format!("the order of keys differs too, in {maps}, first at {first}");
            lines.push(Line::new(Tone::Note, text));
        }
        lines.extend(text::comments(&before.comments, &after.comments, self.deadline));
        Some(under(label, &format!(" (as {format})"), lines))
    }

    fn label<'p>(self, paths: impl IntoIterator<Item = &'p Path>) -> String {
        self.cleaner.line(&paths::label(paths))
    }

    /// One change at one or more paths.
    fn change(self, alike: &[Change<'_>]) -> Vec<Line> {
        let label = self.label(alike.iter().map(|change| &change.path));
        let Change { before, after, .. } = alike[0];
        if let (Some(Node::Scalar(old)), Some(Node::Scalar(new))) = (before, after) {
            let is_long = old.text.len() + new.text.len() > 2 * LONG_LINE;
            return match old.is_string == new.is_string && (old.is_string || is_long) {
                true => self.diff(&label, &old.text, &new.text),
                false => pair(&label, &self.scalar(old), &self.scalar(new)),
            };
        }
        let mut lines = Vec::new();
        for (sign, node) in [('-', before), ('+', after)] {
            let texts = node.into_iter().flat_map(|node| self.tree(&label, node));
            lines.extend(texts.map(|text| signed(sign, &text)));
        }
        lines
    }

    /// As it is written, so that `1` can be told from `"1"`.
    fn scalar(self, Scalar { text, is_string }: &Scalar) -> String {
        match is_string {
            true => quoted(text, self.cleaner),
            false if text.is_empty() => "null".into(),
            false => self.cleaner.line(text),
        }
    }

    /// `label: node`, on as many lines as it takes.
    fn tree(self, label: &str, node: &Node) -> Vec<String> {
        let indented = |line: String| format!("  {line}");
        match node {
            Node::Scalar(own) if own.is_string && own.text.trim_end().contains('\n') => {
                let text = self.cleaner.text(&own.text);
                let lines = text.lines().map(String::from).map(indented);
                [format!("{label}: |")].into_iter().chain(lines).collect()
            }
            Node::Scalar(own) => vec![format!("{label}: {}", self.scalar(own))],
            Node::List(items) if items.is_empty() => vec![format!("{label}: []")],
            Node::Map(entries) if entries.is_empty() => vec![format!("{label}: {{}}")],
            Node::List(items) => {
                let item = |(index, item)| self.tree(&format!("{label}[{index}]"), item);
                items.iter().enumerate().flat_map(item).collect()
            }
            Node::Map(entries) => {
                let entries = entries.iter().flat_map(|(key, node)| {
                    self.tree(&self.label([&Path(vec![Step::Key(key.text.clone())])]), node)
                });
                [format!("{label}:")].into_iter().chain(entries.map(indented)).collect()
            }
        }
    }
}

fn brief(mut lines: Vec<Line>) -> Vec<Line> {
    let more = lines.split_off(lines.len().min(LAYOUT_LINES)).len();
    lines.iter_mut().for_each(|line| line.text = clipped(&line.text, LONG_LINE));
    if more > 0 {
        let text = format!("... {} (--json has both texts)", plural(more, "more line"));
        lines.push(Line::new(Tone::Faint, text));
    }
    lines
}
