//! `check` and `diff`, which make no request.

use super::field::{Field, Flag};
use super::route::{ID, is_valid_key};
use super::{Client, Error, Resource, Result, plain};
use crate::{Action, Call, Checked, Details, Difference, Json, Problem, State, Value};

/// A change being planned, for [`Resource::plan`] to amend.
pub struct Plan<'a> {
    /// The inputs as they were last read; null if it is to be created.
    pub old: &'a Json,
    /// The inputs as declared now. Unknown parts are null.
    pub new: &'a Json,
    /// The outputs as they were last read.
    pub outputs: &'a Json,
    /// If it is replaced, the old object must go first.
    pub delete_first: bool,
    kind: &'a str,
    changed: Vec<&'a str>,
    replaced: bool,
    certain: bool,
    details: Details,
}

impl<'a> Plan<'a> {
    /// Whether a field changes, or is unknown.
    pub fn changes(&self, field: &str) -> bool {
        self.changed.contains(&field)
    }

    /// Whether the resource is replaced.
    pub fn is_replacement(&self) -> bool {
        self.replaced
    }

    /// Replaces the resource because of a field.
    pub fn replace(&mut self, field: &str, reason: &str) {
        (self.replaced, self.certain) = (true, true);
        self.explain(field, reason);
    }

    /// Updates the resource although a field is the same.
    pub fn update(&mut self, field: &'a str, reason: &str) {
        self.changed.push(field);
        self.explain(field, reason);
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

fn is_known(inputs: &Value, field: &Field) -> bool {
    inputs.is_known(&format!("/{}", field.name))
}

pub(super) fn check(
    resource: &Resource,
    client: &Client,
    call: &Call,
    mut inputs: Value,
) -> Result<Checked> {
    if !inputs.json.is_object() {
        inputs.json = Json::Object(serde_json::Map::new());
    }
    if inputs.unknown.iter().any(String::is_empty) {
        return Ok(inputs.into());
    }
    for field in resource.fields().filter(|field| field.is(Flag::Configured)) {
        let (name, pointer) = (field.name, format!("/{}", field.name));
        match &client.config[name] {
            _ if inputs.json.get(name).is_some() => {}
            Json::Null if call.options.offline => inputs.set(&pointer, Value::unknown()),
            Json::Null => {
                return Err(Error::new(format!("`{name}` is missing"))
                    .at(name)
                    .help(field.description));
            }
            setting => inputs.set(&pointer, setting.clone()),
        }
    }
    (resource.check)(&mut inputs.json)?;
    for field in resource.fields() {
        let value = &inputs.json[field.name];
        if resource.is_key(field.name) && is_known(&inputs, &field) && !is_valid_key(&plain(value))
        {
            return Err(
                Error::new("this cannot be empty, be only dots or contain `/`").at(field.name)
            );
        }
        if field.is(Flag::Derived) && value.is_null() {
            inputs.set(&format!("/{}", field.name), Value::unknown());
        }
    }

    let mut details = Details::default();
    let names = resource.keys().filter(|key| *key != ID).chain(resource.identity.iter().copied());
    let identity: Vec<_> = names.filter_map(|name| resource.field(name)).collect();
    let is_secret = |field: &Field| inputs.has_secret(&format!("/{}", field.name));
    if identity.iter().all(|field| is_known(&inputs, field) && !is_secret(field)) {
        let values = identity.iter().map(|field| field.canonical(&inputs.json[field.name]));
        let values: Vec<_> = values.filter(|value| !value.is_empty()).collect();
        let key = format!("{} {}", call.kind, values.join("/"));
        if resource.unique { details.claims.push(key) } else { details.locks.push(key) }
    }
    details.delete_warning = match resource.delete_warning {
        "" => resource.holds_data.then(|| "the data in it will be lost".to_owned()),
        warning => Some(warning.to_owned()),
    };
    Ok(Checked { inputs, details })
}

/// Whether going from one known value to another takes a write.
fn is_change(field: &Field, old: &State, new: &Json) -> bool {
    match (&old.inputs.json[field.name], new) {
        (Json::Null, Json::Null) => false,
        // It is declared for the first time, perhaps just as it is.
        (Json::Null, new) => !field.agrees(new, &old.outputs.json[field.name]),
        // What was chosen at creation stays when it is no longer declared.
        (old, Json::Null) if field.is(Flag::Replaces) => {
            field.is(Flag::Unread) && !field.agrees(old, new)
        }
        (_, Json::Null) => true,
        (old, new) => !field.agrees(new, old) || !field.agrees(old, new),
    }
}

pub(super) fn diff(
    resource: &Resource,
    call: &Call,
    old: Option<&State>,
    inputs: &Value,
) -> Result<Difference> {
    let mut plan = Plan {
        old: old.map_or(&Json::Null, |old| &old.inputs.json),
        new: &inputs.json,
        outputs: old.map_or(&Json::Null, |old| &old.outputs.json),
        delete_first: false,
        kind: &call.kind,
        changed: Vec::new(),
        replaced: false,
        certain: false,
        details: Details::default(),
    };
    for field in resource.fields() {
        let known = is_known(inputs, &field);
        if old.is_none_or(|old| known && !is_change(&field, old, &inputs.json[field.name])) {
            continue;
        }
        plan.changed.push(field.name);
        if field.is(Flag::Replaces) {
            plan.replaced = true;
            plan.certain |= known;
            plan.explain(field.name, "it cannot be changed in place");
        }
    }
    (resource.plan)(&mut plan)?;
    let action = match old {
        None => Action::Create,
        Some(_) if plan.replaced => Action::Replace,
        Some(_) if plan.changed.is_empty() => Action::Same,
        Some(_) => Action::Update,
    };
    let details = Details {
        delete_first: plan.replaced && plan.delete_first,
        needs_consent: plan.replaced && resource.holds_data,
        uncertain: if plan.replaced {
            !plan.certain
        } else {
            old.is_some() && !inputs.unknown.is_empty()
        },
        ..plan.details
    };
    Ok(Difference { details, ..action.into() })
}
