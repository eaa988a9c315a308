//! Clearing the way: what must be deleted before a step, because it holds the step's name or
//! uses something that does.
//!
//! A step first waits for the users of what it deletes to move on. A user that itself follows the
//! step cannot, so if it is tied to the object and due for replacement, it is deleted first too.
//! If it stays, what it uses stays until the end of the run wherever that is possible.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use isoform_model::record::{Key, Record, Status};
use isoform_model::{Address, Diagnostic};

use super::leftovers::{Leftovers, in_use};
use super::ties::{is_tied, mentions};
use super::{Decision, Fate, Heirs, Notes};
use crate::Operation;
use crate::run::Run;

/// The records that go before one step.
#[derive(Default)]
pub(crate) struct Way {
    /// Its old object and the users of that, if it does delete first.
    pub(crate) own: Vec<Key>,
    /// The holders of its names and their users.
    pub(crate) names: Vec<Key>,
}

/// A record that would go before a step, although one that does not still names it.
pub(super) struct Held {
    pub(super) step: Address,
    pub(super) leaver: Arc<Record>,
    /// Why it would go: it depends on this.
    pub(super) used: Record,
    /// The resource that lets go of it, if the step can wait for that.
    pub(super) holder: Option<Address>,
}

/// Whether the first record, which is on its way out, can outlast the second.
pub(super) type Outlasting = HashMap<(Key, Key), bool>;

#[derive(Default)]
pub(super) struct Clearing {
    pub(super) ways: HashMap<Address, Way>,
    /// The first of each pair should wait for the second. If it cannot and there is a third,
    /// the second is a victim of that.
    pub(super) after: BTreeMap<(Address, Address), Option<Address>>,
    pub(super) held: Vec<Held>,
    pub(super) errors: Vec<Diagnostic>,
    outlasting: Outlasting,
}

impl Clearing {
    pub(super) fn of(run: &Run, notes: &Notes, leftovers: &Leftovers, known: &Outlasting) -> Self {
        let mut holders: HashMap<_, Vec<(&Record, Option<&Fate>)>> = HashMap::new();
        let fated = leftovers.fates.values().map(|(record, fate)| (&**record, Some(fate)));
        let gaps =
            notes.decisions.values().filter(|d| d.effective() == Operation::DeleteThenCreate);
        for (record, fate) in fated.chain(gaps.filter_map(|d| Some((&**d.live()?, None)))) {
            for name in record.metadata.claims.iter().filter(|_| record.status != Status::Gone) {
                let place = &record.place;
                holders
                    .entry((&place.cluster, &place.target, name))
                    .or_default()
                    .push((record, fate));
            }
        }
        let mut clearing = Self { outlasting: known.clone(), ..Self::default() };
        let decisions = notes.order.iter().filter_map(|address| notes.decisions.get(address));
        for decision in decisions.filter(|decision| decision.effective() != Operation::Same) {
            let (draft, mut blocking) = (&decision.draft, Vec::new());
            for name in &draft.metadata.claims {
                let held = holders.get(&(&draft.place.cluster, &draft.place.target, name));
                for (holder, fate) in held.into_iter().flatten().filter(|(h, _)| h.key != draft.key)
                {
                    blocking.extend(clearing.clash(notes, decision, name, holder, *fate));
                }
            }
            blocking.extend(occupants(notes, leftovers, decision).cloned());
            let own = decision.live().filter(|_| decision.operation == Operation::DeleteThenCreate);
            let own = own.map(|old| (**old).clone()).into_iter().collect();
            let [own, names] =
                [own, blocking].map(|roots| clearing.users(run, notes, leftovers, draft, roots));
            if !own.is_empty() || !names.is_empty() {
                clearing.ways.insert(draft.address.clone(), Way { own, names });
            }
        }
        clearing
    }

    /// The holder, if it must be deleted for the claimant to get the name.
    fn clash(
        &mut self,
        notes: &Notes,
        claimant: &Decision,
        name: &str,
        holder: &Record,
        fate: Option<&Fate>,
    ) -> Option<Record> {
        // On a cluster, claiming an object's id takes the object over. Other names must be free.
        let is_id = holder.object.ids().any(|id| id == name);
        let in_the_way = match holder.place.cluster {
            Some(_) => !is_id,
            None => holder.package == claimant.draft.package,
        };
        self.wait(
            notes,
            &claimant.draft,
            holder,
            in_the_way.then(|| claimant.draft.address.clone()),
        );
        if in_the_way && !matches!(fate, None | Some(Fate::Delete)) {
            let message = format!("it wants a name that the old `{}` still holds", holder.address);
            let help = "give it another name, or let the old one be deleted";
            self.errors.push(claimant.blame.at("", Diagnostic::error(message).with_help(help)));
            return None;
        }
        in_the_way.then(|| holder.clone())
    }

    /// The roots, and all that must go before them.
    fn users(
        &mut self,
        run: &Run,
        notes: &Notes,
        leftovers: &Leftovers,
        step: &Record,
        mut queue: Vec<Record>,
    ) -> Vec<Key> {
        let mut going: HashSet<Key> = queue.iter().map(|record| record.key.clone()).collect();
        let (mut frozen, mut leavers) = (BTreeSet::new(), Vec::new());
        while let Some(used) = queue.pop() {
            for user in run.ledger.users(&used.key) {
                if leftovers.is_frozen(notes, &user) {
                    frozen.insert(format!("`{}`", user.address));
                    continue;
                }
                let theirs = notes.decision_on(&user);
                let fate = leftovers.fates.get(&user.key).map(|(_, fate)| fate);
                let outlasts = self.outlasting.get(&(user.key.clone(), used.key.clone())).copied();
                let goes = outlasts != Some(true)
                    && theirs.map_or(fate.is_some(), |decision| {
                        decision.operation.replaces() && is_tied(decision, &user, &used)
                    });
                let cause = (goes && theirs.is_some()).then(|| used.address.clone());
                self.wait(notes, step, &user, cause);
                if goes && outlasts.is_none() && matches!(fate, Some(Fate::Delete)) {
                    leavers.push((user.clone(), used.clone()));
                }
                if goes && going.insert(user.key.clone()) {
                    queue.push((*user).clone());
                }
            }
        }
        for (leaver, used) in leavers.into_iter().filter(|(it, _)| it.status != Status::Dropped) {
            let mut holders = run.ledger.users(&leaver.key);
            holders.retain(|user| !going.contains(&user.key) && mentions(user, &leaver));
            self.held.extend(holders.iter().map(|user| Held {
                step: step.address.clone(),
                leaver: leaver.clone(),
                used: used.clone(),
                holder: (!leftovers.fates.contains_key(&user.key)).then(|| user.address.clone()),
            }));
        }
        self.errors.extend((!frozen.is_empty()).then(|| in_use(&step.address, &frozen)));
        going.into_iter().collect()
    }

    fn wait(&mut self, notes: &Notes, step: &Record, other: &Record, cause: Option<Address>) {
        if other.address != step.address && notes.decisions.contains_key(&other.address) {
            let known =
                self.after.entry((step.address.clone(), other.address.clone())).or_default();
            *known = known.take().or(cause.filter(|_| other.status == Status::Current));
        }
    }
}

/// The removed resources that occupy what the step is about to, as a Deployment does the host port
/// of the DaemonSet that follows it.
fn occupants<'a>(
    notes: &'a Notes,
    leftovers: &'a Leftovers,
    decision: &'a Decision,
) -> impl Iterator<Item = &'a Record> {
    let (draft, mut wanted) = (&decision.draft, decision.draft.metadata.occupies.clone());
    wanted.retain(|key| !decision.live().is_some_and(|old| old.metadata.occupies.contains(key)));
    let heirs = (!wanted.is_empty()).then(|| Heirs::of(notes));
    let candidates = heirs.is_some().then(|| leftovers.fates.values()).into_iter().flatten();
    let deleted = candidates.filter(|(_, fate)| matches!(fate, Fate::Delete));
    deleted.map(|(record, _)| &**record).filter(move |record| {
        // Members that another resource takes over must not go early.
        let is_inherited =
            |id| heirs.as_ref().is_some_and(|heirs| heirs.get(&record.place, id).is_some());
        record.status == Status::Current
            && record.address != draft.address
            && (&record.place.cluster, &record.place.target)
                == (&draft.place.cluster, &draft.place.target)
            && record.metadata.occupies.iter().any(|key| wanted.contains(key))
            && !record.object.members.iter().any(|member| is_inherited(&member.id))
    })
}
