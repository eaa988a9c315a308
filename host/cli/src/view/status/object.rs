//! What was found of one resource or member.

use std::slice;

use isoform_project::{Condition, ObjectStatus, Write};

use super::words::wording;
use crate::view::{Cleaner, Line, Tone, diff};

/// How much of a log a brief status shows.
const BRIEF_LOG: usize = 10;

/// "! api is unhealthy". The subject must be clean.
pub fn heading(indent: &str, subject: &str, condition: Condition) -> Line {
    let words = wording(condition);
    Line::new(words.tone, format!("{indent}{} {subject} {}", words.sign, words.predicate))
}

/// Whether there is more to say than that it is ready.
pub fn is_notable(status: &ObjectStatus) -> bool {
    *status != ObjectStatus::default()
}

/// The lines under its heading.
pub fn details(status: &ObjectStatus, indent: &str, full: bool, cleaner: &Cleaner) -> Vec<Line> {
    let ObjectStatus { reasons, events, log, paused, notes, drift, added, .. } = status;
    let line = |tone, lead: &str, text: &str| {
        Line::new(tone, format!("{indent}{lead}{}", cleaner.line(text)))
    };
    let mut lines: Vec<_> = reasons.iter().map(|reason| line(Tone::Plain, "", reason)).collect();
    lines.extend(paused.iter().chain(notes).map(|note| line(Tone::Note, "", note)));

    let mut section = |title: &str, content: Vec<Line>| {
        if !content.is_empty() {
            lines.push(Line::new(Tone::Strong, format!("{indent}{title}:")));
            lines.extend(content);
        }
    };
    section("warning events", events.iter().map(|event| line(Tone::Plain, "  ", event)).collect());
    let log = &log[if full { 0 } else { log.len().saturating_sub(BRIEF_LOG) }..];
    // Each line is marked as the log's, so that none can pass for Isoform's own.
    section("last log lines", log.iter().map(|text| line(Tone::Plain, "  | ", text)).collect());

    let by = |write: &Write| line(Tone::Faint, "    ", &author(write));
    let mut fields = Vec::new();
    for drift in drift {
        fields.extend(diff::fields(
            slice::from_ref(&drift.change),
            &format!("{indent}  "),
            cleaner,
        ));
        fields.extend(drift.write.iter().map(by));
    }
    section("drift, from declared to live", fields);

    let mut fields = Vec::new();
    for together in added.chunk_by(|a, b| a.write == b.write) {
        fields.extend(together.iter().map(|field| line(Tone::Note, "  + ", &field.path)));
        fields.extend(together.first().and_then(|field| field.write.as_ref()).map(by));
    }
    section("added by hand", fields);
    lines
}

fn author(Write { by, time }: &Write) -> String {
    time.as_ref().map_or_else(|| format!("by {by}"), |time| format!("by {by} at {time}"))
}
