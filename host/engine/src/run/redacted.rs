//! A run without the stack's key, in which each secret of the state has a stand-in.

use std::collections::BTreeMap;

use isoform_model::Address;
use isoform_model::record::{Object, Record};
use isoform_model::state::State;

use super::Run;

/// How many resources a warning names, and how many secrets of each.
const MOST_RESOURCES: usize = 20;
const MOST_SECRETS: usize = 3;

impl Run {
    /// Notes why a resource is compared with the state alone.
    pub(crate) fn note_unread(&self, address: &Address, why: &str) {
        let mut observed = self.state.observed.lock();
        if observed.unread.insert(address.clone()) {
            observed.unchecked.add(address, [format!("compared with the state alone, as {why}")]);
        }
    }
}

/// A line for each of the `selected` resources that has secrets, and for the outputs, which says
/// where those are in a redacted state.
pub fn uncompared_secrets(state: &State, selected: impl Fn(&Record) -> bool) -> Vec<String> {
    let records = state.records.values().filter(|it| it.status.is_current() && selected(it));
    let places: BTreeMap<_, _> =
        records.map(|it| (it.address.as_str(), places(&it.object))).collect();
    let outputs = state.outputs.redacted_paths().iter().map(ToString::to_string).collect();
    let lines = places.into_iter().chain([("the outputs", outputs)]).filter(|it| !it.1.is_empty());
    let line = |(name, places)| format!("{name}: {}", shortened(places, MOST_SECRETS).join(", "));
    shortened(lines.map(line).collect(), MOST_RESOURCES)
}

fn places(Object { inputs, members, .. }: &Object) -> Vec<String> {
    let own = inputs.redacted_paths().into_iter().map(|path| path.to_string());
    let members = members.iter().filter(|member| member.inputs.has_redacted());
    own.chain(members.map(|member| member.name.clone())).collect()
}

fn shortened(mut items: Vec<String>, most: usize) -> Vec<String> {
    if items.len() > most + 1 {
        let more = items.split_off(most).len();
        items.push(format!("and {more} more"));
    }
    items
}
