//! `diff`, which judges by the last read.

use isoform_protocol::json::{keys, parse};

use super::check::is_known;
use super::field::{Field, Flag};
use super::job::OBJECTS;
use super::marks::{Ownership, left_in_place, not_ours};
use super::{Client, Job, Plan, Resource, Result, compare};
use crate::{Action, Call, Details, Difference, Json, Problem, State, Value};

pub(super) fn diff(
    resource: &'static Resource,
    client: &Client,
    call: &Call,
    old: Option<&State>,
    inputs: &Value,
) -> Result<Difference> {
    let private = old.and_then(|old| parse(&old.private).ok()).unwrap_or_default();
    let ownership = Ownership::of(&private, &call.options);
    let overwritten = match old {
        None => overwritten(resource, client, call, inputs)?,
        Some(_) => Json::Null,
    };
    let mut plan = Plan {
        old: old.map_or(&Json::Null, |old| &old.inputs.json),
        new: &inputs.json,
        outputs: old.map_or(&Json::Null, |old| &old.outputs.json),
        overwritten: &overwritten,
        client: Some(client).filter(|_| !call.options.offline),
        delete_first: false,
        kind: &call.kind,
        changed: Vec::new(),
        replaced_by: Vec::new(),
        details: Details::default(),
    };
    if call.options.deleting {
        match ownership.other_owner() {
            Some(mark) => plan.note(left_in_place(mark)),
            None => (resource.plan_delete)(&mut plan),
        }
        return Ok(Difference { details: plan.details, ..Action::Same.into() });
    }
    let Some(old) = old else {
        (resource.plan)(&mut plan)?;
        let after = Some(as_created(resource, inputs));
        return Ok(Difference { after, details: plan.details, ..Action::Create.into() });
    };

    let mut before = with_live_values(resource, old, &private[OBJECTS], inputs);
    for field in resource.fields() {
        plan.compare(resource, &field, is_known(inputs, &field), &mut before);
    }
    let proposed = plan.changed.clone();
    (resource.plan)(&mut plan)?;
    for accepted in proposed.into_iter().filter(|name| !plan.changes(name)) {
        let pointer = format!("/{accepted}");
        before.set(&pointer, inputs.part(&pointer));
    }
    if call.options.import {
        plan.details.owned_by = ownership.former_owner().map(str::to_owned);
        plan.note_undeclared(resource);
    }
    if let Some(mark) = ownership.former_owner() {
        plan.note(format!("this stack's mark takes the place of `{mark}`"));
    }
    let action = match (plan.is_replacement(), ownership.other_owner()) {
        (true, _) => Action::Replace,
        _ if plan.changed.is_empty() && ownership.former_owner().is_none() => Action::Same,
        (_, Some(mark)) => return Err(not_ours(mark)),
        _ => Action::Update,
    };
    let replaced = action == Action::Replace;
    let details = Details {
        delete_first: replaced && plan.delete_first,
        uncertain: match replaced {
            true => !plan.replaced_by.iter().any(|(_, certain)| *certain),
            false => !inputs.unknown.is_empty(),
        },
        ..plan.details
    };
    Ok(Difference { before: Some(before), details, ..action.into() })
}

impl Plan<'_> {
    /// Plans one field. If it is dropped and keeps its value, it is taken out of `before`.
    fn compare(&mut self, resource: &Resource, field: &Field, known: bool, before: &mut Value) {
        let (name, replaces) = (field.name, field.is(Flag::Replaces));
        let changes = match (&self.old[name], &self.new[name]) {
            _ if !known => true,
            (Json::Null, Json::Null) => false,
            // It is declared for the first time, perhaps just as it is.
            (Json::Null, new) => !field.agrees(new, &self.outputs[name]),
            (old, Json::Null) if resource.keeps(field, old) => {
                before.remove(&format!("/{name}"));
                let message = format!("`{name}` is no longer declared, and keeps its value");
                if !field.agrees(old, &Json::Null) {
                    self.details.warnings.push(Problem::new(message));
                }
                !replaces
            }
            (old, Json::Null) => !replaces || !field.agrees(old, &Json::Null),
            (_, new) => !field.is_same(&before.json[name], new),
        };
        if changes {
            self.changed.push(name);
        }
        if changes && replaces {
            self.replaced_by.push((name.to_owned(), known));
            self.details.reasons.push(Problem::immutable(name));
        }
    }

    /// Names the settings of an imported object that the stack neither declares nor resets.
    fn note_undeclared(&mut self, resource: &Resource) {
        let undeclared =
            |field: &Field| !field.is(Flag::Replaces) && self.new.get(field.name).is_none();
        let fields: Vec<_> = resource.fields().filter(undeclared).collect();
        let live = compare::project(fields.iter(), self.outputs);
        let names: Vec<_> = keys(&live).collect();
        if !names.is_empty() {
            self.note(format!("not declared, and left as it is: `{}`", names.join("`, `")));
        }
    }
}

/// The old inputs, with the live value of all that `new` declares for the first time. `objects`
/// holds the live form of the objects that were declared already.
fn with_live_values(resource: &Resource, old: &State, objects: &Json, new: &Value) -> Value {
    let mut before = old.inputs.clone();
    for field in resource.fields().filter(Field::is_readable) {
        let (name, pointer) = (field.name, format!("/{}", field.name));
        let (Some(declared), live) = (new.json.get(name), &old.outputs.json[name]) else {
            continue;
        };
        match &old.inputs.json[name] {
            Json::Null if live.is_null() => {}
            Json::Null if old.outputs.has_secret(&pointer) => {
                before.set(&pointer, old.outputs.part(&pointer));
            }
            Json::Null => before.set(&pointer, field.fold(declared, live)),
            previous => before.json[name] = field.extend(previous, declared, &objects[name]),
        }
    }
    before
}

/// The inputs, with the defaults that a create sends for them.
fn as_created(resource: &Resource, inputs: &Value) -> Value {
    let mut created = inputs.clone();
    for field in resource.fields().filter(|it| it.is(Flag::AlwaysSent) && is_known(inputs, it)) {
        if let (None, Some(default)) = (inputs.json.get(field.name), field.or_default(&Json::Null))
        {
            created.set(&format!("/{}", field.name), default);
        }
    }
    created
}

/// The present values of a setting of its parent; null if it has none, or they cannot be read yet.
fn overwritten(
    resource: &'static Resource,
    client: &Client,
    call: &Call,
    inputs: &Value,
) -> Result<Json> {
    let (parents, settings): (Vec<_>, Vec<_>) =
        resource.fields().filter(Field::is_readable).partition(|it| resource.is_key(it.name));
    let is_reachable = !call.options.offline && parents.iter().all(|key| is_known(inputs, key));
    if !resource.part_of_parent || settings.is_empty() || !is_reachable {
        return Ok(Json::Null);
    }
    let mut job = Job::new(resource, client, call, inputs.clone());
    let Some(live) = job.fetch()? else { return Ok(Json::Null) };
    let values = compare::project(settings.iter(), &job.view(&live)?);
    Ok(Some(values).filter(|values| keys(values).next().is_some()).unwrap_or_default())
}
