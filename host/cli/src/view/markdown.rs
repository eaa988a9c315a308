//! A plan for a merge request. Whatever users or providers wrote stands in a code block, where it
//! can be neither markup nor a mention.

use isoform_model::Diagnostic;

use super::plan::PlanView;
use super::words::plural;
use super::{Cleaner, Line, Tone, diagnostic, name};

/// GitHub refuses comments of more than 65,536 characters.
const PLAN_BYTES: usize = 50_000;
const DIAGNOSTIC_BYTES: usize = 10_000;

/// The plan and its warnings.
pub fn plan(view: &PlanView<'_>, warnings: &[Diagnostic], cleaner: &Cleaner) -> String {
    let mut lines = view.destinations(cleaner);
    let body = view.body(cleaner);
    if !lines.is_empty() && !body.is_empty() {
        lines.push(String::new());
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
    plan: &[String],
    diagnostics: &[Diagnostic],
    cleaner: &Cleaner,
) -> String {
    let stack = name(stack);
    let ticks = backticks(&stack, 1);
    let problems = diagnostic::all(diagnostics, false, None, cleaner);
    let problems: Vec<String> = problems.lines().map(str::to_owned).collect();
    format!(
        "### Isoform: stack {ticks} {stack} {ticks}\n\n**{summary}**\n{}{}",
        block("diff", plan, PLAN_BYTES),
        block("text", &problems, DIAGNOSTIC_BYTES),
    )
}

/// The line behind a first column that makes a forge colour it.
fn diff_line(line: &Line) -> String {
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
    text.trim_end().to_owned()
}

fn block(language: &str, lines: &[String], mut room: usize) -> String {
    let fits = |line: &&String| room.checked_sub(line.len() + 1).map(|left| room = left).is_some();
    let shown: Vec<&str> = lines.iter().take_while(fits).map(String::as_str).collect();
    let text = shown.join("\n");
    let fence = backticks(&text, 3);
    let mut block = String::new();
    if !text.is_empty() {
        block = format!("\n{fence}{language}\n{}\n{fence}\n", text.trim_end());
    }
    if shown.len() < lines.len() {
        let more = plural(lines.len() - shown.len(), "more line");
        block.push_str(&format!("\n{more} did not fit; `isoform preview` shows all.\n"));
    }
    block
}

/// A run of backticks that nothing in `text` can close.
fn backticks(text: &str, at_least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}
