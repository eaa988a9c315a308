//! `check`, which makes no request.

use super::field::{Field, Flag};
use super::route::{ID, is_valid_key};
use super::{Client, Error, Resource, Result, plain, refuse_if};
use crate::{Call, Checked, Details, Json, Value};

pub(super) fn is_known(inputs: &Value, field: &Field) -> bool {
    inputs.is_known(&format!("/{}", field.name))
}

pub(super) fn check(
    resource: &Resource,
    client: &Client,
    call: &Call,
    mut inputs: Value,
    is_new: bool,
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
    let declared = inputs.json.clone();
    (resource.check)(&mut inputs.json)?;
    let mut details = Details::default();
    for field in resource.fields() {
        let value = &inputs.json[field.name];
        if resource.is_key(field.name) && is_known(&inputs, &field) {
            let message = "this cannot be empty, be only dots or contain `/`";
            refuse_if(!is_valid_key(&plain(value)), field.name, message)?;
        }
        let (was_given, is_there) =
            (declared.get(field.name).is_some(), inputs.json.get(field.name).is_some());
        if value.is_null() && (field.is(Flag::Derived) || is_there && !was_given) {
            inputs.set(&format!("/{}", field.name), Value::unknown());
        }
        if field.is(Flag::RequiredToCreate) && is_new && !is_there {
            let message = format!("a new {} needs `{}`", call.kind, field.name);
            let error = Error::new(message).at(field.name).help(field.description);
            // Offline there is no telling whether it exists already.
            if !call.options.offline {
                return Err(error);
            }
            details.warnings.push(error.problem);
        }
    }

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
