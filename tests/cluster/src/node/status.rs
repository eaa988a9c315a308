//! The status and events that a kubelet would report, in its words.

use serde_json::{Value, json};

use super::behaviour::Behaviour;
use super::object::{items, now, number_of, text};

/// A warning event about a pod.
pub(super) struct Warning {
    /// Tells it from the pod's other events.
    pub key: String,
    pub reason: &'static str,
    pub message: String,
    pub count: u32,
}

pub(super) fn unschedulable() -> (Value, Vec<Warning>) {
    let message = "0/1 nodes are available: 1 Insufficient cpu.";
    let condition = json!({
        "type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message,
    });
    let (key, message) = ("scheduling".to_owned(), message.to_owned());
    let warning = Warning { key, reason: "FailedScheduling", message, count: 1 };
    (json!({"conditions": [condition]}), vec![warning])
}

/// The status of a bound pod whose containers each do as `behaviours` says.
pub(super) fn on_node(
    pod: &Value,
    behaviours: &[Behaviour],
    attempt: u32,
) -> (Value, Vec<Warning>) {
    let mut warnings = Vec::new();
    let containers: Vec<_> = (items(&pod["spec"]["containers"]).iter().zip(behaviours))
        .map(|(spec, &behaviour)| container(pod, spec, behaviour, attempt, &mut warnings))
        .collect();
    let init_containers: Vec<_> = items(&pod["spec"]["initContainers"]).iter().map(init).collect();

    let all = |test: fn(&Value) -> bool| containers.iter().all(test);
    let phase = if all(|status| status["state"]["terminated"]["exitCode"] == 0) {
        "Succeeded"
    } else if all(|status| status["state"]["terminated"].is_object()) {
        "Failed"
    } else if all(|status| status["containerID"].is_string()) {
        "Running"
    } else {
        "Pending"
    };
    let ready = all(|status| status["ready"] == true);
    let condition = |name, holds: bool| {
        let status = if holds { "True" } else { "False" };
        let reason = if phase == "Succeeded" { "PodCompleted" } else { "ContainersNotReady" };
        let reason = (!holds).then_some(reason);
        json!({"type": name, "status": status, "reason": reason, "lastTransitionTime": now()})
    };
    // From the range that is reserved for benchmarks. Nothing connects to it.
    let ip = format!("198.18.{}.{}", number_of(pod) >> 24, 1 + number_of(pod) % 254);
    let status = json!({
        "phase": phase,
        "hostIP": "127.0.0.1",
        "podIP": ip,
        "podIPs": [{"ip": ip}],
        "startTime": pod["metadata"]["creationTimestamp"],
        "conditions": [
            condition("Initialized", true),
            condition("Ready", ready),
            condition("ContainersReady", ready),
            condition("PodScheduled", true),
        ],
        "initContainerStatuses": init_containers,
        "containerStatuses": containers,
    });
    (status, warnings)
}

fn container(
    pod: &Value,
    spec: &Value,
    behaviour: Behaviour,
    attempt: u32,
    warnings: &mut Vec<Warning>,
) -> Value {
    let (name, image) = (text(&spec["name"]), text(&spec["image"]));
    let meta = &pod["metadata"];
    let pod_name =
        format!("{}_{}({})", text(&meta["name"]), text(&meta["namespace"]), text(&meta["uid"]));
    let mut warn = |key, reason, message, count| {
        warnings.push(Warning { key: format!("{name}.{key}"), reason, message, count });
    };
    let waiting =
        |reason, message: &str| json!({"waiting": {"reason": reason, "message": message}});
    let before = items(&pod["status"]["containerStatuses"]).iter().find(|old| old["name"] == name);
    let mut restarts = before.and_then(|old| old["restartCount"].as_u64()).unwrap_or(0);
    let mut last_state = json!({});

    let state = match (behaviour, text(&pod["spec"]["restartPolicy"])) {
        (Behaviour::Healthy, "Always") => running(),
        (Behaviour::Healthy, _) => exited(0),
        (Behaviour::Starting | Behaviour::Unschedulable, _) => waiting("ContainerCreating", ""),
        (Behaviour::Unready, _) => {
            let message = "Readiness probe failed: HTTP probe failed with statuscode: 503";
            warn("probe", "Unhealthy", message.to_owned(), 3);
            running()
        }
        (Behaviour::Crash, "Never") => exited(1),
        (Behaviour::Crash, _) => {
            (restarts, last_state) = (restarts.max(attempt.into()), exited(1));
            let event = format!("Back-off restarting failed container {name} in pod {pod_name}");
            warn("restart", "BackOff", event, attempt + 1);
            let message = format!("back-off 10s restarting failed container={name} pod={pod_name}");
            waiting("CrashLoopBackOff", &message)
        }
        (Behaviour::MissingImage, _) => {
            let error = format!(
                "rpc error: code = NotFound desc = failed to pull and unpack image \"{image}\": \
                 failed to resolve reference \"{image}\": {image}: not found"
            );
            let pulls = attempt / 2 + 1;
            warn("pull", "Failed", format!("Failed to pull image \"{image}\": {error}"), pulls);
            // The kubelet goes back and forth, and spends most of its time backing off.
            if attempt.is_multiple_of(2) && attempt < 6 {
                waiting("ErrImagePull", &error)
            } else {
                let message = format!("Back-off pulling image \"{image}\": ErrImagePull: {error}");
                waiting("ImagePullBackOff", &message)
            }
        }
    };
    let is_running = state["running"].is_object();
    let has_run = !state["waiting"].is_object() || behaviour == Behaviour::Crash;
    json!({
        "name": name,
        "image": image,
        "imageID": "",
        "containerID": has_run.then(|| format!("simulated://{name}")),
        "started": is_running,
        "ready": is_running && behaviour == Behaviour::Healthy,
        "restartCount": restarts,
        "state": state,
        "lastState": last_state,
    })
}

/// Init containers always do their part.
fn init(spec: &Value) -> Value {
    let sidecar = spec["restartPolicy"] == "Always";
    json!({
        "name": spec["name"],
        "image": spec["image"],
        "imageID": "",
        "started": sidecar,
        "ready": true,
        "restartCount": 0,
        "state": if sidecar { running() } else { exited(0) },
    })
}

fn running() -> Value {
    json!({"running": {"startedAt": now()}})
}

fn exited(code: u8) -> Value {
    let reason = if code == 0 { "Completed" } else { "Error" };
    json!({"terminated": {"exitCode": code, "reason": reason, "startedAt": now(), "finishedAt": now()}})
}
