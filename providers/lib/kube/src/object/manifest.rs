//! A declared object, and the form in which it is sent.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use isoform_sdk::{Error, Json, Problem, Value, path};

use super::{CRD, Meta, documents, kinds, nulls, values};
use crate::stored::stored;
use crate::{Table, at, entries, items, take, text};

/// Metadata that only the server writes.
const SERVER_METADATA: [&str; 8] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
];

/// A manifest in the shape that its author wrote.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Object {
    /// With `apiVersion` and `kind`.
    pub manifest: Value,
    /// For a member, where it was written, like `k8s/api.yaml:12` or `all.yaml:1, items[3]`;
    /// messages start with it. Without one, problems carry paths into the manifest.
    pub origin: Option<String>,
}

stored!(Object: manifest.json, manifest.unknown, manifest.secret, origin);

impl Meta for Object {
    fn json(&self) -> &Json {
        &self.manifest.json
    }
}

impl Object {
    /// Drops what only the server writes, and marks a Secret's data as secret.
    pub fn new(manifest: impl Into<Value>, origin: Option<String>) -> Self {
        let mut manifest = manifest.into();
        manifest.remove("/status");
        if let Some(metadata) = manifest.json.get_mut("metadata").and_then(Json::as_object_mut) {
            metadata.retain(|key, _| !SERVER_METADATA.contains(&key.as_str()));
        }
        conceal_data(&mut manifest);
        Self { manifest, origin }
    }

    /// For a CustomResourceDefinition, the key that objects of its kind use.
    pub fn defined_kind(&self) -> Option<String> {
        let spec = self.manifest.get("/spec");
        let key = || format!("{}/{}//", text(&spec["group"]), text(&spec["names"]["kind"]));
        (self.group_kind() == CRD).then(key)
    }

    /// Puts a namespaced object that names no namespace in `default`, if there is one, and takes
    /// the namespace off a cluster-wide object.
    pub fn place(&mut self, namespaced: bool, default: &str) {
        let pointer = "/metadata/namespace";
        let missing = self.manifest.is_known(pointer) && self.namespace().is_empty();
        if !namespaced || (missing && default.is_empty()) {
            self.manifest.remove(pointer);
        } else if missing {
            self.manifest.set(pointer, Json::from(default));
        }
    }

    /// Puts the digest of `restartOn` in the pod template, where a new one replaces the pods.
    pub fn restart_on(&mut self, digest: Value) {
        let pointer = "/spec/template/metadata/annotations/isoform~1restart";
        let has_template = self.manifest.get("/spec/template").is_object();
        // An unknown template will differ from the old one anyway.
        if has_template && self.manifest.is_known(pointer) {
            self.manifest.set(pointer, digest);
        }
    }

    /// Whether all the data of a ConfigMap or Secret is known.
    pub fn is_content_known(&self) -> bool {
        ["/data", "/stringData", "/binaryData"].iter().all(|field| self.manifest.is_known(field))
    }

    /// Whether it has the same data as another ConfigMap or Secret, however that is written.
    pub fn has_content_of(&self, other: &Self) -> bool {
        let (own, others) = (self.wire(), other.wire());
        self.is_content_known()
            && ["data", "binaryData"].iter().all(|key| entries(&own[key]).eq(entries(&others[key])))
    }

    /// What is sent to the server.
    pub fn wire(&self) -> Json {
        let mut json = self.manifest.json.clone();
        match self.group_kind() {
            ("", "Secret") => encode_string_data(&mut json),
            // Placeholders that a controller fills in would be drift for ever.
            (_, "ClusterRole") if json["aggregationRule"].is_object() => {
                take(&mut json, "/rules");
            }
            ("admissionregistration.k8s.io" | "apiregistration.k8s.io", _) | CRD => {
                let hooks = 0..items(&json["webhooks"]).len();
                let hooks = hooks.map(|index| format!("/webhooks/{index}/clientConfig"));
                let others = ["/spec", "/spec/conversion/webhook/clientConfig"].map(String::from);
                for pointer in hooks.chain(others).map(|client| client + "/caBundle") {
                    if values::is_placeholder("caBundle", at(&json, &pointer)) {
                        take(&mut json, &pointer);
                    }
                }
            }
            _ => {}
        }
        if kinds::holds_config(self.group_kind()) {
            json.get_mut("data").into_iter().for_each(nulls::blank);
        }
        nulls::drop_unset(&mut json, self.is_built_in());
        json
    }

    /// Makes a problem with a member name it, as in `Service shop/web: ...`, but not its file.
    pub(crate) fn name_in(&self, problem: Problem) -> Problem {
        if self.origin.is_none() {
            return problem;
        }
        let (reference, Problem { message, help, .. }) = (self.reference().to_string(), problem);
        let is_named = message.contains(&reference);
        let message = if is_named { message } else { format!("{reference}: {message}") };
        Problem { message, path: None, help }
    }

    /// The same, after the file and the line of the field at fault.
    pub(crate) fn locate(&self, problem: Problem) -> Problem {
        let Some(origin) = self.origin.as_deref().filter(|origin| !origin.is_empty()) else {
            return self.name_in(problem);
        };
        let line = |path| documents::line_of_field(origin, self.json(), path);
        let line = problem.path.as_deref().and_then(line);
        let problem = self.name_in(problem);
        let message = format!("{}: {}", line.as_deref().unwrap_or(origin), problem.message);
        Problem { message, ..problem }
    }

    /// The same for each problem of an error.
    pub(crate) fn locate_all(&self, error: impl Into<Error>) -> Error {
        let error = error.into();
        Error { problems: error.problems.into_iter().map(|p| self.locate(p)).collect(), ..error }
    }
}

/// Marks each value of a Secret, so that its keys still show in a preview.
pub fn conceal_data(value: &mut Value) {
    if !values::is_secret(&value.json) {
        return;
    }
    let marked: Table = value.secret.iter().cloned().collect();
    for field in ["/data", "/stringData"] {
        if !marked.contains(field) && !marked.contains("") {
            let keys = entries(at(&value.json, field));
            let pointers = keys.map(|(key, _)| path::pointer(field, key));
            value.secret.extend(pointers.filter(|pointer| !marked.contains(pointer)));
        }
    }
}

/// `stringData` is write-only: keys applied through it could never be removed.
fn encode_string_data(secret: &mut Json) {
    let Some(plain) = take(secret, "/stringData") else { return };
    if secret["data"].is_null() || secret["data"].is_object() {
        for (key, value) in entries(&plain) {
            secret["data"][key] = STANDARD.encode(text(value)).into();
        }
    }
}

#[cfg(test)]
mod tests {
    use isoform_sdk::json;

    use super::*;

    fn secret(data: Json, plain: Json) -> Object {
        let manifest =
            json!({"apiVersion": "v1", "kind": "Secret", "data": data, "stringData": plain});
        Object::new(manifest, None)
    }

    #[test]
    fn string_data_is_sent_as_data_and_wins() {
        let object = secret(json!({"a": "eA==", "b": "eA=="}), json!({"b": "y"}));
        let sent =
            json!({"apiVersion": "v1", "kind": "Secret", "data": {"a": "eA==", "b": "eQ=="}});
        assert_eq!(object.wire(), sent);
        assert_eq!(object.manifest.secret, ["/data/a", "/data/b", "/stringData/b"]);
        assert!(object.has_content_of(&secret(Json::Null, json!({"a": "x", "b": "y"}))));
        assert!(!object.has_content_of(&secret(Json::Null, json!({"a": "x"}))));
    }

    #[test]
    fn nulls_and_server_fields_are_not_sent() {
        let metadata = json!({"uid": "1", "labels": {"a": null}, "annotations": null});
        let object = Object::new(json!({"metadata": metadata, "status": {}, "spec": null}), None);
        assert_eq!(object.wire(), json!({"metadata": {"labels": {"a": ""}}}));
    }
}
