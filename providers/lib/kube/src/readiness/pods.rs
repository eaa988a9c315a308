//! What a pod's status says about the chances of a rollout.

use isoform_sdk::Json;

use crate::object::{Meta, explain, workload};
use crate::{count, text};

/// How bad a pod's state is, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// It is on its way, or waits for something that may yet come.
    Starting,
    /// A container has crashed, but not often.
    Crashed,
    /// The image cannot be pulled: fatal if the registry keeps saying that it does not exist.
    NoImage,
    /// A Secret, ConfigMap or key is missing: fatal if that lasts.
    Misconfigured,
    /// A container has crashed again and again.
    CrashLoop,
    /// It cannot start as it is.
    Fatal,
}

/// What is wrong with one pod.
#[derive(Debug)]
pub struct Symptom {
    pub severity: Severity,
    pub pod: String,
    /// Empty if no one container is at fault.
    pub container: String,
    /// The reason, in a line.
    pub detail: String,
    /// Whether the container has been restarted, so that its last run has a log of its own.
    pub restarted: bool,
}

impl Symptom {
    pub fn line(&self) -> String {
        match self.container.as_str() {
            "" => format!("pod {}: {}", self.pod, self.detail),
            container => format!("pod {}, container {container}: {}", self.pod, self.detail),
        }
    }
}

pub fn is_ready(pod: &Json) -> bool {
    pod.has_condition("Ready") || pod["status"]["phase"] == "Succeeded"
}

/// Whether a registry's answer says that the image does not exist. A refusal does not: it may be
/// for want of a pull Secret that is still to come.
pub fn says_no_such_image(message: &str) -> bool {
    let message = message.to_ascii_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| message.contains(word));
    has(&["not found", "manifest unknown", "name unknown"]) && !has(&["denied", "unauthorized"])
}

/// The worst that can be said of a pod that is not ready. `restarts` make a crash loop.
pub fn examine(pod: &Json, restarts: i64) -> Symptom {
    let (name, status) = (pod.name(), &pod["status"]);
    let containers = workload::container_statuses(pod);
    let symptoms = containers.filter_map(|container| examine_container(name, container, restarts));
    // Of equals the first, as containers start in order.
    symptoms.rev().max_by_key(|symptom| symptom.severity).unwrap_or_else(|| {
        let scheduled = pod.condition("PodScheduled");
        let why = explain(if scheduled["status"] == "False" { scheduled } else { status });
        let detail = if why.is_empty() { text(&status["phase"]).to_owned() } else { why };
        let (severity, container) = (Severity::Starting, String::new());
        Symptom { severity, pod: name.into(), container, detail, restarted: false }
    })
}

fn examine_container(pod: &str, container: &Json, limit: i64) -> Option<Symptom> {
    let (waiting, ended) = (&container["state"]["waiting"], &container["state"]["terminated"]);
    let restarts = count(&container["restartCount"]);
    let crashed = count(&ended["exitCode"]) != 0;
    if container["ready"] == true || (ended.is_object() && !crashed && restarts == 0) {
        return None;
    }
    let crash = if restarts >= limit { Severity::CrashLoop } else { Severity::Crashed };
    let severity = match text(&waiting["reason"]) {
        "InvalidImageName" | "ErrImageNeverPull" => Severity::Fatal,
        "ErrImagePull" | "ImagePullBackOff" => Severity::NoImage,
        "CreateContainerConfigError" if !text(&waiting["message"]).contains("cache") => {
            Severity::Misconfigured
        }
        "CrashLoopBackOff" | "RunContainerError" => crash,
        _ if crashed => crash,
        _ => Severity::Starting,
    };
    let last = if ended.is_object() { ended } else { &container["lastState"]["terminated"] };
    let mut detail = match &container["state"]["running"] {
        Json::Object(_) => "running, but not ready".to_owned(),
        _ if waiting["reason"] == "CrashLoopBackOff" => "CrashLoopBackOff".to_owned(),
        _ if ended.is_object() => "terminated".to_owned(),
        _ => explain(waiting),
    };
    if last.is_object() {
        let code = count(&last["exitCode"]);
        detail = format!("{detail} (exit code {code}, {}, {restarts} restarts)", explain(last));
    }
    let (container, restarted) =
        (text(&container["name"]).into(), restarts > 0 && !ended.is_object());
    Some(Symptom { severity, pod: pod.into(), container, detail, restarted })
}

#[cfg(test)]
mod tests {
    use isoform_sdk::json;

    use super::*;

    #[test]
    fn only_lasting_faults_are_fatal() {
        for (reason, message, restarts, expected) in [
            ("InvalidImageName", "", 0, Severity::Fatal),
            ("CrashLoopBackOff", "", 1, Severity::Crashed),
            ("CrashLoopBackOff", "", 3, Severity::CrashLoop),
            ("CreateContainerConfigError", "no secret", 0, Severity::Misconfigured),
            ("CreateContainerConfigError", "failed to sync cache", 0, Severity::Starting),
        ] {
            let waiting = |reason| json!({"waiting": {"reason": reason, "message": message}});
            let status = json!({
                "initContainerStatuses": [{"state": waiting(reason), "restartCount": restarts}],
                "containerStatuses": [{"state": waiting("PodInitializing")}],
            });
            assert_eq!(examine(&json!({"status": status}), 3).severity, expected, "{reason}");
        }
    }

    #[test]
    fn a_refusal_is_not_a_missing_image() {
        assert!(says_no_such_image("failed to resolve reference \"a/b:1\": a/b:1: not found"));
        assert!(!says_no_such_image("pull access denied, repository not found or needs a login"));
        assert!(!says_no_such_image("429 Too Many Requests"));
    }
}
