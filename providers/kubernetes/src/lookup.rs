//! Live objects as data, and manifests as text.

use isoform_kube::{ApiResource, Object, Owner, api, entries, outputs, text};
use isoform_sdk::{Call, Error, Json, Problem, Result, Value, json};

use crate::files;
use crate::resource::{self, MANIFESTS};

/// The named object, or `{items}` for labels. Null if the object or its kind does not exist.
pub fn live(call: &Call, inputs: &Value) -> Result<Value> {
    let setting = |key: &str| inputs.json.get(key).unwrap_or(&inputs.json["metadata"][key]);
    let mut reference = resource::parse_type(&call.kind)?;
    reference.name = text(setting("name")).into();
    if reference.name.is_empty() == setting("labels").is_null() {
        let help = "`labels: {}` lists all objects of the namespace";
        return Err(Problem::new("a lookup needs either `name` or `labels`").help(help).into());
    }
    let Some(served) = ApiResource::find_current(&reference)? else { return Ok(Value::default()) };
    reference.namespace = match text(setting("namespace")) {
        "" => api::default_namespace()?,
        namespace => namespace.into(),
    };
    let show = |live| outputs::visible(live, &Object::default(), &Owner::stack(&call.options));
    if !reference.name.is_empty() {
        return Ok(served.get(&reference)?.map(show).unwrap_or_default());
    }
    let labels = || entries(setting("labels")).map(|(key, value)| (&**key, text(value)));
    // A selector has no escapes, so any other sign would be read as part of its syntax.
    let plain = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    if let Some((key, _)) = labels().find(|(key, value)| !plain(key) || !plain(value)) {
        let problem = Problem::new(format!("no object can have this label `{key}`")).at("labels");
        return Err(problem.help("labels hold only letters, digits, `-`, `_`, `.` and `/`").into());
    }
    let (mut items, mut secret) = (Vec::new(), Vec::new());
    for live in served.list(&reference.namespace, &api::label_query(labels()))? {
        let item = show(live);
        secret.extend(item.secret.iter().map(|mark| format!("/items/{}{mark}", items.len())));
        items.push(item.json);
    }
    Ok(Value { secret, ..json!({"items": Json::from(items)}).into() })
}

/// Lets a preview go on without what it may not look up.
pub fn excuse(call: &Call, error: Error) -> Result<Value> {
    let mut outputs = Value::default();
    let gap = "a lookup is forbidden, so its result is unknown";
    api::access::mark_unreadable(&mut outputs, gap.into());
    if api::access::is_excused(&call.options, &error) { Ok(outputs) } else { Err(error) }
}

/// The resource's manifests.
pub fn render(call: &Call, inputs: Value) -> Result<Value> {
    let objects = match call.kind.as_str() {
        MANIFESTS => files::load(call, &inputs, &mut Vec::new())?,
        _ => vec![resource::object(&call.kind, inputs)?],
    };
    Ok(isoform_kube::render(objects))
}
