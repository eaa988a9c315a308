//! Fields that cannot be changed in place. Tables go stale, so a dry run has the last word.

use isoform_sdk::Json;

use super::{Field, drift};
use crate::object::{CRD, GroupKind, Meta, Object, Tracked};
use crate::{Table, at, entries};

fn listed(kind: GroupKind, old: &Json) -> &'static str {
    match kind {
        ("apps", "Deployment" | "DaemonSet" | "ReplicaSet") => "spec.selector",
        ("apps", "StatefulSet") => {
            "spec.selector spec.serviceName spec.volumeClaimTemplates spec.podManagementPolicy \
             spec.revisionHistoryLimit"
        }
        ("batch", "Job") => {
            "spec.selector spec.template spec.completions spec.completionMode spec.successPolicy \
             spec.podFailurePolicy spec.backoffLimitPerIndex spec.managedBy"
        }
        ("", "Service") => {
            "spec.clusterIP spec.clusterIPs spec.loadBalancerClass spec.healthCheckNodePort"
        }
        ("", "PersistentVolumeClaim" | "PersistentVolume" | "Pod") => "spec.*",
        ("", "ConfigMap" | "Secret") if old["immutable"] == true => {
            "type data stringData binaryData immutable"
        }
        ("", "Secret") => "type",
        ("", "ResourceQuota") => "spec.scopes",
        ("rbac.authorization.k8s.io", "RoleBinding" | "ClusterRoleBinding") => "roleRef",
        ("storage.k8s.io", "StorageClass") => {
            "provisioner parameters reclaimPolicy volumeBindingMode"
        }
        ("storage.k8s.io", "CSIDriver") => "spec.attachRequired spec.volumeLifecycleModes",
        ("networking.k8s.io", "IngressClass") => "spec.controller",
        ("node.k8s.io", "RuntimeClass") => "handler",
        ("discovery.k8s.io", "EndpointSlice") => "addressType",
        ("scheduling.k8s.io", "PriorityClass") => "value preemptionPolicy",
        CRD => "spec.scope spec.names.kind",
        _ => "",
    }
}

/// Whether the field is, or is in, one of the listed ones.
pub fn covers(live: &Json, field: &Field) -> bool {
    let mut paths = listed(live.group_kind(), live).split_whitespace();
    paths.any(|path| {
        let names: Vec<_> = path.split('.').filter(|name| *name != "*").collect();
        Field::at(&names).contains(field)
    })
}

/// Fields under `spec.*` that can change, in most cases.
const MUTABLE: [&str; 10] = [
    "activeDeadlineSeconds",
    "capacity",
    "claimRef",
    "mountOptions",
    "persistentVolumeReclaimPolicy",
    "resources",
    "revisionHistoryLimit",
    "schedulingGates",
    "tolerations",
    "volumeAttributesClassName",
];

/// A change to a listed field, which the server may forbid.
#[derive(Debug, PartialEq)]
pub struct Change {
    /// The field, as users write it.
    pub path: String,
    /// Whether to replace the object even if the server cannot be asked.
    pub likely: bool,
    /// Whether the new value is known.
    pub known: bool,
}

/// Whether a headless Service is to get an address. The server would take a missing `clusterIP`
/// for "no change", so a dry run cannot tell.
pub fn gains_address(old: &Tracked, new: &Object) -> bool {
    let is_headless = |spec: &Json| spec["clusterIP"] == "None" || spec["clusterIPs"][0] == "None";
    let spec = new.manifest.get("/spec");
    new.group_kind() == ("", "Service")
        && is_headless(old.object.manifest.get("/spec"))
        && !is_headless(spec)
        && spec["type"] != "ExternalName"
}

/// The listed fields that differ.
pub fn changes(old: &Tracked, new: &Object) -> Vec<Change> {
    let (before, after) = (&old.object.manifest.json, new.json());
    let paths: Table = match listed(new.group_kind(), before) {
        "spec.*" => {
            let keys = entries(&before["spec"]).chain(entries(&after["spec"]));
            keys.map(|(key, _)| format!("spec.{key}")).collect()
        }
        listed => listed.split_whitespace().map(str::to_owned).collect(),
    };

    let change = |path: String| {
        let pointer = format!("/{}", path.replace('.', "/"));
        let (was, wanted) = (at(before, &pointer), at(after, &pointer));
        let known = new.manifest.is_known(&pointer);
        // Spelling out what the server had filled in, or a quantity in other units, changes nothing.
        let spelt_out = known
            && drift::satisfies(wanted, was)
            && drift::satisfies(at(&old.live.json, &pointer), wanted);
        let likely = !spelt_out && !MUTABLE.iter().any(|field| path.ends_with(field));
        (!known || was != wanted).then_some(Change { path, likely, known })
    };
    paths.into_keys().into_iter().filter_map(change).collect()
}

#[cfg(test)]
mod tests {
    use isoform_sdk::json;

    use super::*;

    fn likely(kind: &str, old: Json, live: Json, new: Json) -> Vec<String> {
        let (api_version, kind) = kind.rsplit_once('/').unwrap();
        let object = |spec| {
            Object::new(json!({"apiVersion": api_version, "kind": kind, "spec": spec}), None)
        };
        let live = json!({"spec": live}).into();
        let old = Tracked { object: object(old), live, ..Tracked::default() };
        changes(&old, &object(new)).into_iter().filter(|s| s.likely).map(|s| s.path).collect()
    }

    #[test]
    fn only_real_changes_of_listed_fields_count() {
        let [old, new] = [1, 2].map(|pods| json!({"parallelism": pods, "completions": pods}));
        assert_eq!(likely("batch/v1/Job", old.clone(), old, new), ["spec.completions"]);
        let live = json!({"clusterIP": "10.0.0.1"});
        assert!(likely("v1/Service", json!({}), live.clone(), live.clone()).is_empty());
        let headless = json!({"clusterIP": "None"});
        assert_eq!(likely("v1/Service", json!({}), live, headless), ["spec.clusterIP"]);
    }
}
