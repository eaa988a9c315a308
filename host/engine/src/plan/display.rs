//! A plan as plain text.

use std::fmt;

use isoform_model::{Scrubber, printable};

use super::{Plan, Step};
use crate::values::FieldChange;

impl Plan {
    /// Finds the copies of the run's secrets in what `Display` shows.
    pub(crate) fn note_secrets(&mut self, scrubber: &Scrubber) {
        let mut note = |text: &str| {
            let copies = scrubber.find(text).into_iter().filter_map(|at| text.get(at));
            self.unmarked_secrets.extend(copies.map(str::to_owned));
        };
        let mut changes: Vec<&FieldChange> = self.outputs.iter().collect();
        for step in &self.steps {
            step.reasons.iter().chain(&step.losses).chain(&step.drift).for_each(|text| note(text));
            changes
                .extend(step.changes.iter().chain(step.members.iter().flat_map(|it| &it.changes)));
        }
        for side in changes.iter().flat_map(|change| change.before.iter().chain(&change.after)) {
            side.visit_strings(&mut |text, is_marked| note(if is_marked { "" } else { text }));
        }
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines: Vec<String> =
            self.steps.iter().filter(|step| step.is_change()).flat_map(step_lines).collect();
        lines.extend(self.outputs.iter().map(|change| format!("Output {change}")));
        lines.extend(self.incomplete.iter().map(|at| format!("{at} is not known until apply")));
        lines.extend(lines.is_empty().then(|| "No changes".to_owned()));

        let scrubber = Scrubber::default();
        self.unmarked_secrets.iter().for_each(|secret| scrubber.add(secret));
        lines.iter().try_for_each(|line| writeln!(f, "{}", printable(&scrubber.scrub(line))))
    }
}

fn step_lines(step: &Step) -> Vec<String> {
    let Step { operation, address, resource_type, .. } = step;
    let notes =
        [(step.withheld, ", left for a later run"), (step.uncertain, ", may turn out less")];
    let notes: String = notes.iter().filter(|(holds, _)| *holds).map(|(_, note)| *note).collect();
    let mut lines = vec![format!("{operation:?} {address} ({resource_type}){notes}")];
    lines.extend(step.moved_from.iter().map(|former| format!("  renamed from {former}")));
    lines.extend(step.losses.iter().map(|loss| format!("  loses data: {loss}")));
    lines.extend(step.reasons.iter().chain(&step.drift).map(|reason| format!("  {reason}")));
    lines.extend(step.changes.iter().map(|change| format!("  {change}")));
    for member in &step.members {
        lines.push(format!("  {:?} {}", member.action, member.name));
        lines.extend(member.changes.iter().map(|change| format!("    {change}")));
    }
    lines
}

impl fmt::Display for FieldChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.before, &self.after) {
            (Some(before), Some(after)) => write!(f, "{}: {before} -> {after}", self.path),
            (None, Some(after)) => write!(f, "{}: {after}", self.path),
            (_, None) => write!(f, "{} is removed", self.path),
        }
    }
}
