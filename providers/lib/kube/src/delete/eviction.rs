//! Deleting the pods that would keep an object from being replaced.

use isoform_sdk::{Json, Result};

use super::garbage;
use crate::api::{self, Context};
use crate::object::{Meta, Reference, workload};

/// Whether the object has no owner, and is named as the StatefulSet `set` names its dependents.
pub fn is_orphan_of(object: &Json, set: &str) -> bool {
    object.owner_references().is_empty()
        && object.name().rsplit_once('-').is_some_and(|(stem, _)| stem == set)
        && (object["revision"].is_number()
            || object.label("statefulset.kubernetes.io/pod-name").is_string())
}

/// Deletes what a StatefulSet has orphaned besides its claims: these pods, and its revisions.
pub fn delete_orphans(set: &Reference, pods: &[Json]) -> Result<()> {
    pods.iter().try_for_each(api::evict)?;
    let revisions = api::readable("apps/v1", "ControllerRevision", &set.namespace, "");
    revisions.iter().filter(|revision| is_orphan_of(revision, &set.name)).try_for_each(api::evict)
}

/// The pods on nodes that mount a claim, and so keep it from going.
pub fn mounting_pods(claim: &Reference) -> Vec<Json> {
    let mut pods = api::selected_pods(&claim.namespace, &Json::Null);
    pods.retain(|pod| {
        pod["spec"]["nodeName"].is_string() && workload::mounted_claims(pod).contains(&&*claim.name)
    });
    pods
}

/// Frees a claim that is being deleted of the pods of the owner's workloads. Those make new pods,
/// which get no node until there is a new claim. A Job's pod gets to finish.
pub fn unmount(context: &Context, claim: &Reference) -> Result<()> {
    let is_at_work = |pod: &Json| {
        pod["spec"]["restartPolicy"] != "Always" && pod["status"]["phase"] == "Running"
    };
    let is_ours = |pod: &Json| {
        let owner = |object: &Json| api::fetch(&garbage::owner(object)?).ok()?;
        // As far up as a Deployment or a CronJob.
        std::iter::successors(owner(pod), owner).take(2).any(|live| context.owner.owns(&live))
    };
    let has_marks = context.owner.marks().next().is_some();
    for pod in mounting_pods(claim) {
        if has_marks && !is_at_work(&pod) && is_ours(&pod) {
            api::evict(&pod)?;
        }
    }
    Ok(())
}
