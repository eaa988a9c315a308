//! What `status` shows of an object. Only one that is not ready costs further requests.

use isoform_sdk::{Inspection, Json, Writer};

use crate::api::Context;
use crate::fields::{managed, undeclared};
use crate::object::{CLAIM, Health, Meta, Object, health, values};
use crate::readiness::diagnosis;
use crate::text;

/// Of one read's objects, so many get their pods, events and logs looked at. When a node pool is
/// lost, a thousand Deployments would otherwise take five requests each.
const MOST_DIAGNOSED: usize = 20;

/// Inspects the objects of one read.
pub struct Inspector<'a> {
    context: &'a Context<'a>,
    diagnosed: usize,
}

impl<'a> Inspector<'a> {
    /// One that has diagnosed nothing yet.
    pub fn new(context: &'a Context<'a>) -> Self {
        Self { context, diagnosed: 0 }
    }

    /// Judges a live object, even if its deploy did not wait for it.
    pub fn health(&mut self, live: &Json) -> Inspection {
        let (spec, mut found) = (&live["spec"], Inspection::default());
        let paused = match (spec["paused"] == true, spec["suspend"] == true) {
            (true, _) => "it is paused",
            (_, true) => "it is suspended",
            _ => "",
        };
        match health::in_service(live) {
            Health::Ready(note) => found.notes.extend(note.filter(|_| paused.is_empty())),
            Health::Waiting(_) if live.group_kind() == CLAIM && diagnosis::binds_late(live) => {}
            Health::Waiting(why) if self.is_expected(live) => found.notes.push(why),
            Health::Waiting(why) | Health::Failed(why) => {
                self.diagnosed += 1;
                if self.diagnosed <= MOST_DIAGNOSED {
                    let examination = diagnosis::examine(live, diagnosis::DEFAULT_RESTARTS);
                    found = diagnosis::evidence(live, &examination);
                } else {
                    found.notes.push("too much is unhealthy to look for each cause".into());
                }
                found.trouble = why;
            }
        }
        found.paused = paused.into();
        found
    }

    /// Whether the user has turned waiting off for what is no fault: an address that nothing will
    /// publish, or a Job that is still at work.
    fn is_expected(&self, live: &Json) -> bool {
        let is_harmless = match live.group_kind() {
            ("batch", "Job") => live["status"]["ready"].as_i64() > Some(0),
            (_, kind) => matches!(kind, "Service" | "Ingress"),
        };
        is_harmless && (self.context.options.skip_readiness || health::is_exempt(live))
    }

    /// The same, and who else has written to it. `declared` has the drift folded in.
    pub(crate) fn inspect(&mut self, live: &Json, declared: &Object) -> Inspection {
        let mut found = self.health(live);
        for entry in live.managed_fields() {
            if entry["subresource"] != "status" && !managed::is_own(entry, &self.context.owner) {
                found.writers.push(writer(entry, live, declared));
            }
        }
        found
    }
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
