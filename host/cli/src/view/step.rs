//! One step of a plan, for people.

use std::collections::{BTreeMap, HashMap};

use isoform_model::provider::Action;
use isoform_project::words::{operation_of, wording};
use isoform_project::{FieldChange, MemberStep, Operation, Step, TargetUse};

use super::repeats::{Detail, FEWEST, Object};
use super::wrap::wrap;
use super::{Cleaner, Line, Priority, Tone, diff, name, table};

/// How steps are shown.
pub struct StepView<'a> {
    pub targets: &'a [TargetUse],
    /// Show every field of new objects, and fold nothing.
    pub full: bool,
    pub cleaner: &'a Cleaner,
}

impl StepView<'_> {
    pub fn lines(&self, step: &Step) -> StepLines {
        let members = step.members.iter().map(|member| self.member(member)).collect();
        StepLines { own: Object::new(self.heading(step), self.details(step)), members }
    }

    pub fn heading(&self, step: &Step) -> Line {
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
            text.push_str(&format!(" {}", self.cleaner.line(id)));
        }
        let cluster = self.targets.iter().find(|c| c.id.is_some() && c.id == step.target);
        if let Some(cluster) = cluster.filter(|_| self.targets.len() > 1) {
            text.push_str(&format!(" on {}", cluster_name(cluster)));
        }
        let members = step.members.iter().map(|member| operation_of(member.action));
        Line::new(tone, text).with(priority(members.chain([step.operation])))
    }

    fn details(&self, step: &Step) -> Vec<Detail> {
        let cleaner = self.cleaner;
        let note = |text: String| Detail::fixed(vec![Line::new(Tone::Note, text)]);
        let mut details = Vec::new();
        details.extend(step.moved_from.iter().map(|it| note(format!("renamed from {}", name(it)))));
        details.extend(step.drift.iter().map(|it| note(format!("drift: {}", cleaner.line(it)))));
        details.extend(step.reasons.iter().map(|reason| Detail {
            may_fold: step.operation == Operation::Update && !cleaner.0.is_in(reason),
            ..note(format!("why: {}", cleaner.line(reason)))
        }));
        if step.operation == Operation::DeleteThenCreate {
            details.push(note(match step.retained {
                true => "`retainOnDelete` leaves the old object in place".into(),
                false => "the old object is deleted before the new one is created".into(),
            }));
        }
        // A create that takes an object over has live values to lose.
        let is_new = step.changes.iter().all(|change| change.before.is_none());
        details.extend(match step.operation {
            Operation::Create if is_new => self.creation(&step.changes),
            operation => self.changes(operation, &step.changes),
        });
        details
    }

    fn member(&self, member: &MemberStep) -> Member {
        let (operation, name) = (operation_of(member.action), self.cleaner.line(&member.name));
        let words = wording(operation);
        let restarts = if member.restarts { " (restarts)" } else { "" };
        let heading = format!("{} {} {name}{restarts}", words.sign, words.verb);
        let heading = Line::new(Tone::of(operation), heading).with(priority([operation]));
        let details = match member.action {
            Action::Create if self.full => self.creation(&member.changes),
            Action::Create | Action::Delete => Vec::new(),
            _ => self.changes(operation, &member.changes),
        };
        Member { name, restarts: member.restarts, object: Object::new(heading, details) }
    }

    fn creation(&self, changes: &[FieldChange]) -> Vec<Detail> {
        vec![Detail::fixed(diff::creation(changes, self.full, self.cleaner))]
    }

    /// Those of an object that is replaced are never folded.
    fn changes(&self, operation: Operation, changes: &[FieldChange]) -> Vec<Detail> {
        let cleaner = self.cleaner;
        if self.full || priority([operation]) == Priority::Essential {
            return vec![Detail::fixed(diff::fields(changes, "", cleaner))];
        }
        let detail = |alike: Vec<&FieldChange>| Detail {
            lines: diff::group(&alike, cleaner),
            may_fold: diff::is_in_full_view(alike[0], cleaner),
        };
        diff::grouped(changes, cleaner).into_iter().map(detail).collect()
    }
}

/// What is said of a step, while its changes can still be folded.
pub struct StepLines {
    own: Object,
    members: Vec<Member>,
}

struct Member {
    name: String,
    restarts: bool,
    object: Object,
}

impl Member {
    /// The numbers of its repeated changes, if there is no more to say of it.
    fn only_repeats(&self) -> Option<Vec<usize>> {
        let Object { details, numbers, .. } = &self.object;
        (details.is_empty() && !numbers.is_empty() && !self.restarts).then(|| numbers.clone())
    }
}

impl StepLines {
    /// The resource and its members.
    pub fn objects(&mut self) -> impl Iterator<Item = &mut Object> {
        [&mut self.own].into_iter().chain(self.members.iter_mut().map(|it| &mut it.object))
    }

    /// Members that have the same repeated changes and no others share the first one's heading.
    pub fn into_lines(self) -> Vec<Line> {
        let mut alike: HashMap<Vec<usize>, Vec<String>> = HashMap::new();
        for member in &self.members {
            if let Some(numbers) = member.only_repeats() {
                alike.entry(numbers).or_default().push(member.name.clone());
            }
        }
        alike.retain(|_, names| names.len() >= FEWEST);
        let mut lines = self.own.into_lines();
        for member in self.members {
            let names = member.only_repeats().and_then(|numbers| alike.get_mut(&numbers));
            let mut object = member.object;
            match names.map(std::mem::take) {
                Some(names) if names.is_empty() => continue,
                Some(names) => {
                    object.heading.text = format!("~ update {} members", names.len());
                    object.details.push(Detail::fixed(listed(&names)));
                }
                None => {}
            }
            lines.extend(object.into_lines().into_iter().map(|line| line.behind("    ")));
        }
        lines
    }
}

/// Names like `Service/api` and `Service/web` as "Service: api, web".
fn listed(names: &[String]) -> Vec<Line> {
    let mut by_kind: BTreeMap<Option<&str>, Vec<&str>> = BTreeMap::new();
    for whole in names {
        let (kind, own) = whole.split_once('/').unzip();
        by_kind.entry(kind).or_default().push(own.unwrap_or(whole));
    }
    let texts = by_kind.into_iter().flat_map(|(kind, names)| {
        let kind = kind.map(|kind| format!("{kind}: ")).unwrap_or_default();
        wrap(&(kind + &names.join(", ")), table::WIDTH - 8, 2)
    });
    texts.map(|text| Line::new(Tone::Plain, text).with(Priority::Heading)).collect()
}

/// That of the heading above these operations.
fn priority(operations: impl IntoIterator<Item = Operation>) -> Priority {
    use Operation::{Delete, DeleteThenCreate, Replace};
    let destroys =
        operations.into_iter().any(|it| matches!(it, Delete | Replace | DeleteThenCreate));
    if destroys { Priority::Essential } else { Priority::Heading }
}

/// Its name in the stack, or else its id.
pub fn cluster_name(cluster: &TargetUse) -> String {
    name(cluster.name.as_ref().or(cluster.id.as_ref()).map_or("", String::as_str))
}
