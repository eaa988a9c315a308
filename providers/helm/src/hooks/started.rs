//! The hook that a run has started and not seen end, which the next run must not start again.

use std::fmt;

use isoform_kube::{Inventory, Object, Reference, Tracked, api, items, running_pod};
use isoform_sdk::{Json, Result, json};
use serde::{Deserialize, Serialize};

use super::Hook;
use crate::release::Memory;

/// A hook's Job or Pod. Its name is kept, since it may be random or hold the revision's number.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Started {
    event: String,
    /// Its place in the record.
    index: usize,
    /// The digest of the chart and the values that it was started for; none once it is given up.
    content: Option<String>,
    /// As much of its manifest as names it.
    object: Json,
}

impl Started {
    pub(super) fn new(hook: &Hook, memory: &Memory) -> Self {
        let Reference { api_version, kind, namespace, name } = hook.tracked.object.reference();
        let metadata = json!({"namespace": namespace, "name": name});
        Self {
            event: hook.event.into(),
            index: hook.index,
            content: Some(memory.content.clone()),
            object: json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}),
        }
    }

    /// Whether it is one of these objects.
    pub fn is_in(&self, inventory: &Inventory) -> bool {
        inventory.0.iter().any(|tracked| tracked.object.reference() == Reference::of(&self.object))
    }

    /// Whether its result counts as that of `hook`.
    pub(super) fn can_stand_for(&self, hook: &Hook, memory: &Memory) -> bool {
        (self.event.as_str(), self.index) == (hook.event, hook.index)
            && self.content.as_ref() == Some(&memory.content)
            && hook.runs()
    }

    /// Has the next run start it anew.
    pub fn give_up(&mut self) {
        self.content = None;
    }

    /// The object, unless it has failed or gone.
    pub(super) fn left(&self) -> Result<Option<Tracked>> {
        let live = api::fetch(&Reference::of(&self.object))?;
        let stands = |live: &Json| {
            live["metadata"]["deletionTimestamp"].is_null() && !has_ended(live, "Failed", "Failed")
        };
        Ok(live.filter(stands).map(|live| Tracked {
            name: String::new(),
            object: Object::new(self.object.clone(), Some(format!("the {} hook", self.event))),
            live: live.into(),
        }))
    }

    /// Whether a container of it is at work or has just succeeded, or the cluster cannot say.
    pub fn is_under_way(&self) -> bool {
        let is_at_work = |Tracked { live, .. }| {
            has_succeeded(&live.json)
                || live.json["status"]["phase"] == "Running"
                || running_pod(&live.json).is_some()
        };
        self.left().map_or(true, |left| left.is_some_and(is_at_work))
    }
}

impl fmt::Display for Started {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} hook {}", self.event, Reference::of(&self.object))
    }
}

pub(super) fn has_succeeded(live: &Json) -> bool {
    has_ended(live, "Complete", "Succeeded")
}

/// Whether a Job has this condition, or a Pod this phase.
fn has_ended(live: &Json, condition: &str, phase: &str) -> bool {
    let holds = |own: &Json| own["type"] == condition && own["status"] == "True";
    live["status"]["phase"] == phase || items(&live["status"]["conditions"]).iter().any(holds)
}
