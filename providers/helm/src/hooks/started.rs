//! The hook that a run has started and not seen end, which the next run must not start again.

use std::fmt;

use isoform_kube::{Inventory, Meta, Object, Reference, Tracked, api, has_succeeded, running_pod};
use isoform_sdk::{Json, Result};
use serde::{Deserialize, Serialize};

use super::Hook;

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
    pub fn new(hook: &Hook, content: &str) -> Self {
        let (event, object) = (hook.event.into(), hook.tracked.reference().manifest());
        Self { event, index: hook.index, content: Some(content.into()), object }
    }

    pub fn reference(&self) -> Reference {
        self.object.reference()
    }

    /// Whether it is one of these objects.
    pub fn is_in(&self, inventory: &Inventory) -> bool {
        inventory.0.iter().any(|tracked| tracked.reference() == self.object.reference())
    }

    /// Whether its result counts as that of `hook`, in a revision with this `content` digest.
    pub fn can_stand_for(&self, hook: &Hook, content: &str) -> bool {
        (self.event.as_str(), self.index) == (hook.event, hook.index)
            && self.content.as_deref() == Some(content)
            && hook.runs()
    }

    /// Has the next run start it anew.
    pub fn give_up(&mut self) {
        self.content = None;
    }

    /// The object, unless it has failed or gone.
    pub fn left(&self) -> Result<Option<Tracked>> {
        let live = api::fetch(&self.object.reference())?;
        let has_failed =
            |live: &Json| live["status"]["phase"] == "Failed" || live.has_condition("Failed");
        Ok(live.filter(|live| !live.is_terminating() && !has_failed(live)).map(|live| Tracked {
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
        write!(f, "the {} hook {}", self.event, self.object.reference())
    }
}
