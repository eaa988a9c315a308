//! Live objects as data, and manifests as text.

use isoform_kube::api::{self, Served};
use isoform_kube::{
    Object, Owner, Reference, entries, masked, rendered, text, visible, with_secrets_of,
};
use isoform_sdk::{Call, Error, Json, Problem, Result, Value, json};

use crate::{MANIFESTS, files, single};

/// The named object, or `{items}` for labels. Null if the object or its kind does not exist.
pub fn live(call: &Call, inputs: &Value) -> Result<Value> {
    let setting = |key: &str| inputs.json.get(key).unwrap_or(&inputs.json["metadata"][key]);
    let mut reference = single::parse_type(&call.kind)?;
    reference.name = text(setting("name")).into();
    if reference.name.is_empty() == setting("labels").is_null() {
        let help = "`labels: {}` lists all objects of the namespace";
        return Err(Problem::new("a lookup needs either `name` or `labels`").help(help).into());
    }
    let Some(served) = Served::find_current(&reference)? else { return Ok(Value::default()) };
    reference.namespace = match text(setting("namespace")) {
        "" => api::default_namespace()?,
        namespace => namespace.into(),
    };
    let show = |live| visible(live, &Object::default(), &Owner::stack(&call.options));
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
    let query = api::label_query(labels());
    let (mut items, mut secret) = (Vec::new(), Vec::new());
    for live in api::list_all(&served.collection(&reference.namespace), &query)? {
        let item = show(typed(live, &reference));
        secret.extend(item.secret.iter().map(|mark| format!("/items/{}{mark}", items.len())));
        items.push(item.json);
    }
    Ok(Value { json: json!({"items": Json::from(items)}), unknown: Vec::new(), secret })
}

/// The items of a list lack their kind.
pub fn typed(mut live: Json, reference: &Reference) -> Json {
    live["apiVersion"] = reference.api_version.as_str().into();
    live["kind"] = reference.kind.as_str().into();
    live
}

/// The manifests as they would be applied, less the owner's mark.
pub fn render(call: &Call, inputs: Value) -> Result<Value> {
    let objects = match call.kind.as_str() {
        MANIFESTS => files::load(call, &inputs, &mut Vec::new())?,
        _ => vec![single::object(&call.kind, inputs)?],
    };
    if let Some(place) = objects.iter().find_map(|object| object.manifest.unknown.first()) {
        return Err(Error::new(format!("{place} is not known without a cluster")));
    }
    let (mut text, mut shown) = (String::new(), String::new());
    for object in &objects {
        let document = with_secrets_of(&object.manifest, object.wire());
        text += &format!("---\n{}", isoform_yaml::to_string(&document.json));
        shown += &format!("---\n{}", isoform_yaml::to_string(&masked(&document)));
    }
    Ok(rendered(text, shown))
}
