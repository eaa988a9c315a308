//! A plan for a merge request. Whatever users or providers wrote stands in a code block, where it
//! can be neither markup nor a mention.

use isoform_project::Diagnostic;
use isoform_project::words::plural;

use super::plan::PlanView;
use super::{Cleaner, Line, Priority, Tone, diagnostic, name};

/// GitHub refuses comments of more than 65,536 characters.
const PLAN_BYTES: usize = 50_000;
const DIAGNOSTIC_BYTES: usize = 10_000;

/// Stands for lines that did not fit.
const GAP: &str = "      ...";

/// The plan and its warnings.
pub fn plan(view: &PlanView<'_>, warnings: &[Diagnostic], cleaner: &Cleaner) -> String {
    let heading = |text| Line::new(Tone::Plain, text).with(Priority::Heading);
    let rollback = view.returns_to.map(|number| format!("Rollback to revision {number}"));
    let mut lines: Vec<Line> =
        rollback.into_iter().chain(view.destinations(cleaner)).map(heading).collect();
    let body = view.body(cleaner);
    if !lines.is_empty() && !body.is_empty() {
        lines.push(Line::blank());
    }
    lines.extend(body.iter().map(diff_line));
    document(view.stack, &view.summary(), &lines, warnings, cleaner)
}

/// Why there is no plan.
pub fn failure(stack: &str, diagnostics: &[Diagnostic], cleaner: &Cleaner) -> String {
    document(stack, "The preview failed.", &[], diagnostics, cleaner)
}

fn document(
    stack: &str,
    summary: &str,
    plan: &[Line],
    diagnostics: &[Diagnostic],
    cleaner: &Cleaner,
) -> String {
    let stack = name(stack);
    let ticks = backticks(&stack, 1);
    let problems = diagnostic::all(diagnostics, false, None, cleaner);
    let problems: Vec<Line> = problems.lines().map(problem_line).collect();
    format!(
        "### Isoform: stack {ticks} {stack} {ticks}\n\n**{summary}**\n{}{}",
        block("diff", plan, PLAN_BYTES),
        block("text", &problems, DIAGNOSTIC_BYTES),
    )
}

/// Errors come after warnings, and must not be crowded out by them.
fn problem_line(text: &str) -> Line {
    let priority = if text.starts_with("error") { Priority::Heading } else { Priority::Detail };
    Line::new(Tone::Plain, text).with(priority)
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

/// For each line, whether it is shown: all that are essential, whatever their size; then headings,
/// and then details, each from the top for as long as they fit.
fn fitting(lines: &[Line], mut room: usize) -> Vec<bool> {
    let size = |line: &Line| line.text.len() + 1;
    if lines.iter().map(size).sum::<usize>() <= room {
        return vec![true; lines.len()];
    }
    let mut shown = vec![false; lines.len()];
    for priority in [Priority::Essential, Priority::Heading, Priority::Detail] {
        for (at, line) in lines.iter().enumerate().filter(|(_, it)| it.priority == priority) {
            // Each heading may be followed by a gap.
            let cost = size(line) + if priority == Priority::Detail { 0 } else { GAP.len() + 1 };
            if cost > room && priority != Priority::Essential {
                return shown;
            }
            (shown[at], room) = (true, room.saturating_sub(cost));
        }
    }
    shown
}

fn block(language: &str, lines: &[Line], room: usize) -> String {
    let shown = fitting(lines, room);
    let mut texts = Vec::new();
    for (line, shown) in lines.iter().zip(&shown) {
        match shown {
            true => texts.push(line.text.as_str()),
            false if line.text.is_empty() || texts.last() == Some(&GAP) => {}
            false => texts.push(GAP),
        }
    }
    let text = texts.join("\n");
    let fence = backticks(&text, 3);
    let mut block = String::new();
    if !text.is_empty() {
        block = format!("\n{fence}{language}\n{}\n{fence}\n", text.trim_end());
    }
    let hidden = shown.iter().filter(|shown| !**shown).count();
    if hidden > 0 {
        let more = plural(hidden, "more line");
        block.push_str(&format!("\n{more} did not fit; `isoform preview` shows all.\n"));
    }
    block
}

/// A run of backticks that nothing in `text` can close.
fn backticks(text: &str, at_least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}
