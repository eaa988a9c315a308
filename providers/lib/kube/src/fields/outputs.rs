//! What expressions can read of an object.

use isoform_sdk::{Json, Options, Value, path};

use super::undeclared;
use crate::object::{
    CRD, Meta, Object, Owner, Tracked, conceal_data, kinds, nulls, quantity, values,
    with_secrets_of,
};
use crate::{at, entries, items, json, take};

/// A live object without bookkeeping, secret wherever its manifest is. Of `managedFields` it keeps
/// what was added by hand.
pub fn visible(mut live: Json, declared: &Object, owner: &Owner) -> Value {
    let is_managed = !declared.manifest.json.is_null();
    let edits = if is_managed { undeclared::by_hand(&live, declared) } else { Vec::new() };
    take(&mut live, "/metadata/managedFields");
    if !edits.is_empty() {
        live["metadata"]["managedFields"] = edits.into();
    }
    // It repeats the whole manifest, secrets included.
    undeclared::last_applied().remove(&mut live);
    // A mark would slip into selectors that are copied from an object's labels.
    for (field, key, own) in owner.marks() {
        let pointer = path::pointer(&format!("/metadata/{field}"), key);
        if declared.manifest.get(&pointer).is_null() && at(&live, &pointer) == own {
            take(&mut live, &pointer);
        }
    }
    if declared.origin.is_some() {
        drop_schemas(&mut live);
    }
    let mut value = with_secrets_of(&declared.manifest, live);
    conceal_data(&mut value);
    value
}

/// Schemas are most of what a set of manifests weighs, and its members already hold them once.
fn drop_schemas(json: &mut Json) {
    if json.group_kind() == CRD {
        for index in 0..items(&json["spec"]["versions"]).len() {
            take(json, &format!("/spec/versions/{index}/schema"));
        }
    }
}

/// The outputs that are known before `object` is written, in place of `old` if there is one.
pub fn expected(object: &Object, old: Option<&Tracked>, options: &Options) -> Value {
    let mut json = object.wire();
    nulls::drop_unset(&mut json, true);
    drop_schemas(&mut json);
    if let Some(live) = old.map(|old| &old.live.json) {
        let same_type = at(&json, "/spec/type").as_str().unwrap_or("ClusterIP") != "ExternalName";
        for (part, field, stays) in [("metadata", "uid", true), ("spec", "clusterIP", same_type)] {
            let is_unset = json[part].is_object() && json[part][field].is_null();
            if stays && is_unset && live[part][field].is_string() {
                json[part][field] = live[part][field].clone();
            }
        }
    }
    let is_job = json["kind"] == "Job";
    // A wait rule of the user's own may be for a key that something else adds.
    let has_fixed_data =
        json["type"] != "kubernetes.io/service-account-token" && !options.skip_readiness;
    let mut value = with_secrets_of(&object.manifest, json);
    let mut closed = Vec::new();
    if has_fixed_data {
        closed.extend(["/data", "/binaryData"]);
    }
    if !is_job {
        closed.extend(["/spec/selector", "/spec/template/metadata/labels"]);
    }
    let (declared, live) =
        old.map_or((Json::Null, &Json::Null), |old| (old.object.wire(), &old.live.json));
    // What others have added to a map or a list stays there through the write.
    let size = |json: &Json| entries(json).count() + items(json).len();
    let is_extended = |pointer: &str| size(at(live, pointer)) > size(at(&declared, pointer));
    closed.retain(|pointer| !is_extended(pointer));
    let is_built_in = kinds::is_built_in(object.reference().group());
    let is_rewritten = |pointer: &str, part: &Json| match part {
        Json::Array(list) if !list.is_empty() => is_extended(pointer),
        Json::Object(_) | Json::Null => false,
        // The server leaves out most fields that are false, zero or empty.
        _ => {
            is_built_in
                && (values::is_empty(part) || is_quantity(pointer, part))
                && at(live, pointer) != part
        }
    };
    let mut open = Vec::new();
    open_parts(&value.json, String::new(), &closed, &is_rewritten, &mut open);
    let as_stored = |mark: &String| {
        mark.strip_prefix("/stringData").map_or(mark.clone(), |key| format!("/data{key}"))
    };
    for mark in object.manifest.unknown.iter().map(as_stored).chain(open) {
        if at(&value.json, &mark).is_object() {
            value.unknown.push(mark);
        } else {
            let secret = value.has_secret(&mark).then(String::new).into_iter().collect();
            value.set(&mark, Value { secret, ..Value::unknown() });
        }
    }
    conceal_data(&mut value);
    value
}

/// The server stores a quantity in a form of its own, such as `1Gi` for `1024Mi`.
fn is_quantity(pointer: &str, part: &Json) -> bool {
    pointer.starts_with("/spec/")
        && pointer.rsplit('/').take(2).any(quantity::is_field)
        && quantity::amount(part).is_some()
}

/// Lists what the server may change: any map but the `closed` ones, and each rewritten part.
fn open_parts(
    json: &Json,
    pointer: String,
    closed: &[&str],
    is_rewritten: &dyn Fn(&str, &Json) -> bool,
    open: &mut Vec<String>,
) {
    if closed.contains(&pointer.as_str()) {
        return;
    }
    if is_rewritten(&pointer, json) {
        return open.push(pointer);
    }
    for (pointer, part) in json::parts(json, &pointer) {
        open_parts(part, pointer, closed, is_rewritten, open);
    }
    if json.is_object() {
        open.push(pointer);
    }
}

#[cfg(test)]
mod tests {
    use isoform_sdk::json;

    use super::*;

    #[test]
    fn declared_fields_are_known_and_the_rest_is_not() {
        let mut manifest = Value::from(json!({
            "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"},
            "stringData": {"a": "x"},
        }));
        manifest.set("/stringData/b", Value::unknown());
        let outputs = expected(&Object::new(manifest, None), None, &Options::default());
        assert!(outputs.is_known("/metadata/name") && outputs.is_known("/data/a"));
        assert!(!outputs.is_known("/metadata/uid") && !outputs.is_known("/data/b"));
        assert!(outputs.has_secret("/data/a") && outputs.has_secret("/data/b"));
    }

    #[test]
    fn what_the_server_or_others_rewrite_is_not_promised() {
        let claim = |storage: &str, modes: Json, data: Json| {
            json!({
                "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "a"},
                "spec": {"resources": {"requests": {"storage": storage}}, "accessModes": modes, "volumeName": ""},
                "data": data,
            })
        };
        let object = Object::new(claim("1024Mi", json!(["a"]), json!({"a": "1"})), None);
        let known = |live: Json| {
            let old = Tracked { name: String::new(), object: object.clone(), live: live.into() };
            let outputs = expected(&object, Some(&old), &Options::default());
            ["/spec/resources/requests/storage", "/spec/accessModes", "/data"]
                .map(|it| outputs.is_known(it))
        };
        assert_eq!(known(object.wire()), [true; 3]);
        assert!(!expected(&object, None, &Options::default()).is_known("/spec/volumeName"));
        assert_eq!(known(claim("1Gi", json!(["a", "b"]), json!({"a": "1", "b": "2"}))), [false; 3]);
    }
}
