//! All that the rules of a plan may look at. Nothing that takes only this can do I/O.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use isoform_model::Address;
use isoform_model::record::{Key, Place, Record, Target};

use super::generations::Generations;
use super::{Decision, Decisions};
use crate::run::{Revision, Run};
use crate::state::WorkingState;
use crate::{Mode, Operation, PlanOptions};

pub(super) struct Context<'a> {
    pub(super) state: &'a WorkingState,
    pub(super) options: &'a PlanOptions,
    pub(super) converging: bool,
    /// The revision that a rollback returns to.
    pub(super) revision: Option<&'a Revision>,
    pub(super) decisions: &'a Decisions,
    pub(super) generations: Generations,
    claims: HashMap<(Target, &'a str), &'a Decision>,
}

impl<'a> Context<'a> {
    pub(super) fn new(run: &'a Run, decisions: &'a Decisions) -> Self {
        let claims = decisions.taken().flat_map(|decision| {
            let Record { place, metadata, .. } = &decision.draft;
            metadata.claims.iter().map(move |name| ((place.target(), name.as_str()), decision))
        });
        let claims: HashMap<_, _> = claims.collect();
        let generations = Generations::of(run, decisions, |Record { place, metadata, .. }| {
            metadata.claims.iter().any(|name| claims.contains_key(&(place.target(), name)))
        });
        let (state, options, revision) = (&*run.state, &run.options, run.revision.as_deref());
        Self {
            state,
            options,
            converging: run.converging,
            revision,
            decisions,
            generations,
            claims,
        }
    }

    pub(super) fn may_delete(&self) -> bool {
        self.options.mode == Mode::Full
    }

    /// The step that will hold `name` once the run is over.
    pub(super) fn claimant(&self, place: &Place, name: &str) -> Option<&'a Decision> {
        self.claims.get(&(place.target(), name)).copied()
    }

    /// The records that no step carries on or keeps, where the program is known and selected.
    pub(super) fn unwanted(&self) -> Vec<Arc<Record>> {
        let carried = self.decisions.iter().filter(|it| it.effective() != Operation::Replace);
        let carried: HashSet<&Key> = carried.filter_map(|it| Some(&it.old.as_ref()?.key)).collect();
        let unclear: HashSet<&str> = self.decisions.unclear().map(Address::as_str).collect();
        let is_unclear = |address: &str| {
            let mut ends = address.match_indices(['/', '[']).map(|(end, _)| end);
            unclear.contains(address) || ends.any(|end| unclear.contains(&address[..end]))
        };
        let mut records = self.state.all();
        records.retain(|record| {
            !carried.contains(&record.key)
                && !self.generations.kept.contains(&record.key)
                && self.options.selects(&record.address)
                && !is_unclear(record.address.as_str())
        });
        records
    }
}
