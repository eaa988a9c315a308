//! How what one state declares differs from what an earlier one did.

use std::collections::{HashMap, HashSet};

use isoform_model::Address;
use isoform_model::pairing::{Pair, pairs};
use isoform_model::provider::Action;
use isoform_model::record::{Member, Record};
use isoform_model::state::State;

use crate::values::changes;
use crate::{FieldChange, MemberStep, Operation, Step};

/// What differs between two states, in the terms of a plan. Drift does not count.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// A step for each resource that differs, by address.
    pub steps: Vec<Step>,
    /// How the stack's outputs differ; each path starts with the output's name.
    pub outputs: Vec<FieldChange>,
}

impl Difference {
    /// What leads from `before` to `after`.
    pub fn between(before: &State, after: &State) -> Self {
        let steps = pairs(before, after).into_iter().filter_map(step).filter(Step::is_change);
        Self {
            steps: steps.collect(),
            outputs: changes(Some(&before.outputs), Some(&after.outputs)),
        }
    }
}

fn step((address, pair): (&Address, Pair<'_>)) -> Option<Step> {
    let resource_type = pair.new.or(pair.old)?.resource_type();
    let (old, new) = (pair.old.map(Record::as_declared), pair.new.map(Record::as_declared));
    let [old_members, new_members] = [&old, &new].map(|it| it.as_ref().map(|it| &it.members[..]));
    let members = members(old_members.unwrap_or_default(), new_members.unwrap_or_default());
    let fields =
        new.as_ref().map(|new| changes(old.as_ref().map(|it| &it.inputs), Some(&new.inputs)));
    let fields = fields.unwrap_or_default();
    let operation = match (pair.old, pair.new) {
        (None, _) => Operation::Create,
        (_, None) => Operation::Delete,
        (Some(old), Some(new)) if old.key != new.key => Operation::Replace,
        _ if fields.is_empty() && members.is_empty() => Operation::Same,
        _ => Operation::Update,
    };
    Some(Step {
        id: old.or(new).map(|object| object.id.to_string()),
        moved_from: pair.moved_from(),
        changes: fields,
        members,
        ..Step::new(address.clone(), resource_type, operation)
    })
}

fn members(old: &[Member], new: &[Member]) -> Vec<MemberStep> {
    let before: HashMap<_, _> = old.iter().map(|member| (&member.id, &member.inputs)).collect();
    let written = new.iter().filter_map(|Member { id, name, inputs }| {
        let before = before.get(id).copied();
        let action = if before.is_some() { Action::Update } else { Action::Create };
        let changes = changes(before, Some(inputs));
        let differs = before.is_none() || !changes.is_empty();
        differs.then(|| MemberStep::new(name, action, changes))
    });
    let kept: HashSet<_> = new.iter().map(|member| &member.id).collect();
    let dropped = old.iter().filter(|member| !kept.contains(&member.id));
    written.chain(dropped.map(|member| MemberStep::delete(&member.name))).collect()
}
