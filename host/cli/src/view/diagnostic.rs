//! Errors and warnings, with the lines of the file that they are about.

use std::collections::HashMap;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use isoform_model::policy::Verdict;
use isoform_model::{Diagnostic, Span, masked, printable};
use isoform_project::words::plural;

use super::wrap::wrap;
use super::{Cleaner, name};

/// More than anyone reads. `--json` gives them all. Violations do not count: each must be mended.
const MOST_SHOWN: usize = 200;

/// The longest excerpt, in lines.
const MOST_LINES: usize = 6;

/// All of them, warnings first so that errors end up in sight. One that a `forEach` or a
/// component repeats is shown once, unless it is about a policy.
pub fn all(all: &[Diagnostic], colour: bool, width: Option<usize>, cleaner: &Cleaner) -> String {
    let mut distinct: Vec<(&Diagnostic, usize)> = Vec::new();
    let mut seen = HashMap::new();
    for diagnostic in all {
        let place = diagnostic.span.as_ref().map(|span| (&span.file.name, span.range.start));
        let stands_alone = place.is_none() || diagnostic.violation.is_some();
        let address = diagnostic.address.as_ref().filter(|_| stands_alone);
        let at = *seen.entry((&diagnostic.message, place, address)).or_insert(distinct.len());
        match distinct.get_mut(at) {
            Some((first, others)) => *others += usize::from(first.address != diagnostic.address),
            None => distinct.push((diagnostic, 0)),
        }
    }
    distinct.sort_by_key(|(diagnostic, _)| !diagnostic.is_error());
    let violations = all.iter().filter(|it| it.is_error() && it.violation.is_some()).count();
    let hidden = distinct.split_off(distinct.len().min(MOST_SHOWN + violations)).len();
    distinct.sort_by_key(|(diagnostic, _)| diagnostic.is_error());

    let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
    let renderer = renderer.term_width(width.unwrap_or(140).max(40));
    let render =
        |(diagnostic, others)| renderer.render(&[one(diagnostic, others, width, cleaner)]) + "\n";
    let mut texts: Vec<String> = distinct.into_iter().map(render).collect();
    if hidden > 0 {
        texts.push(format!("... and {} (--json lists all)\n", plural(hidden, "more problem")));
    }
    texts.join("\n")
}

fn one(
    diagnostic: &Diagnostic,
    others: usize,
    width: Option<usize>,
    cleaner: &Cleaner,
) -> Group<'static> {
    let fit = |text: &str, margin: usize| {
        let room = width.map_or(usize::MAX, |width| width.saturating_sub(margin).max(20));
        text.lines().flat_map(|line| wrap(line, room, 0)).collect::<Vec<_>>().join("\n")
    };
    let level = match diagnostic.violation.as_ref().map(|violation| violation.verdict) {
        _ if diagnostic.is_error() => Level::ERROR,
        Some(Verdict::Pending) => Level::INFO.with_name("pending"),
        _ => Level::WARNING,
    };
    let message = cleaner.text(diagnostic.message.trim_end());
    let (headline, details) = message.split_once('\n').unwrap_or((&message, ""));
    let title = match diagnostic.address.as_ref().filter(|address| !address.as_str().is_empty()) {
        Some(address) if others > 0 => format!("{} and {others} more: {headline}", name(address)),
        Some(address) => format!("{}: {headline}", name(address)),
        None => headline.to_owned(),
    };
    let mut group = Group::with_title(level.primary_title(fit(&title, "warning: ".len())));
    if let Some(span) = &diagnostic.span {
        let (text, marked) = excerpt(span, cleaner);
        let snippet = Snippet::source(text).line_start(span.position().0).fold(false);
        let snippet = snippet.path(name(&span.file.name));
        group = group.element(snippet.annotation(AnnotationKind::Primary.span(marked)));
    }
    if !details.is_empty() {
        group = group.element(Level::NOTE.no_name().message(fit(details, "9999 = ".len())));
    }
    let help = diagnostic
        .help
        .as_ref()
        .map(|help| Level::HELP.message(fit(&cleaner.text(help), "9999 = help: ".len())));
    group.elements(help)
}

/// The span's lines, cleaned, and the part of them to mark.
fn excerpt(span: &Span, cleaner: &Cleaner) -> (String, Range<usize>) {
    let source = &span.file.text;
    let start = source.floor_char_boundary(span.range.start);
    let mut end = source.floor_char_boundary(span.range.end).max(start);
    end = start + source[start..end].trim_end().len();
    if source[start..end].lines().nth(MOST_LINES).is_some() {
        end = start + source[start..].lines().next().map_or(0, str::len);
    }
    let first = source[..start].rfind('\n').map_or(0, |at| at + 1);
    let last = end + source[end..].lines().next().map_or(0, str::len);

    let starts = source[first..last].match_indices('\n').map(|(at, _)| first + at + 1);
    let mut hidden: Vec<_> =
        starts.chain([first]).flat_map(|line| span.file.credentials(line)).collect();
    let known = cleaner.0.find(&source[first..last]).into_iter();
    hidden.extend(known.map(|at| first + at.start..first + at.end));
    // The mark takes in the whole of a secret that lies across one of its ends.
    hidden.sort_by_key(|at| at.start);
    let start =
        hidden.iter().rfold(start, |start, at| if at.contains(&start) { at.start } else { start });
    let end = hidden.iter().fold(end, |end, at| if at.start < end { end.max(at.end) } else { end });

    let clean = |part: Range<usize>| {
        let inside = hidden.iter().filter(|at| part.contains(&at.start));
        let inside = inside.map(|at| at.start - part.start..at.end - part.start).collect();
        printable(&masked(source.get(part).unwrap_or_default(), inside)).into_owned()
    };
    let parts = [first..start, start..end, end..last].map(clean);
    (parts.concat(), parts[0].len()..parts[0].len() + parts[1].len())
}
