//! From the parser's events to a tree, with aliases and merge keys resolved.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use isoform_model::{Diagnostic, SourceFile, Span, Value};
use serde_saphyr::granit_parser::{self as granit, Event, ScalarStyle, StructureStyle, Tag};

use super::node::{Entry, Kind, Node};
use super::scalar::Scalar;
use super::syntax_error;
use crate::limits;
use crate::report::{Report, mistake};

/// Decodes a file however its editor saved it.
pub fn decode(name: &str, bytes: &[u8]) -> Result<Arc<SourceFile>, Diagnostic> {
    let text = isoform_yaml::decode(bytes).map_err(|error| {
        Diagnostic::mistake(format!("{name}: {error}")).with_help("save the file as UTF-8")
    })?;
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    Ok(Arc::new(SourceFile { name: name.to_owned(), text }))
}

/// The file's one document, which is null if the file is empty. None after a syntax error.
pub fn parse(file: &Arc<SourceFile>, report: &mut Report) -> Option<Node> {
    parse_part(file, 0..file.text.len(), report)
}

/// Each top-level entry of a broken file that can be read by itself, and the keys of the others.
pub fn recover(file: &Arc<SourceFile>) -> (Node, Vec<&str>) {
    let starts_key = |c: char| c.is_alphabetic() || "\"'<".contains(c);
    let lines = std::iter::once(0).chain(file.text.match_indices('\n').map(|(at, _)| at + 1));
    let mut starts: Vec<_> = lines.filter(|&at| file.text[at..].starts_with(starts_key)).collect();
    starts.push(file.text.len());
    let (mut entries, mut lost) = (Vec::new(), Vec::new());
    for (&start, &end) in starts.iter().zip(&starts[1..]) {
        match parse_part(file, start..end, &mut Report::new()) {
            Some(part) if !part.entries().is_empty() => entries.extend_from_slice(part.entries()),
            _ => lost.extend(file.text[start..end].split(':').next()),
        }
    }
    (Node { span: Span { file: file.clone(), range: 0..0 }, kind: Kind::Map(entries.into()) }, lost)
}

fn parse_part(file: &Arc<SourceFile>, part: Range<usize>, report: &mut Report) -> Option<Node> {
    let mut text = std::borrow::Cow::Borrowed(file.text.as_str());
    let banned = |c: char| c.is_control() && !"\n\t\u{85}".contains(c);
    if let Some(at) = text[part.clone()].find(banned).map(|at| part.start + at) {
        let span = Span { file: file.clone(), range: at..at };
        let help = "remove it, or write it as an escape inside double quotes";
        report.push(mistake(&span, "the file holds a control character", help));
        return None;
    }
    let mut blanked = Vec::new();
    loop {
        let mut builder = Builder {
            file,
            events: granit::Parser::new_from_str(&text[part.clone()]),
            offset: part.start,
            blanked: &blanked,
            anchors: HashMap::new(),
            size: 0,
            report: Report::new(),
        };
        let outcome = builder.stream();
        let found = std::mem::take(&mut builder.report);
        drop(builder);
        let (problem, culprit) = match outcome {
            Ok(node) => {
                report.extend(found);
                return Some(node);
            }
            // The scanner looks ahead, and so can meet its own limit before ours.
            Err(Stop::Syntax(at, cause)) if cause.contains("recursion limit") => {
                (too_deep(&Span { file: file.clone(), range: at..at }), None)
            }
            Err(Stop::Syntax(at, cause)) => syntax_error::explain(file, &text, at, &cause),
            Err(Stop::Refused(problem)) => (problem, None),
        };
        report.push(problem);
        // Each retry reads the whole text again, so a long one gets fewer.
        let may_retry = (blanked.len() + 1) * part.len().max(1 << 18) <= limits::FILE_BYTES;
        let Some(culprit) = culprit.filter(|_| may_retry) else {
            report.extend(found);
            return None;
        };
        text.to_mut().replace_range(culprit.clone(), &"_".repeat(culprit.len()));
        blanked.push(culprit);
    }
}

enum Stop {
    Syntax(usize, String),
    Refused(Diagnostic),
}

/// A node, and how many levels of collections it holds.
type Built = (Node, usize);

struct Builder<'a> {
    file: &'a Arc<SourceFile>,
    events: granit::Parser<'a, granit::StrInput<'a>>,
    offset: usize,
    blanked: &'a [Range<usize>],
    /// Each with the size that an alias adds.
    anchors: HashMap<usize, (Built, usize)>,
    size: usize,
    report: Report,
}

impl<'a> Builder<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Span), Stop> {
        let at = |marker: &granit::Marker| self.offset + marker.byte_offset().unwrap_or_default();
        loop {
            let (event, range) = match self.events.next_event() {
                Some(Ok((event, span))) => (event, at(&span.start)..at(&span.end)),
                Some(Err(error)) => return Err(Stop::Syntax(at(error.marker()), error.info())),
                None => (Event::StreamEnd, self.offset..self.offset),
            };
            let ends = matches!(event, Event::SequenceEnd | Event::MappingEnd | Event::StreamEnd);
            if ends || event.is_node() {
                return Ok((event, Span { file: self.file.clone(), range }));
            }
        }
    }

    fn stream(&mut self) -> Result<Node, Stop> {
        let span = Span { file: self.file.clone(), range: 0..0 };
        let null = Scalar { value: Value::Null, ..Scalar::string("") };
        let mut document = Node { span, kind: Kind::Scalar(null) };
        loop {
            let (event, span) = self.next()?;
            if event == Event::StreamEnd {
                return Ok(document);
            }
            let (node, _) = self.node(event, span, 0)?;
            if document.is_null() {
                document = node;
            } else if !node.is_null() {
                let help = "remove the `---` before it; manifests belong in a file of their own";
                let message = "the file holds a second YAML document";
                self.report.push(mistake(&node.first_line(), message, help));
            }
        }
    }

    fn node(&mut self, event: Event<'a>, mut span: Span, depth: usize) -> Result<Built, Stop> {
        let (anchor, size_before) = (event.anchor_id(), self.size);
        self.grow(1, depth, &span)?;
        let tag = event.tag().cloned();
        let (kind, height) = match event {
            Event::Scalar(text, style, ..) => {
                self.grow(text.len() / limits::TEXT_UNIT, depth, &span)?;
                let written = self.file.text.get(span.range.clone()).unwrap_or_default();
                span.range.end = span.range.start + written.trim_end_matches([' ', '\n']).len();
                (self.scalar(&text, style, tag.as_ref(), &span), 0)
            }
            Event::Alias(id) => {
                let Some(((node, height), size)) = self.anchors.get(&id).cloned() else {
                    let message = "this alias lies inside the value that it names";
                    return Err(Stop::Refused(mistake(&span, message, "move the anchor")));
                };
                self.grow(size, depth + height, &span)?;
                (node.kind, height)
            }
            Event::SequenceStart(style, ..) | Event::MappingStart(style, ..) => {
                let (parts, height) = self.parts(style, &mut span, depth)?;
                match tag {
                    Some(tag) if !matches!(tag.core_suffix(), Some("seq" | "map")) => {
                        (self.unknown_tag(&tag, &span), 0)
                    }
                    _ if matches!(event, Event::MappingStart(..)) => (self.map(&parts), height),
                    _ => (Kind::List(parts.into()), height),
                }
            }
            _ => return Err(Stop::Syntax(span.range.start, "a value is missing".to_owned())),
        };
        let built = (Node { span, kind }, height);
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, (built.clone(), self.size - size_before));
        }
        Ok(built)
    }

    fn grow(&mut self, size: usize, depth: usize, span: &Span) -> Result<(), Stop> {
        self.size += size;
        if depth > limits::FILE_DEPTH {
            return Err(Stop::Refused(too_deep(span)));
        }
        if self.size > limits::FILE_VALUES {
            let most = limits::FILE_VALUES;
            let message = format!("with its aliases expanded, the file holds over {most} values");
            let help = "use `forEach` or a component for what repeats";
            return Err(Stop::Refused(mistake(span, message, help)));
        }
        Ok(())
    }

    /// The children of a collection, whose `span` grows to cover them.
    fn parts(
        &mut self,
        style: StructureStyle,
        span: &mut Span,
        depth: usize,
    ) -> Result<(Vec<Node>, usize), Stop> {
        let (mut parts, mut height) = (Vec::<Node>::new(), 0);
        loop {
            let (event, place) = self.next()?;
            if !event.is_node() {
                let last = parts.iter().rev().take(2).map(|part| part.span.range.end).max();
                let flow = style == StructureStyle::Flow;
                let end = if flow { place.range.start + 1 } else { last.unwrap_or_default() };
                span.range.end = self.file.text.ceil_char_boundary(end).max(span.range.start);
                return Ok((parts, height + 1));
            }
            let (part, below) = self.node(event, place, depth + 1)?;
            height = height.max(below);
            parts.push(part);
        }
    }

    fn scalar(&mut self, text: &str, style: ScalarStyle, tag: Option<&Tag>, span: &Span) -> Kind {
        if self.blanked.iter().any(|range| span.range.contains(&range.start)) {
            return Kind::Invalid;
        }
        let read = match tag.map(|tag| (tag, tag.core_suffix())) {
            None if style == ScalarStyle::Plain => match isoform_yaml::Doubt::of_pasting(text) {
                Some(doubt) => Err(mistake(span, doubt.message, doubt.help)),
                None => Scalar::bare(text).map_err(|_| {
                    let message = format!("YAML reads `{text}` as a number that JSON lacks");
                    mistake(span, message, "put it in quotes")
                }),
            },
            None | Some((_, Some("str"))) => Ok(Scalar::string(text)),
            Some((_, Some(name @ ("int" | "float" | "bool" | "null")))) => {
                isoform_yaml::parse(&format!("!!{name} {}", Value::from(text)))
                    .map(|json| Scalar { value: json.into(), ..Scalar::string(text) })
                    .map_err(|error| mistake(span, error.message, "remove the tag"))
            }
            Some((tag, _)) => return self.unknown_tag(tag, span),
        };
        read.map_or_else(|problem| self.invalid(problem), Kind::Scalar)
    }

    fn unknown_tag(&mut self, tag: &Tag, span: &Span) -> Kind {
        // A password may start with `!`.
        let message = match self.file.credentials(span.range.start).is_empty() {
            true => format!("the YAML tag `{}` has no meaning here", tag.original()),
            false => "this YAML tag has no meaning here".to_owned(),
        };
        self.invalid(mistake(span, message, "quote text that starts with `!`"))
    }

    fn invalid(&mut self, problem: Diagnostic) -> Kind {
        self.report.push(problem);
        Kind::Invalid
    }

    fn map(&mut self, parts: &[Node]) -> Kind {
        let mut entries: Vec<Entry> = Vec::with_capacity(parts.len() / 2);
        let mut merged = Vec::new();
        let mut seen: HashMap<&str, &Span> = HashMap::new();
        for [key, value] in parts.as_chunks().0 {
            let Some(Scalar { text, bare, .. }) = key.scalar() else {
                let help = "if this is a template's `{{ }}`, write \"${...}\"; else quote it";
                key.mismatch("a key", "text", help, &mut self.report);
                continue;
            };
            if let Some(first) = seen.insert(text, &key.span) {
                // Finding a line number scans the file.
                if self.report.len() <= limits::MISTAKES {
                    let help = format!("it is also on line {}; keep one", first.position().0);
                    self.report.push(mistake(&key.span, format!("duplicate key `{text}`"), help));
                }
            } else if *bare && &**text == "<<" {
                self.merge(value, &entries, &mut merged);
            } else {
                let (key_span, value) = (key.span.clone(), value.clone());
                entries.push(Entry { key: text.clone(), key_span, bare: *bare, value });
            }
        }
        for entry in merged {
            if seen.insert(&entry.key, &entry.key_span).is_none() {
                entries.push(entry.clone());
            }
        }
        Kind::Map(entries.into())
    }

    fn merge<'n>(&mut self, sources: &'n Node, above: &[Entry], merged: &mut Vec<&'n Entry>) {
        for source in sources.items() {
            let help = "`<<` takes an alias; to merge computed maps, write ${merge(a, b)}";
            source.expect_map("what `<<` merges", help, &mut self.report);
            merged.extend(source.entries());
        }
        // kubectl lets the merged value win here, and the YAML specification the written one.
        let keys: HashSet<&str> = merged.iter().map(|entry| &*entry.key).collect();
        for Entry { key, key_span, .. } in above.iter().filter(|e| keys.contains(&*e.key)) {
            let message = format!("tools disagree on whether the `<<` below overrides `{key}`");
            self.report.push(mistake(key_span, message, "put `<<` first in the map"));
        }
    }
}

fn too_deep(span: &Span) -> Diagnostic {
    mistake(span, format!("values nest more than {} deep", limits::FILE_DEPTH), "flatten them")
}
