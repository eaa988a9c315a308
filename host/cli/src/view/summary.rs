//! What an apply did.

use isoform_project::Summary;
use serde_json::{Value as Json, json};

use super::{Cleaner, Line, Tone, duration, json, name, value};

/// How many resources a line names.
const MOST_NAMED: usize = 8;

/// For people.
pub fn lines(summary: &Summary, succeeded: bool, cleaner: &Cleaner) -> Vec<Line> {
    let mut lines = Vec::new();
    let outputs = value::entries(&summary.outputs, cleaner);
    if succeeded && matches!(summary.command, "up" | "rollback") && !outputs.is_empty() {
        lines.extend([Line::blank(), Line::new(Tone::Strong, "Outputs:")]);
        lines.extend(outputs.iter().map(Line::indented));
    }
    if summary.changes || !succeeded {
        let (verdict, tone) =
            if succeeded { ("Done in", Tone::Strong) } else { ("Failed after", Tone::Removed) };
        let text = format!("{verdict} {}: {}.", duration(summary.elapsed), summary.in_words());
        lines.extend([Line::blank(), Line::new(tone, text)]);
    }
    if !summary.skipped.is_empty() {
        let mut names: Vec<String> = summary.skipped.iter().take(MOST_NAMED).map(name).collect();
        let more = summary.skipped.len() - names.len();
        names.extend((more > 0).then(|| format!("and {more} more")));
        lines.push(Line::new(Tone::Plain, format!("Not started: {}", names.join(", "))));
    }
    lines
}

/// The fields of the event `summary`.
pub fn fields(summary: &Summary, succeeded: bool, cleaner: &Cleaner) -> Json {
    let outputs =
        if summary.outputs.is_null() { json!({}) } else { json::masked(&summary.outputs, cleaner) };
    json!({
        "command": summary.command,
        "succeeded": succeeded,
        "revision": summary.revision,
        "done": json::counts(&summary.done),
        "withheld": json::counts(&summary.tally.withheld),
        "failed": summary.failed,
        "skipped": summary.skipped,
        "outputs": outputs,
        "elapsedMs": summary.elapsed.as_millis(),
    })
}
