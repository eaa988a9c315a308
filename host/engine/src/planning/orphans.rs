//! What becomes of the records that the program no longer means: removed resources, and the old
//! objects of replacements.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use isoform_model::provider::KeyedProblem;
use isoform_model::record::{Key, Record, Status};
use isoform_model::{Address, Diagnostic};

use super::context::Context;
use super::deletion::{Deletion, Deletions, Effects};
use crate::Operation;

/// What is done with an orphan.
pub(super) enum Removal {
    Delete,
    /// Its record is dropped, for this reason.
    Forget(String),
    /// It stays for a later run, for this reason if not the mode's.
    Withhold(Option<String>),
}

#[derive(Default)]
pub(super) struct Orphans {
    pub(super) all: BTreeMap<Key, (Arc<Record>, Removal)>,
    pub(super) errors: Vec<Diagnostic>,
}

impl Orphans {
    pub(super) fn of(cx: &Context) -> Self {
        let mut orphans = Self::default();
        for record in cx.unwanted() {
            if !(cx.converging && cx.decisions.lack_import(&record)) {
                let removal = removal(cx, &record);
                orphans.all.insert(record.key.clone(), (record, removal));
            }
        }
        orphans.withhold_used(cx);
        orphans.forget_shared(cx);
        orphans
    }

    pub(super) fn get(&self, key: &Key) -> Option<&Removal> {
        self.all.get(key).map(|(_, removal)| removal)
    }

    pub(super) fn deletes(&self, key: &Key) -> bool {
        matches!(self.get(key), Some(Removal::Delete))
    }

    /// Those whose objects are deleted.
    pub(super) fn deleted(&self) -> impl Iterator<Item = &Arc<Record>> {
        let deleted = self.all.values().filter(|(_, removal)| matches!(removal, Removal::Delete));
        deleted.map(|(record, _)| record)
    }

    /// Another record that holds the object `id` of `record`, and that the run does not delete.
    pub(super) fn remaining_owner(
        &self,
        cx: &Context,
        record: &Record,
        id: &str,
    ) -> Option<Address> {
        let mut owners = cx.state.other_owners(record, id).into_iter();
        owners.find(|other| !self.deletes(&other.key)).map(|other| other.address.clone())
    }

    /// Whether the run leaves the record and its edges as they are.
    pub(super) fn is_frozen(&self, cx: &Context, record: &Record) -> bool {
        match (self.get(&record.key), cx.decisions.get(&record.address)) {
            (Some(removal), _) => matches!(removal, Removal::Withhold(_)),
            (None, Some(decision)) => decision.withheld,
            (None, None) => !cx.decisions.incomplete.iter().any(|at| at.contains(&record.address)),
        }
    }

    /// Two records hold one object after a move that a run did not finish.
    fn forget_shared(&mut self, cx: &Context) {
        let single = self.deleted().filter(|record| record.object.members.is_empty());
        let shared = single.filter_map(|record| {
            let owner = self.remaining_owner(cx, record, &record.object.id)?;
            let removal = Removal::Forget(format!("`{owner}` manages its object too"));
            Some((record.key.clone(), (record.clone(), removal)))
        });
        self.all.extend(shared.collect::<Vec<_>>());
    }

    /// Withholds the deletes of what providers find in use, if no step of the run can change
    /// that, and returns a warning for each. Otherwise the apply finds out.
    pub(super) fn spare_in_use(
        &mut self,
        cx: &Context,
        deletions: &mut Deletions,
    ) -> Vec<Diagnostic> {
        let is_in_use = |(deletion, effects): &(Deletion, Effects)| {
            deletion.ids().all(|id| effects.in_use.iter().any(|used| used.key == id))
        };
        let writes = cx.decisions.iter().any(|decision| decision.effective() != Operation::Same);
        if writes || !deletions.values().all(is_in_use) {
            return Vec::new();
        }
        let spare = |(key, (deletion, effects)): (Key, (Deletion, Effects))| {
            let (record, why) = (deletion.record, why_in_use(&effects.in_use));
            let warning = still_in_use(&record.address, Some(&why));
            self.all.insert(key, (record, Removal::Withhold(Some(why))));
            warning
        };
        let warnings = std::mem::take(deletions).into_iter().map(spare).collect();
        self.withhold_used(cx);
        warnings
    }

    /// Keeps whatever is used by a record that the run leaves as it is.
    fn withhold_used(&mut self, cx: &Context) {
        let mut staying = cx.state.all();
        staying.retain(|record| record.status != Status::Gone && self.is_frozen(cx, record));
        let mut unselected: BTreeMap<Address, BTreeSet<Address>> = BTreeMap::new();
        while let Some(user) = staying.pop() {
            for key in &user.dependencies {
                let Some((record, removal)) = self.all.get_mut(key) else { continue };
                let removed = !cx.decisions.has(&record.address);
                if removed && !cx.options.targets.is_empty() && !cx.options.selects(&user.address) {
                    let users = unselected.entry(record.address.clone()).or_default();
                    users.insert(user.address.clone());
                }
                if matches!(removal, Removal::Delete) {
                    *removal = Removal::Withhold(Some(format!("`{}` still uses it", user.address)));
                    staying.push(record.clone());
                }
            }
        }
        self.errors.extend(unselected.iter().map(|(address, users)| needs_users(address, users)));
    }
}

fn removal(cx: &Context, record: &Record) -> Removal {
    let successor = cx.decisions.get(&record.address).map(|decision| &decision.draft);
    let can_pass_on = record.place.target().is_shared() && record.object.members.is_empty();
    match cx.claimant(&record.place, &record.object.id) {
        _ if record.status == Status::Gone => Removal::Forget("it no longer exists".into()),
        Some(claimant) if can_pass_on => {
            Removal::Forget(format!("`{}` manages its object now", claimant.draft.address))
        }
        _ if !cx.may_delete() => Removal::Withhold(None),
        _ if cx.revision.is_some_and(|it| it.is_imported_since(record)) => {
            Removal::Forget("it was imported, so a rollback leaves its object in place".into())
        }
        _ if successor.unwrap_or(record).metadata.retain => {
            Removal::Forget("`retainOnDelete` leaves its object in place".into())
        }
        _ => Removal::Delete,
    }
}

pub(crate) fn why_in_use(in_use: &[KeyedProblem]) -> String {
    let lines = in_use.iter().map(|used| format!("{}: {}", used.key, used.problem.message));
    lines.collect::<Vec<_>>().join("\n")
}

/// The warning for a delete that is left to a later run.
pub(crate) fn still_in_use(address: &Address, why: Option<&String>) -> Diagnostic {
    let why = why.map(|why| format!("\n{why}")).unwrap_or_default();
    let message = format!("its old object is still in use, so a later run deletes it{why}");
    Diagnostic::warning(message).about(address)
}

/// The error for a delete whose users the run leaves as they are.
pub(super) fn needs_users(address: &Address, users: &BTreeSet<Address>) -> Diagnostic {
    let users = users.iter().map(|user| format!("`{user}`")).collect::<Vec<_>>().join(", ");
    Diagnostic::error(format!("it cannot be deleted without those that use it: {users}"))
        .with_help("select them too")
        .about(address)
}
