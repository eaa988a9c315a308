//! Renames that the program does not declare.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use isoform_model::record::{Record, Status};
use isoform_model::{Address, Diagnostic, Map, Value};

use super::Decision;
use super::context::Context;
use crate::Operation;
use crate::plan::names;

/// The current records whose addresses have left the program.
fn removed(cx: &Context) -> Vec<Arc<Record>> {
    let declared: HashSet<&Address> = cx.decisions.order.iter().collect();
    let mut records = cx.unwanted();
    records.retain(|it| it.status == Status::Current && !declared.contains(&it.address));
    records
}

/// The steps of the addresses that the state does not know.
fn added<'a>(cx: &'a Context) -> impl Iterator<Item = &'a Decision> {
    let new = cx.decisions.order.iter().filter(|address| !cx.state.knows(address));
    new.filter_map(|address| Some(&**cx.decisions.get(address)?))
}

fn is_same_type(old: &Record, new: &Decision) -> bool {
    old.package == new.draft.package
        && new.provider.same_type(&old.object.kind, &new.draft.object.kind)
}

/// Removed addresses whose very object a new address declares: renames, in all but name.
pub(super) fn evident(cx: &Context) -> Vec<(Address, Address)> {
    let removed = removed(cx);
    let mut removed: HashMap<_, _> =
        removed.iter().map(|record| ((&record.place, &record.metadata.claims), record)).collect();
    let named = added(cx).filter(|decision| !decision.draft.metadata.claims.is_empty());
    let renames = named.filter_map(|decision| {
        let draft = &decision.draft;
        let old = removed.remove(&(&draft.place, &draft.metadata.claims))?;
        is_same_type(old, decision).then(|| (old.address.clone(), draft.address.clone()))
    });
    renames.collect()
}

/// Errors for what looks like a rename of something that no name identifies, such as a password.
/// Guessing either way could be wrong: one rotates the password, the other gives it to a stranger.
pub(super) fn suspected(cx: &Context) -> Vec<Diagnostic> {
    let is_guarded = |decision: &&Decision| {
        let described = decision.provider.resource(&decision.draft.object.kind);
        decision.operation == Operation::Create && described.is_ok_and(|it| it.guard_renames)
    };
    let added: Vec<&Decision> = added(cx).filter(is_guarded).collect();
    if added.is_empty() {
        return Vec::new();
    }
    let released = |old: &Record| names(&cx.options.allow_data_loss, &old.address);
    let suspicion = |old: &Arc<Record>| {
        let alike = added.iter().filter(|new| {
            is_same_type(old, new)
                && !old.address.differs_only_in_keys(&new.draft.address)
                && is_alike(&old.object.inputs, &new.draft.object.inputs)
        });
        let old = &old.address;
        let new = alike.min_by_key(|new| renamed_part(old, &new.draft.address).len())?;
        let former = match renamed_part(old, &new.draft.address) {
            keyed if keyed.contains('[') => format!("'{keyed}'"),
            plain => plain.to_owned(),
        };
        let message = format!("it is new, and much like `{old}`, which is no longer declared");
        let help = format!(
            "if it was renamed, add `options: {{movedFrom: {former}}}`\n\
             if not, pass `--allow-data-loss '{old}'`"
        );
        Some(new.error("", message, help))
    };
    removed(cx).iter().filter(|old| !released(old)).filter_map(suspicion).collect()
}

/// What `movedFrom` must list to make `old` into `new`: `users` for `users[ann]` and `people[ann]`.
fn renamed_part<'a>(old: &'a Address, new: &Address) -> &'a str {
    let mut splits = old.as_str().match_indices('[').map(|(at, _)| old.as_str().split_at(at));
    splits.find(|(_, keyed)| new.as_str().ends_with(keyed)).map_or(old.as_str(), |(name, _)| name)
}

/// Whether at most half of the properties are known to differ.
fn is_alike(old: &Value, new: &Value) -> bool {
    let keys = [old, new].into_iter().filter_map(Value::as_map).flat_map(Map::iter);
    let keys: HashSet<&str> = keys.map(|(key, _)| key).collect();
    let differs = |key: &&&str| match (old.field(key), new.field(key)) {
        (Some(old), Some(new)) => !new.has_unknown() && !old.same_data(new),
        _ => true,
    };
    2 * keys.iter().filter(differs).count() <= keys.len()
}
