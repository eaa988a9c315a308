//! Whether an object does its job, judged from one view of it.

use isoform_sdk::Json;

use self::Health::{Failed, Ready, Waiting};
use super::{CLAIM, CRD, Meta};
use crate::{at, count, items, text};

/// An object's health.
#[derive(Debug, PartialEq)]
pub enum Health {
    /// It is ready; with what the user should know all the same.
    Ready(Option<String>),
    /// The condition that is not met yet.
    Waiting(String),
    /// Why it will not become ready.
    Failed(String),
}

/// Marks the view of a Job or Pod that a rollback has put on record without creating it.
pub const RESTORED: &str = "/status/restored";

const UNOBSERVED: &str = "its controller has not seen the change yet";

/// `reason: message`, or whichever of them there is.
pub fn explain(condition: &Json) -> String {
    match (text(&condition["reason"]), text(&condition["message"]).trim()) {
        (only, "") | ("", only) => only.to_owned(),
        (reason, message) => format!("{reason}: {message}"),
    }
}

/// Whether the status describes the present spec.
pub fn is_observed(live: &Json) -> bool {
    count(&live["status"]["observedGeneration"]) >= count(live.meta("generation"))
}

/// Whether the object's author has asked that nobody wait for it.
pub fn is_exempt(live: &Json) -> bool {
    live.annotation("isoform/wait") == "false"
}

/// Whether it is a Job or a Pod that has run to its end, and succeeded.
pub fn has_succeeded(live: &Json) -> bool {
    live["status"]["phase"] == "Succeeded" || live.has_condition("Complete")
}

/// Whether it is being deleted, other than as a completed Job whose TTL is over.
pub fn is_going(live: &Json) -> bool {
    let expires = has_ttl(live) && job(live) == Ready(None);
    live.is_terminating() && !expires
}

/// Whether it is a Job that the cluster removes once it has finished.
pub fn has_ttl(live: &Json) -> bool {
    live["kind"] == "Job" && !live["spec"]["ttlSecondsAfterFinished"].is_null()
}

/// Whether it is a Job that has neither ended nor been suspended.
pub fn is_unfinished_job(live: &Json) -> bool {
    live.group_kind() == ("batch", "Job") && matches!(job(live), Waiting(_))
}

/// Whether it is a Job that was started, or a Pod that has succeeded. Creating it repeats its work.
pub fn has_run(live: &Json) -> bool {
    match live.group_kind() {
        ("batch", "Job") => live["spec"]["suspend"] != true,
        kind => kind == ("", "Pod") && has_succeeded(live),
    }
}

fn is_restored(view: &Json) -> bool {
    *at(view, RESTORED) == true
}

/// Whether it has succeeded, or a rollback has put it on record in place of running it.
pub fn needs_no_run(view: &Json) -> bool {
    has_succeeded(view) || is_restored(view)
}

/// Whether what was last seen like this, and is gone now, had run: its TTL removed it, or a rollback
/// did not create it again. A Job that was `awaited` must have been seen to succeed.
pub fn has_expired(last: &Json, awaited: bool) -> bool {
    (has_ttl(last) || is_restored(last))
        && (assess(last, "") == Ready(None) || (!awaited && is_unfinished_job(last)))
}

/// Why an object that was ready no longer is.
pub fn trouble(live: &Json) -> Option<String> {
    // Only its class can tell whether a pending claim is in order.
    let is_pending = live["kind"] == CLAIM.1 && live["status"]["phase"] == "Pending";
    match assess(live, "") {
        Ready(_) => None,
        Waiting(_) if is_pending => None,
        Waiting(why) | Failed(why) => Some(why),
    }
}

/// Judges a live object. `stale` is the time of a deadline failure left by an earlier rollout.
pub fn assess(live: &Json, stale: &str) -> Health {
    if is_exempt(live) && !is_going(live) { Ready(None) } else { judge(live, stale) }
}

/// Whether an object does its job, be it exempt from waiting, or paused with no pod to serve.
pub fn in_service(live: &Json) -> Health {
    let is_paused = live.group_kind() == ("apps", "Deployment") && live["spec"]["paused"] == true;
    let unmet = is_paused.then(|| shortfall(live, wanted(live), "availableReplicas", "available"));
    unmet.flatten().unwrap_or_else(|| judge(live, ""))
}

fn judge(live: &Json, stale: &str) -> Health {
    if is_going(live) {
        return match job(live) {
            failure @ Failed(_) if has_ttl(live) => failure,
            _ => Failed("it is being deleted".into()),
        };
    }
    let (spec, status) = (&live["spec"], &live["status"]);
    let until = |met: bool, what: &str| if met { Ready(None) } else { Waiting(what.into()) };
    let has_address = || {
        let addressed = |entry: &Json| entry["ip"].is_string() || entry["hostname"].is_string();
        items(&status["loadBalancer"]["ingress"]).iter().any(addressed)
    };
    match live.group_kind() {
        ("batch", "Job") if is_restored(live) => Ready(None),
        ("apps", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet")
        | ("", "ReplicationController")
            if !is_observed(live) =>
        {
            Waiting(UNOBSERVED.into())
        }
        ("apps", "Deployment") => deployment(live, stale),
        ("apps", "StatefulSet") => stateful_set(live),
        ("apps", "DaemonSet") => daemon_set(live),
        ("apps", "ReplicaSet") | ("", "ReplicationController") => {
            shortfall(live, wanted(live), "availableReplicas", "available").unwrap_or(Ready(None))
        }
        ("batch", "Job") => job(live),
        ("", "Pod") => match text(&status["phase"]) {
            "Succeeded" => Ready(None),
            "Failed" => Failed(format!("the pod failed {}", explain(status)).trim_end().into()),
            _ => until(live.has_condition("Ready"), "the pod is not ready"),
        },
        ("", "Service") if spec["type"] == "LoadBalancer" => {
            until(has_address(), "the load balancer has no address")
        }
        ("networking.k8s.io", "Ingress") => {
            until(has_address(), "no ingress controller has given it an address")
        }
        CLAIM => match text(&status["phase"]) {
            "Lost" => Failed("its volume is lost".into()),
            phase => until(phase == "Bound", "no volume is bound to it"),
        },
        ("", "Namespace") => until(status["phase"] == "Active", "it is not active"),
        ("", "Secret") if live["type"] == "kubernetes.io/service-account-token" => {
            until(live["data"]["token"].is_string(), "its token is not filled in")
        }
        CRD => definition(live),
        ("apiregistration.k8s.io", "APIService") => {
            let unmet = format!("it is not available {}", explain(live.condition("Available")));
            until(live.has_condition("Available"), unmet.trim_end())
        }
        _ if live.is_built_in() => Ready(None),
        _ => custom(live),
    }
}

fn wanted(live: &Json) -> i64 {
    live["spec"]["replicas"].as_i64().unwrap_or(1)
}

/// Says so if the counter of the pods that are in this `state` is short of `wanted`.
fn shortfall(live: &Json, wanted: i64, counter: &str, state: &str) -> Option<Health> {
    let pods = count(&live["status"][counter]);
    (pods < wanted).then(|| Waiting(format!("{pods} of {wanted} pods are {state}")))
}

fn surplus(live: &Json) -> Option<Health> {
    let extra = count(&live["status"]["replicas"]) - wanted(live);
    (extra > 0).then(|| Waiting(format!("the new pods have yet to take over from {extra} old")))
}

fn outdated(pods: i64) -> Health {
    let note =
        || format!("{pods} of its pods are outdated: under OnDelete they change only when deleted");
    Ready((pods > 0).then(note))
}

fn deployment(live: &Json, stale: &str) -> Health {
    if live["spec"]["paused"] == true {
        return Ready(Some("it is paused, so nothing is rolled out".into()));
    }
    let unmet = shortfall(live, wanted(live), "updatedReplicas", "updated")
        .or_else(|| surplus(live))
        .or_else(|| shortfall(live, wanted(live), "availableReplicas", "available"));
    let Some(Waiting(mut unmet)) = unmet else { return Ready(None) };
    if live.has_condition("ReplicaFailure") {
        unmet = format!("{unmet}; {}", explain(live.condition("ReplicaFailure")));
    }
    let progress = live.condition("Progressing");
    if progress["reason"] == "ProgressDeadlineExceeded" && progress["lastUpdateTime"] != stale {
        return Failed(format!("{unmet}; {}", explain(progress)));
    }
    Waiting(unmet)
}

fn stateful_set(live: &Json) -> Health {
    let (spec, status, wanted) = (&live["spec"], &live["status"], wanted(live));
    let counter =
        if count(&spec["minReadySeconds"]) > 0 { "availableReplicas" } else { "readyReplicas" };
    if let Some(unmet) = shortfall(live, wanted, counter, "ready").or_else(|| surplus(live)) {
        return unmet;
    }
    if spec["updateStrategy"]["type"] == "OnDelete" {
        return outdated(wanted - count(&status["updatedReplicas"]));
    }
    let partition = count(&spec["updateStrategy"]["rollingUpdate"]["partition"]);
    let is_current = status["currentRevision"] == status["updateRevision"];
    match shortfall(live, wanted - partition, "updatedReplicas", "updated") {
        Some(unmet) => unmet,
        None if is_current || partition != 0 || wanted <= 0 => Ready(None),
        None => Waiting("the new revision is not current yet".into()),
    }
}

fn daemon_set(live: &Json) -> Health {
    let status = &live["status"];
    let wanted = count(&status["desiredNumberScheduled"]);
    if wanted == 0 {
        return Ready(Some("no node is eligible, so it runs no pods".into()));
    }
    let counters = [
        ("updatedNumberScheduled", "updated"),
        ("currentNumberScheduled", "scheduled"),
        ("numberReady", "ready"),
        ("numberAvailable", "available"),
    ];
    let skipped = usize::from(live["spec"]["updateStrategy"]["type"] == "OnDelete");
    let unmet = counters[skipped..].iter().find_map(|it| shortfall(live, wanted, it.0, it.1));
    unmet.unwrap_or_else(|| outdated(wanted - count(&status["updatedNumberScheduled"])))
}

fn job(live: &Json) -> Health {
    let failure = ["Failed", "FailureTarget"].into_iter().find(|sort| live.has_condition(sort));
    if live.has_condition("Complete") {
        Ready(None)
    } else if let Some(failure) = failure {
        Failed(explain(live.condition(failure)))
    } else if live["spec"]["suspend"] == true {
        Ready(Some("it is suspended, so it has not run".into()))
    } else {
        let [active, failed] = ["active", "failed"].map(|counter| count(&live["status"][counter]));
        Waiting(format!("it has not completed ({active} pods active, {failed} failed)"))
    }
}

fn definition(live: &Json) -> Health {
    let (names, established) = (live.condition("NamesAccepted"), live.condition("Established"));
    if names["status"] == "False" {
        Failed(explain(names))
    } else if established["status"] == "True" {
        Ready(None)
    } else if established["status"] == "False" && established["reason"] != "Installing" {
        Failed(explain(established))
    } else {
        Waiting("it is not established".into())
    }
}

fn custom(live: &Json) -> Health {
    let generation = count(live.meta("generation"));
    let lags =
        |part: &Json| part["observedGeneration"].as_i64().is_some_and(|seen| seen < generation);
    let [stalled, reconciling, ready] =
        ["Stalled", "Reconciling", "Ready"].map(|sort| live.condition(sort));
    if lags(&live["status"]) || lags(ready) {
        Waiting(UNOBSERVED.into())
    } else if stalled["status"] == "True" && !lags(stalled) {
        Failed(format!("it is stalled: {}", explain(stalled)))
    } else if reconciling["status"] == "True" {
        Waiting(format!("it is reconciling: {}", explain(reconciling)))
    } else if !ready.is_null() && ready["status"] != "True" {
        Waiting(format!("Ready is {}: {}", text(&ready["status"]), explain(ready)))
    } else {
        Ready(None)
    }
}

#[cfg(test)]
mod tests {
    use isoform_sdk::json;

    use super::*;

    fn object(kind: &str, spec: Json, mut status: Json) -> Json {
        let (api_version, kind) = kind.rsplit_once('/').unwrap();
        if status["observedGeneration"].is_null() {
            status["observedGeneration"] = 2.into();
        }
        let metadata = json!({"generation": 2});
        json!({
            "apiVersion": api_version, "kind": kind, "metadata": metadata,
            "spec": spec, "status": status,
        })
    }

    #[track_caller]
    fn check(kind: &str, spec: Json, status: Json, expected: &str) {
        let health = match assess(&object(kind, spec, status), "earlier") {
            Ready(None) => "ready",
            Ready(Some(_)) => "noted",
            Waiting(_) => "waiting",
            Failed(_) => "failed",
        };
        assert_eq!(health, expected);
    }

    #[test]
    fn a_job_keeps_its_result_while_its_ttl_removes_it() {
        let deleted = |ttl: Option<u8>, sort: &str| {
            let status = json!({"conditions": [{"type": sort, "status": "True", "reason": "Why"}]});
            let mut job = object("batch/v1/Job", json!({"ttlSecondsAfterFinished": ttl}), status);
            job["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
            assess(&job, "")
        };
        assert_eq!(deleted(Some(0), "Complete"), Ready(None));
        assert_eq!(deleted(Some(0), "Failed"), Failed("Why".into()));
        assert_eq!(deleted(Some(0), "Other"), Failed("it is being deleted".into()));
        assert_eq!(deleted(None, "Complete"), Failed("it is being deleted".into()));
    }

    #[test]
    fn deployments() {
        let kind = "apps/v1/Deployment";
        let pods = |all| json!({"replicas": all, "updatedReplicas": 1, "availableReplicas": 1});
        check(kind, json!({}), pods(1), "ready");
        check(kind, json!({}), pods(2), "waiting");
        let mut lagging = pods(1);
        lagging["observedGeneration"] = 1.into();
        check(kind, json!({}), lagging, "waiting");
        check(kind, json!({"replicas": 0}), json!({}), "ready");
        check(kind, json!({"paused": true}), json!({}), "noted");
        let late = |time| {
            let (sort, reason) = ("Progressing", "ProgressDeadlineExceeded");
            json!({"conditions": [{"type": sort, "reason": reason, "lastUpdateTime": time}]})
        };
        check(kind, json!({}), late("now"), "failed");
        check(kind, json!({}), late("earlier"), "waiting");
    }

    #[test]
    fn stateful_and_daemon_sets() {
        let kind = "apps/v1/StatefulSet";
        let half =
            json!({"replicas": 2, "readyReplicas": 2, "updatedReplicas": 1, "updateRevision": "b"});
        let spec = |strategy| json!({"replicas": 2, "updateStrategy": strategy});
        check(kind, spec(json!({})), half.clone(), "waiting");
        check(kind, spec(json!({"rollingUpdate": {"partition": 1}})), half.clone(), "ready");
        check(kind, spec(json!({"type": "OnDelete"})), half, "noted");
        let kind = "apps/v1/DaemonSet";
        let old = json!({
            "desiredNumberScheduled": 1, "currentNumberScheduled": 1,
            "numberReady": 1, "numberAvailable": 1,
        });
        check(kind, json!({}), old.clone(), "waiting");
        check(kind, spec(json!({"type": "OnDelete"})), old, "noted");
        check(kind, json!({}), json!({}), "noted");
    }

    #[test]
    fn kinds_with_conditions() {
        let has = |sort, status| json!({"conditions": [{"type": sort, "status": status}]});
        check("batch/v1/Job", json!({}), json!({"active": 1, "failed": 1}), "waiting");
        check("batch/v1/Job", json!({}), has("FailureTarget", "True"), "failed");
        check("batch/v1/Job", json!({}), has("Complete", "True"), "ready");
        check("v1/Pod", json!({}), json!({"phase": "Failed"}), "failed");
        check("v1/Service", json!({"type": "LoadBalancer"}), json!({}), "waiting");
        let definition = "apiextensions.k8s.io/v1/CustomResourceDefinition";
        check(definition, json!({}), has("NamesAccepted", "False"), "failed");
        check("acme.io/v1/Widget", json!({}), has("Ready", "False"), "waiting");
        check("acme.io/v1/Widget", json!({}), has("Stalled", "True"), "failed");
        let lagging =
            json!({"conditions": [{"type": "Ready", "status": "True", "observedGeneration": 1}]});
        check("acme.io/v1/Widget", json!({}), lagging, "waiting");
    }
}
