//! Finds out why an object is not ready. Whatever may not be read is left out.

use std::fmt::Write;

use isoform_sdk::Json;

use crate::pods::{self, Symptom};
use crate::readiness::{explain, is_observed};
use crate::{Reference, api, count, entries, items, text};

const LOG_LINES: usize = 20;
const MOST_EVENTS: usize = 6;
const REVISION: &str = "deployment.kubernetes.io/revision";

/// The pods that a workload's selector matches, terminating ones included.
pub fn selected_pods(namespace: &str, selector: &Json) -> Vec<Json> {
    api::list_all(&format!("/api/v1/namespaces/{namespace}/pods"), &query(selector))
        .unwrap_or_default()
}

fn query(selector: &Json) -> String {
    api::label_query(entries(&selector["matchLabels"]).map(|(key, value)| (&**key, text(value))))
}

pub fn is_owned_by(object: &Json, uid: &Json) -> bool {
    items(&object["metadata"]["ownerReferences"]).iter().any(|owner| owner["uid"] == *uid)
}

/// A workload's pods that are not ready.
#[derive(Default)]
pub struct Examination {
    /// The worst off of the new revision's pods.
    pub worst: Option<Symptom>,
    /// Whether some pod of the new revision is ready.
    pub any_ready: bool,
    /// A broken pod of an earlier revision that holds a StatefulSet up.
    pub obstacle: Option<String>,
}

/// Looks at the pods of the newest revision. Old and terminating pods never fail a rollout.
pub fn examine(live: &Json, restarts: i64) -> Examination {
    let (reference, metadata) = (Reference::of(live), &live["metadata"]);
    let mut owner = metadata["uid"].clone();
    let (label, revision) = match reference.group_kind() {
        ("", "Pod") => return examine_pods(std::slice::from_ref(live), restarts),
        ("batch", "Job") => ("", &Json::Null),
        _ if !is_observed(live) => return Examination::default(),
        ("apps", "Deployment") => {
            let path = format!("/apis/apps/v1/namespaces/{}/replicasets", reference.namespace);
            let sets = api::list_all(&path, &query(&live["spec"]["selector"])).unwrap_or_default();
            let is_newest = |set: &&Json| {
                is_owned_by(set, &owner)
                    && set["metadata"]["annotations"][REVISION] == metadata["annotations"][REVISION]
            };
            let Some(set) = sets.iter().find(is_newest) else { return Examination::default() };
            owner = set["metadata"]["uid"].clone();
            ("", &Json::Null)
        }
        ("apps", "StatefulSet") => ("controller-revision-hash", &live["status"]["updateRevision"]),
        ("apps", "DaemonSet") => (
            "pod-template-generation",
            &metadata["annotations"]["deprecated.daemonset.template.generation"],
        ),
        ("apps", "ReplicaSet") => ("", &Json::Null),
        _ => return Examination::default(),
    };
    let mut pods = selected_pods(&reference.namespace, &live["spec"]["selector"]);
    pods.retain(|pod| is_owned_by(pod, &owner) && pod["metadata"]["deletionTimestamp"].is_null());
    let (new, old): (Vec<_>, Vec<_>) =
        pods.into_iter().partition(|pod| pod["metadata"]["labels"][label] == *revision);
    let broken = old.iter().find(|pod| reference.kind == "StatefulSet" && !pods::is_ready(pod));
    let obstacle = broken.map(|pod| text(&pod["metadata"]["name"]).to_owned());
    Examination { obstacle, ..examine_pods(&new, restarts) }
}

fn examine_pods(all: &[Json], restarts: i64) -> Examination {
    let symptoms =
        all.iter().filter(|pod| !pods::is_ready(pod)).map(|pod| pods::examine(pod, restarts));
    let worst = symptoms.max_by_key(|symptom| symptom.outlook);
    Examination { worst, any_ready: all.iter().any(pods::is_ready), obstacle: None }
}

/// The events about an object, oldest first.
pub fn events(namespace: &str, kind: &str, name: &str) -> Vec<Json> {
    let namespace = if namespace.is_empty() { "default" } else { namespace };
    let selector = api::escape(&format!("involvedObject.kind={kind},involvedObject.name={name}"));
    let path = format!("/api/v1/namespaces/{namespace}/events");
    let events = api::list_all(&path, &format!("fieldSelector={selector}")).unwrap_or_default();
    crate::table::sorted(events, |event| text(&event["lastTimestamp"]).into())
}

/// The warning events about a pod, oldest first.
pub fn pod_warnings(namespace: &str, pod: &str) -> Vec<Json> {
    let mut events = events(namespace, "Pod", pod);
    events.retain(|event| event["type"] == "Warning");
    events
}

/// The lines that follow a failure's headline: the pod, warning events and the end of its log.
pub fn report(live: &Json, examination: &Examination) -> String {
    let reference = Reference::of(live);
    let mut report = String::new();
    let mut warnings = events(&reference.namespace, &reference.kind, &reference.name);
    warnings.retain(|event| {
        event["type"] == "Warning" && event["involvedObject"]["uid"] == live["metadata"]["uid"]
    });
    if let Some(symptom) = &examination.worst {
        let _ = write!(report, "\n{}", symptom.line());
        if reference.kind != "Pod" {
            warnings.extend(pod_warnings(&reference.namespace, &symptom.pod));
        }
    }
    if !warnings.is_empty() {
        report.push_str("\nwarning events:");
    }
    for event in &warnings[warnings.len().saturating_sub(MOST_EVENTS)..] {
        let _ = write!(report, "\n  {}", explain(event));
        if count(&event["count"]) > 1 {
            let _ = write!(report, " ({} times)", count(&event["count"]));
        }
    }
    if let Some(log) =
        examination.worst.as_ref().and_then(|symptom| log(&reference.namespace, symptom))
    {
        report.push_str("\nlast log lines:");
        for line in log.lines() {
            let _ = write!(report, "\n  {line}");
        }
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
        let log = reply.body.as_str().map_or_else(|| api::encode(&reply.body), str::to_owned);
        let usable =
            !log.trim().is_empty() && !log.starts_with("unable to retrieve container logs");
        (reply.is_ok() && usable).then_some(log)
    };
    [symptom.restarted, !symptom.restarted].iter().filter(|_| !container.is_empty()).find_map(read)
}
