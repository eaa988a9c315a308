//! What a read found changed outside.

use std::collections::HashMap;

use isoform_model::provider::Action;
use isoform_model::record::{Key, Member, Record, Status};
use isoform_model::{Path, Step};

use crate::MemberStep;
use crate::state::WorkingState;
use crate::values::changes;

/// The drift of a record in words, less what `ignoreChanges` lists.
pub(super) fn in_words(state: &WorkingState, key: &Key, ignored: &[Vec<Step>]) -> Vec<String> {
    let before = state.observed.lock().before_drift.get(key).cloned();
    let (Some(before), Some(now)) = (before, state.record(key)) else { return Vec::new() };
    if now.status == Status::Gone {
        return vec!["it was deleted".into()];
    }
    let [before, now] = [before, now].map(|record| without_ignored(&record, ignored));
    let own = changes(Some(&before.object.inputs), Some(&now.object.inputs));
    let mut lines: Vec<_> = own.iter().map(|it| format!("`{}` was changed", it.path)).collect();
    for MemberStep { name, action, changes } in of_members(&before, &now) {
        lines.extend((action == Action::Delete).then(|| format!("{name} was deleted")));
        lines.extend(changes.iter().map(|it| format!("`{}` of {name} was changed", it.path)));
    }
    lines
}

pub(super) fn of_members(before: &Record, now: &Record) -> Vec<MemberStep> {
    let now: HashMap<_, _> = now.object.members.iter().map(|m| (&m.id, &m.inputs)).collect();
    let steps = before.object.members.iter().filter_map(|Member { id, name, inputs }| {
        let Some(live) = now.get(id) else { return Some(MemberStep::delete(name)) };
        let changes = changes(Some(inputs), Some(live));
        (!changes.is_empty()).then(|| MemberStep {
            name: name.clone(),
            action: Action::Update,
            changes,
        })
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
