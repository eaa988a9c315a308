//! The wording that all of the crate's diagnostics share.

use std::collections::HashSet;

use isoform_model::{Diagnostic, Span, closest};

use crate::limits;

/// The problems found so far.
pub type Report = Vec<Diagnostic>;

/// A mistake at a place, with its likely fix.
pub fn mistake(span: &Span, message: impl Into<String>, help: impl Into<String>) -> Diagnostic {
    Diagnostic::mistake(message).with_help(help).at(span.clone())
}

/// The likely fix for a name that is not among `known`, which are `plural`.
pub fn suggest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>, plural: &str) -> String {
    let known: Vec<_> = known.into_iter().collect();
    match closest(name, known.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None if known.is_empty() => format!("there are no {plural}"),
        None => format!("the {plural} are {}", listed(known)),
    }
}

/// The first few names, each in backticks.
pub fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(16).map(|name| format!("`{name}`")).collect();
    shown.join(", ") + if names.next().is_some() { " and more" } else { "" }
}

/// In the order of the files, without the repeats that aliases and components cause.
pub fn tidy(mut report: Report) -> Report {
    let place = |found: &Diagnostic| {
        found.span.as_ref().map(|span| (span.file.name.clone(), span.range.start))
    };
    let mut seen = HashSet::new();
    report.retain(|found| seen.insert((place(found), found.message.clone())));
    if report.len() > limits::MISTAKES {
        report.sort_by_key(|found| !found.is_error());
    }
    let hidden = report.split_off(report.len().min(limits::MISTAKES));
    report.sort_by_cached_key(place);
    if !hidden.is_empty() {
        report.push(Diagnostic::warning("further problems are not shown"));
    }
    report
}
