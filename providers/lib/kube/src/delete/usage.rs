//! What running pods still need.

use isoform_sdk::Json;

use super::garbage::Owners;
use crate::api::{self, ApiResource};
use crate::object::{Meta, Reference, health, workload};
use crate::{Table, count, text};

/// The ids of those of `configs` that something needs which outlives the `deleted` objects, each
/// with who needs it. What may not be listed is not considered.
pub fn needed(configs: &[Reference], deleted: &Table) -> Vec<(String, String)> {
    let mut open: Table = configs.iter().map(Reference::id).collect();
    let namespaces: Table = configs.iter().map(|config| config.namespace.clone()).collect();
    let (mut needed, mut owners) = (Vec::new(), Owners::default());
    for namespace in namespaces.into_keys() {
        // A paused or unfinished rollout leaves an old ReplicaSet that makes pods when it must.
        for (version, kind) in [("v1", "Pod"), ("apps/v1", "ReplicaSet")] {
            let _ = ApiResource::built_in(version, kind).for_each(&namespace, "", &mut |live| {
                let mut keys = workload::required_configuration(&live);
                keys.retain(|key| open.contains(key));
                let stays = !keys.is_empty()
                    && is_active(&live)
                    && !deleted.contains(&live.id())
                    && owners.outlives(&live, deleted);
                for key in keys.into_iter().filter(|_| stays) {
                    open.remove(&key);
                    needed.push((key, format!("{} uses it", live.reference())));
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

fn is_active(live: &Json) -> bool {
    match text(&live["kind"]) {
        "Pod" => !matches!(text(&live["status"]["phase"]), "Succeeded" | "Failed"),
        _ => count(&live["spec"]["replicas"]) > 0,
    }
}

/// The name of a pod in which a Job is at work. One that cannot start has nothing to finish.
pub fn running_pod(job: &Json) -> Option<String> {
    if !health::is_unfinished_job(job) {
        return None;
    }
    let is_running = |pod: &&Json| {
        pod.is_owned_by(job.meta("uid"))
            && !pod.is_terminating()
            && workload::container_statuses(pod).any(|own| own["state"]["running"].is_object())
    };
    let pods = api::selected_pods(job.namespace(), &job["spec"]["selector"]);
    pods.iter().find(is_running).map(|pod| pod.name().into())
}
