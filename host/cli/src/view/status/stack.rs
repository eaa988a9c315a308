//! The resources of a status, in order and summed up.

use std::cmp::Reverse;

use isoform_project::words::plural;
use isoform_project::{Condition, FailedRun, ResourceStatus, StackStatus, StatusChange};
use jiff::Timestamp;

use super::object::{details, heading, is_notable};
use super::words::{CONDITIONS, wording};
use crate::view::hints::Hints;
use crate::view::plan::PlanView;
use crate::view::{Cleaner, Line, Tone, name, table};

/// More resources than this that are simply ready are counted, and not listed.
const MOST_LISTED: usize = 20;

/// How a status is shown.
pub struct StatusView<'a> {
    /// The stack's name.
    pub stack: &'a str,
    /// Fold nothing.
    pub full: bool,
    /// The width that the list of resources keeps to, if it is known.
    pub columns: Option<usize>,
    pub cleaner: &'a Cleaner,
    pub hints: &'a Hints,
}

impl StatusView<'_> {
    /// The whole of a status.
    pub fn lines(&self, status: &StackStatus) -> Vec<Line> {
        let view = PlanView { stack: self.stack, targets: &status.clusters, ..PlanView::default() };
        let mut lines = view.lines(self.cleaner);
        lines.extend(self.resources(status.resources.iter().collect()));
        if !status.awaiting_deletion.is_empty() {
            let old = plural(status.awaiting_deletion.len(), "old object");
            lines.push(Line::new(
                Tone::Faint,
                format!("{old} kept, or left for a later run to delete."),
            ));
        }
        lines.extend(self.failed_run(status));
        lines.push(summary(status));
        lines
    }

    /// What a watch adds. Nothing is redrawn, so a terminal and a log keep the same account.
    pub fn change(&self, change: &StatusChange<'_>, time: Timestamp) -> Vec<Line> {
        let mut lines = vec![Line::blank(), Line::new(Tone::Strong, format!("At {time:.0}:"))];
        let left =
            |address| Line::new(Tone::Faint, format!("- {} has left the stack", name(address)));
        lines.extend(change.removed.iter().map(left));
        lines.extend(self.resources(change.changed.clone()));
        lines.extend(self.failed_run(change.status));
        lines.push(summary(change.status));
        lines
    }

    fn failed_run(&self, status: &StackStatus) -> Vec<Line> {
        let Some(FailedRun { revision, operation, not_created, .. }) = &status.failed_run else {
            return Vec::new();
        };
        let text = format!("The last `{operation}` failed: see `isoform history {revision}`.");
        let missing = |address| heading("    ", &name(address), Condition::Missing);
        let first = Line::new(Tone::Removed, self.cleaner.line(&self.hints.complete(&text)));
        [first].into_iter().chain(not_created.iter().map(missing)).collect()
    }

    /// Paragraphs that each end with an empty line.
    fn resources(&self, mut resources: Vec<&ResourceStatus>) -> Vec<Line> {
        resources.sort_by_cached_key(|resource| Reverse(resource.condition()));
        let (notable, plain): (Vec<_>, Vec<_>) =
            resources.into_iter().partition(|resource| resource.objects().any(is_notable));
        let mut lines = Vec::new();
        for alike in by_failure(notable) {
            lines.extend(self.list(&alike));
            lines.extend(details(&alike[0].own, "    ", self.full, self.cleaner));
            lines.extend(self.members(alike[0]));
            lines.push(Line::blank());
        }
        if self.full {
            for resource in &plain {
                lines.extend(self.list(&[*resource]).into_iter().chain(self.members(resource)));
            }
        } else if plain.len() <= MOST_LISTED {
            lines.extend(self.list(&plain));
        } else {
            let text = format!("= {} resources are ready (--full lists them)", plain.len());
            lines.push(Line::new(wording(Condition::Ready).tone, text));
        }
        lines.extend((!plain.is_empty()).then(Line::blank));
        lines
    }

    /// The headings of resources that share what follows.
    fn list(&self, resources: &[&ResourceStatus]) -> Vec<Line> {
        let shown = if self.full { resources.len() } else { resources.len().min(MOST_LISTED) };
        let mut lines: Vec<_> = resources[..shown].iter().map(|it| resource_heading(it)).collect();
        let more = resources.len() - shown;
        lines.extend((more > 0).then(|| Line::new(Tone::Faint, format!("  and {more} more"))));
        table::fitted(&lines, self.columns)
    }

    fn members(&self, resource: &ResourceStatus) -> Vec<Line> {
        let mut shown: Vec<_> = resource.members.iter().collect();
        shown.retain(|member| self.full || is_notable(&member.status));
        shown.sort_by_key(|member| (Reverse(member.status.condition), !is_notable(&member.status)));
        let mut lines = Vec::new();
        for member in &shown {
            lines.push(heading("    ", &name(&member.name), member.status.condition));
            lines.extend(details(&member.status, "        ", self.full, self.cleaner));
        }
        let folded = resource.members.len() - shown.len();
        if folded > 0 {
            let members = plural(folded, if shown.is_empty() { "member" } else { "other member" });
            let verb = if folded == 1 { "is" } else { "are" };
            lines.push(Line::new(Tone::Faint, format!("    = {members} {verb} ready")));
        }
        lines
    }
}

fn resource_heading(resource: &ResourceStatus) -> Line {
    let subject = name(format_args!("{} ({})", resource.address, resource.resource_type));
    heading("", &subject, resource.condition())
}

/// Each resource on its own, but together those that one failure, such as a cluster's, keeps from
/// being read.
fn by_failure(resources: Vec<&ResourceStatus>) -> Vec<Vec<&ResourceStatus>> {
    let has_only_an_error =
        |it: &ResourceStatus| it.own.condition == Condition::Unknown && it.members.is_empty();
    let mut groups: Vec<Vec<&ResourceStatus>> = Vec::new();
    for resource in resources {
        let shares = |other: &ResourceStatus| {
            has_only_an_error(resource) && has_only_an_error(other) && other.own == resource.own
        };
        match groups.iter_mut().find(|group| shares(group[0])) {
            Some(group) => group.push(resource),
            None => groups.push(vec![resource]),
        }
    }
    groups
}

/// How many resources are in each condition, the worst first.
pub fn counts(status: &StackStatus) -> impl Iterator<Item = (Condition, usize)> {
    let not_created = status.failed_run.iter().flat_map(|run| &run.not_created);
    let all = status.resources.iter().map(ResourceStatus::condition);
    let all: Vec<_> = all.chain(not_created.map(|_| Condition::Missing)).collect();
    let count = |condition| all.iter().filter(|it| **it == condition).count();
    CONDITIONS.map(|condition| (condition, count(condition))).into_iter()
}

fn summary(status: &StackStatus) -> Line {
    let counts = counts(status).filter(|(_, count)| *count > 0);
    let in_words = |(condition, count)| match condition {
        Condition::Unknown => format!("{count} {}", wording(condition).predicate),
        _ => format!("{count} {}", wording(condition).key),
    };
    let counts: Vec<_> = counts.map(in_words).collect();
    let counts = if counts.is_empty() { "nothing is deployed".into() } else { counts.join(", ") };
    let paused = status.resources.iter().flat_map(ResourceStatus::objects);
    let paused = match paused.filter(|object| object.paused.is_some()).count() {
        0 => String::new(),
        count => format!("; {} paused or suspended", plural(count, "object")),
    };
    let frozen = if status.frozen.is_some() { "; the stack is frozen" } else { "" };
    Line::new(Tone::Strong, format!("Status: {counts}{paused}{frozen}."))
}
