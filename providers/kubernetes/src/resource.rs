//! Between a resource and its object. The inputs are the manifest, less `apiVersion` and `kind`.

use isoform_kube::{Meta, Object, Reference, Tracked};
use isoform_sdk::{Json, Problem, Result, State, Value, json};

/// The one type whose resources are sets of objects.
pub const MANIFESTS: &str = "Manifests";

/// The `apiVersion` and `kind` in a type like `apps/v1/Deployment`.
pub fn parse_type(kind: &str) -> Result<Reference> {
    let is_version = |text: &str| {
        let version = text.split_once('/').map_or(text, |(_, version)| version);
        !version.is_empty() && !version.contains('/') && (text.contains('/') || text == "v1")
    };
    let is_kind = |name: &str| name.starts_with(|c: char| c.is_ascii_uppercase());
    match kind.rsplit_once('/') {
        Some((version, name)) if is_version(version) && is_kind(name) => {
            Ok(Reference::new(version, name, "", ""))
        }
        _ => Err(Problem::new(format!("`{kind}` is not a Kubernetes type"))
            .help("write `apiVersion/Kind`, like `apps/v1/Deployment`, or `Manifests`")
            .into()),
    }
}

/// The object that a resource of this type declares.
pub fn object(kind: &str, mut inputs: Value) -> Result<Object> {
    let Reference { api_version, kind, .. } = parse_type(kind)?;
    for (field, own) in [("apiVersion", api_version), ("kind", kind)] {
        if inputs.json.get(field).is_some_and(|stated| *stated != *own) {
            let message = format!("`{field}` contradicts the type, which says `{own}`");
            return Err(Problem::new(message).at(field).help("leave it out").into());
        }
        inputs.set(&format!("/{field}"), Json::from(own));
    }
    Ok(Object::new(inputs, None))
}

pub fn inputs(object: Object) -> Value {
    let mut inputs = object.manifest;
    inputs.remove("/apiVersion");
    inputs.remove("/kind");
    inputs
}

pub fn tracked(state: State) -> Result<Tracked> {
    let object = object(&state.kind, state.inputs)?;
    Ok(Tracked { name: String::new(), object, live: state.outputs })
}

pub fn state(tracked: Tracked) -> State {
    let reference = tracked.object.reference();
    State {
        kind: reference.type_name(),
        id: reference.id(),
        inputs: inputs(tracked.object),
        outputs: if tracked.live.json.is_null() { json!({}).into() } else { tracked.live },
        ..State::default()
    }
}
