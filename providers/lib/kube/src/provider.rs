//! What the Kubernetes and Helm providers answer alike.

use isoform_sdk::{Json, Options, Value, json};

use crate::object::values;
use crate::{json, text};

const MASK: &str = "[secret]";

/// The provider's description, from its JSON text and its version.
pub fn describe(description: &str, version: &str) -> Json {
    let mut description = json::parse(description).unwrap_or_default();
    description["version"] = version.into();
    description
}

/// The digest of `restartOn`, if there is one.
pub fn restart_digest(options: &Options) -> Option<Value> {
    match options.restart.as_str() {
        _ if options.restart_unknown => Some(Value::unknown()),
        "" => None,
        digest => Some(Json::from(digest).into()),
    }
}

/// The inputs of a set of objects, without what `check` added for its own use.
pub fn shown_inputs(inputs: &Value) -> Value {
    let mut shown = inputs.clone();
    shown.remove("/digest");
    shown.remove("/restart");
    shown
}

/// A document with a mask for each part that is secret, and for each value of a Secret in it.
pub fn masked(document: &Value) -> Json {
    let mut json = document.json.clone();
    mask_data(&mut json);
    for mark in &document.secret {
        json.pointer_mut(mark).into_iter().for_each(|part| *part = MASK.into());
    }
    json
}

fn mask_data(object: &mut Json) {
    if text(&object["kind"]).ends_with("List") {
        let items = object.get_mut("items").and_then(Json::as_array_mut);
        items.into_iter().flatten().for_each(mask_data);
    } else if values::is_secret(object) {
        for field in ["data", "stringData"] {
            let data = object.get_mut(field).and_then(Json::as_object_mut);
            data.into_iter().flatten().for_each(|(_, value)| *value = MASK.into());
        }
        // A manifest that was exported from a cluster repeats its data there.
        let applied = "/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration";
        object.pointer_mut(applied).into_iter().for_each(|part| *part = MASK.into());
    }
}

/// The reply to a `render`.
pub fn rendered(text: String, masked: String) -> Value {
    if text == masked { Json::from(text) } else { json!({"text": text, "masked": masked}) }.into()
}
