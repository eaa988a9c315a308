//! Deleting the pods that would keep an object from being replaced.

use isoform_sdk::host::report;
use isoform_sdk::{Json, Result, json};

use crate::diagnosis::selected_pods;
use crate::relations::mounted_claims;
use crate::{Reference, Session, api, dependents, items, text};

/// Whether the object has no owner, and is named as the StatefulSet `set` names its dependents.
pub fn is_orphan_of(object: &Json, set: &str) -> bool {
    let metadata = &object["metadata"];
    items(&metadata["ownerReferences"]).is_empty()
        && text(&metadata["name"]).rsplit_once('-').is_some_and(|(stem, _)| stem == set)
        && (object["revision"].is_number()
            || metadata["labels"]["statefulset.kubernetes.io/pod-name"].is_string())
}

/// Deletes what a StatefulSet has orphaned besides its claims: these pods, and its revisions.
pub fn delete_orphans(set: &Reference, pods: &[Json]) -> Result<()> {
    pods.iter().try_for_each(|pod| delete(&pods_in(&set.namespace), pod))?;
    let collection = format!("/apis/apps/v1/namespaces/{}/controllerrevisions", set.namespace);
    let revisions = api::list_all(&collection, "").unwrap_or_default();
    let mut orphans = revisions.iter().filter(|revision| is_orphan_of(revision, &set.name));
    orphans.try_for_each(|revision| delete(&collection, revision))
}

/// The pods on nodes that mount a claim, and so keep it from going.
pub fn mounting_pods(claim: &Reference) -> Vec<Json> {
    let mut pods = selected_pods(&claim.namespace, &Json::Null);
    pods.retain(|pod| {
        pod["spec"]["nodeName"].is_string() && mounted_claims(&pod["spec"]).contains(&&*claim.name)
    });
    pods
}

/// Frees a claim that is being deleted of the pods of the owner's workloads. Those make new pods,
/// which get no node until there is a new claim. A Job's pod gets to finish.
pub fn unmount(session: &Session, claim: &Reference) -> Result<()> {
    let is_at_work = |pod: &Json| {
        pod["spec"]["restartPolicy"] != "Always" && pod["status"]["phase"] == "Running"
    };
    let is_ours = |pod: &Json| {
        let owner = |object: &Json| api::fetch(&dependents::owner(object)?).ok()?;
        // As far up as a Deployment or a CronJob.
        std::iter::successors(owner(pod), owner).take(2).any(|live| session.owner.owns(&live))
    };
    let has_marks = session.owner.marks().next().is_some();
    for pod in mounting_pods(claim) {
        if has_marks && !is_at_work(&pod) && is_ours(&pod) {
            delete(&pods_in(&claim.namespace), &pod)?;
        }
    }
    Ok(())
}

fn pods_in(namespace: &str) -> String {
    format!("/api/v1/namespaces/{namespace}/pods")
}

/// A refusal is only told of: the user can still delete the object while the run waits for it.
fn delete(collection: &str, object: &Json) -> Result<()> {
    let metadata = &object["metadata"];
    if metadata["deletionTimestamp"].is_null() {
        let path = format!("{collection}/{}", text(&metadata["name"]));
        let options = json!({"preconditions": {"uid": metadata["uid"]}});
        let reply = api::send_idempotent("DELETE", &path, Some(("application/json", &options)))?;
        if !reply.is_ok() && !matches!(reply.status, 404 | 409) {
            report::warn(&reply.message());
        }
    }
    Ok(())
}
