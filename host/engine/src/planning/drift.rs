//! What was changed outside, and telling that from a change to the stack.

use std::collections::{HashMap, HashSet};

use isoform_model::provider::{Action, MemberChange};
use isoform_model::record::{Health, Member, Record, Status};
use isoform_model::{Path, Step, Value};

use super::Decision;
use crate::MemberStep;
use crate::state::WorkingState;
use crate::values::changes;

/// Why a resource has to be written.
#[derive(Default)]
pub(super) struct Causes {
    /// The changes outside that the write undoes, in words.
    pub(super) drift: Vec<String>,
    /// The stack declares a known value that the last write did not have.
    pub(super) undeployed: bool,
}

impl Causes {
    /// Compares what was last written, what is live and what is wanted, less what `ignoreChanges`
    /// lists. Drift that an earlier run has only recorded still counts.
    pub(super) fn of(decision: &Decision, state: &WorkingState) -> Self {
        let Some(old) = decision.stored() else {
            return Self { undeployed: true, ..Self::default() };
        };
        let (planned, mut wanted) = (&decision.planned, decision.draft.object.clone());
        let member = |MemberChange { id, name, after, .. }: &MemberChange| {
            Some(Member { id: id.clone(), name: name.clone(), inputs: after.clone()? })
        };
        wanted.members = planned.members.iter().filter_map(member).collect();
        let [written, live, wanted] =
            [old.as_declared(), old.object.clone(), wanted].map(|object| {
                let record = Record { object, ..Record::default() };
                without_ignored(&record, &decision.options.ignore_changes).object
            });

        let mut causes = Self::default();
        causes.compare("", &written.inputs, &live.inputs, &wanted.inputs);
        let (live_members, wanted_members) = (by_id(&live.members), by_id(&wanted.members));
        // A member that the diff does not list stays as it is, unless the diff could not tell.
        let is_unsure = wanted.inputs.has_unknown() && planned.members.is_empty();
        for Member { id, name, inputs } in &written.members {
            let wanted = wanted_members.get(id).copied().or(is_unsure.then_some(inputs));
            let Some(wanted) = wanted else { continue };
            let live = live_members.get(id).copied();
            causes.drift.extend(live.is_none().then(|| format!("{name} was deleted")));
            causes.compare(&format!(" of {name}"), inputs, live.unwrap_or(inputs), wanted);
        }
        let known = by_id(&written.members);
        for MemberChange { id, name, action, .. } in &planned.members {
            match (action, known.contains_key(id)) {
                (Action::Delete, false) if live_members.contains_key(id) => {
                    causes.drift.push(format!("{name} was added"));
                }
                (Action::Delete, true) => causes.undeployed = true,
                (Action::Create, false) => causes.undeployed |= is_to_stay(decision, name),
                _ => {}
            }
        }
        if old.status == Status::Gone {
            // One that was gone before this run may have made way for a successor that then failed.
            let is_news = state.observed.lock().before_drift.contains_key(&old.key);
            // Nor is it drift that a failed Job has been cleared away.
            let is_drift = (is_news || !causes.undeployed) && old.health != Health::Unready;
            causes.drift = Vec::from_iter(is_drift.then(|| "it was deleted".into()));
        }
        causes
    }

    /// A field whose live value the stack has come to declare is no drift.
    fn compare(&mut self, of: &str, written: &Value, live: &Value, wanted: &Value) {
        for change in changes(Some(written), Some(live)) {
            let stays = match (&change.after, wanted.get(&change.path)) {
                (Some(live), Some(wanted)) => live.same_data(&wanted),
                (live, wanted) => live.is_none() && wanted.is_none(),
            };
            self.drift.extend((!stays).then(|| format!("`{}`{of} was changed", change.path)));
        }
        let mut declared = changes(Some(written), Some(wanted)).into_iter();
        self.undeployed |= declared.any(|it| !it.after.as_ref().is_some_and(Value::has_unknown));
    }
}

/// A diff also lists what a write only runs, such as a hook. The outputs do not have that.
fn is_to_stay(decision: &Decision, member: &str) -> bool {
    let objects = decision.difference.outputs.as_ref().and_then(|it| it.field("objects"));
    objects.is_none_or(|objects| objects.field(member).is_some())
}

fn by_id(members: &[Member]) -> HashMap<&String, &Value> {
    members.iter().map(|member| (&member.id, &member.inputs)).collect()
}

/// Puts each change that drift does not explain down to the stack. A Deployment that gets the name
/// of a ConfigMap which was deleted by hand, and is made anew, changes because of drift.
pub(super) fn attribute(steps_in_order: &mut [crate::Step]) {
    let mut drifted = HashSet::new();
    for step in steps_in_order.iter_mut().filter(|step| step.is_change()) {
        if !step.drift.is_empty() || step.dependencies.iter().any(|it| drifted.contains(it)) {
            drifted.extend((!step.withheld).then(|| step.address.clone()));
            step.undeployed |= step.moved_from.is_some();
        } else {
            step.undeployed = true;
        }
    }
}

pub(super) fn of_members(before: &Record, now: &Record) -> Vec<MemberStep> {
    let now = by_id(&now.object.members);
    let steps = before.object.members.iter().filter_map(|Member { id, name, inputs }| {
        let Some(live) = now.get(id) else { return Some(MemberStep::delete(name)) };
        let changes = changes(Some(inputs), Some(live));
        (!changes.is_empty()).then(|| MemberStep::new(name, Action::Update, changes))
    });
    steps.collect()
}

/// The record, less what `ignoreChanges` lists of it and its members.
pub(crate) fn without_ignored(record: &Record, ignored: &[Vec<Step>]) -> Record {
    let mut record = record.clone();
    for pattern in ignored {
        record.object.inputs.remove(&Path(pattern.clone()));
        for member in &mut record.object.members {
            if let Some(inner) = within_member(pattern, &member.name) {
                member.inputs.remove(&Path(inner.to_vec()));
            }
        }
    }
    record
}

/// The rest of a pattern that begins with `objects.NAME`, or with wildcards that match it.
pub(crate) fn within_member<'a>(pattern: &'a [Step], name: &str) -> Option<&'a [Step]> {
    let (selector, inner) = pattern.split_at_checked(2)?;
    let place = ["objects", name].map(|key| Step::Key(key.into()));
    Path(selector.to_vec()).matches(&Path(place.into())).then_some(inner)
}
