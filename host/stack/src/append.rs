//! Adding entries to the sections of a stack file, with the rest left as it was written.

use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use isoform_model::{Diagnostic, SourceFile, Value};

use crate::report::Report;
use crate::yaml::{self, Entry, Kind, Node};
use crate::{StackFile, files};

impl StackFile {
    /// Adds the entries of each section of `addition` to that section of the file as it is now.
    /// `addition` is block YAML that is indented by two spaces.
    pub fn append(&self, addition: &str) -> Result<(), Diagnostic> {
        let name = self.path().file_name().unwrap_or_default().to_string_lossy();
        let bytes = files::read(self.path()).map_err(|why| files::unreadable(&name, &why))?;
        let text = merged(&yaml::decode(&name, &bytes)?.text, addition).ok_or_else(|| {
            Diagnostic::error(format!("cannot add to {name} and leave the rest of it unchanged"))
        })?;
        let text = if bytes.contains(&b'\r') { text.replace('\n', "\r\n") } else { text };
        overwrite(self.path(), &text).map_err(|error| {
            Diagnostic::error(format!("cannot write {name}: {}", files::reason(error)))
        })
    }
}

/// In place, since a shell may hold the file open for its next command: `for ...; done >> FILE`.
fn overwrite(path: &Path, text: &str) -> std::io::Result<()> {
    let mut file = std::fs::File::options().write(true).open(path)?;
    let (old, new) = (file.metadata()?.len(), text.len() as u64);
    // The file grows first, so that a full disk leaves what it had.
    let padding = vec![b'\n'; new.saturating_sub(old) as usize];
    if let Err(error) = std::fs::File::options().append(true).open(path)?.write_all(&padding) {
        return file.set_len(old).and(Err(error));
    }
    file.write_all(text.as_bytes())?;
    file.set_len(new)?;
    file.sync_all()
}

fn parse(text: String) -> Option<Node> {
    let mut report = Report::new();
    let document = yaml::parse(&Arc::new(SourceFile { name: String::new(), text }), &mut report);
    document.filter(|_| report.is_empty())
}

fn data(node: &Node) -> Value {
    node.to_value("", &mut Report::new())
}

/// Each edit is read again, since a block of text or an anchor nearby can change what it means.
fn merged(text: &str, addition: &str) -> Option<String> {
    let (mut document, addition) = (parse(text.into())?, parse(addition.into())?);
    for section in addition.entries() {
        let entries = document.entries_of(&section.key).iter().chain(section.value.entries());
        let entries = entries.map(|entry| (entry.key.clone(), data(&entry.value)));
        let mut wanted = data(&document).as_map()?.clone();
        wanted.insert(&section.key, Value::Map(entries.collect()));
        let (wanted, text) = (Value::Map(wanted), &document.span.file.text);
        let edited = edits(&document, &addition, section).into_iter().find_map(|(range, new)| {
            let edited = [text.get(..range.start)?, &new, text.get(range.end..)?].concat();
            parse(edited).filter(|edited| data(edited).same_data(&wanted))
        });
        document = edited?;
    }
    Some(document.span.file.text.clone())
}

/// The ways to add `section` of `addition` to `document`, the best first.
fn edits(document: &Node, addition: &Node, section: &Entry) -> Vec<(Range<usize>, String)> {
    let (text, source) = (&document.span.file.text, &addition.span.file.text);
    let whole = &source[lines_of(addition, section)];
    let body = whole.split_once('\n').map_or("", |(_, body)| body);
    let json = data(&section.value).to_json_text();
    let Some(own) = document.entry(&section.key) else {
        if is_flow(document) {
            return into_flow(document, &format!("\"{}\": {json}", section.key));
        }
        // Declarations read best above the resources that use them.
        let above = document.entry("resources").map(|it| lines_of(document, it).start);
        let above = above.map(|at| before_comments(text, at));
        let last = document.entries().last().map_or(0..0, |last| lines_of(document, last));
        let places =
            above.into_iter().chain([before_comments(text, last.end), last.end, last.start]);
        let indent = document.entries().first().map_or(0, column);
        return places.map(|at| insertion(text, at, &indented(whole, 0, indent))).collect();
    };
    let (lines, key_end) = (lines_of(document, own), own.key_span.range.end);
    let value_end = own.value.span.range.end.max(key_end);
    match own.value.entries().first() {
        Some(_) if is_flow(&own.value) => into_flow(&own.value, &json[1..json.len() - 1]),
        Some(first) => {
            let first_line = first.key_span.range.start - column(first);
            let places = [before_comments(text, lines.end), lines.end, first_line];
            places.map(|at| insertion(text, at, &indented(body, 2, column(first)))).into()
        }
        None if is_flow(document) => vec![(key_end..value_end, format!(": {json}"))],
        // It is empty: nothing, `~`, `null` or `{}`.
        None => {
            let line_end = text[key_end..].find('\n').map_or(text.len(), |at| key_end + at + 1);
            let line = text[key_end..line_end].trim_end();
            let comment = line.find(" #").map_or("", |at| &line[at..]);
            let new = format!(":{comment}\n{}", indented(body, 0, column(own)));
            vec![(key_end..line_end, new.clone()), (key_end..lines.end, new)]
        }
    }
}

fn is_flow(node: &Node) -> bool {
    let Node { span, kind } = node;
    matches!(kind, Kind::Map(_)) && span.file.text[span.range.start..].starts_with('{')
}

/// Puts `entries` at the end of a `{...}` that is not empty. In JSON, since the file may be that.
fn into_flow(map: &Node, entries: &str) -> Vec<(Range<usize>, String)> {
    let end = map.entries().last().map_or(0, |last| last.value.span.range.end);
    let start = map.span.range.start + 1;
    vec![(end..end, format!(", {entries}")), (start..start, format!("{entries}, "))]
}

fn column(entry: &Entry) -> usize {
    let (text, at) = (&entry.key_span.file.text, entry.key_span.range.start);
    at - text[..at].rfind('\n').map_or(0, |newline| newline + 1)
}

/// From the line of a top-level `entry` up to that of the next one.
fn lines_of(document: &Node, entry: &Entry) -> Range<usize> {
    let start = |entry: &Entry| entry.key_span.range.start - column(entry);
    let later = document.entries().iter().map(start).filter(|at| *at > start(entry));
    start(entry)..later.min().unwrap_or(document.span.file.text.len())
}

/// The start of the empty lines, unindented comments and document markers that end at `end`.
fn before_comments(text: &str, end: usize) -> usize {
    let is_filler = |line: &&str| {
        line.trim().is_empty() || ["#", "---", "..."].iter().any(|mark| line.starts_with(mark))
    };
    let filler = text[..end].split_inclusive('\n').rev().take_while(is_filler);
    end - filler.map(str::len).sum::<usize>()
}

fn insertion(text: &str, at: usize, lines: &str) -> (Range<usize>, String) {
    let gap = if at == 0 || text[..at].ends_with('\n') { "" } else { "\n" };
    (at..at, format!("{gap}{lines}"))
}

/// `lines`, moved from the column `from` to the column `to`.
fn indented(lines: &str, from: usize, to: usize) -> String {
    let moved = |line: &str| match line.strip_prefix(&" ".repeat(from)) {
        Some(rest) if line != "\n" => format!("{}{rest}", " ".repeat(to)),
        _ => line.to_owned(),
    };
    lines.split_inclusive('\n').map(moved).collect()
}

#[cfg(test)]
mod tests {
    use super::merged;

    #[test]
    fn entries_join_their_section_in_any_layout() {
        let cases = [
            ("name: a", "name: a\nresources:\n  new: {n: 1}\n"),
            ("name: a\n...\n", "name: a\nresources:\n  new: {n: 1}\n...\n"),
            ("resources:\n  old: 1", "resources:\n  old: 1\n  new: {n: 1}\n"),
            (
                "resources:\n    old: 1\n\n# Results.\noutputs: {}\n",
                "resources:\n    old: 1\n    new: {n: 1}\n\n# Results.\noutputs: {}\n",
            ),
            ("resources: # none\nname: a\n", "resources: # none\n  new: {n: 1}\nname: a\n"),
            ("resources: {}", "resources:\n  new: {n: 1}\n"),
            ("resources: {old: 1}\n", "resources: {old: 1, \"new\":{\"n\":1}}\n"),
            ("{\"name\": \"a\"}", "{\"name\": \"a\", \"resources\": {\"new\":{\"n\":1}}}"),
            ("resources:\n  old: |+\n    a\n\n", "resources:\n  old: |+\n    a\n\n  new: {n: 1}\n"),
        ];
        for (before, after) in cases {
            let result = merged(before, "resources:\n  new: {n: 1}\n");
            assert_eq!(result.as_deref(), Some(after), "{before}");
        }
    }

    #[test]
    fn declarations_go_above_the_resources() {
        let addition = "config:\n  c: 1\nresources:\n  new: |\n    a\n\n    b\n";
        let result = merged("name: a\n\nresources:\n old: 1\n", addition);
        let expected = "name: a\nconfig:\n  c: 1\n\nresources:\n old: 1\n new: |\n   a\n\n   b\n";
        assert_eq!(result.as_deref(), Some(expected));
    }

    #[test]
    fn an_edit_that_would_change_another_value_is_refused() {
        let text = "resources: &all\n  old: 1\nx-copy: *all\n";
        assert_eq!(merged(text, "resources:\n  new: 2\n"), None);
    }
}
