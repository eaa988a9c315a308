//! Secrets that come back from the world: one resource wrote them, and something else reads them.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use isoform_model::record::{Object, Record};
use isoform_model::state::State;
use isoform_model::{Scrubber, Value};

/// A shorter text turns up inside unrelated ones by chance.
const SHORTEST_INSIDE: usize = 8;

/// The secrets of the config, and those that expressions have handed to resources. The engine's
/// scrubber knows more: also the host name that a Secret holds beside a password, which must not
/// become secret where it came from.
#[derive(Clone)]
pub(crate) struct StackSecrets(Scrubber);

impl StackSecrets {
    /// Starts with what the engine's `scrubber` knows, and then teaches that the state's secrets.
    pub(super) fn new(scrubber: &Scrubber, state: &State) -> Self {
        let own = scrubber.fork();
        state.add_secrets_to(scrubber);
        Self(own)
    }

    pub(crate) fn learn(&self, value: &Value) {
        self.0.learn(value);
    }

    /// Marks the stack's own secrets in what a lookup `found` for these `properties`.
    pub(crate) fn conceal_found(
        &self,
        found: &mut Value,
        properties: &Value,
        records: &[Arc<Record>],
    ) {
        let asked = clear_strings(properties);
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
            holds_secret(&self.0, text) && !asked.contains(text) && !is_name(text)
        });
    }

    /// Marks the stack's secrets where `object` differs from its `known` former self: in drift, in
    /// what an import found, in what a command took from the environment and printed.
    pub(super) fn conceal_changed(&self, object: &mut Object, known: &Object) {
        let Object { id, inputs, outputs, .. } = object;
        for (now, before) in [(inputs, &known.inputs), (outputs, &known.outputs)] {
            if !self.0.is_empty() && !now.same_data(before) {
                conceal_copies(&self.0, id, [now], [&known.inputs]);
            }
        }
    }

    /// Marks in objects that are imported together the copies of each other's secrets. The name of
    /// one of them is no secret, even if a Secret holds it beside a password.
    pub(crate) fn conceal_among(&self, objects: Vec<&mut Object>) {
        let own: HashSet<&str> = objects.iter().flat_map(|it| it.ids()).flat_map(names).collect();
        for object in &objects {
            object.inputs.visit_secrets(&mut |secret| {
                // APIs that store bytes hand them out in base64.
                let decoded = BASE64_STANDARD.decode(secret).unwrap_or_default();
                for text in [secret, str::from_utf8(&decoded).unwrap_or_default()] {
                    if text.len() >= SHORTEST_INSIDE && !own.contains(text) {
                        self.0.add(text);
                    }
                }
            });
        }
        objects.into_iter().for_each(|object| self.conceal_changed(object, &Object::default()));
    }
}

/// Marks the state's secrets in what a read found changed since `known`: a password that someone
/// has pasted into a ConfigMap, say. No expression of the run need have used them.
pub(super) fn conceal_drift(secrets: &Scrubber, object: &mut Object, known: &Object) {
    let Object { id, inputs, outputs, members, .. } = object;
    if inputs.same_data(&known.inputs)
        && outputs.same_data(&known.outputs)
        && *members == known.members
    {
        return;
    }
    let values = members.iter_mut().map(|member| &mut member.inputs).chain([inputs, outputs]);
    let public = known.members.iter().map(|it| &it.inputs).chain([&known.inputs, &known.outputs]);
    conceal_copies(secrets, id, values, public);
}

/// Marks the texts of `values` that hold one of the `secrets`, unless they are part of the object's
/// `id` or stand in the clear in something `public`.
fn conceal_copies<'a>(
    secrets: &Scrubber,
    id: &str,
    values: impl IntoIterator<Item = &'a mut Value>,
    public: impl IntoIterator<Item = &'a Value>,
) {
    let public =
        LazyCell::new(|| HashSet::<_>::from_iter(public.into_iter().flat_map(clear_strings)));
    let is_secret =
        |text: &str| holds_secret(secrets, text) && !public.contains(text) && !id.contains(text);
    values.into_iter().for_each(|value| value.conceal_strings(&is_secret));
}

/// Whether `text` holds a secret, and not by chance: all that comes from `env` is secret, even
/// `true` or `production`, and a name that is marked cannot be used.
fn holds_secret(secrets: &Scrubber, text: &str) -> bool {
    let mut copies = secrets.find(text).into_iter().filter_map(|at| text.get(at));
    copies.any(|copy| {
        let whole = copy == text.trim();
        let long = copy.len() >= SHORTEST_INSIDE;
        let is_word = copy.bytes().all(|byte| byte.is_ascii_alphabetic());
        if is_word { whole && long } else { whole || long }
    })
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
