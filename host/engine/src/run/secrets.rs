//! Secrets that come back from the world: one resource wrote them, and something else reads them.

use std::collections::HashSet;
use std::sync::Arc;

use isoform_model::record::Record;
use isoform_model::state::State;
use isoform_model::{Scrubber, Value};

use super::Run;

/// A shorter text turns up inside unrelated ones by chance.
const SHORTEST_INSIDE: usize = 8;

/// Learns the secrets of a state.
pub(super) fn learn(scrubber: &Scrubber, state: &State) {
    let mut state = state.clone();
    // What a provider keeps to itself is encrypted too, but may be a plain word such as `failed`.
    let is_word = |text: &str| text.bytes().all(|byte| byte.is_ascii_lowercase());
    for record in state.records.values_mut() {
        if record.object.private.as_str().is_some_and(is_word) {
            Arc::make_mut(record).object.private = Value::Null;
        }
    }
    state.values_mut().for_each(|value| scrubber.learn(value));
}

impl Run {
    /// Marks the stack's own secrets in what a lookup `found` for these `properties`.
    pub(crate) fn conceal_found(&self, found: &mut Value, properties: &Value) {
        let (asked, records) = (clear_strings(properties), self.ledger.all());
        let objects = || records.iter().flat_map(|record| objects(record));
        // An object of the stack's own has its secrets in the same places, however short they are.
        for (_, own) in objects().filter(|(id, _)| names(id).any(|name| asked.contains(name))) {
            for path in own.secret_paths() {
                if own.get(&path).zip(found.get(&path)).is_some_and(|(a, b)| a.same_data(&b)) {
                    found.conceal(&path);
                }
            }
        }
        let is_name = |text: &str| objects().any(|(id, _)| names(id).any(|name| name == text));
        found.conceal_strings(&|text| {
            self.holds_secret(text) && !asked.contains(text) && !is_name(text)
        });
    }

    /// Marks the stack's secrets in the `live` inputs of the object `id`, which an import found or
    /// which have drifted from the `declared` ones.
    pub(super) fn conceal_undeclared(&self, live: &mut Value, declared: &Value, id: &str) {
        if !live.same_data(declared) {
            let declared = clear_strings(declared);
            live.conceal_strings(&|text| {
                !declared.contains(text) && self.holds_secret(text) && !id.contains(text)
            });
        }
    }

    /// Whether `text` holds a known secret, and not by chance. A Secret often has plain words such
    /// as `true` or `production` beside its password, and a name that is marked cannot be used.
    fn holds_secret(&self, text: &str) -> bool {
        let mut copies = self.engine.scrubber.find(text).into_iter().filter_map(|at| text.get(at));
        copies.any(|copy| {
            let whole = copy == text.trim();
            let long = copy.len() >= SHORTEST_INSIDE;
            let is_word = copy.bytes().all(|byte| byte.is_ascii_alphabetic());
            if is_word { whole && long } else { whole || long }
        })
    }
}

/// The id and the data of the record's object and of each of its members.
fn objects(record: &Record) -> impl Iterator<Item = (&str, &Value)> {
    let members = record.object.members.iter().map(|member| (&*member.id, &member.inputs));
    members.chain([(&*record.object.id, &record.object.outputs)])
}

/// The parts of an id such as `ConfigMap/shop/settings`.
fn names(id: &str) -> impl Iterator<Item = &str> {
    id.split('/')
}

fn clear_strings(value: &Value) -> HashSet<String> {
    let mut strings = HashSet::new();
    value.visit_strings(&mut |text, secret| strings.extend((!secret).then(|| text.to_owned())));
    strings
}
