//! The keys that objects provide and use, from which the engine derives order and warnings.

use isoform_sdk::{Details, Json};

use super::{CLAIM, CRD, Meta, Object, Reference, workload};
use crate::{Table, items, text};

/// The claims and keys of a resource that consists of these objects.
pub fn relate<'a>(objects: impl IntoIterator<Item = &'a Object>) -> Details {
    let mut details = Details { can_ensure: true, ..Details::default() };
    let mut uses = Table::default();
    for object in objects {
        if !object.name().is_empty() && object.manifest.is_known("/metadata/namespace") {
            details.claims.push(object.id());
        }
        details.provides.extend(provided(object));
        details.occupies.extend(workload::node_ports(object.json()));
        if matches!(object.group_kind(), ("", "Namespace") | CRD) {
            details.contains.extend(provided(object).last());
        }
        for key in used(object.json()) {
            uses.add(key);
        }
    }
    for key in &details.provides {
        uses.remove(key);
    }
    details.uses = uses.into_keys();
    details
}

/// The object's id, and for a CustomResourceDefinition the key of its kind.
pub(crate) fn provided(object: &Object) -> impl Iterator<Item = String> {
    (!object.name().is_empty()).then(|| object.id()).into_iter().chain(object.defined_kind())
}

fn used(json: &Json) -> Vec<String> {
    let reference = json.reference();
    let mut keys: Vec<_> = workload::configuration(json).iter().map(Reference::id).collect();
    if !reference.namespace.is_empty() {
        keys.push(reference.namespace_key());
    }
    if !json.is_built_in() {
        keys.push(reference.kind_key());
    }
    let mut refer = |kind: &str, namespace: &str, name: &Json| {
        let slash = if namespace.is_empty() { "" } else { "/" };
        keys.extend(name.as_str().map(|name| format!("{kind}/{namespace}{slash}{name}")));
    };
    let (here, pod) = (json.namespace(), workload::pod_spec(json));
    refer("ServiceAccount", here, &pod["serviceAccountName"]);
    refer("scheduling.k8s.io/PriorityClass", "", &pod["priorityClassName"]);
    for secret in items(&pod["imagePullSecrets"]) {
        refer("Secret", here, &secret["name"]);
    }
    for claim in workload::mounted_claims(json) {
        refer("PersistentVolumeClaim", here, &claim.into());
    }
    match reference.group_kind() {
        CLAIM => {
            refer("storage.k8s.io/StorageClass", "", &json["spec"]["storageClassName"]);
            refer("PersistentVolume", "", &json["spec"]["volumeName"]);
        }
        ("", "Secret") => {
            refer("ServiceAccount", here, json.annotation("kubernetes.io/service-account.name"));
        }
        (group @ "rbac.authorization.k8s.io", _) => {
            let kind = text(&json["roleRef"]["kind"]);
            let namespace = if kind == "Role" { here } else { "" };
            refer(&format!("{group}/{kind}"), namespace, &json["roleRef"]["name"]);
        }
        ("apiregistration.k8s.io" | "admissionregistration.k8s.io", _) => {
            let clients = items(&json["webhooks"]).iter().map(|hook| &hook["clientConfig"]);
            for service in clients.chain([&json["spec"]]).map(|client| &client["service"]) {
                refer("Service", text(&service["namespace"]), &service["name"]);
            }
        }
        _ => {}
    }
    keys
}

#[cfg(test)]
mod tests {
    use isoform_sdk::json;

    use super::*;

    #[test]
    fn a_set_uses_what_it_does_not_provide_itself() {
        let metadata = json!({"name": "a", "namespace": "n"});
        let pod =
            json!({"volumes": [{"secret": {"secretName": "tls"}}, {"configMap": {"name": "a"}}]});
        let objects = [
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod}),
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}),
            json!({"apiVersion": "acme.io/v1", "kind": "Widget", "metadata": metadata}),
        ];
        let details = relate(&objects.map(|json| Object::new(json, None)));
        assert_eq!(details.claims, ["Pod/n/a", "ConfigMap/n/a", "acme.io/Widget/n/a"]);
        assert_eq!(details.uses, ["Namespace/n", "Secret/n/tls", "acme.io/Widget//"]);
    }
}
