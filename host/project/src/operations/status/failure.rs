//! What a failed run left undone. The state has no trace of a write that was refused.

use std::collections::HashSet;

use isoform_engine::{Condition, FailedRun, ResourceStatus};
use isoform_model::Address;
use isoform_model::record::Health;
use isoform_model::state::State;
use isoform_state::{Action, Revision, Touched};

use crate::revisions::ROLLBACK;

/// The last run that set out to change live objects, which did not succeed.
#[derive(Clone, PartialEq)]
pub struct Failure {
    revision: u64,
    operation: String,
    /// Its writes that failed, less those to resources that were imported, forgotten or renamed
    /// since.
    writes: Vec<Touched>,
    /// It failed between writes, so no resource shows it.
    is_untraced: bool,
}

impl Failure {
    /// The one at the end of a `history`, oldest first. A run that is under way has not failed.
    pub fn last_in(history: &[Revision]) -> Option<Self> {
        let deploys = |it: &Revision| matches!(&*it.operation, "up" | ROLLBACK | "destroy");
        let (run, later) = history[history.iter().rposition(deploys)?..].split_first()?;
        if run.succeeded || run.running {
            return None;
        }
        let later = later.iter().flat_map(|it| it.touched.iter().flatten());
        let settled = later.filter(|it| it.action != Action::Refresh);
        let settled: HashSet<_> =
            settled.flat_map(|it| it.moved_from.iter().chain([&it.address])).collect();
        let mut writes = run.touched.clone().unwrap_or_default();
        writes.retain(|it| it.failed && it.action != Action::CleanUp);
        let is_untraced = writes.is_empty();
        writes.retain(|it| !settled.contains(&it.address));
        Some(Self { revision: run.number, operation: run.operation.clone(), writes, is_untraced })
    }

    /// Marks a resource whose write was refused, so that its record is still the older one.
    pub fn mark(&self, state: &State, resource: &mut ResourceStatus) {
        let is_untouched = !state.intents.contains_key(&resource.key)
            && state.records.get(&resource.key).is_some_and(|it| it.health != Health::Unready);
        if is_untouched && self.writes.iter().any(|it| it.address == resource.address) {
            let own = &mut resource.own;
            own.condition = own.condition.max(Condition::Unfinished);
            own.notes.push(format!("revision {} failed to change it", self.revision));
        }
    }

    /// What it means for the stack, or for its `part`, which has these `resources`.
    pub fn report(&self, part: Option<&Address>, resources: &[ResourceStatus]) -> FailedRun {
        let present: HashSet<_> = resources.iter().map(|it| &it.address).collect();
        let creates =
            self.writes.iter().filter(|it| matches!(it.action, Action::Create | Action::Replace));
        let mut not_created: Vec<_> = creates.map(|it| it.address.clone()).collect();
        not_created.retain(|it| !present.contains(it) && part.is_none_or(|part| part.contains(it)));
        let condition = if !not_created.is_empty() {
            Condition::Missing
        } else if self.is_untraced && part.is_none() {
            Condition::Unfinished
        } else {
            Condition::Ready
        };
        FailedRun {
            revision: self.revision,
            operation: self.operation.clone(),
            not_created,
            condition,
        }
    }
}
