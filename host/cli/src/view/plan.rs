//! A plan, for people.

use isoform_model::provider::Action;
use isoform_project::words::{plural, wording};
use isoform_project::{Address, FieldChange, MemberStep, Operation, Plan, Step, Tally, TargetUse};

use super::{Cleaner, Line, Priority, Tone, diff, name, operation_of};

/// The parts of a plan that are shown.
#[derive(Clone, Copy, Default)]
pub struct PlanView<'a> {
    /// The stack's name.
    pub stack: &'a str,
    /// See [`Plan::revision`].
    pub returns_to: Option<u64>,
    /// See [`Plan::steps`].
    pub steps: &'a [Step],
    /// See [`Plan::targets`].
    pub targets: &'a [TargetUse],
    /// See [`Plan::outputs`].
    pub outputs: &'a [FieldChange],
    /// See [`Plan::incomplete`].
    pub incomplete: &'a [Address],
    /// How many [`Plan::violations`] there are.
    pub violations: usize,
    /// Show every field of new objects.
    pub full: bool,
}

impl<'a> PlanView<'a> {
    /// The view of `plan`.
    pub fn new(plan: &'a Plan, full: bool) -> Self {
        let Plan { stack, steps, targets, outputs, incomplete, .. } = plan;
        let (returns_to, violations) = (plan.revision(), plan.violations.len());
        Self { stack, returns_to, steps, targets, outputs, incomplete, violations, full }
    }

    /// All of it but the [`summary`](Self::summary).
    pub fn lines(&self, cleaner: &Cleaner) -> Vec<Line> {
        let mut lines = vec![Line::new(Tone::Strong, format!("Stack {}", name(self.stack)))];
        lines.extend(self.destinations(cleaner).into_iter().map(|to| Line::new(Tone::Plain, to)));
        lines.push(Line::blank());
        lines.extend(self.body(cleaner));
        lines
    }

    /// A line for each cluster that it reaches.
    pub fn destinations(&self, cleaner: &Cleaner) -> Vec<String> {
        let line = |cluster: &TargetUse| {
            let label = cleaner.line(&cluster.label);
            let label = if label.is_empty() { "(known after apply)" } else { &label };
            match &cluster.name {
                Some(own) => format!("Cluster {}: {label}", name(own)),
                None => format!("Former cluster {}: {label}", cluster_name(cluster)),
            }
        };
        self.targets.iter().map(line).collect()
    }

    /// The changes, in paragraphs that each end with an empty line.
    pub fn body(&self, cleaner: &Cleaner) -> Vec<Line> {
        let mut lines = Vec::new();
        let shown = self.steps.iter().filter(|step| step.is_change() || !step.drift.is_empty());
        let (withheld, planned): (Vec<_>, Vec<_>) = shown.partition(|step| step.withheld);
        for step in planned {
            let details = self.details(step, cleaner);
            let apart = !details.is_empty();
            if apart {
                end_paragraph(&mut lines);
            }
            lines.push(self.heading(step, cleaner));
            lines.extend(details);
            if apart {
                end_paragraph(&mut lines);
            }
        }
        let mut section = |title: &str, content: Vec<Line>| {
            end_paragraph(&mut lines);
            if !content.is_empty() {
                let priority = content[0].priority;
                lines.push(Line::new(Tone::Strong, title).with(priority));
                lines.extend(content);
                lines.push(Line::blank());
            }
        };
        let held = |step| Line::new(Tone::Faint, format!("  {}", self.heading(step, cleaner).text));
        section("Withheld for a later run:", withheld.into_iter().map(held).collect());
        let open = |address| {
            Line::new(Tone::Note, format!("  ? {}", name(address))).with(Priority::Heading)
        };
        let title = "This plan is incomplete. What these hold is not known until apply:";
        section(title, self.incomplete.iter().map(open).collect());
        section("Outputs:", diff::fields(self.outputs, "  ", cleaner));
        section("Data is lost:", self.steps.iter().flat_map(|it| losses(it, cleaner)).collect());
        lines
    }

    /// One sentence.
    pub fn summary(&self) -> String {
        match self.violations {
            0 => self.tally(),
            count => format!("{} Refused by policy: {}.", self.tally(), plural(count, "violation")),
        }
    }

    fn tally(&self) -> String {
        let tally = Tally::of(self.steps);
        let to_do =
            |(operation, count): (&_, _)| format!("{count} to {}", wording(*operation).verb);
        let mut parts: Vec<_> = tally.planned.0.iter().map(to_do).collect();
        parts.extend((tally.renamed > 0).then(|| format!("{} to rename", tally.renamed)));
        if !self.incomplete.is_empty() {
            parts.push(format!("{} not yet known", self.incomplete.len()));
        }
        if parts.is_empty() && !self.outputs.is_empty() {
            parts.push("only outputs change".into());
        }
        let withheld: usize = tally.withheld.0.values().sum();
        if parts.is_empty() && withheld == 0 {
            let unhealthy = self.steps.iter().filter(|step| step.trouble.is_some()).count();
            return match tally.unchanged {
                _ if unhealthy > 0 => {
                    format!("No changes, but {} unhealthy.", plural(unhealthy, "resource"))
                }
                0 => "No changes.".into(),
                count => format!("No changes: {} up to date.", plural(count, "resource")),
            };
        }
        parts.extend((withheld > 0).then(|| format!("{withheld} withheld")));
        parts.extend((tally.unchanged > 0).then(|| format!("{} unchanged", tally.unchanged)));
        format!("Plan: {}.", parts.join(", "))
    }

    fn heading(&self, step: &Step, cleaner: &Cleaner) -> Line {
        let words = wording(step.operation);
        let (sign, verb, tone) = match step.operation {
            Operation::Same if step.moved_from.is_some() => (">", "rename", Tone::Note),
            _ => (words.sign, words.verb, Tone::of(step.operation)),
        };
        let maybe = if step.uncertain { "may " } else { "" };
        let (address, resource_type) = (name(&step.address), name(&step.resource_type));
        let mut text = format!("{sign} {maybe}{verb} {address} ({resource_type})");
        if let (Operation::Delete | Operation::Forget | Operation::Import, Some(id)) =
            (step.operation, &step.id)
        {
            text.push_str(&format!(" {}", cleaner.line(id)));
        }
        let cluster = self.targets.iter().find(|c| c.id.is_some() && c.id == step.target);
        if let Some(cluster) = cluster.filter(|_| self.targets.len() > 1) {
            text.push_str(&format!(" on {}", cluster_name(cluster)));
        }
        let members = step.members.iter().map(|member| operation_of(member.action));
        Line::new(tone, text).with(priority(members.chain([step.operation])))
    }

    fn details(&self, step: &Step, cleaner: &Cleaner) -> Vec<Line> {
        let mut notes = Vec::new();
        notes.extend(step.moved_from.iter().map(|from| format!("renamed from {}", name(from))));
        notes.extend(step.drift.iter().map(|drift| format!("drift: {}", cleaner.line(drift))));
        notes.extend(step.reasons.iter().map(|reason| format!("why: {}", cleaner.line(reason))));
        if step.operation == Operation::DeleteThenCreate {
            notes.push(match step.retained {
                true => "`retainOnDelete` leaves the old object in place".into(),
                false => "the old object is deleted before the new one is created".into(),
            });
        }
        let note = |text| Line::new(Tone::Note, format!("    {text}"));
        let mut lines: Vec<Line> = notes.into_iter().map(note).collect();
        // A create that takes an object over has live values to lose.
        let is_new = step.changes.iter().all(|change| change.before.is_none());
        lines.extend(match step.operation {
            Operation::Create if is_new => {
                diff::creation(&step.changes, "    ", self.full, cleaner)
            }
            _ => diff::fields(&step.changes, "    ", cleaner),
        });
        lines.extend(step.members.iter().flat_map(|member| self.member(member, cleaner)));
        lines
    }

    fn member(&self, member: &MemberStep, cleaner: &Cleaner) -> Vec<Line> {
        let operation = operation_of(member.action);
        let words = wording(operation);
        let heading = format!("    {} {} {}", words.sign, words.verb, cleaner.line(&member.name));
        let mut lines = vec![Line::new(Tone::of(operation), heading).with(priority([operation]))];
        lines.extend(match member.action {
            Action::Create if self.full => {
                diff::creation(&member.changes, "        ", true, cleaner)
            }
            Action::Create | Action::Delete => Vec::new(),
            _ => diff::fields(&member.changes, "        ", cleaner),
        });
        lines
    }
}

fn losses(step: &Step, cleaner: &Cleaner) -> Vec<Line> {
    let may_stay = step.uncertain && step.operation != Operation::Update;
    let condition = if may_stay { ", if it is replaced" } else { "" };
    let line = |loss: &String| {
        let text = format!("  - {}{condition}: {}", name(&step.address), cleaner.line(loss));
        Line::new(Tone::Removed, text).with(Priority::Essential)
    };
    step.losses.iter().map(line).collect()
}

/// That of the heading above these operations.
fn priority(operations: impl IntoIterator<Item = Operation>) -> Priority {
    use Operation::{Delete, DeleteThenCreate, Replace};
    let destroys =
        operations.into_iter().any(|it| matches!(it, Delete | Replace | DeleteThenCreate));
    if destroys { Priority::Essential } else { Priority::Heading }
}

fn cluster_name(cluster: &TargetUse) -> String {
    name(cluster.name.as_ref().or(cluster.id.as_ref()).map_or("", String::as_str))
}

fn end_paragraph(lines: &mut Vec<Line>) {
    if lines.last().is_some_and(|line| !line.text.is_empty()) {
        lines.push(Line::blank());
    }
}
