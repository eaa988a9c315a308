//! What an apply did.

use std::time::Duration;

use isoform_model::{Address, Value};
use serde_json::{Value as Json, json};

use super::plan::Tally;
use super::words::{Counts, duration};
use super::{Cleaner, Line, Tone, json, name, value};

/// How many resources a line names.
const MOST_NAMED: usize = 8;

/// The end of `up`, `refresh` or `destroy`.
pub struct Summary {
    /// Which of them.
    pub command: &'static str,
    /// Whether the plan had anything to do.
    pub changes: bool,
    /// What the plan had.
    pub tally: Tally,
    /// The steps that succeeded.
    pub done: Counts,
    /// The resources whose step failed.
    pub failed: Vec<Address>,
    /// Those whose step was not started.
    pub skipped: Vec<Address>,
    /// The stack's outputs.
    pub outputs: Value,
    /// How long the apply took.
    pub elapsed: Duration,
}

impl Summary {
    /// "2 created, 1 failed"
    pub fn in_words(&self) -> String {
        let mut parts = self.done.done();
        let sound = self.failed.is_empty() && self.skipped.is_empty();
        let others = [
            (if sound { self.tally.renamed } else { 0 }, "renamed"),
            (self.failed.len(), "failed"),
            (self.skipped.len(), "not started"),
            (self.tally.withheld.0.values().sum(), "withheld"),
        ];
        parts.extend(others.iter().filter(|(n, _)| *n > 0).map(|(n, what)| format!("{n} {what}")));
        if parts.is_empty() { "no resource changed".into() } else { parts.join(", ") }
    }

    /// For people.
    pub fn lines(&self, succeeded: bool, cleaner: &Cleaner) -> Vec<Line> {
        let mut lines = Vec::new();
        let outputs = value::entries(&self.outputs, cleaner);
        if succeeded && self.command == "up" && !outputs.is_empty() {
            lines.extend([Line::blank(), Line::new(Tone::Strong, "Outputs:")]);
            lines.extend(outputs.iter().map(|line| Line::new(Tone::Plain, format!("  {line}"))));
        }
        if self.changes || !succeeded {
            let (verdict, tone) =
                if succeeded { ("Done in", Tone::Strong) } else { ("Failed after", Tone::Removed) };
            let text = format!("{verdict} {}: {}.", duration(self.elapsed), self.in_words());
            lines.extend([Line::blank(), Line::new(tone, text)]);
        }
        if !self.skipped.is_empty() {
            let mut names: Vec<String> = self.skipped.iter().take(MOST_NAMED).map(name).collect();
            let more = self.skipped.len() - names.len();
            names.extend((more > 0).then(|| format!("and {more} more")));
            lines.push(Line::new(Tone::Plain, format!("Not started: {}", names.join(", "))));
        }
        lines
    }

    /// The fields of the event `summary`.
    pub fn json(&self, succeeded: bool, cleaner: &Cleaner) -> Json {
        let outputs =
            if self.outputs.is_null() { json!({}) } else { json::masked(&self.outputs, cleaner) };
        json!({
            "command": self.command,
            "succeeded": succeeded,
            "done": json::counts(&self.done),
            "withheld": json::counts(&self.tally.withheld),
            "failed": self.failed,
            "skipped": self.skipped,
            "outputs": outputs,
            "elapsedMs": self.elapsed.as_millis(),
        })
    }
}
