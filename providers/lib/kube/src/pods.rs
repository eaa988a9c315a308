//! What a pod's status says about the chances of a rollout.

use isoform_sdk::Json;

use crate::readiness::{condition, explain};
use crate::{count, items, text};

/// How bad a pod's state is, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outlook {
    /// It is on its way, or waits for something that may yet come.
    Starting,
    /// A container has crashed, but not often.
    Crashed,
    /// The image cannot be pulled: hopeless if the registry keeps saying that it does not exist.
    NoImage,
    /// A Secret, ConfigMap or key is missing: hopeless if that lasts.
    Misconfigured,
    /// A container has crashed again and again.
    CrashLoop,
    /// It cannot start as it is.
    Hopeless,
}

/// What is wrong with one pod.
#[derive(Debug)]
pub struct Symptom {
    pub outlook: Outlook,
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
    condition(pod, "Ready")["status"] == "True" || pod["status"]["phase"] == "Succeeded"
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
    let (name, status) = (text(&pod["metadata"]["name"]), &pod["status"]);
    let initial = items(&status["initContainerStatuses"]).iter();
    let containers = initial.chain(items(&status["containerStatuses"]));
    let symptoms = containers.filter_map(|container| examine_container(name, container, restarts));
    // Of equals the first, as containers start in order.
    symptoms.rev().max_by_key(|symptom| symptom.outlook).unwrap_or_else(|| {
        let scheduled = condition(pod, "PodScheduled");
        let detail = match explain(if scheduled["status"] == "False" { scheduled } else { status })
        {
            detail if detail.is_empty() => text(&status["phase"]).to_owned(),
            detail => detail,
        };
        let (outlook, container) = (Outlook::Starting, String::new());
        Symptom { outlook, pod: name.into(), container, detail, restarted: false }
    })
}

fn examine_container(pod: &str, container: &Json, limit: i64) -> Option<Symptom> {
    let (waiting, ended) = (&container["state"]["waiting"], &container["state"]["terminated"]);
    let restarts = count(&container["restartCount"]);
    let crashed = count(&ended["exitCode"]) != 0;
    if container["ready"] == true || (ended.is_object() && !crashed && restarts == 0) {
        return None;
    }
    let crash = if restarts >= limit { Outlook::CrashLoop } else { Outlook::Crashed };
    let outlook = match text(&waiting["reason"]) {
        "InvalidImageName" | "ErrImageNeverPull" => Outlook::Hopeless,
        "ErrImagePull" | "ImagePullBackOff" => Outlook::NoImage,
        "CreateContainerConfigError" if !text(&waiting["message"]).contains("cache") => {
            Outlook::Misconfigured
        }
        "CrashLoopBackOff" | "RunContainerError" => crash,
        _ if crashed => crash,
        _ => Outlook::Starting,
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
    Some(Symptom { outlook, pod: pod.into(), container, detail, restarted })
}

#[cfg(test)]
mod tests {
    use isoform_sdk::json;

    use super::*;

    fn outlook(reason: &str, message: &str, restarts: i64) -> Outlook {
        let waiting = |reason| json!({"waiting": {"reason": reason, "message": message}});
        let status = json!({
            "initContainerStatuses": [{"state": waiting(reason), "restartCount": restarts}],
            "containerStatuses": [{"state": waiting("PodInitializing")}],
        });
        examine(&json!({"status": status}), 3).outlook
    }

    #[test]
    fn only_lasting_faults_are_hopeless() {
        assert_eq!(outlook("InvalidImageName", "", 0), Outlook::Hopeless);
        assert_eq!(outlook("CrashLoopBackOff", "", 1), Outlook::Crashed);
        assert_eq!(outlook("CrashLoopBackOff", "", 3), Outlook::CrashLoop);
        assert_eq!(outlook("CreateContainerConfigError", "no secret", 0), Outlook::Misconfigured);
        assert_eq!(
            outlook("CreateContainerConfigError", "failed to sync cache", 0),
            Outlook::Starting
        );
    }

    #[test]
    fn a_refusal_is_not_a_missing_image() {
        assert!(says_no_such_image("failed to resolve reference \"a/b:1\": a/b:1: not found"));
        assert!(!says_no_such_image("pull access denied, repository not found or needs a login"));
        assert!(!says_no_such_image("429 Too Many Requests"));
    }
}
