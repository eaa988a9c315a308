//! A plan for a merge request. Whatever users or providers wrote stands in code, where it can be
//! neither markup nor a mention.

mod blocks;

use std::slice;

use isoform_project::{Diagnostic, Step, Tally};

use self::blocks::{Paragraph, backticks, blocks};
use super::plan::{Changes, PlanView, extent};
use super::{Cleaner, Line, Priority, Tone, diagnostic, name};

/// GitHub refuses comments of more than 65,536 characters.
const PLAN_BYTES: usize = 50_000;
const DIAGNOSTIC_BYTES: usize = 10_000;
const NOTE_BYTES: usize = 2_000;

/// How much of the plan's room its drift may take.
const DRIFT_BYTES: usize = 10_000;

/// What a preview has to say besides its plan.
#[derive(Default)]
pub struct Remarks {
    /// Warnings and errors.
    pub diagnostics: Vec<Diagnostic>,
    /// Plain sentences.
    pub notes: Vec<String>,
}

/// What cannot be undone comes first, and each resource's details are a click away.
pub fn plan(view: &PlanView<'_>, remarks: &Remarks, cleaner: &Cleaner) -> String {
    let Changes { repeated, resources } = view.changes(cleaner);
    let destructive = resources.iter().flat_map(|(_, lines)| lines).filter(|it| is_essential(it));
    let destructive: Vec<_> = destructive.cloned().collect();
    let mut lead = titled("Deleted or replaced", diff(&destructive, PLAN_BYTES));
    lead += &titled("Data at risk", diff(&view.losses(cleaner), PLAN_BYTES));
    let room = PLAN_BYTES.saturating_sub(lead.len()).min(DRIFT_BYTES);
    lead += &titled("Drift", diff(&drift(view.steps, cleaner), room));

    let heading = |text| Line::new(Tone::Plain, text).with(Priority::Heading);
    let rollback = view.returns_to.map(|number| format!("Rollback to revision {number}"));
    let mut opening: Vec<Line> =
        rollback.into_iter().chain(view.destinations(cleaner)).map(heading).collect();
    opening.extend([Line::blank()].into_iter().chain(repeated));
    let mut paragraphs = vec![plain(&opening)];
    let untold = resources.iter().filter(|(_, lines)| !lines.iter().all(is_essential));
    paragraphs.extend(untold.map(|(step, lines)| resource(step, lines)));
    paragraphs.push(plain(&[vec![Line::blank()], view.sections(cleaner)].concat()));
    let changes = blocks("diff", &paragraphs, PLAN_BYTES.saturating_sub(lead.len()));

    lead += &said(remarks, cleaner);
    let changes = if lead.is_empty() { changes } else { titled("Changes", changes) };
    format!("{}{lead}{changes}", top(view.stack, &view.summary()))
}

/// Why there is no plan.
pub fn failure(stack: &str, remarks: &Remarks, cleaner: &Cleaner) -> String {
    top(stack, "The preview failed.") + &said(remarks, cleaner)
}

fn top(stack: &str, summary: &str) -> String {
    let stack = name(stack);
    let ticks = backticks(&stack, 1);
    format!("### Isoform: stack {ticks} {stack} {ticks}\n\n**{summary}**\n")
}

fn titled(title: &str, content: String) -> String {
    if content.is_empty() { content } else { format!("\n#### {title}\n{content}") }
}

fn is_essential(line: &Line) -> bool {
    line.priority == Priority::Essential
}

fn drift(steps: &[Step], cleaner: &Cleaner) -> Vec<Line> {
    let mut lines = Vec::new();
    for step in steps.iter().filter(|step| !step.drift.is_empty()) {
        lines.push(Line::new(Tone::Changed, name(&step.address)).with(Priority::Heading));
        lines.extend(step.drift.iter().map(|drift| Line::indented(cleaner.line(drift))));
    }
    lines
}

fn said(Remarks { diagnostics, notes }: &Remarks, cleaner: &Cleaner) -> String {
    // Errors come after warnings, and must not be crowded out by them.
    let line = |text: &str| {
        let priority = if text.starts_with("error") { Priority::Heading } else { Priority::Detail };
        Line::new(Tone::Plain, text).with(priority)
    };
    let block = |text: &str, room| {
        let lines = text.lines().map(line).collect();
        blocks("text", &[Paragraph { summary: None, lines }], room)
    };
    let title = if diagnostics.iter().any(Diagnostic::is_error) { "Errors" } else { "Warnings" };
    titled(title, block(&diagnostic::all(diagnostics, false, None, cleaner), DIAGNOSTIC_BYTES))
        + &titled("Notes", block(&cleaner.text(&notes.join("\n")), NOTE_BYTES))
}

/// The lead has its deletions and replacements, so here they may be dropped like any heading.
fn resource(step: &Step, lines: &[Line]) -> Paragraph {
    let summary = lines.first().map(|heading| {
        let heading = heading.text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        format!("<code>{heading}</code>{}", extent(&Tally::of(slice::from_ref(step))))
    });
    let mut lines = plain(lines).lines;
    lines.iter_mut().filter(|it| is_essential(it)).for_each(|it| it.priority = Priority::Heading);
    Paragraph { summary, lines }
}

fn diff(lines: &[Line], room: usize) -> String {
    blocks("diff", &[plain(lines)], room)
}

fn plain(lines: &[Line]) -> Paragraph {
    Paragraph { summary: None, lines: lines.iter().map(diff_line).collect() }
}

/// The line behind a first column that makes a forge colour it.
fn diff_line(line: &Line) -> Line {
    let mark = match line.tone {
        Tone::Added => '+',
        Tone::Removed => '-',
        Tone::Changed | Tone::Replaced => '!',
        _ => ' ',
    };
    let own = line.text.trim_start().strip_prefix(['+', '-', '~']).filter(|_| mark != ' ');
    let text = match own.filter(|rest| rest.starts_with(' ')) {
        Some(rest) => format!("{mark}{}{rest}", " ".repeat(line.text.len() - rest.len() - 1)),
        None => format!("{mark} {}", line.text),
    };
    Line::new(line.tone, text.trim_end()).with(line.priority)
}
