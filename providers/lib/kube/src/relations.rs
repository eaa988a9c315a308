//! The keys that objects provide and use, from which the engine derives order and warnings.

use isoform_sdk::{Details, Json};

use crate::kinds::{self, CRD};
use crate::{Object, Reference, Table, at, count, items, text};

/// The claims and keys of a resource that consists of these objects.
pub fn relate<'a>(objects: impl IntoIterator<Item = &'a Object>) -> Details {
    let mut details = Details { can_ensure: true, ..Details::default() };
    let mut uses = Table::default();
    for object in objects {
        let reference = object.reference();
        if !reference.name.is_empty() && object.manifest.is_known("/metadata/namespace") {
            details.claims.push(reference.id());
        }
        details.provides.extend(provided(object));
        details.occupies.extend(ports(&object.manifest.json));
        if matches!(reference.group_kind(), ("", "Namespace") | CRD) {
            details.contains.extend(provided(object).last());
        }
        for key in used(&reference, &object.manifest.json) {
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
    let (reference, spec) = (object.reference(), &object.manifest.json["spec"]);
    let kind = || format!("{}/{}//", text(&spec["group"]), text(&spec["names"]["kind"]));
    let kind = (reference.group_kind() == CRD).then(kind);
    (!reference.name.is_empty()).then(|| reference.id()).into_iter().chain(kind)
}

fn used(reference: &Reference, json: &Json) -> Vec<String> {
    let mut keys: Vec<_> = configuration(reference, json).iter().map(Reference::id).collect();
    if !reference.namespace.is_empty() {
        keys.push(reference.namespace_key());
    }
    if !kinds::is_built_in(reference.group()) {
        keys.push(reference.kind_key());
    }
    let mut refer = |kind: &str, namespace: &str, name: &Json| {
        let slash = if namespace.is_empty() { "" } else { "/" };
        keys.extend(name.as_str().map(|name| format!("{kind}/{namespace}{slash}{name}")));
    };
    let here = reference.namespace.as_str();
    if let Some(template) = kinds::pod_template(reference.group_kind()) {
        let pod = &at(json, template)["spec"];
        refer("ServiceAccount", here, &pod["serviceAccountName"]);
        refer("scheduling.k8s.io/PriorityClass", "", &pod["priorityClassName"]);
        for secret in items(&pod["imagePullSecrets"]) {
            refer("Secret", here, &secret["name"]);
        }
        for claim in mounted_claims(pod) {
            refer("PersistentVolumeClaim", here, &claim.into());
        }
    }
    match reference.group_kind() {
        ("", "PersistentVolumeClaim") => {
            refer("storage.k8s.io/StorageClass", "", &json["spec"]["storageClassName"]);
            refer("PersistentVolume", "", &json["spec"]["volumeName"]);
        }
        ("", "Secret") => {
            let account = &json["metadata"]["annotations"]["kubernetes.io/service-account.name"];
            refer("ServiceAccount", here, account);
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

/// The ports on nodes that an object takes for itself.
pub(crate) fn ports(object: &Json) -> Vec<String> {
    let reference = Reference::of(object);
    let (pod, mut taken) = (pod_spec(&reference, object), Vec::new());
    let field = if pod["hostNetwork"] == true { "containerPort" } else { "hostPort" };
    let containers = items(&pod["containers"]).iter().chain(items(&pod["initContainers"]));
    for port in containers.flat_map(|container| items(&container["ports"])) {
        let protocol = port["protocol"].as_str().unwrap_or("TCP");
        let number = count(&port[field]);
        taken.extend((number != 0).then(|| format!("hostPort {number}/{protocol}")));
    }
    if reference.group_kind() == ("", "Service") {
        let numbers = items(&object["spec"]["ports"]).iter().map(|port| count(&port["nodePort"]));
        taken.extend(numbers.filter(|number| *number != 0).map(|n| format!("nodePort {n}")));
    }
    taken
}

/// The names of the claims in a pod's spec.
pub(crate) fn mounted_claims(pod: &Json) -> Vec<&str> {
    let volumes = items(&pod["volumes"]).iter();
    volumes.filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str()).collect()
}

/// The ConfigMaps and Secrets that a workload's pods read.
pub(crate) fn configuration(reference: &Reference, json: &Json) -> Vec<Reference> {
    configuration_where(reference, json, |_| true)
}

/// The ids of the ConfigMaps and Secrets without which a workload's pods cannot start.
pub(crate) fn required_configuration(reference: &Reference, json: &Json) -> Vec<String> {
    let mut required = configuration_where(reference, json, |source| source["optional"] != true);
    let pod = pod_spec(reference, json);
    let drivers = items(&pod["volumes"]).iter().map(|own| &own["csi"]["nodePublishSecretRef"]);
    let secrets = items(&pod["imagePullSecrets"]).iter().chain(drivers);
    for name in secrets.filter_map(|secret| secret["name"].as_str()) {
        required.push(Reference::new("v1", "Secret", &reference.namespace, name));
    }
    required.iter().map(Reference::id).collect::<Table>().into_keys()
}

/// The spec of a workload's pods; null for other kinds.
pub(crate) fn pod_spec<'a>(reference: &Reference, json: &'a Json) -> &'a Json {
    let template = kinds::pod_template(reference.group_kind());
    template.map_or(&Json::Null, |template| &at(json, template)["spec"])
}

fn configuration_where(
    reference: &Reference,
    json: &Json,
    counts: fn(&Json) -> bool,
) -> Vec<Reference> {
    let pod = pod_spec(reference, json);
    let mut sources = Vec::new();
    for container in items(&pod["containers"]).iter().chain(items(&pod["initContainers"])) {
        sources.extend(items(&container["envFrom"]));
        sources.extend(items(&container["env"]).iter().map(|variable| &variable["valueFrom"]));
    }
    for volume in items(&pod["volumes"]) {
        sources.push(volume);
        sources.extend(items(&volume["projected"]["sources"]));
    }
    let mut found = Table::default();
    for source in sources {
        for (kind, fields) in [
            ("ConfigMap", ["configMap", "configMapRef", "configMapKeyRef"]),
            ("Secret", ["secret", "secretRef", "secretKeyRef"]),
        ] {
            let named = fields.iter().map(|field| &source[field]).filter(|named| counts(named));
            let names = named.flat_map(|named| [&named["name"], &named["secretName"]]);
            for name in names.filter_map(Json::as_str) {
                let config = Reference::new("v1", kind, &reference.namespace, name);
                found.insert(config.id(), config);
            }
        }
    }
    found.into_entries().map(|(_, config)| config).collect()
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
