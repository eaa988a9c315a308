//! What runs that did not succeed have left in a stack. A commit carries it along, since their
//! entries may be far back in the log by the time that a deployment succeeds.

use std::collections::BTreeSet;

use isoform_model::Address;
use isoform_model::record::{Health, Status};
use isoform_model::state::State;
use serde::{Deserialize, Serialize};

use super::revision::Revision;
use crate::touched::Action;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Failure {
    /// A run that writes to live objects has failed or was killed since the last good deployment.
    awaits_retry: bool,
    /// The resources that such runs did change, and that no successful run has deployed since. Of
    /// a write that failed the state itself tells, unless it was refused and so changed nothing.
    changed: BTreeSet<Address>,
}

impl Failure {
    pub(crate) fn is_over(&self) -> bool {
        !self.awaits_retry
    }

    /// Takes in the next entry of the log.
    pub(crate) fn note(&mut self, entry: &Revision) {
        if entry.is_good() {
            *self = Self::default();
            return;
        }
        let has_failed = entry.writes() && !entry.succeeded;
        self.awaits_retry |= has_failed || entry.leaves_failure;
        for it in entry.touched.iter().flatten() {
            let is_followed = it.moved_from.as_ref().is_some_and(|from| self.changed.remove(from));
            let is_change = !it.failed && !matches!(it.action, Action::Refresh | Action::CleanUp);
            if entry.succeeded && matches!(it.action, Action::Delete | Action::Forget) {
                self.changed.remove(&it.address);
            } else if is_followed || (has_failed && is_change) {
                self.changed.insert(it.address.clone());
            }
        }
    }

    /// Takes note that a run has deployed all but what it `left_out`, and led to `state`. Returns
    /// whether part of a failure is still in place.
    pub(crate) fn outlasts(&mut self, left_out: impl Fn(&Address) -> bool, state: &State) -> bool {
        self.changed.retain(left_out);
        let mut current = state.records.values().filter(|it| it.status.is_current());
        !self.changed.is_empty()
            || !state.intents.is_empty()
            || current.any(|it| it.health == Health::Unready || it.status == Status::Gone)
    }
}
