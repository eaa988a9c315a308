//! What becomes of the records that the program no longer means.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use isoform_model::record::{Key, Record, Standing};
use isoform_model::{Address, Diagnostic};

use super::{Decision, Notes};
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
    /// By address: the records that hold a name that its new object wants.
    pub(crate) clashes: HashMap<Address, Vec<Key>>,
    /// The first of each pair must wait until the second is out of its way.
    pub(crate) after: BTreeSet<(Address, Address)>,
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

/// Removed addresses whose very object a new address declares: renames, in all but name.
pub(super) fn renames(
    run: &Run,
    notes: &Notes,
    unwanted: &[Arc<Record>],
) -> Vec<(Address, Address)> {
    let declared: HashSet<&Address> = notes.order.iter().collect();
    let removed = unwanted.iter().filter(|record| {
        record.standing == Standing::Current && !declared.contains(&record.address)
    });
    let mut removed: HashMap<_, _> = removed.map(|r| ((&r.place, &r.terms.claims), r)).collect();
    let new = notes.order.iter().filter_map(|address| notes.decisions.get(address));
    let new =
        new.filter(|d| !d.draft.terms.claims.is_empty() && !run.ledger.knows(&d.draft.address));
    new.filter_map(|decision| {
        let draft = &decision.draft;
        let old = removed.remove(&(&draft.place, &draft.terms.claims))?;
        (old.package == draft.package
            && decision.session.same_type(&old.object.kind, &draft.object.kind))
        .then(|| (old.address.clone(), draft.address.clone()))
    })
    .collect()
}

impl Leftovers {
    pub(super) fn of(run: &Run, notes: &Notes, unwanted: Vec<Arc<Record>>) -> Self {
        let mut claimed: HashMap<_, &Decision> = HashMap::new();
        for decision in notes.decisions.values().filter(|decision| !decision.withheld) {
            let place = &decision.draft.place;
            let keys = decision
                .draft
                .terms
                .claims
                .iter()
                .map(|name| (&place.cluster, &place.target, name));
            claimed.extend(keys.map(|key| (key, &**decision)));
        }
        let mut leftovers = Self::default();
        for record in unwanted {
            let place = &record.place;
            let claimant = |name| claimed.get(&(&place.cluster, &place.target, name)).copied();
            let heir = claimant(&record.object.id).filter(|_| place.cluster.is_some());
            let fate = fate(run, notes, &record, heir);
            for name in &record.terms.claims {
                claimant(name)
                    .iter()
                    .for_each(|by| leftovers.note_clash(notes, by, name, &record, &fate));
            }
            leftovers.fates.insert(record.key.clone(), (record.clone(), fate));
        }
        leftovers.hold_back(run, notes);
        leftovers.clear_the_way(run, notes);
        leftovers.protect(run, notes);
        leftovers
    }

    fn note_clash(
        &mut self,
        notes: &Notes,
        claimant: &Decision,
        name: &str,
        holder: &Record,
        fate: &Fate,
    ) {
        let address = &claimant.draft.address;
        if notes.decisions.contains_key(&holder.address) {
            self.after.insert((address.clone(), holder.address.clone()));
        }
        // On a cluster, claiming an object's id takes the object over. Other names must be free.
        let is_id = holder.object.id == name || holder.object.members.iter().any(|m| m.id == name);
        let in_the_way = match holder.place.cluster {
            Some(_) => !is_id,
            None => holder.package == claimant.draft.package,
        };
        if !in_the_way || holder.standing == Standing::Gone || claimant.operation == Operation::Same
        {
            return;
        }
        if matches!(fate, Fate::Delete) {
            self.clashes.entry(address.clone()).or_default().push(holder.key.clone());
        } else {
            let message = format!("it wants a name that the old `{}` still holds", holder.address);
            let help = "give it another name, or let the old one be deleted";
            self.errors.push(claimant.blame.at("", Diagnostic::error(message).with_help(help)));
        }
    }

    /// Keeps whatever is used by a record that the run leaves as it is.
    fn hold_back(&mut self, run: &Run, notes: &Notes) {
        let mut staying = run.ledger.all();
        staying.retain(|record| record.standing != Standing::Gone && self.is_frozen(notes, record));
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

    fn is_frozen(&self, notes: &Notes, record: &Record) -> bool {
        match self.fates.get(&record.key) {
            Some((_, fate)) => matches!(fate, Fate::Withheld(_)),
            None => match notes.decisions.get(&record.address) {
                Some(decision) => decision.withheld,
                None => !notes.incomplete.iter().any(|group| group.contains(&record.address)),
            },
        }
    }

    /// Orders each early delete after the steps that stop using its object.
    fn clear_the_way(&mut self, run: &Run, notes: &Notes) {
        for decision in notes.order.iter().filter_map(|address| notes.decisions.get(address)) {
            let address = &decision.draft.address;
            let own =
                decision.live().filter(|_| decision.effective() == Operation::DeleteThenCreate);
            let clashes = self.clashes.get(address).into_iter().flatten().cloned();
            let mut queue: Vec<Key> =
                own.map(|old| old.key.clone()).into_iter().chain(clashes).collect();
            let (mut seen, mut frozen) = (HashSet::new(), BTreeSet::new());
            while let Some(key) = queue.pop() {
                for user in
                    run.ledger.users(&key).into_iter().filter(|u| seen.insert(u.key.clone()))
                {
                    let theirs = notes.decisions.get(&user.address);
                    let victim =
                        user.standing == Standing::Current && theirs.is_some_and(|d| d.victim);
                    if self.is_frozen(notes, &user) {
                        frozen.insert(format!("`{}`", user.address));
                    } else if victim || self.fates.contains_key(&user.key) {
                        queue.push(user.key.clone());
                    }
                    if theirs.is_some() && !victim {
                        self.after.insert((address.clone(), user.address.clone()));
                    }
                }
            }
            self.errors.extend((!frozen.is_empty()).then(|| in_use(address, &frozen)));
        }
    }

    fn protect(&mut self, run: &Run, notes: &Notes) {
        let replaced = notes.decisions.values().filter(|decision| decision.effective().replaces());
        for decision in replaced {
            if decision.draft.terms.protect || decision.live().is_some_and(|old| old.terms.protect)
            {
                self.errors.push(decision.blame.at("options.protect", protected("replaced")));
            }
        }
        for (record, fate) in self.fates.values() {
            let current = run.ledger.current(&record.address);
            let decision = notes.decisions.get(&record.address);
            let guarded = match record.standing {
                Standing::Current => {
                    record.terms.protect && !decision.is_some_and(|d| d.operation.replaces())
                }
                // The program can no longer lift its protection but through its successor's.
                Standing::Left => current.as_deref().unwrap_or(record).terms.protect,
                Standing::Gone | Standing::Doomed | Standing::Dropped => false,
            };
            let goes = matches!(fate, Fate::Delete)
                || (matches!(fate, Fate::Forget(_)) && record.terms.retain);
            if guarded && goes {
                self.errors.push(Blame::record(record).at("", protected("deleted")));
            }
        }
    }
}

fn fate(run: &Run, notes: &Notes, record: &Record, heir: Option<&Decision>) -> Fate {
    let successor = notes.decisions.get(&record.address).map(|decision| &decision.draft);
    match heir {
        _ if record.standing == Standing::Gone => Fate::Forget("it no longer exists".into()),
        Some(heir) if record.object.members.is_empty() => {
            Fate::Forget(format!("`{}` manages its object now", heir.draft.address))
        }
        _ if run.options.mode != Mode::Full => Fate::Withheld(None),
        _ if successor.unwrap_or(record).terms.retain => {
            Fate::Forget("`retainOnDelete` leaves its object in place".into())
        }
        _ => Fate::Delete,
    }
}

fn protected(what: &str) -> Diagnostic {
    Diagnostic::error(format!("it would be {what}, but it is protected"))
        .with_help("first run `up` with only `protect: false` changed")
}

fn in_use(address: &Address, users: &BTreeSet<String>) -> Diagnostic {
    let users = users.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
    Diagnostic::error(format!("it cannot be deleted without those that use it: {users}"))
        .with_help("select them too")
        .about(address)
}
