//! What must be deleted before a step, because it holds the step's name or uses something that does.
//!
//! Take a network that keeps its name, and so is deleted before its successor is made. The step
//! first waits for the network's users to move on. A host in the network cannot, since it follows
//! the step; if the host is due for replacement too, it is deleted first as well. A removed disk
//! goes first too, unless the host that stays still names it and the disk can outlast the network.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use isoform_model::record::{Key, Record, Status};
use isoform_model::{Address, Diagnostic};

use super::Decision;
use super::context::Context;
use super::orphans::{Orphans, Removal, needs_users};
use super::references::{is_tied, mentions};
use crate::Operation;

/// The records that are deleted before one step.
#[derive(Default)]
pub(crate) struct DeleteBeforeCreate {
    /// Its old object and the users of that, if it does delete first.
    pub(crate) replaced: Vec<Key>,
    /// The holders of its names and their users.
    pub(crate) name_holders: Vec<Key>,
}

/// An orphan that would go before a step, although a record that does not still names it.
pub(super) struct StillNamed {
    pub(super) step: Address,
    pub(super) orphan: Arc<Record>,
    /// Why it would go: it depends on this.
    pub(super) dependency: Arc<Record>,
    /// The resource that names it, if that has a step which could be waited for.
    pub(super) named_by: Option<Address>,
}

/// By an orphan and one of its dependencies: whether the orphan can outlast the dependency.
pub(super) type CanOutlast = HashMap<(Key, Key), bool>;

#[derive(Default)]
pub(super) struct EarlyDeletes {
    pub(super) by_step: HashMap<Address, DeleteBeforeCreate>,
    /// By a step and another that it should wait for: the resource that the other stands in the
    /// way of, if it must delete first when it cannot be waited for.
    pub(super) waits: BTreeMap<(Address, Address), Option<Address>>,
    pub(super) still_named: Vec<StillNamed>,
    pub(super) errors: Vec<Diagnostic>,
}

struct Search<'a> {
    cx: &'a Context<'a>,
    orphans: &'a Orphans,
    can_outlast: &'a CanOutlast,
    found: EarlyDeletes,
}

impl EarlyDeletes {
    pub(super) fn of(cx: &Context, orphans: &Orphans, can_outlast: &CanOutlast) -> Self {
        let mut holders: HashMap<_, Vec<&Arc<Record>>> = HashMap::new();
        let replaced = cx.decisions.iter().filter_map(Decision::deleted_first);
        for record in orphans.all.values().map(|(record, _)| record).chain(replaced) {
            for name in record.metadata.claims.iter().filter(|_| record.status != Status::Gone) {
                holders.entry((record.place.target(), name)).or_default().push(record);
            }
        }
        let mut search = Search { cx, orphans, can_outlast, found: Self::default() };
        let decisions = cx.decisions.order.iter().filter_map(|address| cx.decisions.get(address));
        for decision in decisions.filter(|decision| decision.effective() != Operation::Same) {
            let (draft, mut blocking) = (&decision.draft, Vec::new());
            for name in &draft.metadata.claims {
                for holder in holders.get(&(draft.place.target(), name)).into_iter().flatten() {
                    if holder.key != draft.key && search.must_go(decision, name, holder) {
                        blocking.push(Arc::clone(holder));
                    }
                }
            }
            blocking.extend(search.occupants(decision));
            let own = decision.deleted_first().cloned().into_iter().collect();
            let [replaced, name_holders] = [own, blocking].map(|it| search.with_users(draft, it));
            if !replaced.is_empty() || !name_holders.is_empty() {
                let deletes = DeleteBeforeCreate { replaced, name_holders };
                search.found.by_step.insert(draft.address.clone(), deletes);
            }
        }
        search.found
    }

    pub(super) fn keys(&self) -> HashSet<&Key> {
        self.by_step.values().flat_map(|it| it.replaced.iter().chain(&it.name_holders)).collect()
    }
}

impl Search<'_> {
    /// Whether the holder of `name` must be deleted for the claimant to get it.
    fn must_go(&mut self, claimant: &Decision, name: &str, holder: &Record) -> bool {
        let draft = &claimant.draft;
        // On a shared target, claiming an object's id takes it over. Other names must be free.
        let in_the_way = match holder.place.target().is_shared() {
            true => holder.object.ids().all(|id| id != name),
            false => holder.package == draft.package,
        };
        self.wait(draft, holder, in_the_way.then(|| draft.address.clone()));
        let goes = matches!(self.orphans.get(&holder.key), None | Some(Removal::Delete));
        if in_the_way && !goes {
            let message = format!("it wants a name that the old `{}` still holds", holder.address);
            let help = "give it another name, or let the old one be deleted";
            self.found.errors.push(claimant.error("", message, help));
        }
        in_the_way && goes
    }

    /// The records in `queue`, and all that must go before them.
    fn with_users(&mut self, step: &Record, mut queue: Vec<Arc<Record>>) -> Vec<Key> {
        let (cx, orphans) = (self.cx, self.orphans);
        let mut going: HashSet<Key> = queue.iter().map(|record| record.key.clone()).collect();
        let (mut frozen, mut undecided) = (BTreeSet::new(), Vec::new());
        while let Some(used) = queue.pop() {
            for user in cx.state.users(&used.key) {
                if orphans.is_frozen(cx, &user) {
                    frozen.insert(user.address.clone());
                    continue;
                }
                let decision = cx.decisions.on(&user);
                let outlasts = self.can_outlast.get(&(user.key.clone(), used.key.clone()));
                let goes = outlasts != Some(&true)
                    && decision.map_or(orphans.get(&user.key).is_some(), |decision| {
                        decision.operation.replaces() && is_tied(decision, &user, &used)
                    });
                self.wait(step, &user, (goes && decision.is_some()).then(|| used.address.clone()));
                if goes && outlasts.is_none() && orphans.deletes(&user.key) {
                    undecided.push((user.clone(), used.clone()));
                }
                if goes && going.insert(user.key.clone()) {
                    queue.push(user);
                }
            }
        }
        for (orphan, dependency) in undecided.iter().filter(|it| it.0.status != Status::Dropped) {
            let mut users = cx.state.users(&orphan.key);
            users.retain(|user| !going.contains(&user.key) && mentions(user, orphan));
            self.found.still_named.extend(users.iter().map(|user| StillNamed {
                step: step.address.clone(),
                orphan: orphan.clone(),
                dependency: dependency.clone(),
                named_by: orphans.get(&user.key).is_none().then(|| user.address.clone()),
            }));
        }
        self.found.errors.extend((!frozen.is_empty()).then(|| needs_users(&step.address, &frozen)));
        going.into_iter().collect()
    }

    fn wait(&mut self, step: &Record, other: &Record, in_the_way_of: Option<Address>) {
        if other.address != step.address && self.cx.decisions.has(&other.address) {
            let pair = (step.address.clone(), other.address.clone());
            let known = self.found.waits.entry(pair).or_default();
            *known = known.take().or(in_the_way_of.filter(|_| other.status == Status::Current));
        }
    }

    /// The removed resources that occupy what the step is about to, as a Deployment does the host
    /// port of the DaemonSet that follows it.
    fn occupants(&self, decision: &Decision) -> Vec<Arc<Record>> {
        let (draft, mut wanted) = (&decision.draft, decision.draft.metadata.occupies.clone());
        wanted
            .retain(|key| !decision.live().is_some_and(|old| old.metadata.occupies.contains(key)));
        let occupants =
            self.orphans.deleted().take_while(|_| !wanted.is_empty()).filter(|record| {
                // Members that another resource takes over must not go early.
                let is_claimed = |id| self.cx.claimant(&record.place, id).is_some();
                record.status == Status::Current
                    && record.address != draft.address
                    && record.place.target() == draft.place.target()
                    && record.metadata.occupies.iter().any(|key| wanted.contains(key))
                    && !record.object.members.iter().any(|member| is_claimed(&member.id))
            });
        occupants.cloned().collect()
    }
}
