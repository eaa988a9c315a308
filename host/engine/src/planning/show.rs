//! Turning decisions and fates into the steps that people read.

use std::collections::{BTreeSet, HashMap};

use isoform_model::provider::{Action, MemberChange};
use isoform_model::record::{Key, Member, Record, Status};
use isoform_model::{Address, Path, Value};

use super::{Decision, Fate, Heirs, Leftovers};
use crate::run::Run;
use crate::values::changes;
use crate::{MemberStep, Mode, Operation, Step};

/// A step that does nothing to a record.
pub(super) fn unchanged(run: &Run, record: &Record) -> Step {
    let dependencies = record.dependencies.iter().filter_map(|key| run.ledger.record(key));
    let dependencies: BTreeSet<Address> = dependencies.map(|on| on.address.clone()).collect();
    Step {
        address: record.address.clone(),
        resource_type: record.resource_type(),
        operation: Operation::Same,
        withheld: false,
        uncertain: false,
        id: (record.status != Status::Gone).then(|| record.object.id.to_string()),
        cluster: record.place.cluster.as_deref().map(str::to_owned),
        moved_from: None,
        changes: Vec::new(),
        members: Vec::new(),
        reasons: Vec::new(),
        losses: Vec::new(),
        drift: Vec::new(),
        dependencies: dependencies.into_iter().collect(),
    }
}

pub(super) fn decided(
    run: &Run,
    decision: &Decision,
    heirs: &Heirs,
    dependencies: Vec<Address>,
) -> Step {
    let (difference, old) = (&decision.difference, decision.live());
    let mut step = Step {
        operation: decision.operation,
        withheld: decision.withheld,
        uncertain: decision.uncertain && decision.operation != Operation::Same,
        id: old.map(|old| old.object.id.to_string()),
        reasons: decision.reasons.clone(),
        dependencies,
        ..unchanged(run, &decision.draft)
    };
    if difference.action == Action::Same {
        return step;
    }
    let before = difference.before.as_ref().or(old.map(|old| &old.object.inputs));
    let after = difference.after.as_ref().unwrap_or(&decision.draft.object.inputs);
    step.changes = changes(before, Some(after));
    // A successor's diff knows nothing of the members that go with the old object.
    let replaced = old.filter(|_| decision.operation.replaces()).into_iter();
    let replaced = replaced.flat_map(|old| &old.object.members).map(|member| MemberChange {
        id: member.id.clone(),
        name: member.name.clone(),
        action: Action::Delete,
        ..MemberChange::default()
    });
    let replaced: Vec<_> = replaced.collect();
    for member in difference.members.iter().chain(&replaced) {
        let changes = match member.action {
            Action::Same => continue,
            Action::Delete => match why_it_stays(run, decision, heirs, member) {
                Some(why) => {
                    step.reasons.push(why);
                    continue;
                }
                None => Vec::new(),
            },
            _ => changes(member.before.as_ref(), member.after.as_ref()),
        };
        step.members.push(MemberStep { name: member.name.clone(), action: member.action, changes });
    }
    if let Some(old) = &decision.old {
        step.drift = drift(
            run,
            &old.key,
            &decision.options.ignore_changes.iter().cloned().map(Path).collect::<Vec<_>>(),
        );
    }
    if decision.operation.replaces() {
        step.reasons.extend(old.and_then(|old| old.metadata.delete_warning.clone()));
    }
    step
}

/// Why this run will not delete a member that its resource drops.
fn why_it_stays(
    run: &Run,
    decision: &Decision,
    heirs: &Heirs,
    member: &MemberChange,
) -> Option<String> {
    let (place, name) = (&decision.live()?.place, &member.name);
    let goes_first = decision.operation == Operation::DeleteThenCreate;
    if let Some(heir) = heirs.get(place, &member.id).filter(|_| !goes_first) {
        Some(taken_over(heir, name))
    } else if decision.draft.metadata.retain {
        Some(format!("`retainOnDelete` leaves its {name} in place"))
    } else {
        (run.options.mode != Mode::Full).then(|| format!("a later run will delete its {name}"))
    }
}

fn taken_over(heir: &Decision, member: &str) -> String {
    format!("`{}` manages its {member} now", heir.draft.address)
}

pub(super) fn fated(
    run: &Run,
    (record, fate): (&Record, &Fate),
    leftovers: &Leftovers,
    heirs: Option<&Heirs>,
    moved: bool,
) -> Step {
    let why = match record.status {
        Status::Deposed => Some("an earlier run replaced it"),
        Status::Dropped => Some("an earlier run dropped these members"),
        Status::Moved | Status::Current if moved => Some("another object has its address now"),
        _ => None,
    };
    let mut step = unchanged(run, record);
    step.reasons.extend(why.map(str::to_owned));
    if let Fate::Forget(why) = fate {
        return Step { operation: Operation::Forget, reasons: vec![why.clone()], ..step };
    }
    if let Fate::Withheld(why) = fate {
        step.withheld = true;
        step.reasons.extend(why.clone());
    }
    step.reasons.extend(record.metadata.delete_warning.clone());
    for member in &record.object.members {
        if let Some(heir) = heirs.and_then(|heirs| heirs.get(&record.place, &member.id)) {
            step.reasons.push(taken_over(heir, &member.name));
        } else if let Some(owner) = leftovers.remaining_owner(run, record, &member.id) {
            step.reasons.push(format!("`{owner}` manages its {} too", member.name));
        } else {
            step.members.push(member_step(member, Action::Delete, None));
        }
    }
    Step { operation: Operation::Delete, ..step }
}

/// What a refresh records of one record.
pub(super) fn refreshed(run: &Run, record: &Record) -> Step {
    let mut step = unchanged(run, record);
    let learned = run.learned.lock();
    let trouble = learned.trouble.get(&record.key).filter(|_| !record.metadata.skip_readiness);
    step.reasons.extend(trouble.map(|why| format!("not ready: {why}")));
    if record.status == Status::Gone {
        step.reasons.push("it no longer exists".into());
        return Step { operation: Operation::Forget, ..step };
    }
    if let Some(before) = learned.before_drift.get(&record.key) {
        step.changes = changes(Some(&before.object.inputs), Some(&record.object.inputs));
        step.members = member_drift(before, record);
    }
    if !step.changes.is_empty() || !step.members.is_empty() {
        step.operation = Operation::Refresh;
    }
    step
}

fn drift(run: &Run, key: &Key, ignored: &[Path]) -> Vec<String> {
    let before = run.learned.lock().before_drift.get(key).cloned();
    let (Some(before), Some(now)) = (before, run.ledger.record(key)) else { return Vec::new() };
    if now.status == Status::Gone {
        return vec!["it was deleted".into()];
    }
    let [before, now] = [before, now].map(|record| without(&record, ignored));
    let own = changes(Some(&before.object.inputs), Some(&now.object.inputs));
    let members = member_drift(&before, &now).into_iter().flat_map(|member| match member.action {
        Action::Delete => vec![format!("{} was deleted", member.name)],
        _ => member
            .changes
            .iter()
            .map(|c| format!("`{}` of {} was changed", c.path, member.name))
            .collect(),
    });
    own.iter().map(|change| format!("`{}` was changed", change.path)).chain(members).collect()
}

/// The record, less what `ignoreChanges` lists of it and its members.
fn without(record: &Record, ignored: &[Path]) -> Record {
    let mut record = record.clone();
    for pattern in ignored {
        record.object.inputs.remove(pattern);
        let Some((selector, inner)) = pattern.0.split_at_checked(2) else { continue };
        for member in &mut record.object.members {
            let place = ["objects", &member.name].map(|key| isoform_model::Step::Key(key.into()));
            if Path(selector.to_vec()).matches(&Path(place.into())) {
                member.inputs.remove(&Path(inner.to_vec()));
            }
        }
    }
    record
}

fn member_drift(before: &Record, now: &Record) -> Vec<MemberStep> {
    let now: HashMap<_, _> = now.object.members.iter().map(|m| (&m.id, &m.inputs)).collect();
    let steps = before.object.members.iter().map(|member| match now.get(&member.id) {
        None => member_step(member, Action::Delete, None),
        Some(live) => member_step(member, Action::Update, Some(live)),
    });
    steps.filter(|step| step.action == Action::Delete || !step.changes.is_empty()).collect()
}

fn member_step(member: &Member, action: Action, after: Option<&Value>) -> MemberStep {
    let changes = after.map(|after| changes(Some(&member.inputs), Some(after))).unwrap_or_default();
    MemberStep { name: member.name.clone(), action, changes }
}
