//! `replicas`, which a workload may declare and an autoscaler controls.

use isoform_sdk::{Details, Json, Problem, path};

use super::inventory::member_names;
use super::{Meta, Object};
use crate::text;

pub const REPLICAS: &str = "spec.replicas";
pub const HPA: &str = "HorizontalPodAutoscaler";

/// The key of a workload's `replicas`.
pub fn key(workload: &Json) -> String {
    format!("{}/{}/{}", workload.group_kind().1, workload.namespace(), workload.name())
}

/// The key that an object controls, if it is an autoscaler. KEDA's ScaledObject names its target as
/// a HorizontalPodAutoscaler does, but may omit the kind.
pub fn target(scaler: &Json) -> Option<String> {
    let target = scaler["spec"].get("scaleTargetRef")?;
    let kind = target["kind"].as_str().unwrap_or("Deployment");
    Some(format!("{kind}/{}/{}", scaler.namespace(), text(&target["name"])))
}

/// What messages call an autoscaler, which is in the namespace of its workload.
pub fn title(scaler: &Json) -> String {
    match (text(&scaler["kind"]), scaler.name()) {
        (kind, "") => format!("a {kind} of this stack"),
        (kind, name) => format!("the {kind} `{name}`"),
    }
}

/// The field as `ignoreChanges` lists it. `member` is empty for a resource that is one object.
pub fn path(member: &str) -> String {
    match member {
        "" => REPLICAS.into(),
        member => format!("{}.{REPLICAS}", path::field("objects", member)),
    }
}

/// How to leave the field at `path` to an autoscaler.
pub fn advice(path: &str) -> String {
    format!(
        "remove `replicas`, which keeps the pods that run\n\
         or add this to the resource's `options`: ignoreChanges: [\"{path}\"]"
    )
}

/// Tells the engine whose `replicas` the objects of one resource declare, and whose they control.
pub fn note_scaling(objects: &[&Object], details: &mut Details) {
    for (object, name) in objects.iter().zip(member_names(objects)) {
        let (json, is_known) = (object.json(), |pointer| object.manifest.is_known(pointer));
        // Of a key with an unknown part, only the kind is given.
        let settled = |mut key: String| {
            if key.ends_with('/') || !is_known("/metadata/namespace") {
                key.truncate(key.find('/').map_or(0, |at| at + 1));
            }
            key
        };
        if let Some(target) = target(json) {
            details.controls.push((settled(target), format!("{} scales it", title(json))));
        }
        let is_unknown = object.manifest.unknown.iter().any(|mark| mark == "/spec/replicas");
        if is_unknown || !json["spec"]["replicas"].is_null() {
            let (member, subject) =
                if object.origin.is_some() { (&*name, &*name) } else { ("", "it") };
            let (problem, path) =
                (Problem::new(format!("{subject} declares {REPLICAS}")), path(member));
            details.sets.push((settled(key(json)), problem.help(advice(&path)).at(path)));
        }
    }
}
