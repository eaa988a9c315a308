//! Adopting live objects, and writing manifests for them.

use isoform_kube::kinds::{self, CRD};
use isoform_kube::{
    Meta, Object, Owner, Reference, Tracked, api, at, entries, outputs, take, text,
};
use isoform_sdk::{Call, Json, Problem, Result, State, Value, json};

use crate::resource;

/// The object that an id names, with the declared manifest or else one written from the cluster.
pub fn named(call: &Call, state: State) -> Result<Tracked> {
    let declared = !state.inputs.json.is_null();
    let mut object = resource::object(&call.kind, state.inputs)?;
    let own = object.reference();
    // A record's id starts with the kind.
    let kind = Reference::new(&own.api_version, &own.kind, "", "").id();
    let id = state.id.strip_prefix(&kind).unwrap_or(&state.id);
    let (namespace, name) = match id.split('/').collect::<Vec<_>>()[..] {
        [name] => (own.namespace.as_str(), name),
        [namespace, name] => (namespace, name),
        _ => ("", ""),
    };
    if name.is_empty() {
        let problem = Problem::new(format!("`{}` is not the id of a {}", state.id, own.kind));
        return Err(problem.help("write `NAMESPACE/NAME`, or just `NAME`").into());
    }
    object.manifest.set("/metadata/name", Json::from(name));
    object.manifest.set("/metadata/namespace", Json::from(namespace));
    object.place(
        api::is_namespaced(&call.options, &own)?.unwrap_or(true),
        &api::default_namespace()?,
    );
    object.validate()?;
    if !declared && let Some(live) = api::fetch(&object.reference())? {
        if live["apiVersion"] != *own.api_version {
            let served = format!("{}/{}", text(&live["apiVersion"]), own.kind);
            return Err(Problem::new(format!("the cluster serves it as {served}")).into());
        }
        object = manifest(outputs::visible(live, &Object::default(), &Owner::stack(&call.options)));
    }
    Ok(Tracked { object, ..Tracked::default() })
}

/// Annotations, labels and finalizers that tools and controllers leave, by their beginnings.
const RESIDUE: [&str; 17] = [
    "batch.kubernetes.io/",
    "control-plane.alpha.kubernetes.io/",
    "controller-uid",
    "deployment.kubernetes.io/",
    "deprecated.daemonset.template.generation",
    "endpoints.kubernetes.io/",
    "isoform/owner",
    "job-name",
    "kubectl.kubernetes.io/restartedAt",
    "kubernetes.io/metadata.name",
    "kubernetes.io/pv-protection",
    "kubernetes.io/pvc-protection",
    "pulumi.com/",
    "pv.kubernetes.io/",
    "service.kubernetes.io/load-balancer-cleanup",
    "volume.beta.kubernetes.io/storage-provisioner",
    "volume.kubernetes.io/",
];

/// A live object as its author might have written it.
fn manifest(live: Value) -> Object {
    let mut object = Object::new(live, None);
    let (reference, json) = (object.reference(), &mut object.manifest.json);
    take(json, "/metadata/ownerReferences");
    take(json, "/metadata/generateName");
    tidy(&mut json["metadata"]);
    if !json.is_built_in() {
        return object;
    }
    let defaults = isoform_yaml::parse(include_str!("defaults.yaml")).unwrap_or_default();
    let headless = at(json, "/spec/clusterIP") == "None";
    let template = kinds::pod_template(reference.group_kind());
    if let Some(template) = template.and_then(|pointer| json.pointer_mut(pointer)) {
        take(template, "/metadata/creationTimestamp");
        // A Job's controller labels its template. Others stay whole, or their pods would roll.
        template.get_mut("metadata").filter(|_| reference.kind == "Job").into_iter().for_each(tidy);
        strip(template, &defaults["pod"]);
    }
    strip(json, &defaults[&reference.kind]);
    if headless {
        json["spec"]["clusterIP"] = "None".into();
    }
    if reference.group_kind() != CRD && at(json, "/spec") == &json!({}) {
        take(json, "/spec");
    }
    object
}

fn tidy(metadata: &mut Json) {
    let is_residue = |key: &str| RESIDUE.iter().any(|start| key.starts_with(start));
    let Some(metadata) = metadata.as_object_mut() else { return };
    metadata.retain(|_, field| match field {
        Json::Object(map) => {
            map.retain(|key, _| !is_residue(key));
            !map.is_empty()
        }
        Json::Array(list) => {
            list.retain(|item| !is_residue(text(item)));
            !list.is_empty()
        }
        _ => true,
    });
}

/// Removes what equals the defaults, and says whether nothing else was there.
fn strip(json: &mut Json, defaults: &Json) -> bool {
    match (json, defaults) {
        (_, any) if any == "*" => true,
        (Json::Object(map), Json::Object(_)) => {
            for (key, default) in entries(defaults) {
                if map.get_mut(key).is_some_and(|value| strip(value, default)) {
                    map.remove(key);
                }
            }
            map.is_empty()
        }
        (Json::Array(list), Json::Array(_)) => {
            for item in list {
                strip(item, &defaults[0]);
            }
            false
        }
        (json, default) => json == default,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn defaults_and_residue_are_left_out() {
        let live = json!({
            "apiVersion": "v1", "kind": "Service", "status": {},
            "metadata": {"name": "a", "uid": "1", "annotations": {"pulumi.com/autonamed": "true"}},
            "spec": {
                "type": "ClusterIP", "clusterIP": "10.0.0.1", "sessionAffinity": "ClientIP",
                "ports": [{"port": 80, "protocol": "TCP"}, {"port": 53, "protocol": "UDP"}],
            },
        });
        let written = json!({
            "apiVersion": "v1", "kind": "Service", "metadata": {"name": "a"},
            "spec": {
                "sessionAffinity": "ClientIP",
                "ports": [{"port": 80}, {"port": 53, "protocol": "UDP"}],
            },
        });
        assert_eq!(manifest(live.into()).manifest.json, written);
    }
}
