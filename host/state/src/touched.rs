//! What a run did to each resource. It is worked out from the journal, so that it is known of a
//! run that was killed too.

use std::collections::{BTreeMap, HashMap};

use isoform_model::Address;
use isoform_model::pairing::{Pair, pairs};
use isoform_model::record::{Health, Key, Member, Status};
use isoform_model::state::{Change, Intent, State};
use serde::{Deserialize, Serialize};

/// What a run did to one resource.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Touched {
    /// The resource.
    pub address: Address,
    /// What was done.
    pub action: Action,
    /// Its former address, if the run renamed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<Address>,
    /// The write was refused, was cut off, or never became ready.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub failed: bool,
}

/// What can be done to a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    /// Its object was made.
    Create,
    /// It got a record for an object that was there already.
    Import,
    /// It changed in place.
    Update,
    /// It got another object.
    Replace,
    /// Its object was deleted.
    Delete,
    /// Its record was dropped, and no object was touched.
    Forget,
    /// It got another address, and nothing else.
    Rename,
    /// What had changed outside was recorded.
    Refresh,
    /// An object that an earlier run had replaced or dropped was deleted.
    CleanUp,
}

impl Action {
    /// "created"
    pub fn done(self) -> &'static str {
        match self {
            Self::Create => "created",
            Self::Import => "imported",
            Self::Update => "updated",
            Self::Replace => "replaced",
            Self::Delete => "deleted",
            Self::Forget => "forgotten",
            Self::Rename => "renamed",
            Self::Refresh => "refreshed",
            Self::CleanUp => "cleaned up",
        }
    }
}

/// "2 created, 1 incomplete"
pub(crate) fn in_words(touched: &[Touched]) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    for it in touched {
        let words = if it.failed { "incomplete" } else { it.action.done() };
        *counts.entry((it.failed, words)).or_default() += 1;
    }
    let parts: Vec<_> = counts.iter().map(|((_, what), count)| format!("{count} {what}")).collect();
    if parts.is_empty() { "no resource changed".into() } else { parts.join(", ") }
}

/// The writes that a journal announces, by the key of their record.
#[derive(Clone, Default)]
pub(crate) struct Writes(HashMap<Key, Write>);

#[derive(Clone, Default)]
struct Write {
    address: Address,
    creates: bool,
    updates: bool,
    deletes: bool,
    /// Whether the record was stored or dropped after the last announcement.
    has_result: bool,
}

impl Writes {
    /// Takes note of an entry that `state` has just taken in.
    pub(crate) fn note(&mut self, state: &State, changes: &[Change]) {
        for change in changes {
            let key = match change {
                Change::OpenIntent(key, intent) => {
                    self.announce(state, key, intent);
                    continue;
                }
                Change::PutRecord(record) => &record.key,
                Change::DropRecord(key) => key,
                _ => continue,
            };
            self.0.get_mut(key).into_iter().for_each(|write| write.has_result = true);
        }
    }

    fn announce(&mut self, state: &State, key: &Key, intent: &Intent) {
        let intended = intent.as_create().map(|(record, _)| record);
        let Some(record) = intended.as_ref().or(state.records.get(key)) else { return };
        let write = self.0.entry(key.clone()).or_default();
        (write.address, write.has_result) = (record.address.clone(), false);
        match intent {
            Intent::Create { .. } => write.creates = true,
            Intent::Update { .. } => write.updates = true,
            Intent::Delete => write.deletes = true,
        }
    }

    /// What the run that led from `before` to `after` did, by address.
    pub(crate) fn touched(&self, before: &State, after: &State) -> Vec<Touched> {
        let mut by_address = HashMap::<_, Vec<_>>::new();
        for (key, write) in &self.0 {
            by_address.entry(&write.address).or_default().push((key, write));
        }
        let mut pairs = pairs(before, after);
        by_address.keys().for_each(|address| _ = pairs.entry(address).or_default());
        let touch = |(address, pair): (&Address, Pair<'_>)| {
            let writes = by_address.get(address).map_or(&[][..], Vec::as_slice);
            let action = written(pair, writes).or_else(|| recorded(pair, before));
            let failed = writes.iter().any(|(key, write)| write.failed(key, after));
            Some(Touched { failed, ..touched(pair, address, action)? })
        };
        pairs.into_iter().filter_map(touch).collect()
    }
}

impl Write {
    fn failed(&self, key: &Key, after: &State) -> bool {
        let record = after.records.get(key).filter(|record| record.status != Status::Gone);
        let is_as_asked = match self.creates || self.updates {
            true => record.is_some_and(|record| record.health != Health::Unready),
            // Members that are still in use stay, which is no failure.
            false => record.is_none_or(|record| record.status == Status::Dropped),
        };
        !self.has_result || !is_as_asked || after.intents.contains_key(key)
    }
}

/// What putting `after` in the place of `before` does to the records, by address.
pub(crate) fn replaced(before: &State, after: &State) -> Vec<Touched> {
    let touch = |(address, pair): (&Address, Pair<'_>)| {
        let is_edited = pair.old.zip(pair.new).is_some_and(|(old, new)| {
            let (old, new) = (old.as_declared(), new.as_declared());
            !old.inputs.same_data(&new.inputs) || !same_members(&old.members, &new.members)
        });
        let action = recorded(pair, before).filter(|action| *action != Action::Refresh);
        touched(pair, address, action.or(is_edited.then_some(Action::Update)))
    };
    pairs(before, after).into_iter().filter_map(touch).collect()
}

fn touched(pair: Pair<'_>, address: &Address, action: Option<Action>) -> Option<Touched> {
    let moved_from = pair.moved_from();
    let action = action.or(moved_from.as_ref().map(|_| Action::Rename))?;
    Some(Touched { address: address.clone(), action, moved_from, failed: false })
}

/// What the writes to one address amount to.
fn written(Pair { old, .. }: Pair<'_>, writes: &[(&Key, &Write)]) -> Option<Action> {
    let old = old.filter(|old| old.status != Status::Gone);
    let is_old = |key: &Key| old.is_some_and(|old| old.key == *key);
    let deletes_old = writes.iter().any(|(key, write)| write.deletes && is_old(key));
    if let Some((key, _)) = writes.iter().find(|(_, write)| write.creates) {
        let replaces = deletes_old || (old.is_some() && !is_old(key));
        return Some(if replaces { Action::Replace } else { Action::Create });
    }
    if writes.iter().any(|(_, write)| write.updates) {
        return Some(Action::Update);
    }
    (!writes.is_empty()).then_some(if deletes_old { Action::Delete } else { Action::CleanUp })
}

/// What happened to a record whose object was not written to.
fn recorded(Pair { old, new }: Pair<'_>, before: &State) -> Option<Action> {
    match (old, new) {
        (None, None) => None,
        // An earlier run was cut off while it made the object.
        (_, Some(new)) if before.intents.get(&new.key).and_then(Intent::as_create).is_some() => {
            Some(Action::Refresh)
        }
        (None, Some(_)) => Some(Action::Import),
        (Some(_), None) => Some(Action::Forget),
        (Some(old), Some(new)) if old.key != new.key => Some(Action::Replace),
        (Some(old), Some(new)) => {
            let is_same = old.status == new.status
                && old.object.inputs.same_data(&new.object.inputs)
                && same_members(&old.object.members, &new.object.members);
            (!is_same).then_some(Action::Refresh)
        }
    }
}

fn same_members(old: &[Member], new: &[Member]) -> bool {
    let same = |(a, b): (&Member, &Member)| a.id == b.id && a.inputs.same_data(&b.inputs);
    old.len() == new.len() && old.iter().zip(new).all(same)
}

/// Whether a run did more than record what it read and delete what earlier runs left over.
pub(crate) fn is_change(touched: &[Touched], before: &State, after: &State) -> bool {
    let is_change = |it: &Touched| {
        it.moved_from.is_some() || !matches!(it.action, Action::Refresh | Action::CleanUp)
    };
    let is_empty = |state: &State| state.outputs.as_map().is_none_or(|map| map.is_empty());
    let same_outputs =
        before.outputs.same_data(&after.outputs) || (is_empty(before) && is_empty(after));
    !same_outputs || touched.iter().any(is_change)
}
