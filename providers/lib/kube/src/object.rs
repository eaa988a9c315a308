//! Declared objects and their identity.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use isoform_sdk::{Error, Json, Problem, Value, json, path};

use crate::kinds::{self, GroupKind};
use crate::stored::stored;
use crate::{Table, at, drift, entries, items, nulls, take, text};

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

/// Names an object on a cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reference {
    /// Like `v1` or `apps/v1`.
    pub api_version: String,
    /// Like `Deployment`.
    pub kind: String,
    /// Empty for a cluster-wide object, and while it is not known.
    pub namespace: String,
    /// Empty while it is not known.
    pub name: String,
}

stored!(Reference: api_version, kind, namespace, name);

impl Reference {
    /// Names an object.
    pub fn new(api_version: &str, kind: &str, namespace: &str, name: &str) -> Self {
        let (api_version, kind) = (api_version.into(), kind.into());
        Self { api_version, kind, namespace: namespace.into(), name: name.into() }
    }

    /// The object that a manifest or a live view is of.
    pub fn of(json: &Json) -> Self {
        let (namespace, name) = (&json["metadata"]["namespace"], &json["metadata"]["name"]);
        Self::new(text(&json["apiVersion"]), text(&json["kind"]), text(namespace), text(name))
    }

    /// The API group; empty for the core group.
    pub fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    /// The group and the kind.
    pub fn group_kind(&self) -> GroupKind<'_> {
        (self.group(), &self.kind)
    }

    /// `GROUP/KIND/NAMESPACE/NAME`, less the parts that are empty: only a kind starts with a
    /// capital. The version is no part of an object's identity.
    pub fn id(&self) -> String {
        let slash = if self.group().is_empty() { "" } else { "/" };
        format!("{}{slash}{}/{}", self.group(), self.kind, self.qualified_name())
    }

    /// The key that the kind's CustomResourceDefinition provides.
    pub(crate) fn kind_key(&self) -> String {
        format!("{}/{}//", self.group(), self.kind)
    }

    /// The id of its namespace.
    pub(crate) fn namespace_key(&self) -> String {
        format!("Namespace/{}", self.namespace)
    }

    /// `NAMESPACE/NAME`, or just the name of a cluster-wide object.
    pub fn qualified_name(&self) -> String {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        format!("{}{slash}{}", self.namespace, self.name)
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name.as_str() {
            "" => write!(f, "the {}", self.kind),
            _ => write!(f, "{} {}", self.kind, self.qualified_name()),
        }
    }
}

/// A manifest in the shape that its author wrote.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Object {
    /// With `apiVersion` and `kind`.
    pub manifest: Value,
    /// For a member, where it was written, like `k8s/api.yaml:12`; messages start with it.
    /// Without one, problems carry paths into the manifest.
    pub origin: Option<String>,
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

    /// Which object it is.
    pub fn reference(&self) -> Reference {
        Reference::of(&self.manifest.json)
    }

    /// Puts a namespaced object that names no namespace in `default`, if there is one, and takes
    /// the namespace off a cluster-wide object.
    pub fn place(&mut self, namespaced: bool, default: &str) {
        let pointer = "/metadata/namespace";
        let missing = self.manifest.is_known(pointer) && self.reference().namespace.is_empty();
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

    /// Whether it has the same data as another ConfigMap or Secret, however that is written.
    pub fn has_content_of(&self, other: &Self) -> bool {
        let (own, others) = (self.wire(), other.wire());
        let known = |field| self.manifest.is_known(field);
        ["/data", "/stringData", "/binaryData"].into_iter().all(known)
            && ["data", "binaryData"].iter().all(|key| entries(&own[key]).eq(entries(&others[key])))
    }

    /// What is sent to the server.
    pub fn wire(&self) -> Json {
        let mut json = self.manifest.json.clone();
        let reference = self.reference();
        match reference.group_kind() {
            ("", "Secret") => encode_string_data(&mut json),
            // Placeholders that a controller fills in would be drift for ever.
            (_, "ClusterRole") if json["aggregationRule"].is_object() => {
                take(&mut json, "/rules");
            }
            ("admissionregistration.k8s.io" | "apiregistration.k8s.io", _) | kinds::CRD => {
                let hooks = 0..items(&json["webhooks"]).len();
                let hooks = hooks.map(|index| format!("/webhooks/{index}/clientConfig"));
                let others = ["/spec", "/spec/conversion/webhook/clientConfig"].map(String::from);
                for pointer in hooks.chain(others).map(|client| client + "/caBundle") {
                    if drift::is_placeholder("caBundle", at(&json, &pointer)) {
                        take(&mut json, &pointer);
                    }
                }
            }
            _ => {}
        }
        if kinds::holds_config(reference.group_kind()) {
            json.get_mut("data").into_iter().for_each(nulls::blank);
        }
        nulls::drop_unset(&mut json, kinds::is_built_in(reference.group()));
        json
    }

    /// Stands for a member in notes that need its name but not its file.
    pub(crate) fn unplaced(&self) -> Self {
        let Reference { kind, namespace, name, .. } = self.reference();
        let manifest = json!({"kind": kind, "metadata": {"namespace": namespace, "name": name}});
        Self { manifest: manifest.into(), origin: self.origin.as_ref().map(|_| String::new()) }
    }

    /// Says where a problem with this object lies.
    pub(crate) fn locate(&self, problem: Problem) -> Problem {
        let Some(origin) = &self.origin else { return problem };
        let field = problem.path.as_deref().and_then(|path| crate::origin::of_field(self, path));
        let origin = field.as_ref().unwrap_or(origin);
        let separator = if origin.is_empty() { "" } else { ": " };
        let reference = self.reference().to_string();
        let message = match &problem.message {
            message if message.contains(&reference) => format!("{origin}{separator}{message}"),
            message => format!("{origin}{separator}{reference}: {message}"),
        };
        Problem { message, path: None, help: problem.help }
    }

    /// The same for each problem of an error.
    pub(crate) fn blame(&self, error: impl Into<Error>) -> Error {
        let error = error.into();
        Error { problems: error.problems.into_iter().map(|p| self.locate(p)).collect(), ..error }
    }
}

/// Marks each value of a Secret, so that its keys still show in a preview.
pub(crate) fn conceal_data(value: &mut Value) {
    if value.json["kind"] != "Secret" || value.json["apiVersion"] != "v1" {
        return;
    }
    let marked: Table = value.secret.iter().cloned().collect();
    for field in ["/data", "/stringData"] {
        if !marked.contains(field) && !marked.contains("") {
            let pointers =
                entries(at(&value.json, field)).map(|(key, _)| path::pointer(field, key));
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

/// Reads base64 as the server does, across line breaks.
pub(crate) fn decode(encoded: &str) -> Option<Vec<u8>> {
    use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
    let config = GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true);
    let engine = GeneralPurpose::new(&base64::alphabet::STANDARD, config);
    engine.decode(encoded.replace(['\n', '\r'], "")).ok()
}

#[cfg(test)]
mod tests {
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
