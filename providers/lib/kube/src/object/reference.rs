//! An object's identity, and the fields that all objects have.

use std::fmt;

use isoform_sdk::{Json, json};

use super::{GroupKind, kinds};
use crate::stored::stored;
use crate::{items, text};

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

    /// The API group and the kind.
    pub fn group_kind(&self) -> GroupKind<'_> {
        (self.group(), &self.kind)
    }

    pub(crate) fn group(&self) -> &str {
        kinds::group(&self.api_version)
    }

    /// Like `apps/v1/Deployment`.
    pub fn type_name(&self) -> String {
        format!("{}/{}", self.api_version, self.kind)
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

    /// `KIND/NAME`, as users call a member.
    pub fn short_name(&self) -> String {
        format!("{}/{}", self.kind, self.name)
    }

    /// A manifest that only names the object.
    pub fn manifest(&self) -> Json {
        let mut json = json!({"apiVersion": self.api_version, "kind": self.kind});
        json["metadata"]["name"] = self.name.as_str().into();
        if !self.namespace.is_empty() {
            json["metadata"]["namespace"] = self.namespace.as_str().into();
        }
        json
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

/// Reads a manifest or a live object. A field that is missing reads as null or empty.
pub trait Meta {
    /// The whole object.
    fn json(&self) -> &Json;

    /// Which object it is.
    fn reference(&self) -> Reference {
        let (api_version, kind) = (text(&self.json()["apiVersion"]), text(&self.json()["kind"]));
        Reference::new(api_version, kind, self.namespace(), self.name())
    }

    /// Its [id](Reference::id).
    fn id(&self) -> String {
        self.reference().id()
    }

    /// Its API group and its kind.
    fn group_kind(&self) -> GroupKind<'_> {
        (kinds::group(text(&self.json()["apiVersion"])), text(&self.json()["kind"]))
    }

    /// Whether its kind needs no CustomResourceDefinition or APIService.
    fn is_built_in(&self) -> bool {
        kinds::is_built_in(self.group_kind().0)
    }

    /// A field of `metadata`.
    fn meta(&self, field: &str) -> &Json {
        &self.json()["metadata"][field]
    }

    /// `metadata.name`.
    fn name(&self) -> &str {
        text(self.meta("name"))
    }

    /// `metadata.namespace`.
    fn namespace(&self) -> &str {
        text(self.meta("namespace"))
    }

    /// The value of a label.
    fn label(&self, key: &str) -> &Json {
        &self.meta("labels")[key]
    }

    /// The value of an annotation.
    fn annotation(&self, key: &str) -> &Json {
        &self.meta("annotations")[key]
    }

    /// `metadata.ownerReferences`.
    fn owner_references(&self) -> &[Json] {
        items(self.meta("ownerReferences"))
    }

    /// Whether one of its owners has this uid.
    fn is_owned_by(&self, uid: &Json) -> bool {
        self.owner_references().iter().any(|owner| owner["uid"] == *uid)
    }

    /// `metadata.managedFields`.
    fn managed_fields(&self) -> &[Json] {
        items(self.meta("managedFields"))
    }

    /// Whether a delete has been accepted, and waits for finalizers.
    fn is_terminating(&self) -> bool {
        !self.meta("deletionTimestamp").is_null()
    }

    /// The condition of this type.
    fn condition(&self, sort: &str) -> &Json {
        let conditions = items(&self.json()["status"]["conditions"]);
        conditions.iter().find(|own| own["type"] == sort).unwrap_or(&Json::Null)
    }

    /// Whether the condition of this type is true.
    fn has_condition(&self, sort: &str) -> bool {
        self.condition(sort)["status"] == "True"
    }
}

impl Meta for Json {
    fn json(&self) -> &Json {
        self
    }
}
