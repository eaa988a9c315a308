//! `diff`, which judges by the last read.

use super::check::is_known;
use super::compare::{self, keys};
use super::field::{Field, Flag};
use super::job::OBJECTS;
use super::marks::{Ownership, left_in_place, not_ours};
use super::{Client, Job, Resource, Result, items, plain};
use crate::{Action, Call, Details, Difference, Json, Loss, Problem, State, Value, json};

/// A change being planned, for [`Resource::plan`] to amend.
pub struct Plan<'a> {
    /// The inputs as they were last read; null if it is to be created.
    pub old: &'a Json,
    /// The inputs as declared now. Unknown parts are null.
    pub new: &'a Json,
    /// The outputs as they were last read.
    pub outputs: &'a Json,
    /// For a setting of its parent that is to be created: the values that it overwrites.
    pub overwritten: &'a Json,
    /// For what no read shows; none when offline.
    pub client: Option<&'a Client>,
    /// If it is replaced, the old object must go first.
    pub delete_first: bool,
    kind: &'a str,
    changed: Vec<&'a str>,
    /// The fields that replace it, each with whether that is certain.
    replaced_by: Vec<(String, bool)>,
    details: Details,
}

impl<'a> Plan<'a> {
    /// Whether a field changes, or is unknown.
    pub fn changes(&self, field: &str) -> bool {
        self.changed.contains(&field)
    }

    /// Whether the resource is replaced.
    pub fn is_replacement(&self) -> bool {
        !self.replaced_by.is_empty()
    }

    /// Replaces the resource because of a field.
    pub fn replace(&mut self, field: &str, reason: &str) {
        self.replaced_by.push((field.to_owned(), true));
        self.explain(field, reason);
    }

    /// Updates the resource although a field is the same.
    pub fn update(&mut self, field: &'a str, reason: &str) {
        self.changed.push(field);
        self.explain(field, reason);
    }

    /// Takes a field's new value to mean the same as the old, so that it changes nothing.
    pub fn accept(&mut self, field: &str) {
        self.changed.retain(|changed| *changed != field);
        self.replaced_by.retain(|(changed, _)| changed != field);
        self.details.reasons.retain(|reason| reason.path.as_deref() != Some(field));
    }

    /// Says what data the step destroys, so that the user must name the resource.
    pub fn lose(&mut self, message: impl Into<String>) {
        self.details.losses.push(Loss::new(message));
    }

    /// Reports as lost the items of an [overwritten](Self::overwritten) list that are not declared.
    pub fn lose_undeclared(&mut self, pointer: &str, list: &Field) {
        let [live, declared] =
            [self.overwritten, self.new].map(|side| side.pointer(pointer).map_or(&[][..], items));
        let agree = |a: &Json, b: &Json| list.agrees(&json!([a]), &json!([b]));
        for item in live.iter().filter(|item| !declared.iter().any(|own| agree(own, item))) {
            self.lose(format!("this is in `{}` now, and will be removed: {item}", list.name));
        }
    }

    /// Says in the preview what the step entails.
    pub fn note(&mut self, message: impl Into<String>) {
        self.details.reasons.push(Problem::new(message));
    }

    /// Says in the preview what the change at a path entails.
    pub fn explain(&mut self, path: &str, reason: &str) {
        self.details.reasons.push(Problem::new(reason).at(path));
    }

    /// Keeps its writes from overlapping those of its type that have the same value in a field.
    pub fn lock(&mut self, field: &str) {
        let value = plain(&self.new[field]).to_ascii_lowercase();
        self.details.locks.push(format!("{}/{field}/{value}", self.kind));
    }
}

pub(super) fn diff(
    resource: &'static Resource,
    client: &Client,
    call: &Call,
    old: Option<&State>,
    inputs: &Value,
) -> Result<Difference> {
    let private =
        old.and_then(|old| isoform_protocol::json::parse(&old.private).ok()).unwrap_or_default();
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
