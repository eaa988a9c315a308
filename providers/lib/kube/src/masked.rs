//! Manifests as `isoform render` shows them.

use isoform_sdk::{Json, Value, json};

use crate::text;

const MASK: &str = "[secret]";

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
    } else if object["kind"] == "Secret" && object["apiVersion"] == "v1" {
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
