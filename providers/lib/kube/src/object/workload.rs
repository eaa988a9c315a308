//! What a workload's pods take and need: ports, claims and configuration.

use isoform_sdk::Json;

use super::{Meta, Reference, kinds};
use crate::{Table, at, count, items};

/// The spec of a workload's pods; null for other kinds.
pub fn pod_spec(object: &Json) -> &Json {
    let template = kinds::pod_template(object.group_kind());
    template.map_or(&Json::Null, |template| &at(object, template)["spec"])
}

fn containers(pod_spec: &Json) -> impl Iterator<Item = &Json> {
    items(&pod_spec["containers"]).iter().chain(items(&pod_spec["initContainers"]))
}

/// The statuses of a pod's containers, in the order in which those start.
pub fn container_statuses(pod: &Json) -> impl DoubleEndedIterator<Item = &Json> {
    let status = &pod["status"];
    items(&status["initContainerStatuses"]).iter().chain(items(&status["containerStatuses"]))
}

/// The ports on nodes that a workload or a Service takes for itself.
pub fn node_ports(object: &Json) -> Vec<String> {
    let (pod, mut taken) = (pod_spec(object), Vec::new());
    let field = if pod["hostNetwork"] == true { "containerPort" } else { "hostPort" };
    for port in containers(pod).flat_map(|container| items(&container["ports"])) {
        let protocol = port["protocol"].as_str().unwrap_or("TCP");
        let number = count(&port[field]);
        taken.extend((number != 0).then(|| format!("hostPort {number}/{protocol}")));
    }
    if object.group_kind() == ("", "Service") {
        let numbers = items(&object["spec"]["ports"]).iter().map(|port| count(&port["nodePort"]));
        taken.extend(numbers.filter(|number| *number != 0).map(|n| format!("nodePort {n}")));
    }
    taken
}

/// The names of the claims that a workload's pods mount.
pub fn mounted_claims(object: &Json) -> Vec<&str> {
    let volumes = items(&pod_spec(object)["volumes"]).iter();
    volumes.filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str()).collect()
}

/// The ConfigMaps and Secrets that a workload's pods read.
pub fn configuration(object: &Json) -> Vec<Reference> {
    configuration_where(object, |_| true).into_values()
}

/// The ids of the ConfigMaps and Secrets without which a workload's pods cannot start.
pub fn required_configuration(object: &Json) -> Vec<String> {
    let mut required = configuration_where(object, |source| source["optional"] != true);
    let pod = pod_spec(object);
    let drivers = items(&pod["volumes"]).iter().map(|own| &own["csi"]["nodePublishSecretRef"]);
    let secrets = items(&pod["imagePullSecrets"]).iter().chain(drivers);
    for name in secrets.filter_map(|secret| secret["name"].as_str()) {
        let secret = Reference::new("v1", "Secret", object.namespace(), name);
        required.insert(secret.id(), secret);
    }
    required.into_keys()
}

/// By id, those whose reference in the pod passes the test.
fn configuration_where(object: &Json, counts: fn(&Json) -> bool) -> Table<Reference> {
    let (pod, mut sources) = (pod_spec(object), Vec::new());
    for container in containers(pod) {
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
                let config = Reference::new("v1", kind, object.namespace(), name);
                found.insert(config.id(), config);
            }
        }
    }
    found
}
