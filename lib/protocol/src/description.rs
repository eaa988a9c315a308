//! What a provider says of itself.

use std::borrow::Borrow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::grants::Grants;
use crate::json::keys;

/// The reply to `describe`. `S` is what each JSON Schema is read into.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Description<S: Default> {
    /// The usual prefix of its types.
    pub name: String,
    /// Its own version.
    pub version: String,
    /// A sentence for people.
    #[serde(default)]
    pub description: String,
    /// Its configuration.
    #[serde(default)]
    pub config: S,
    /// The types that it manages, by kind; `*` is every other kind.
    #[serde(default)]
    pub resources: BTreeMap<String, TypeDescription<S>>,
    /// The types that it looks up, likewise.
    #[serde(default)]
    pub lookups: BTreeMap<String, TypeDescription<S>>,
    /// Whether it can list what could be imported from a namespace.
    #[serde(default)]
    pub discovers: bool,
    /// Whether its `diff` says what a delete would do.
    #[serde(default)]
    pub plans_deletes: bool,
    /// Whether its writes fail for a field that keeps its old value, so that none is read back.
    #[serde(default)]
    pub verifies_writes: bool,
    /// Whether it leaves `check`, `diff` and its schemas' defaults to the host.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub host_plans: bool,
    /// What it asks to reach.
    #[serde(default)]
    pub grants: Grants,
}

impl<S: Default> Description<S> {
    /// The resource type of this kind.
    pub fn resource(&self, kind: &str) -> Option<&TypeDescription<S>> {
        self.resources.get(kind).or_else(|| self.resources.get("*"))
    }

    /// The lookup type of this kind.
    pub fn lookup(&self, kind: &str) -> Option<&TypeDescription<S>> {
        self.lookups.get(kind).or_else(|| self.lookups.get("*"))
    }

    /// Whether its resources live on a cluster.
    pub fn uses_cluster(&self) -> bool {
        self.grants.cluster.is_some()
    }
}

/// One resource or lookup type.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TypeDescription<S: Default> {
    /// A sentence for people.
    pub description: String,
    /// The version of the states that it writes.
    pub schema_version: u32,
    /// How long a write may take unless the user says otherwise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_seconds: Option<u64>,
    /// Deleting or replacing one loses data, so the user must name it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub holds_data: bool,
    /// No name identifies one, so what looks like a rename needs `movedFrom` or consent.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub guard_renames: bool,
    /// It returns the declared inputs with drift folded in. Otherwise the host does that.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub folds_drift: bool,
    /// In a rollback it goes by the option `restore`: it reads no file and runs nothing again.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub restores: bool,
    /// It has manifests, which belong in the render of a whole stack.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub renders: bool,
    /// The provider whose types its members have, for policies.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub member_provider: String,
    /// The fields whose values, joined by `/`, are the kind of each member or else of the object.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kind_fields: Vec<String>,
    /// The paths of the inputs that `check` can fill in only once it has a target.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub target_defaults: Vec<String>,
    /// By the kind of an object or member: its maps of text that are sent in base64 as part of
    /// another map, each with the name of that one.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub base64_fields: BTreeMap<String, BTreeMap<String, String>>,
    /// Its properties.
    pub inputs: S,
    /// What expressions can read of it.
    pub outputs: S,
    /// The keys that mean nothing to this version.
    #[serde(flatten, skip_serializing)]
    pub unknown_keys: BTreeMap<String, Json>,
}

impl<S: Default + Borrow<Json>> TypeDescription<S> {
    /// The inputs that are no outputs. A type that lists no outputs, or says that it has further
    /// ones, may have any input among them.
    pub fn input_only(&self) -> impl Iterator<Item = &str> {
        let outputs = self.outputs.borrow();
        let others = &outputs["additionalProperties"];
        let listed = outputs["properties"].as_object();
        let listed = listed.filter(|_| others.is_null() || *others == false);
        let names = keys(&self.inputs.borrow()["properties"]);
        names.filter(move |name| listed.is_some_and(|listed| !listed.contains_key(*name)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::names::key;

    #[test]
    fn guests_get_the_names_of_these_fields() {
        let described = TypeDescription::<Json> {
            timeout_seconds: Some(1),
            holds_data: true,
            guard_renames: true,
            folds_drift: true,
            restores: true,
            renders: true,
            member_provider: "kubernetes".into(),
            kind_fields: vec!["kind".into()],
            target_defaults: vec!["namespace".into()],
            base64_fields: [("v1/Secret".into(), BTreeMap::new())].into(),
            ..TypeDescription::default()
        };
        let mut names = key::OF_TYPE.to_vec();
        names.sort_unstable();
        assert_eq!(keys(&serde_json::json!(described)).collect::<Vec<_>>(), names);
        let provider = serde_json::json!(Description::<Json>::default());
        assert!(key::OF_SCHEMAS.iter().all(|name| provider.get(name).is_some()));
    }
}
