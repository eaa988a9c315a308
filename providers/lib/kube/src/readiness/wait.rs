//! Waiting for one object to become ready.

use isoform_sdk::host::cluster::{self, Change};
use isoform_sdk::host::{report, system};
use isoform_sdk::{Error, Json, Problem, Result};

use super::diagnosis::{self, DEFAULT_RESTARTS, Examination};
use super::pods::{self, Severity, Symptom};
use crate::api::{self, ApiResource};
use crate::object::{CLAIM, Health, Meta, Reference, health};
use crate::stored::stored;
use crate::{count, json, take, text};

/// How long a custom resource's controller gets to write a first status.
const STATUS_GRACE_MS: u64 = 5_000;
/// Most rollouts are over before their pods are looked at for the first time.
const FIRST_EXAMINATION_MS: u64 = 1_000;
/// Long enough for a kubelet to try a pull again.
const PULL_AGAIN_MS: u64 = 20_000;
const DEFAULT_GRACE_SECONDS: i64 = 30;

/// Starts the help for a Job that has failed. The rest is written for a member of a set.
pub const JOB_RUNS_ONCE: &str = "a Job runs once: change it, or";

/// Zero on a server whose resource versions are not numbers.
fn version(live: &Json) -> u64 {
    text(live.meta("resourceVersion")).parse().unwrap_or_default()
}

/// One object that is being waited for.
#[derive(Debug, Default)]
pub struct Wait {
    reference: Reference,
    uid: String,
    /// Earlier views are ignored.
    generation: i64,
    version: u64,
    /// The time of a deadline failure from before the write.
    stale: String,
    /// A pod must end, not just become ready.
    to_completion: bool,
    /// A status is expected, and gets a moment to appear.
    expects_status: bool,
    started: u64,
    next_examination: u64,
    /// Since when a fault has lasted that may yet clear; zero if there is none.
    faulty_since: u64,
    /// What its pods were last seen doing.
    pods: String,
    /// The unmet condition.
    unmet: String,
    /// Its keys are the names of the pods that were deleted.
    evicted: Json,
    /// The latest view in this call.
    pub live: Json,
}

stored!(Wait: reference, uid, generation, version, stale, to_completion, expects_status, started,
    next_examination, faulty_since, pods, unmet, evicted);

impl Wait {
    /// A wait for the object of which `live` is a view, unless that shows it ready.
    /// `written` is its kind if the view is the reply to a write.
    pub fn unless_ready(
        live: &Json,
        written: Option<&ApiResource>,
        to_completion: bool,
    ) -> Option<Self> {
        let progress = live.condition("Progressing");
        let earlier =
            !health::is_observed(live) && progress["reason"] == "ProgressDeadlineExceeded";
        let now = system::now();
        let mut wait = Self {
            uid: text(live.meta("uid")).into(),
            generation: count(live.meta("generation")),
            version: version(live),
            stale: if earlier { text(&progress["lastUpdateTime"]).into() } else { String::new() },
            to_completion,
            expects_status: written.is_some_and(|kind| kind.has_status) && !live.is_built_in(),
            started: now,
            next_examination: now + FIRST_EXAMINATION_MS,
            reference: live.reference(),
            ..Self::default()
        };
        match wait.assess(live) {
            Health::Ready(note) => {
                wait.tell(note.filter(|_| written.is_some()));
                None
            }
            Health::Waiting(unmet) | Health::Failed(unmet) => {
                wait.unmet = unmet;
                Some(wait)
            }
        }
    }

    /// What is being waited for.
    pub fn message(&self) -> String {
        let separator = if self.pods.is_empty() { "" } else { "; " };
        format!("{}: {}{separator}{}", self.reference, self.unmet, self.pods)
    }

    /// Blocks until the object changes, for at most this long.
    pub fn observe(&mut self, wait_ms: u32) -> Result<()> {
        let deleted =
            || Error::new(format!("{} was deleted before it became ready", self.reference));
        let served = ApiResource::find_any_version(&self.reference)?.ok_or_else(deleted)?;
        let collection = served.collection(&self.reference.namespace);
        let seen = self.live.meta("resourceVersion").as_str().unwrap_or(api::NO_VERSION);
        let (view, gone) = match cluster::watch(&collection, &self.reference.name, seen, wait_ms)? {
            Change::Quiet if !self.live.is_null() => return Ok(()),
            Change::Changed(view) => (json::parse(&view)?, false),
            Change::Gone(Some(last)) => (json::parse(&last)?, true),
            Change::Gone(None) | Change::Quiet => (Json::Null, true),
        };
        let is_current = |view: &Json| {
            *view.meta("uid") == *self.uid
                && count(view.meta("generation")) >= self.generation
                && version(view) >= self.version
        };
        let view = match view {
            view if is_current(&view) && !gone => view,
            // A Job with a TTL may be gone before its result is read.
            mut last if is_current(&last) && self.reference.kind == "Job" => {
                take(&mut last, "/metadata/deletionTimestamp");
                if matches!(self.assess(&last), Health::Waiting(_)) {
                    return Err(deleted());
                }
                last
            }
            // The watch may lag behind the write.
            _ => {
                system::sleep(wait_ms.min(50));
                served.get(&self.reference)?.filter(is_current).ok_or_else(deleted)?
            }
        };
        self.live = served.typed(view);
        Ok(())
    }

    /// Whether the latest view is ready. It is an error if it never will be, or if `give_up`.
    pub fn is_over(&mut self, give_up: bool) -> Result<bool> {
        match self.assess(&self.live) {
            Health::Ready(note) => {
                self.tell(note);
                return Ok(true);
            }
            Health::Failed(why) => return Err(self.failure("failed", &why, &self.examine())),
            Health::Waiting(unmet) => self.unmet = unmet,
        }
        let now = system::now();
        let is_claim = self.reference.group_kind() == CLAIM;
        if now < self.next_examination && !give_up && !(is_claim && self.pods.is_empty()) {
            return Ok(false);
        }
        self.next_examination = now + (now.saturating_sub(self.started) / 5).clamp(1_000, 5_000);
        if is_claim && diagnosis::binds_late(&self.live) {
            return Ok(true);
        }
        let examination = self.examine();
        if give_up {
            return Err(self.failure("did not become ready in time", &self.unmet, &examination));
        }
        if self.has_failed_for_good(&examination, now) {
            return Err(self.failure("will not become ready", &self.unmet, &examination));
        }
        self.evict(&examination.superseded)?;
        self.pods = match (&examination.worst, examination.obstacle_line()) {
            (_, Some(obstacle)) => obstacle,
            (Some(symptom), _) => self.describe(symptom),
            _ if is_claim => "it is pending".into(),
            _ => String::new(),
        };
        Ok(false)
    }

    /// A StatefulSet waits for ever for a broken pod, even one of a template that it has given up
    /// (kubernetes#67250). Once is enough, since the pod may come back with that same template.
    fn evict(&mut self, pod: &Json) -> Result<()> {
        let name = pod.name();
        if pod.is_null() || !self.evicted[name].is_null() {
            return Ok(());
        }
        self.evicted[name] = true.into();
        report::info(&format!("deleting pod {name}: it is of an earlier revision, and not ready"));
        api::evict(pod)
    }

    fn assess(&self, live: &Json) -> Health {
        let health = health::assess(live, &self.stale);
        let is_running_pod = live["kind"] == "Pod" && live["status"]["phase"] != "Succeeded";
        if health != Health::Ready(None) || health::is_exempt(live) {
            health
        } else if self.to_completion && is_running_pod {
            Health::Waiting("it has not completed".into())
        } else if !self.expects_status || !live["status"].is_null() {
            health
        } else if system::now() < self.started + STATUS_GRACE_MS {
            Health::Waiting("it has no status yet".into())
        } else {
            let note = "no controller has given it a status, so it counts as ready";
            Health::Ready(Some(note.into()))
        }
    }

    fn tell(&self, note: Option<String>) {
        if let Some(note) = note {
            report::warn(&format!("{}: {note}", self.reference));
        }
    }

    fn setting(&self, annotation: &str, default: i64) -> i64 {
        text(self.live.annotation(annotation)).parse().unwrap_or(default)
    }

    fn examine(&self) -> Examination {
        let restarts = self.setting("isoform/fail-after-restarts", DEFAULT_RESTARTS);
        diagnosis::examine(&self.live, restarts)
    }

    /// A pod that is merely starting says why only in its events.
    fn describe(&self, symptom: &Symptom) -> String {
        let last_event = || diagnosis::pod_warnings(&self.reference.namespace, &symptom.pod).pop();
        match (symptom.severity == Severity::Starting).then(last_event) {
            Some(Some(event)) => format!("{} ({})", symptom.line(), health::explain(&event)),
            _ => symptom.line(),
        }
    }

    fn has_failed_for_good(&mut self, examination: &Examination, now: u64) -> bool {
        let seconds = self.setting("isoform/fail-after-seconds", DEFAULT_GRACE_SECONDS);
        let grace = u64::try_from(seconds).unwrap_or_default().saturating_mul(1_000);
        let tolerated = match &examination.worst {
            Some(Symptom { severity: Severity::Fatal, .. }) => Some(0),
            // A Job has a limit of its own on retries.
            Some(Symptom { severity: Severity::CrashLoop, .. }) => {
                (!examination.any_ready && self.reference.kind != "Job").then_some(0)
            }
            Some(Symptom { severity: Severity::Misconfigured, .. }) => Some(grace),
            Some(Symptom { severity: Severity::NoImage, pod, detail, .. }) => {
                // The registry's answer outlives the status only in events.
                let mut events = diagnosis::pod_warnings(&self.reference.namespace, pod);
                events.retain(|event| pods::says_no_such_image(text(&event["message"])));
                let pulls: i64 = events.iter().map(|event| count(&event["count"]).max(1)).sum();
                match pulls {
                    0 if !pods::says_no_such_image(detail) => None,
                    _ if seconds != DEFAULT_GRACE_SECONDS => Some(grace),
                    0 | 1 => Some(PULL_AGAIN_MS),
                    _ => Some(0),
                }
            }
            // Pods that are refused while others still stand may be admitted as those go.
            None if self.live.has_condition("ReplicaFailure") => {
                (health::is_observed(&self.live) && !examination.any_ready).then_some(grace)
            }
            _ => None,
        };
        if tolerated.is_none() || self.faulty_since == 0 {
            self.faulty_since = tolerated.map_or(0, |_| now);
        }
        tolerated.is_some_and(|tolerated| now.saturating_sub(self.faulty_since) >= tolerated)
    }

    fn failure(&self, what: &str, why: &str, examination: &Examination) -> Error {
        let report = diagnosis::report(&self.live, examination);
        let problem = Problem::new(format!("{} {what}: {why}{report}", self.reference));
        let help = match (self.reference.kind.as_str(), &examination.obstacle) {
            (_, Some(pod)) => {
                format!("a StatefulSet does not replace a broken pod by itself: delete {pod}")
            }
            ("Job", _) if !self.to_completion => {
                let Reference { name, namespace, .. } = &self.reference;
                format!(
                    "{JOB_RUNS_ONCE} `kubectl delete job {name} -n {namespace}` and run `up` again\n\
                     `--replace` would delete the other objects of its resource too"
                )
            }
            ("Ingress" | "Service", _) => {
                "if nothing will publish an address, set `options.wait: false`, \
                 or give the object the annotation `isoform/wait: \"false\"`"
                    .into()
            }
            _ => return problem.into(),
        };
        problem.help(help).into()
    }
}
