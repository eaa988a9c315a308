//! What becomes of the records that the program no longer means.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use isoform_model::provider::{Action, KeyedProblem};
use isoform_model::record::{Key, Record, Status};
use isoform_model::{Address, Diagnostic};

use super::deletion::{Deletion, Effects};
use super::{Decision, Deletions, Heirs, Notes};
use crate::run::{Blame, Run};
use crate::{Mode, Operation};

/// What is done with a record that is on its way out.
#[derive(Clone)]
pub(crate) enum Fate {
    Delete,
    /// Its record is dropped, for this reason.
    Forget(String),
    /// It stays for a later run, for this reason if not the mode's.
    Withheld(Option<String>),
}

#[derive(Default)]
pub(crate) struct Leftovers {
    /// Those that the run supersedes too.
    pub(crate) fates: BTreeMap<Key, (Arc<Record>, Fate)>,
    pub(crate) errors: Vec<Diagnostic>,
}

/// The records that no step carries on, where the program is known and selected.
pub(super) fn unwanted(run: &Run, notes: &Notes) -> Vec<Arc<Record>> {
    let carried = notes.decisions.values().filter(|d| d.effective() != Operation::Replace);
    let carried: HashSet<&Key> = carried.filter_map(|d| Some(&d.old.as_ref()?.key)).collect();
    let unclear: HashSet<&str> = notes.unclear().map(Address::as_str).collect();
    let is_unclear = |address: &Address| {
        let text = address.as_str();
        let ends = text.match_indices(['/', '[']).map(|(end, _)| end).chain([text.len()]);
        ends.into_iter().any(|end| unclear.contains(&text[..end]))
    };
    let mut records = run.ledger.all();
    records.retain(|record| {
        !carried.contains(&record.key)
            && run.selects(&record.address)
            && !is_unclear(&record.address)
    });
    records
}

impl Leftovers {
    pub(super) fn of(run: &Run, notes: &Notes) -> Self {
        let heirs = Heirs::of(notes);
        let mut leftovers = Self::default();
        let is_new = |record: &Record| run.converging && notes.lacks_import(record);
        for record in unwanted(run, notes).into_iter().filter(|record| !is_new(record)) {
            let place = &record.place;
            let heir = heirs.get(place, &record.object.id).filter(|_| place.cluster.is_some());
            let fate = fate(run, notes, &record, heir);
            leftovers.fates.insert(record.key.clone(), (record.clone(), fate));
        }
        leftovers.hold_back(run, notes);
        leftovers.forget_shared(run);
        leftovers.protect(run, notes);
        for decision in notes.decisions.values().filter(|it| it.effective() == Operation::Update) {
            let protected = protect_members(run, decision, &heirs);
            leftovers.errors.extend(protected.or_else(|| retain_members(decision)));
        }
        let taken_along = super::containers::review(run, notes, &leftovers);
        leftovers.errors.extend(taken_along);
        leftovers
    }

    pub(super) fn deletes(&self, key: &Key) -> bool {
        matches!(self.fates.get(key), Some((_, Fate::Delete)))
    }

    /// Another record that holds the object `id` of `record`, and that the run does not delete.
    pub(super) fn remaining_owner(&self, run: &Run, record: &Record, id: &str) -> Option<Address> {
        let mut owners = run.ledger.other_owners(record, id).into_iter();
        owners.find(|other| !self.deletes(&other.key)).map(|other| other.address.clone())
    }

    /// Two records hold one object after a move that a run did not finish.
    fn forget_shared(&mut self, run: &Run) {
        let single = self.fates.values().map(|(record, _)| record);
        let single = single.filter(|it| self.deletes(&it.key) && it.object.members.is_empty());
        let shared = single.filter_map(|record| {
            let owner = self.remaining_owner(run, record, &record.object.id)?;
            let fate = Fate::Forget(format!("`{owner}` manages its object too"));
            Some((record.key.clone(), (record.clone(), fate)))
        });
        self.fates.extend(shared.collect::<Vec<_>>());
    }

    /// Withholds the deletes of what is in use, if no step of the run can change that, and
    /// returns a warning for each. Otherwise the apply finds out.
    pub(super) fn spare_in_use(
        &mut self,
        run: &Run,
        notes: &Notes,
        deletions: &mut Deletions,
    ) -> Vec<Diagnostic> {
        let is_held = |(deletion, effects): &(Deletion, Effects)| {
            deletion.ids().all(|id| effects.in_use.iter().any(|held| held.key == id))
        };
        let mut operations = notes.decisions.values().map(|decision| decision.effective());
        if operations.any(|it| it != Operation::Same) || !deletions.values().all(is_held) {
            return Vec::new();
        }
        let spare = |(key, (deletion, effects)): (Key, (Deletion, Effects))| {
            let (record, why) = (deletion.record, why_in_use(&effects.in_use));
            let warning = still_in_use(&record.address, Some(&why));
            self.fates.insert(key, (record, Fate::Withheld(Some(why))));
            warning
        };
        let warnings = std::mem::take(deletions).into_iter().map(spare).collect();
        self.hold_back(run, notes);
        warnings
    }

    /// Keeps whatever is used by a record that the run leaves as it is.
    fn hold_back(&mut self, run: &Run, notes: &Notes) {
        let mut staying = run.ledger.all();
        staying.retain(|record| record.status != Status::Gone && self.is_frozen(notes, record));
        let mut blocked: BTreeMap<Address, BTreeSet<String>> = BTreeMap::new();
        while let Some(user) = staying.pop() {
            for key in &user.dependencies {
                let Some((record, fate)) = self.fates.get_mut(key) else { continue };
                let removed = !notes.decisions.contains_key(&record.address);
                if removed && !run.options.targets.is_empty() && !run.selects(&user.address) {
                    let users = blocked.entry(record.address.clone()).or_default();
                    users.insert(format!("`{}`", user.address));
                }
                if matches!(fate, Fate::Delete) {
                    *fate = Fate::Withheld(Some(format!("`{}` still uses it", user.address)));
                    staying.push(record.clone());
                }
            }
        }
        self.errors.extend(blocked.iter().map(|(address, users)| in_use(address, users)));
    }

    /// Whether the run leaves the record and its edges as they are.
    pub(super) fn is_frozen(&self, notes: &Notes, record: &Record) -> bool {
        match self.fates.get(&record.key) {
            Some((_, fate)) => matches!(fate, Fate::Withheld(_)),
            None => match notes.decisions.get(&record.address) {
                Some(decision) => decision.withheld,
                None => !notes.incomplete.iter().any(|group| group.contains(&record.address)),
            },
        }
    }

    fn protect(&mut self, run: &Run, notes: &Notes) {
        let replaced = notes.decisions.values().filter(|decision| decision.effective().replaces());
        for decision in replaced {
            if decision.draft.metadata.protect
                || decision.live().is_some_and(|old| old.metadata.protect)
            {
                self.errors.push(decision.blame.at("options.protect", protected("replaced")));
            }
        }
        for (record, fate) in self.fates.values() {
            let current = run.ledger.current(&record.address);
            // Reported above.
            let is_replaced = notes.decision_on(record).is_some_and(|d| d.effective().replaces());
            let guarded = match record.status {
                Status::Current => record.metadata.protect && !is_replaced,
                // The program can no longer lift its protection but through its successor's.
                Status::Moved => current.as_deref().unwrap_or(record).metadata.protect,
                Status::Gone | Status::Deposed | Status::Dropped => false,
            };
            let goes = matches!(fate, Fate::Delete)
                || (matches!(fate, Fate::Forget(_)) && record.metadata.retain);
            if guarded && goes {
                self.errors.push(Blame::record(record).at("", protected("deleted")));
            }
        }
    }
}

fn fate(run: &Run, notes: &Notes, record: &Record, heir: Option<&Decision>) -> Fate {
    let successor = notes.decisions.get(&record.address).map(|decision| &decision.draft);
    match heir {
        _ if record.status == Status::Gone => Fate::Forget("it no longer exists".into()),
        Some(heir) if record.object.members.is_empty() => {
            Fate::Forget(format!("`{}` manages its object now", heir.draft.address))
        }
        _ if run.options.mode != Mode::Full => Fate::Withheld(None),
        _ if successor.unwrap_or(record).metadata.retain => {
            Fate::Forget("`retainOnDelete` leaves its object in place".into())
        }
        _ => Fate::Delete,
    }
}

fn protect_members(run: &Run, decision: &Decision, heirs: &Heirs) -> Option<Diagnostic> {
    let (draft, old) = (&decision.draft, decision.live()?);
    let deletes = run.options.mode == Mode::Full && !draft.metadata.retain;
    let member = decision.difference.members.iter().find(|member| match member.action {
        Action::Replace => true,
        Action::Delete => deletes && heirs.get(&draft.place, &member.id).is_none(),
        _ => false,
    })?;
    let what = if member.action == Action::Replace { "replaced" } else { "deleted" };
    let message = format!("its {} would be {what}, but it is protected", member.name);
    let error = Diagnostic { message, ..protected(what) };
    (draft.metadata.protect || old.metadata.protect)
        .then(|| decision.blame.at("options.protect", error))
}

/// A member is replaced in its own place, so one that holds data cannot be left there too.
fn retain_members(decision: &Decision) -> Option<Diagnostic> {
    let loses_data = decision.draft.metadata.retain && !decision.details.losses.is_empty();
    let mut members = decision.difference.members.iter();
    let member = members.find(|member| loses_data && member.action == Action::Replace)?;
    let error =
        Diagnostic::error(format!("its {} would be replaced, but it is retained", member.name))
            .with_help("give the successor another name, or remove `retainOnDelete`");
    Some(decision.blame.at("options.retainOnDelete", error))
}

fn protected(what: &str) -> Diagnostic {
    Diagnostic::error(format!("it would be {what}, but it is protected"))
        .with_help("first run `up` with only `protect: false` changed")
}

pub(crate) fn why_in_use(in_use: &[KeyedProblem]) -> String {
    let lines = in_use.iter().map(|held| format!("{}: {}", held.key, held.problem.message));
    lines.collect::<Vec<_>>().join("\n")
}

/// The warning for a delete that is left to a later run.
pub(crate) fn still_in_use(address: &Address, why: Option<&String>) -> Diagnostic {
    let why = why.map(|why| format!("\n{why}")).unwrap_or_default();
    let message = format!("its old object is still in use, so a later run deletes it{why}");
    Diagnostic::warning(message).about(address)
}

pub(super) fn in_use(address: &Address, users: &BTreeSet<String>) -> Diagnostic {
    let users = users.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
    Diagnostic::error(format!("it cannot be deleted without those that use it: {users}"))
        .with_help("select them too")
        .about(address)
}
