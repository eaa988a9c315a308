//! What `status` shows of an object. Only one that is not ready costs further requests.

use isoform_sdk::{Inspection, Json, Writer};

use crate::api::{self, Context};
use crate::apply::autoscaler;
use crate::fields::{managed, undeclared};
use crate::object::{CLAIM, Health, Meta, Object, health, values};
use crate::readiness::diagnosis;
use crate::{items, json, text};

/// Of one read's objects, so many get their pods, events and logs looked at. When a node pool is
/// lost, a thousand Deployments would otherwise take five requests each.
const MOST_DIAGNOSED: usize = 20;

/// The reasons of the events with which the controller gives a Job up.
const JOB_FAILURES: [&str; 3] = ["BackoffLimitExceeded", "DeadlineExceeded", "PodFailurePolicy"];

/// Inspects the objects of one call of `read`, whichever resources they belong to.
#[derive(Default)]
pub struct Inspector {
    diagnosed: usize,
    /// For each storage class that was looked up, whether its claims wait for a pod.
    binds_late: Json,
}

impl Inspector {
    /// Judges a live object, even if its deploy did not wait for it.
    pub fn health(&mut self, context: &Context, live: &Json) -> Inspection {
        let (spec, mut found) = (&live["spec"], Inspection::default());
        let paused = match (spec["paused"] == true, spec["suspend"] == true) {
            (true, _) => "it is paused",
            (_, true) => "it is suspended",
            _ => "",
        };
        match health::in_service(live) {
            Health::Ready(note) => found.notes.extend(note.filter(|_| paused.is_empty())),
            Health::Waiting(_) if live.group_kind() == CLAIM && self.awaits_pod(live) => {}
            Health::Waiting(why) if is_harmless_and_unawaited(context, live) => {
                found.notes.push(why);
            }
            Health::Waiting(why) | Health::Failed(why) => {
                found = self.diagnose(live);
                (found.trouble, found.fatal) = (why, live.is_terminating());
            }
        }
        match live.group_kind() {
            ("batch", "CronJob") => found.notes.extend(self.last_failure(live)),
            ("autoscaling", "HorizontalPodAutoscaler") => found.notes.extend(scaling_fault(live)),
            _ => {}
        }
        found.paused = paused.into();
        found
    }

    /// The same, and who else has written to it. `declared` has the drift folded in.
    pub(crate) fn inspect(
        &mut self,
        context: &Context,
        live: &Json,
        declared: &Object,
    ) -> Inspection {
        let mut found = self.health(context, live);
        for entry in live.managed_fields() {
            if entry["subresource"] != "status" && !managed::is_own(entry, &context.owner) {
                found.writers.push(writer(entry, live, declared));
            }
        }
        if is_scaled_to_zero(live, declared) {
            found.notes.push("it is scaled to 0 pods".into());
            // `kubectl scale` to zero leaves no entry, since zero is an absent field to a Scale.
            let holds = |entry| managed::holds(entry, live, "/spec/replicas");
            if !live.managed_fields().iter().any(holds) && autoscaler(live).is_none() {
                let added = vec!["spec.replicas".into()];
                found.writers.push(Writer { added, ..<_>::default() });
            }
        }
        found
    }

    /// Judges a Job that its TTL has removed, and whose `last` view shows no success. Only events
    /// can tell of a failure, and they last about an hour.
    pub(crate) fn expired(&mut self, last: &Json) -> Inspection {
        let mut found = self.diagnose(last);
        let is_failure = |event: &String| JOB_FAILURES.iter().any(|it| event.starts_with(it));
        if found.events.iter().any(is_failure) {
            found.trouble = "it failed, and its TTL has removed it".into();
        } else {
            found.notes.push("its TTL has removed it, and it was not seen to succeed".into());
        }
        found
    }

    /// Says so if the last Job of a CronJob has ended without success, and why if it is still there.
    fn last_failure(&mut self, cron: &Json) -> Option<String> {
        let status = &cron["status"];
        let scheduled = text(&status["lastScheduleTime"]);
        if scheduled <= text(&status["lastSuccessfulTime"]) || !items(&status["active"]).is_empty()
        {
            return None;
        }
        self.diagnosed += 1;
        let jobs = match self.diagnosed <= MOST_DIAGNOSED {
            true => api::readable("batch/v1", "Job", cron.namespace(), ""),
            false => Vec::new(),
        };
        // They are listed by name, which ends in the time that each was scheduled for.
        let last =
            jobs.iter().rfind(|job| job.meta("ownerReferences")[0]["uid"] == *cron.meta("uid"));
        let mut note = format!("its last Job, scheduled at {scheduled}, did not succeed");
        if let Some(job) = last.filter(|job| job.has_condition("Failed")) {
            note = format!("{note}: {}", health::explain(job.condition("Failed")));
        }
        Some(note)
    }

    fn diagnose(&mut self, live: &Json) -> Inspection {
        self.diagnosed += 1;
        if self.diagnosed <= MOST_DIAGNOSED {
            return diagnosis::evidence(
                live,
                &diagnosis::examine(live, diagnosis::DEFAULT_RESTARTS),
            );
        }
        let mut found = Inspection::default();
        found.notes.push("too much is unhealthy to look for each cause".into());
        found
    }

    /// Whether a pending claim only waits for a pod. One claim answers for all of its class.
    fn awaits_pod(&mut self, claim: &Json) -> bool {
        let known = &mut self.binds_late[text(&claim["spec"]["storageClassName"])];
        if known.is_null() {
            *known = diagnosis::binds_late(claim).into();
        }
        *known == true
    }
}

/// Whether the user has turned waiting off for what is no fault: an address that nothing will
/// publish, or a Job that is still at work.
fn is_harmless_and_unawaited(context: &Context, live: &Json) -> bool {
    let is_harmless = match live.group_kind() {
        ("batch", "Job") => live["status"]["ready"].as_i64() > Some(0),
        (_, kind) => matches!(kind, "Service" | "Ingress"),
    };
    is_harmless && (context.options.skip_readiness || health::is_exempt(live))
}

/// Why an autoscaler does not do its job. Version 1 has its conditions in an annotation.
fn scaling_fault(scaler: &Json) -> Option<String> {
    let annotated =
        json::parse(text(scaler.annotation("autoscaling.alpha.kubernetes.io/conditions")));
    let conditions = annotated.as_ref().unwrap_or(&scaler["status"]["conditions"]);
    let fault = items(conditions).iter().find(|condition| {
        matches!(text(&condition["type"]), "AbleToScale" | "ScalingActive")
            && condition["status"] == "False"
    })?;
    Some(format!("it does not scale: {}", health::explain(fault)))
}

/// Whether a workload that leaves its replicas to the default, which is one, has none.
fn is_scaled_to_zero(live: &Json, declared: &Object) -> bool {
    live.is_built_in()
        && live["spec"]["replicas"].as_i64() == Some(0)
        && declared.json()["spec"]["replicas"].is_null()
}

fn writer(entry: &Json, live: &Json, declared: &Object) -> Writer {
    let (wire, mut inputs) = (declared.wire(), Vec::new());
    for field in managed::leaves(&entry["fieldsV1"]) {
        let Some(pointer) = field.pointer(&wire) else { continue };
        if values::is_secret(live) && declared.json().pointer(&pointer).is_none() {
            inputs.extend(pointer.strip_prefix("/data").map(|key| format!("/stringData{key}")));
        } else {
            inputs.push(pointer);
        }
    }
    let added = undeclared::names(&undeclared::added_by_hand(entry, live, declared), &wire);
    Writer {
        name: text(&entry["manager"]).into(),
        time: text(&entry["time"]).into(),
        inputs,
        added,
    }
}

#[cfg(test)]
mod tests {
    use isoform_sdk::json;

    use super::*;

    #[test]
    fn a_writer_names_the_keys_of_a_secret_as_they_are_declared() {
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "stringData": {"a": "x"}});
        let fields = json!({"f:data": {"f:a": {}, "f:b": {}}});
        let entry = json!({"manager": "kubectl-edit", "operation": "Update", "fieldsV1": fields});
        let live = json!({"apiVersion": "v1", "kind": "Secret", "data": {"a": "", "b": ""}});
        let found = writer(&entry, &live, &Object::new(secret, None));
        assert_eq!(found.inputs, ["/stringData/a"]);
        assert_eq!(found.added, ["data.b"]);
    }
}
