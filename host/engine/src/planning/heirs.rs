//! Who wants each name once the run is over.

use std::collections::HashMap;
use std::sync::Arc;

use isoform_model::record::Place;

use super::{Decision, Notes};

type Claim<'a> = (Option<&'a Arc<str>>, &'a str, &'a str);

/// The steps that will be taken, by the names that they claim.
pub(super) struct Heirs<'a>(HashMap<Claim<'a>, &'a Decision>);

impl<'a> Heirs<'a> {
    pub(super) fn of(notes: &'a Notes) -> Self {
        let mut claimed = HashMap::new();
        for decision in notes.decisions.values().filter(|decision| !decision.withheld) {
            let draft = &decision.draft;
            let claims = draft.metadata.claims.iter().map(|name| claim(&draft.place, name));
            claimed.extend(claims.map(|claim| (claim, &**decision)));
        }
        Self(claimed)
    }

    pub(super) fn get(&self, place: &Place, name: &str) -> Option<&'a Decision> {
        self.0.get(&claim(place, name)).copied()
    }
}

fn claim<'a>(place: &'a Place, name: &'a str) -> Claim<'a> {
    (place.cluster.as_ref(), &place.target, name)
}
