//! A plan, for people.

use isoform_project::words::{plural, wording};
use isoform_project::{Address, FieldChange, Operation, Plan, Step, Tally, TargetUse};

use super::step::{StepLines, StepView, cluster_name};
use super::{Cleaner, Line, Priority, Tone, diff, name, repeats};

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
    /// Show every field of new objects, and fold nothing.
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
        let Changes { repeated: mut lines, resources } = self.changes(cleaner);
        for (_, own) in resources {
            let apart = own.len() > 1;
            if apart {
                end_paragraph(&mut lines);
            }
            lines.extend(own);
            if apart {
                end_paragraph(&mut lines);
            }
        }
        end_paragraph(&mut lines);
        lines.extend(self.sections(cleaner));
        lines.extend(paragraph("Data is lost:", self.losses(cleaner)));
        lines
    }

    /// What the steps that are taken do.
    pub fn changes(&self, cleaner: &Cleaner) -> Changes<'a> {
        let view = self.step_view(cleaner);
        let planned = || self.shown().filter(|step| !step.withheld);
        let mut steps: Vec<StepLines> = planned().map(|step| view.lines(step)).collect();
        let repeated = match self.full {
            true => Vec::new(),
            false => repeats::fold(steps.iter_mut().flat_map(StepLines::objects).collect()),
        };
        Changes {
            repeated: paragraph("Repeated changes:", repeated),
            resources: planned().zip(steps.into_iter().map(StepLines::into_lines)).collect(),
        }
    }

    /// The paragraphs that follow the [`changes`](Self::changes).
    pub fn sections(&self, cleaner: &Cleaner) -> Vec<Line> {
        let mut lines = Vec::new();
        let mut section = |title: &str, content| lines.extend(paragraph(title, content));
        let view = self.step_view(cleaner);
        let held = |step| Line::new(Tone::Faint, format!("  {}", view.heading(step).text));
        let withheld = self.shown().filter(|step| step.withheld);
        section("Withheld for a later run:", withheld.map(held).collect());
        let open = |address| {
            Line::new(Tone::Note, format!("  ? {}", name(address))).with(Priority::Heading)
        };
        let title = "This plan is incomplete. What these hold is not known until apply:";
        section(title, self.incomplete.iter().map(open).collect());
        section("Outputs:", diff::fields(self.outputs, "  ", cleaner));
        lines
    }

    /// A line for each loss of data.
    pub fn losses(&self, cleaner: &Cleaner) -> Vec<Line> {
        self.steps.iter().flat_map(|step| losses(step, cleaner)).collect()
    }

    /// One line.
    pub fn summary(&self) -> String {
        match self.violations {
            0 => self.tally(),
            count => format!("{} Refused by policy: {}.", self.tally(), plural(count, "violation")),
        }
    }

    fn tally(&self) -> String {
        let tally = Tally::of(self.steps);
        let counted = |(operation, count): (&Operation, _)| match tally.changing_imports {
            changing @ 1.. if *operation == Operation::Import => {
                format!("{} ({changing} with changes)", to_do((operation, count)))
            }
            _ => to_do((operation, count)),
        };
        let mut parts: Vec<_> = tally.planned.0.iter().map(counted).collect();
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
        format!("Plan: {}.{}", parts.join(", "), extent(&tally))
    }

    fn shown(&self) -> impl Iterator<Item = &'a Step> + use<'a> {
        self.steps.iter().filter(|step| step.is_change() || !step.drift.is_empty())
    }

    fn step_view<'b>(&'b self, cleaner: &'b Cleaner) -> StepView<'b> {
        StepView { targets: self.targets, full: self.full, cleaner }
    }
}

/// What the steps of a plan do.
pub struct Changes<'a> {
    /// A paragraph of the changes that several objects share. Their headings refer to it.
    pub repeated: Vec<Line>,
    /// Each step with its heading, and the lines under that.
    pub resources: Vec<(&'a Step, Vec<Line>)>,
}

/// What a count of resources leaves unsaid: " Members: 52 to update. Restarts: 7."
pub fn extent(tally: &Tally) -> String {
    let members: Vec<_> = tally.members.0.iter().map(to_do).collect();
    let members = (!members.is_empty()).then(|| format!(" Members: {}.", members.join(", ")));
    let restarts = (tally.restarts > 0).then(|| format!(" Restarts: {}.", tally.restarts));
    members.into_iter().chain(restarts).collect()
}

fn to_do((operation, count): (&Operation, &usize)) -> String {
    format!("{count} to {}", wording(*operation).verb)
}

/// The content between its title and an empty line; nothing if there is no content.
fn paragraph(title: &str, content: Vec<Line>) -> Vec<Line> {
    let Some(first) = content.first() else { return content };
    let title = Line::new(Tone::Strong, title).with(first.priority);
    [title].into_iter().chain(content).chain([Line::blank()]).collect()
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

fn end_paragraph(lines: &mut Vec<Line>) {
    if lines.last().is_some_and(|line| !line.text.is_empty()) {
        lines.push(Line::blank());
    }
}
