//! Encrypting in earlier revisions what has since become secret.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use isoform_model::record::{Metadata, Object, Record};
use isoform_model::state::State;
use isoform_model::{Address, Diagnostic, Scrubber, Value};

use crate::draft::Draft;
use crate::error::{ReadError, Result};
use crate::format::commit::Commit;
use crate::format::pack::Packs;
use crate::format::revision::Revision;
use crate::load::Unfinished;
use crate::log::{self, History};
use crate::{LockRequest, Stack};

/// The secrets of a state, each with its place.
pub(crate) fn secrets_of(state: &State) -> HashSet<(String, String)> {
    let mut found = HashSet::new();
    for (place, value) in places(state) {
        value.visit_secrets(&mut |secret| _ = found.insert((place.clone(), secret.to_owned())));
    }
    found
}

/// The values that come from the stack file or a provider, each with the key of its owner.
fn places(state: &State) -> impl Iterator<Item = (String, &Value)> {
    let records = state.records_and_intended().flat_map(|record| {
        let Object { id, inputs, outputs, members, .. } = &record.object;
        let declared = record.declared.as_deref();
        let members = members.iter().chain(declared.into_iter().flat_map(|it| &it.members));
        let inputs =
            members.map(|it| &it.inputs).chain(declared.map(|it| &it.inputs)).chain([inputs]);
        let values = inputs.chain([id.value(), outputs]);
        values.map(|value| (record.key.to_string(), value))
    });
    let providers = state.providers.iter().map(|(id, it)| (id.to_string(), &it.config));
    // Not the plain ones: a config value is plain even when it has moved into a secret field.
    let config = state.config.deployed.iter().filter(|(_, it)| it.value.has_secret());
    let config = config.map(|(key, it)| (format!("config.{key}"), &it.value));
    records.chain(providers).chain(config).chain([(String::new(), &state.outputs)])
}

/// Has the secrets of a state scrubbed from the message of `request`.
pub(crate) fn keep_out_of_message(state: &State, request: &LockRequest) {
    if request.message.is_some() {
        state.add_secrets_to(&request.scrubber);
    }
}

/// The secrets of the states that the history has not been searched for: those that killed runs
/// left, and the newest. A secret counts even if a later one of them does not have it any more.
pub(crate) struct Concealer<'a> {
    runs: &'a [Unfinished],
    /// Oldest first.
    secrets: Vec<Secrets<'a>>,
}

impl<'a> Concealer<'a> {
    pub(crate) fn new(runs: &'a [Unfinished], newest: &'a State) -> Self {
        let earlier = runs.iter().map(|run| &run.state).filter(|it| it.serial != newest.serial);
        Self { runs, secrets: earlier.chain([newest]).map(Secrets::of).collect() }
    }

    /// Stores anew each snapshot of `stack` in `draft` that holds a secret in the clear. The old
    /// ones go with the commit. So must their packs, which takes all snapshots that have any.
    async fn conceal_snapshots(&self, draft: &mut Draft<'_>, stack: &Stack) -> Result<()> {
        let (history, mut packs) = (draft.commit.history.clone(), Packs::default());
        let mut exposing = Vec::new();
        for revision in &history {
            let stored = readable(stack.load_next(revision, &mut packs).await)?;
            exposing.push(stored.is_some_and(|stored| self.concealed(stored.clone()) != stored));
        }
        let has_packs = |revision: &Revision| !revision.snapshot.packs.is_empty();
        let repacks = history.iter().zip(&exposing).any(|(it, exposes)| *exposes && has_packs(it));
        if repacks {
            draft.drop_packs()?;
        }
        for (at, revision) in history.iter().enumerate() {
            if (exposing[at] || repacks && has_packs(revision))
                && let Some(stored) = readable(stack.load_next(revision, &mut packs).await)?
            {
                draft.commit.history[at] = draft.store(revision, &self.concealed(stored)).await?;
            }
        }
        Ok(())
    }

    /// Adds the killed runs to `draft`, and masks the secrets in all its messages. Returns a warning
    /// for each damaged page that the log loses by being written anew.
    pub(crate) async fn conceal_log(&self, draft: &mut Draft<'_>) -> Result<Vec<Diagnostic>> {
        let concealed = |Unfinished { entry, state }: &Unfinished| Unfinished {
            entry: entry.clone(),
            state: self.concealed(state.clone()),
        };
        draft.add_unfinished(&Vec::from_iter(self.runs.iter().map(concealed))).await?;
        let store = draft.destination();
        let Commit { history, log, guards, .. } = &mut draft.commit;
        self.mask(guards.freeze.as_mut_slice());
        self.mask(history);
        self.mask(&mut log.entries);
        if !log.has_paged_messages() {
            return Ok(Vec::new());
        }
        let read = log::read(store, log, 1..=u64::MAX).await;
        let History { mut revisions, warnings } = read.map_err(|why| why.explain("the log"))?;
        if !self.mask(&mut revisions) {
            return Ok(Vec::new());
        }
        draft.replace_log(revisions);
        Ok(warnings)
    }

    /// `state` with all marked that is secret in a later one.
    pub(crate) fn concealed(&self, state: State) -> State {
        let serial = state.serial;
        let later = self.secrets.iter().filter(|secrets| secrets.present.serial > serial);
        later.fold(state, |state, secrets| secrets.concealed(state))
    }

    /// Masks the secrets in their messages. Returns whether there were any.
    pub(crate) fn mask(&self, entries: &mut [Revision]) -> bool {
        let mut found = false;
        for message in entries.iter_mut().filter_map(|entry| entry.message.as_mut()) {
            for Secrets { texts, .. } in &self.secrets {
                let masked = texts.scrub(message).into_owned();
                found |= masked != *message;
                *message = masked;
            }
        }
        found
    }
}

/// A revision that cannot be read must not keep the present one from being stored.
fn readable(loaded: Result<State, ReadError>) -> Result<Option<State>> {
    match loaded {
        Err(ReadError::Backend(error)) => Err(error),
        loaded => Ok(loaded.ok()),
    }
}

/// Takes the killed `runs` into `draft`, and conceals in all that `stack` has stored what is secret
/// in their states or in the `newest`. Returns warnings.
pub(crate) async fn in_history(
    draft: &mut Draft<'_>,
    runs: &[Unfinished],
    newest: &State,
    stack: &Stack,
) -> Result<Vec<Diagnostic>> {
    let concealer = Concealer::new(runs, newest);
    concealer.conceal_snapshots(draft, stack).await?;
    concealer.conceal_log(draft).await
}

/// A state that is to be restored or imported, with all marked that the killed `runs` have made
/// secret. It may come from a snapshot, in which they did not get to conceal it.
pub(crate) fn after_runs(runs: &[Unfinished], state: State) -> State {
    runs.iter().fold(state, |state, run| Secrets::of(&run.state).concealed(state))
}

struct Secrets<'a> {
    present: &'a State,
    by_address: HashMap<&'a Address, &'a Arc<Record>>,
    texts: Scrubber,
    /// What the present state has in the clear, such as a name that is also a Secret's user.
    public: HashSet<String>,
}

impl<'a> Secrets<'a> {
    fn of(present: &'a State) -> Self {
        let (texts, mut public) = (Scrubber::default(), HashSet::new());
        for (_, value) in places(present) {
            texts.learn(value);
            value.visit_strings(&mut |text, secret| {
                public.extend((!secret).then(|| text.to_owned()));
            });
        }
        let by_address = present.records.values().map(|it| (&it.address, it)).collect();
        Self { present, by_address, texts, public }
    }

    /// Marks what stands where a secret stands now, and copies of a secret anywhere.
    fn concealed(&self, mut state: State) -> State {
        for record in state.records.values_mut().map(Arc::make_mut) {
            self.conceal_record(record);
        }
        state.outputs.conceal_like(&self.present.outputs);
        state.config.conceal_like(&self.present.config);
        let is_copy = |text: &str| !self.public.contains(text) && self.texts.is_in(text);
        state.values_mut().for_each(|value| value.conceal_strings(&is_copy));
        state
    }

    fn conceal_record(&self, record: &mut Record) {
        record.metadata.imported.take_if(|id| self.texts.is_in(id));
        // By address too, since a new secret often replaces the resource.
        let successor = self.by_address.get(&record.address).copied();
        let now = self.present.records.get(&record.key).or(successor);
        // A provider makes these keys from inputs, unless they are secret.
        let is_public = |key: &String| {
            let is_kept =
                |metadata: &Metadata| metadata.claims.contains(key) || metadata.locks.contains(key);
            !self.texts.is_in(key) || now.is_some_and(|now| is_kept(&now.metadata))
        };
        record.metadata.claims.retain(is_public);
        record.metadata.locks.retain(is_public);
        let Some(now) = now else { return };
        record.object.outputs.conceal_like(&now.object.outputs);
        record.conceal_inputs_like(&now.object);
    }
}
