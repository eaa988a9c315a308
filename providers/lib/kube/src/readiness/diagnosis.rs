//! Finds out why an object is not ready. Whatever may not be read is left out.

use std::fmt::Write;

use isoform_sdk::{Inspection, Json};

use super::pods::{self, Symptom};
use crate::object::{CLAIM, Meta, explain, is_observed};
use crate::{api, count, json, table, text};

/// So many restarts make a crash loop, unless the object says otherwise.
pub const DEFAULT_RESTARTS: i64 = 3;
const LOG_LINES: usize = 20;
const MOST_EVENTS: usize = 6;
const REVISION: &str = "deployment.kubernetes.io/revision";

/// A workload's pods that are not ready.
#[derive(Default)]
pub struct Examination {
    /// The worst off of the new revision's pods.
    pub worst: Option<Symptom>,
    /// Whether some pod of the new revision is ready.
    pub any_ready: bool,
    /// A broken pod of an earlier revision that holds a StatefulSet up.
    pub obstacle: Option<String>,
    /// Such a pod that may be deleted; null if there is none.
    pub superseded: Json,
}

impl Examination {
    pub fn obstacle_line(&self) -> Option<String> {
        let pod = self.obstacle.as_ref()?;
        Some(format!("the broken pod {pod} of an earlier revision may have to be deleted"))
    }
}

/// Looks at the pods of the newest revision. Old and terminating pods never fail a rollout.
pub fn examine(live: &Json, restarts: i64) -> Examination {
    let (mut owner, selector) = (live.meta("uid").clone(), &live["spec"]["selector"]);
    let (label, revision) = match live.group_kind() {
        ("", "Pod") => return examine_pods(std::slice::from_ref(live), restarts),
        ("batch", "Job") => ("", &Json::Null),
        _ if !is_observed(live) => return Examination::default(),
        ("apps", "Deployment") => {
            let query = api::selector_query(selector);
            let sets = api::readable("apps/v1", "ReplicaSet", live.namespace(), &query);
            let is_newest = |set: &&Json| {
                set.is_owned_by(&owner) && set.annotation(REVISION) == live.annotation(REVISION)
            };
            let Some(set) = sets.iter().find(is_newest) else { return Examination::default() };
            owner = set.meta("uid").clone();
            ("", &Json::Null)
        }
        ("apps", "StatefulSet") => ("controller-revision-hash", &live["status"]["updateRevision"]),
        ("apps", "DaemonSet") => {
            ("pod-template-generation", live.annotation("deprecated.daemonset.template.generation"))
        }
        ("apps", "ReplicaSet") => ("", &Json::Null),
        _ => return Examination::default(),
    };
    let mut pods = api::selected_pods(live.namespace(), selector);
    let mut is_stopping = false;
    pods.retain(|pod| {
        let (is_own, is_terminating) = (pod.is_owned_by(&owner), pod.is_terminating());
        is_stopping |= is_own && is_terminating;
        is_own && !is_terminating
    });
    let (new, old): (Vec<_>, Vec<_>) =
        pods.into_iter().partition(|pod| pod.label(label) == revision);
    let mut found = examine_pods(&new, restarts);
    // The new revision may be the broken one. So the pods of the last complete rollout go one at
    // a time, and only while all new pods are ready.
    let is_settled = !is_stopping && found.worst.is_none();
    for pod in old.iter().rev().filter(|pod| live["kind"] == "StatefulSet" && !pods::is_ready(pod))
    {
        found.obstacle = Some(pod.name().into());
        let is_abandoned = *pod.label(label) != live["status"]["currentRevision"];
        if (is_settled || is_abandoned) && is_rolled(live, pod) {
            found.superseded = pod.clone();
        }
    }
    found
}

/// Whether a StatefulSet's update strategy has it replace this pod.
fn is_rolled(set: &Json, pod: &Json) -> bool {
    let (spec, strategy) = (&set["spec"], &set["spec"]["updateStrategy"]);
    let first = count(&spec["ordinals"]["start"]) + count(&strategy["rollingUpdate"]["partition"]);
    let ordinal = pod.name().get(set.name().len() + 1..).unwrap_or_default();
    strategy["type"] != "OnDelete" && ordinal.parse().is_ok_and(|ordinal: i64| ordinal >= first)
}

fn examine_pods(all: &[Json], restarts: i64) -> Examination {
    let symptoms =
        all.iter().filter(|pod| !pods::is_ready(pod)).map(|pod| pods::examine(pod, restarts));
    let worst = symptoms.max_by_key(|symptom| symptom.severity);
    Examination { worst, any_ready: all.iter().any(pods::is_ready), ..Examination::default() }
}

/// The events about an object, oldest first.
fn events(namespace: &str, kind: &str, name: &str) -> Vec<Json> {
    let namespace = if namespace.is_empty() { "default" } else { namespace };
    let selector = api::escape(&format!("involvedObject.kind={kind},involvedObject.name={name}"));
    let events = api::readable("v1", "Event", namespace, &format!("fieldSelector={selector}"));
    table::sorted(events, |event| text(&event["lastTimestamp"]).into())
}

/// The warning events about a pod, oldest first.
pub fn pod_warnings(namespace: &str, pod: &str) -> Vec<Json> {
    let mut events = events(namespace, "Pod", pod);
    events.retain(|event| event["type"] == "Warning");
    events
}

/// Whether a pending claim gets its volume only once a pod uses it.
pub fn binds_late(claim: &Json) -> bool {
    let class = text(&claim["spec"]["storageClassName"]);
    if class.is_empty() {
        return false;
    }
    match api::get(&format!("/apis/storage.k8s.io/v1/storageclasses/{}", api::escape(class))) {
        Ok(reply) if reply.is_ok() => reply.body["volumeBindingMode"] == "WaitForFirstConsumer",
        // An account that is limited to a namespace can still read the claim's events.
        _ => {
            let events = events(claim.namespace(), CLAIM.1, claim.name());
            events.iter().any(|event| event["reason"] == "WaitForFirstConsumer")
        }
    }
}

/// What explains an object's trouble: the worst pod, warning events and the end of the pod's log.
pub fn evidence(live: &Json, examination: &Examination) -> Inspection {
    let (reference, mut found) = (live.reference(), Inspection::default());
    let mut warnings = events(&reference.namespace, &reference.kind, &reference.name);
    let uid = live.meta("uid");
    warnings.retain(|event| event["type"] == "Warning" && event["involvedObject"]["uid"] == *uid);
    if let Some(symptom) = &examination.worst {
        if reference.kind != "Pod" {
            warnings.extend(pod_warnings(&reference.namespace, &symptom.pod));
        }
        found.cause = symptom.line();
        found.log = log(&reference.namespace, symptom).unwrap_or_default();
    }
    for event in &warnings[warnings.len().saturating_sub(MOST_EVENTS)..] {
        let mut line = explain(event);
        if count(&event["count"]) > 1 {
            let _ = write!(line, " ({} times)", count(&event["count"]));
        }
        found.events.push(line);
    }
    found.notes.extend(examination.obstacle_line());
    found
}

/// The same, as the lines that follow a failure's headline.
pub fn report(live: &Json, examination: &Examination) -> String {
    let (Inspection { cause, events, log, .. }, mut report) =
        (&evidence(live, examination), String::new());
    if !cause.is_empty() {
        let _ = write!(report, "\n{cause}");
    }
    if !events.is_empty() {
        let _ = write!(report, "\nwarning events:\n  {}", events.join("\n  "));
    }
    if !log.is_empty() {
        report.push_str("\nlast log lines:");
    }
    for line in log.lines() {
        let _ = write!(report, "\n  {line}");
    }
    report
}

fn log(namespace: &str, symptom: &Symptom) -> Option<String> {
    let Symptom { pod, container, .. } = symptom;
    let path = format!(
        "/api/v1/namespaces/{namespace}/pods/{pod}/log?container={container}&tailLines={LOG_LINES}"
    );
    let read = |previous: &bool| {
        let reply = api::get(&format!("{path}&previous={previous}")).ok()?;
        // A log of one line may happen to be JSON.
        let log = json::unquoted(&reply.body);
        let usable =
            !log.trim().is_empty() && !log.starts_with("unable to retrieve container logs");
        (reply.is_ok() && usable).then_some(log)
    };
    [symptom.restarted, !symptom.restarted].iter().filter(|_| !container.is_empty()).find_map(read)
}
