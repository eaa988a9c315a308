//! What running pods still need.

use isoform_sdk::Json;

use crate::dependents::Owners;
use crate::diagnosis::{is_owned_by, selected_pods};
use crate::{Reference, Table, api, count, items, readiness, relations, text};

/// The ids of those of `configs` that something needs which outlives the `deleted` objects, each
/// with who needs it. What may not be listed is not considered.
pub fn needed(configs: &[Reference], deleted: &Table) -> Vec<(String, String)> {
    let mut open: Table = configs.iter().map(Reference::id).collect();
    let namespaces: Table = configs.iter().map(|config| config.namespace.clone()).collect();
    let (mut needed, mut owners) = (Vec::new(), Owners::default());
    for namespace in namespaces.into_keys() {
        // A paused or unfinished rollout leaves an old ReplicaSet that makes pods when it must.
        for (version, kind, plural) in
            [("v1", "Pod", "pods"), ("apps/v1", "ReplicaSet", "replicasets")]
        {
            let path = format!("{}/namespaces/{namespace}/{plural}", api::root(version));
            let _ = api::list(&path, "", &mut |live| {
                let user =
                    Reference::new(version, kind, &namespace, text(&live["metadata"]["name"]));
                let mut keys = relations::required_configuration(&user, &live);
                keys.retain(|key| open.contains(key));
                let stays = !keys.is_empty()
                    && is_active(&user, &live)
                    && !deleted.contains(&user.id())
                    && owners.outlives(&live, deleted);
                for key in keys.into_iter().filter(|_| stays) {
                    open.remove(&key);
                    needed.push((key, format!("{user} uses it")));
                }
            });
        }
    }
    needed
}

/// Who needs one ConfigMap or Secret, if anyone does.
pub fn why_needed(config: &Reference) -> Option<String> {
    needed(std::slice::from_ref(config), &Table::default()).pop().map(|(_, why)| why)
}

fn is_active(user: &Reference, live: &Json) -> bool {
    match user.kind.as_str() {
        "Pod" => !matches!(text(&live["status"]["phase"]), "Succeeded" | "Failed"),
        _ => count(&live["spec"]["replicas"]) > 0,
    }
}

/// The name of a pod in which a Job is at work. One that cannot start has nothing to finish.
pub fn running_pod(job: &Json) -> Option<String> {
    if !readiness::is_unfinished_job(job) {
        return None;
    }
    let is_running = |pod: &&Json| {
        let status = &pod["status"];
        let containers = items(&status["initContainerStatuses"]).iter();
        is_owned_by(pod, &job["metadata"]["uid"])
            && pod["metadata"]["deletionTimestamp"].is_null()
            && containers
                .chain(items(&status["containerStatuses"]))
                .any(|container| container["state"]["running"].is_object())
    };
    let pods = selected_pods(text(&job["metadata"]["namespace"]), &job["spec"]["selector"]);
    pods.iter().find(is_running).map(|pod| text(&pod["metadata"]["name"]).into())
}
