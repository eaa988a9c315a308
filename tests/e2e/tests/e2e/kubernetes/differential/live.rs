//! Comparing live objects, less what the cluster assigns and what tools note on them.

use std::collections::BTreeSet;

use serde_json::{Value, json};

/// The beginnings of the labels and annotations of tools and controllers.
const NOTES: [&str; 9] = [
    "app.kubernetes.io/managed-by",
    "batch.kubernetes.io/controller-uid",
    "controller-uid",
    "deployment.kubernetes.io/",
    "deprecated.daemonset.template.generation",
    "isoform/owner",
    "meta.helm.sh/",
    "volume.beta.kubernetes.io/",
    "volume.kubernetes.io/",
];

/// Maps that mean the same empty as missing. An apply that empties one leaves it out.
const OPTIONAL_MAPS: [&str; 4] = ["affinity", "annotations", "labels", "securityContext"];

const SERVER_METADATA: [&str; 5] =
    ["creationTimestamp", "generation", "managedFields", "resourceVersion", "uid"];

/// A line for each field in which the objects differ.
pub fn differences(found: &Value, expected: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    compare("", &comparable(found), &comparable(expected), &mut lines);
    lines
}

fn comparable(object: &Value) -> Value {
    let mut object = object.clone();
    object["status"] = Value::Null;
    for key in SERVER_METADATA {
        object["metadata"][key] = Value::Null;
    }
    // The server spells this default out only if the strategy has no type.
    if let Some(strategy) = object.pointer_mut("/spec/updateStrategy")
        && strategy["rollingUpdate"] == json!({"partition": 0})
    {
        strategy.as_object_mut().unwrap().remove("rollingUpdate");
    }
    tidy(&mut object);
    object
}

fn tidy(json: &mut Value) {
    match json {
        Value::Array(list) => list.iter_mut().for_each(tidy),
        Value::Object(map) => map.retain(|key, value| {
            tidy(value);
            let is_headless = *value == "None" || *value == json!(["None"]);
            let assigned = ["clusterIP", "clusterIPs", "nodePort", "healthCheckNodePort"];
            if assigned.contains(&key.as_str()) && !is_headless {
                *value = json!("assigned");
            }
            let is_emptied = OPTIONAL_MAPS.contains(&key.as_str()) && *value == json!({});
            !is_emptied && !NOTES.iter().any(|note| key.starts_with(note))
        }),
        _ => {}
    }
}

fn compare(path: &str, found: &Value, expected: &Value, lines: &mut Vec<String>) {
    match (found, expected) {
        _ if found == expected => {}
        (Value::Object(left), Value::Object(right)) => {
            for key in left.keys().chain(right.keys()).collect::<BTreeSet<_>>() {
                let side = |side: Option<&Value>| side.cloned().unwrap_or(json!("(missing)"));
                let path = format!("{path}.{key}");
                compare(&path, &side(left.get(key)), &side(right.get(key)), lines);
            }
        }
        (Value::Array(left), Value::Array(right)) if left.len() == right.len() => {
            for (at, (left, right)) in left.iter().zip(right).enumerate() {
                compare(&format!("{path}[{at}]"), left, right, lines);
            }
        }
        _ => lines.push(format!("{path} is {found}, not {expected}")),
    }
}
