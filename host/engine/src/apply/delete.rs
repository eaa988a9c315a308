//! Deleting records, each once all that use it are gone.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use isoform_model::Diagnostic;
use isoform_model::program::Wait;
use isoform_model::provider::{Existence, KeyedProblem};
use isoform_model::record::{Health, Key, Member, Object, Record, Status};
use isoform_model::state::{Change, Intent};

use super::drive::{Driver, Start};
use super::{Applier, not_begun};
use crate::planning::losses::{self, DataLoss};
use crate::planning::{Decision, Deletion, why_in_use};
use crate::run::{Blame, Fallible};
use crate::{Operation, TaskKind};

impl Applier<'_> {
    /// Deletes what must go before the decision's object can be made: its predecessor, the
    /// holders of its names, and all that is on its way out and uses those.
    pub(super) async fn make_way(&self, decision: &Decision) -> Fallible<()> {
        let own = decision.live().filter(|_| decision.operation == Operation::DeleteThenCreate);
        let mut victims: HashSet<&Key> = own.map(|old| &old.key).into_iter().collect();
        if let Some(way) = self.approved.ways.get(&decision.draft.address) {
            victims.extend(way.own.iter().filter(|_| own.is_some()).chain(&way.names));
        }
        let victims = victims.into_iter().filter_map(|key| self.run.ledger.record(key));
        let victims = victims.filter(|record| !self.is_taken(record)).map(|r| r.key.clone());
        self.delete_in_order(victims.collect(), false).await
    }

    fn is_taken(&self, record: &Record) -> bool {
        record.status.is_current() && self.progress.lock().taken.contains(&record.key)
    }

    /// The late deletes. Whatever a record that stays still uses, stays too.
    pub(super) async fn delete_all(&self, keys: Vec<Key>) -> Fallible<()> {
        self.delete_in_order(keys, true).await
    }

    async fn delete_in_order(&self, mut keys: Vec<Key>, spare_used: bool) -> Fallible<()> {
        keys.sort();
        let mut blockers: HashMap<&Key, usize> = keys.iter().map(|key| (key, 0)).collect();
        let mut frees: HashMap<Key, Vec<&Key>> = HashMap::new();
        for key in &keys {
            let Some(record) = self.run.ledger.record(key) else { continue };
            let touches_object = !self.approved.forgets.contains(key);
            for user in self.users(&record, &blockers) {
                if blockers.contains_key(&user) || (spare_used && touches_object) {
                    blockers.entry(key).and_modify(|count| *count += 1);
                    frees.entry(user).or_default().push(key);
                }
            }
        }
        let mut ready: Vec<&Key> = keys.iter().rev().filter(|key| blockers[key] == 0).collect();
        let (mut running, mut errors) = (FuturesUnordered::new(), Vec::new());
        let mut remaining = keys.len();
        loop {
            while running.len() < self.run.window() && !self.must_stop() {
                let Some(key) = ready.pop() else { break };
                running.push(async move {
                    (key, self.deletes.get(key.clone(), || self.delete(key, spare_used)).await)
                });
            }
            let Some((key, deleted)) = running.next().await else { break };
            if let Err(more) = self.noting_failure(deleted) {
                errors.extend(more);
                continue;
            }
            if self.progress.lock().in_use.contains_key(key) {
                continue;
            }
            remaining -= 1;
            for freed in frees.remove(key).unwrap_or_default() {
                blockers.entry(freed).and_modify(|count| *count -= 1);
                ready.extend((blockers[freed] == 0).then_some(freed));
            }
        }
        if errors.is_empty() && (spare_used || remaining == 0) { Ok(()) } else { Err(errors) }
    }

    /// The records that must go before this one. Nothing points at dropped members, so those that
    /// go and point at their resource stand in.
    fn users(&self, record: &Record, going: &HashMap<&Key, usize>) -> Vec<Key> {
        let ledger = &self.run.ledger;
        let mut users = ledger.users(&record.key);
        if let (Status::Dropped, Some(whole)) = (record.status, ledger.current(&record.address)) {
            let indirect = ledger.users(&whole.key).into_iter().filter(|user| {
                going.contains_key(&user.key)
                    && user.status != Status::Dropped
                    && !record.dependencies.contains(&user.key)
            });
            users.extend(indirect);
        }
        users.into_iter().map(|user| user.key.clone()).collect()
    }

    /// With `spare_used`, leaves what its provider finds in use.
    async fn delete(&self, key: &Key, spare_used: bool) -> Fallible<()> {
        let run = self.run;
        // Deleting some members may release others, as a Deployment does its ConfigMap.
        while let Some(record) = run.ledger.record(key) {
            let planned = self.approved.decisions.get(&record.address);
            let retained = planned.map_or(record.metadata.retain, |it| it.draft.metadata.retain);
            let mut deletion = self.unclaimed(&record);
            if record.status == Status::Gone || retained || deletion.is_empty() {
                return self.forget(&record, retained).await;
            }
            if self.approved.forgets.contains(key) {
                // Its heir never took the object over, and deleting it was not approved.
                return Ok(());
            }

            let mut in_use = run.unless_interrupted(self.review(&deletion)).await?;
            in_use.retain(|held| spare_used && deletion.ids().any(|id| id == held.key));
            if in_use.is_empty() {
                return self.remove(&deletion, &[]).await;
            }
            let is_held = |member: &Member| in_use.iter().any(|held| held.key == member.id);
            let (held, free) = deletion.object.members.into_iter().partition::<Vec<_>, _>(is_held);
            if free.is_empty() {
                self.progress.lock().in_use.insert(key.clone(), why_in_use(&in_use));
                return Ok(());
            }
            deletion.object.members = free;
            self.remove(&deletion, &held).await?;
        }
        Ok(())
    }

    /// Holds a delete to the rule on data as things are now, and returns what is in use.
    async fn review(&self, deletion: &Deletion) -> Fallible<Vec<KeyedProblem>> {
        let (run, record) = (self.run, &deletion.record);
        if !run.converging {
            return Ok(Vec::new());
        }
        let effects = deletion.effects(run, true).await?;
        let lost = losses::in_words(&effects.losses, &record.place, &self.approved.losses.deleted);
        match DataLoss::new(Blame::record(record), lost, false) {
            Some(loss) if !loss.is_allowed(&run.options) => Err(loss.refusal().into()),
            _ => Ok(effects.in_use),
        }
    }

    /// Has the provider delete. The record goes too, unless it keeps the members that are `held`.
    async fn remove(&self, deletion: &Deletion, held: &[Member]) -> Fallible<()> {
        let (run, record, key) = (self.run, &deletion.record, &deletion.record.key);
        let session = run.unless_interrupted(run.load_stored(record)).await?;
        let _locks = self.lock(&record.metadata.locks).await;
        if self.must_stop() {
            return not_begun();
        }
        self.progress.lock().begun.insert(record.address.clone());
        let activity =
            run.start(&record.address, TaskKind::Step(Operation::Delete, record.resource_type()));
        let call = activity.call_about(record, deletion.options(run, &session));
        let blame = Blame::record(record);
        let deleted = async {
            run.ledger.commit(vec![Change::OpenIntent(key.clone(), Intent::Delete)]).await?;
            let mut driver = Driver::new(self, &session, &activity, call, record, &blame);
            let store = |mut object: Object, _| {
                object.members.extend_from_slice(held);
                run.ledger
                    .edit(key, |record| (record.object, record.health) = (object, Health::Unready))
            };
            let close = Change::CloseIntent(key.clone());
            match driver.run(Start::Delete(&deletion.object), &Wait::Provider, &store).await {
                Err(halt) if !halt.touched => {
                    run.ledger.commit(vec![close]).await?;
                    Err(halt.errors)
                }
                // It may be half gone: the open intent has the next run look.
                Err(halt) if halt.existence != Existence::Absent => Err(halt.errors),
                _ if held.is_empty() => run.ledger.commit(self.removal(key)).await,
                _ => {
                    let rest = run.ledger.edit(key, |record| record.object.members = held.to_vec());
                    run.ledger.commit([vec![close], rest].concat()).await
                }
            }
        }
        .await;
        activity.finish(deleted)
    }

    /// The delete of all that no record in use owns too.
    fn unclaimed(&self, record: &Arc<Record>) -> Deletion {
        let going = |other: &Arc<Record>| {
            self.approved.deletes.contains(&other.key) && !self.is_taken(other)
        };
        let claimed = |id: &str| !self.run.ledger.other_owners(record, id).iter().all(going);
        let mut deletion = Deletion::of(record, claimed);
        let successor = self.approved.decisions.get(&record.address);
        deletion.replaced |=
            successor.and_then(|it| it.live()).is_some_and(|old| old.key == record.key);
        deletion
    }

    async fn forget(&self, record: &Record, retained: bool) -> Fallible<()> {
        let shown = self.approved.forgets.contains(&record.key);
        let kind = TaskKind::Step(Operation::Forget, record.resource_type());
        let activity = shown.then(|| self.run.start(&record.address, kind));
        if shown {
            self.progress.lock().begun.insert(record.address.clone());
        } else if retained && record.status.is_current() {
            let message = "`retainOnDelete` leaves its old object, whose name the new one may want";
            self.progress.lock().warnings.push(Diagnostic::warning(message).about(&record.address));
        }
        let forgotten = self.run.ledger.commit(self.removal(&record.key)).await;
        match activity {
            Some(activity) => activity.finish(forgotten),
            None => forgotten,
        }
    }

    /// A record whose successor is still to be made stays, so that edges to it hold.
    fn removal(&self, key: &Key) -> Vec<Change> {
        let ledger = &self.run.ledger;
        let awaits_successor = ledger.record(key).is_some_and(|record| {
            record.status == Status::Current
                && self.approved.decisions.contains_key(&record.address)
        });
        let mut changes = vec![Change::CloseIntent(key.clone())];
        changes.extend(match awaits_successor {
            true => ledger.edit(key, |record| record.status = Status::Gone),
            false => vec![Change::DropRecord(key.clone())],
        });
        changes
    }
}
