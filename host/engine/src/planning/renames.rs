//! Renames that the program does not declare.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use isoform_model::record::{Record, Status};
use isoform_model::{Address, Diagnostic, Map, Value};

use super::leftovers::unwanted;
use super::{Decision, Notes};
use crate::Operation;
use crate::run::Run;

/// The current records whose addresses have left the program.
fn removed(run: &Run, notes: &Notes) -> Vec<Arc<Record>> {
    let declared: HashSet<&Address> = notes.order.iter().collect();
    let mut records = unwanted(run, notes);
    records.retain(|it| it.status == Status::Current && !declared.contains(&it.address));
    records
}

/// The steps of the addresses that the state does not know.
fn added<'a>(run: &Run, notes: &'a Notes) -> impl Iterator<Item = &'a Decision> {
    let new = notes.order.iter().filter(|address| !run.ledger.knows(address));
    new.filter_map(|address| Some(&**notes.decisions.get(address)?))
}

fn is_same_type(old: &Record, new: &Decision) -> bool {
    old.package == new.draft.package
        && new.session.same_type(&old.object.kind, &new.draft.object.kind)
}

/// Removed addresses whose very object a new address declares: renames, in all but name.
pub(super) fn evident(run: &Run, notes: &Notes) -> Vec<(Address, Address)> {
    let removed = removed(run, notes);
    let mut removed: HashMap<_, _> =
        removed.iter().map(|record| ((&record.place, &record.metadata.claims), record)).collect();
    let named = added(run, notes).filter(|decision| !decision.draft.metadata.claims.is_empty());
    named
        .filter_map(|decision| {
            let draft = &decision.draft;
            let old = removed.remove(&(&draft.place, &draft.metadata.claims))?;
            is_same_type(old, decision).then(|| (old.address.clone(), draft.address.clone()))
        })
        .collect()
}

/// Errors for what looks like a rename of something that no name identifies, such as a password.
/// Guessing either way could be wrong: one rotates the password, the other gives it to a stranger.
pub(super) fn suspected(run: &Run, notes: &Notes) -> Vec<Diagnostic> {
    let is_guarded = |decision: &&Decision| {
        let described = decision.session.resource(&decision.draft.object.kind);
        decision.operation == Operation::Create && described.is_ok_and(|it| it.guard_renames)
    };
    let added: Vec<&Decision> = added(run, notes).filter(is_guarded).collect();
    if added.is_empty() {
        return Vec::new();
    }
    let released =
        |old: &Record| run.options.allow_data_loss.iter().any(|it| it.contains(&old.address));
    let suspicion = |old: &Arc<Record>| {
        let new = added.iter().find(|new| {
            is_same_type(old, new)
                && !old.address.differs_only_in_keys(&new.draft.address)
                && is_alike(&old.object.inputs, &new.draft.object.inputs)
        })?;
        let old = &old.address;
        let message = format!("it is new, and much like `{old}`, which is no longer declared");
        let help = format!(
            "if it was renamed, add `options: {{movedFrom: {old}}}`\n\
             if not, pass `--allow-data-loss '{old}'`"
        );
        Some(new.blame.at("", Diagnostic::error(message).with_help(help)))
    };
    removed(run, notes).iter().filter(|old| !released(old)).filter_map(suspicion).collect()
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
