//! `keepPrevious`: the old objects of an address that stay, so that a workload can go back to one.

use std::collections::HashSet;
use std::sync::Arc;

use isoform_model::record::{Key, Record, Status};

use super::references::mentions;
use super::{Decision, Decisions};
use crate::Operation;
use crate::run::Run;

#[derive(Clone, Default)]
pub(crate) struct Generations {
    /// They are not deleted, and hold nothing back that they depend on.
    pub(crate) kept: HashSet<Key>,
    /// Those that go only if a possible replacement comes about, each with the record to replace.
    pub(crate) surplus: Vec<(Key, Key)>,
}

impl Generations {
    /// `is_claimed` says whether a step wants one of a record's names.
    pub(super) fn of(
        run: &Run,
        decisions: &Decisions,
        is_claimed: impl Fn(&Record) -> bool,
    ) -> Self {
        let mut found = Self::default();
        for decision in decisions.iter().filter(|it| it.draft.metadata.keep_previous > 0) {
            let mut old = newest_first(run, decision);
            old.retain(|it| {
                it.object.members.is_empty() && !is_claimed(it) && can_stay(run, decisions, it)
            });
            let count = decision.draft.metadata.keep_previous;
            found.kept.extend(old.iter().take(count).map(|record| record.key.clone()));
            let possible =
                old.first().filter(|it| decision.uncertain && it.status == Status::Current);
            found
                .surplus
                .extend(old.get(count).zip(possible).map(|(a, b)| (a.key.clone(), b.key.clone())));
        }
        found
    }
}

/// The objects that are deposed once the step is taken. What a rollback replaces counts as oldest.
fn newest_first(run: &Run, decision: &Decision) -> Vec<Arc<Record>> {
    let mut deposed = run.state.at(&decision.draft.address);
    deposed.retain(|it| it.status == Status::Deposed && it.place == decision.draft.place);
    deposed.sort_by_key(|record| std::cmp::Reverse(record.metadata.deposed_at));
    let replaced = decision.live().filter(|_| decision.effective() == Operation::Replace);
    let replaced =
        replaced.filter(|it| it.status == Status::Current && it.place == decision.draft.place);
    if let Some(replaced) = replaced {
        deposed.insert(if run.revision.is_some() { deposed.len() } else { 0 }, replaced.clone());
    }
    deposed
}

/// An old ConfigMap can outlast the password that went into it, but not its namespace.
fn can_stay(run: &Run, decisions: &Decisions, record: &Record) -> bool {
    let mut used = record.dependencies.iter().filter_map(|key| run.state.record(key));
    used.all(|used| {
        let stays = match decisions.on(&used) {
            Some(decision) => !decision.effective().replaces(),
            None => !run.options.selects(&used.address),
        };
        stays || (used.metadata.contains.is_empty() && !mentions(record, &used))
    })
}
