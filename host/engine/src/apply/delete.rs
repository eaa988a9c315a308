//! Deleting records, each once all that use it are gone.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use isoform_model::Diagnostic;
use isoform_model::program::Wait;
use isoform_model::provider::Existence;
use isoform_model::record::{Health, Key, Object, Record, Standing};
use isoform_model::state::{Change, Intent};

use super::drive::{Driver, Start};
use super::{Applier, not_begun};
use crate::planning::Decision;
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
        record.standing.is_current() && self.progress.lock().taken.contains(&record.key)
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
                    (key, self.deletes.get(key.clone(), || self.delete(key)).await)
                });
            }
            let Some((key, deleted)) = running.next().await else { break };
            if let Err(more) = self.noting_failure(deleted) {
                errors.extend(more);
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
        if let (Standing::Dropped, Some(whole)) = (record.standing, ledger.current(&record.address))
        {
            let indirect = ledger.users(&whole.key).into_iter().filter(|user| {
                going.contains_key(&user.key)
                    && user.standing != Standing::Dropped
                    && !record.dependencies.contains(&user.key)
            });
            users.extend(indirect);
        }
        users.into_iter().map(|user| user.key.clone()).collect()
    }

    async fn delete(&self, key: &Key) -> Fallible<()> {
        let run = self.run;
        let Some(record) = run.ledger.record(key) else { return Ok(()) };
        let planned = self.approved.decisions.get(&record.address);
        let retained = planned.map_or(record.terms.retain, |decision| decision.draft.terms.retain);
        let (object, members_only) = self.unclaimed(&record);
        let nothing_left = members_only && object.members.is_empty();
        if record.standing == Standing::Gone || retained || nothing_left {
            return self.forget(&record, retained).await;
        }
        if self.approved.forgets.contains(key) {
            // Its heir never took the object over, and deleting it was not approved.
            return Ok(());
        }

        let session = run.unless_interrupted(run.load_stored(&record)).await?;
        let _locks = self.lock(&record.terms.locks).await;
        if self.must_stop() {
            return not_begun();
        }
        self.progress.lock().begun.insert(record.address.clone());
        let activity =
            run.start(&record.address, TaskKind::Step(Operation::Delete, record.resource_type()));
        let mut call = activity.call_about(&record, run.call_options(Some(&session)));
        call.options.members_only = members_only;
        let blame = Blame::record(&record);
        let deleted = async {
            run.ledger.commit(vec![Change::OpenIntent(key.clone(), Intent::Delete)]).await?;
            let mut driver = Driver::new(self, &session, &activity, call, &record, &blame);
            let store = |object, _| {
                run.ledger
                    .edit(key, |record| (record.object, record.health) = (object, Health::Unready))
            };
            match driver.run(Start::Delete(&object), &Wait::Provider, &store).await {
                Err(halt) if !halt.touched => {
                    run.ledger.commit(vec![Change::CloseIntent(key.clone())]).await?;
                    Err(halt.errors)
                }
                // It may be half gone: the open intent has the next run look.
                Err(halt) if halt.existence != Existence::Absent => Err(halt.errors),
                _ => run.ledger.commit(self.removal(key)).await,
            }
        }
        .await;
        activity.finish(deleted)
    }

    /// The object without what a record in use owns too, and whether only members are left.
    fn unclaimed(&self, record: &Record) -> (Object, bool) {
        let going = |other: &Arc<Record>| {
            self.approved.deletes.contains(&other.key) && !self.is_taken(other)
        };
        let claimed = |id| !self.run.ledger.other_owners(record, id).iter().all(going);
        let mut object = record.object.clone();
        object.members =
            record.object.members.iter().filter(|m| !claimed(&m.id)).cloned().collect();
        (object, record.standing == Standing::Dropped || claimed(&record.object.id))
    }

    async fn forget(&self, record: &Record, retained: bool) -> Fallible<()> {
        let shown = self.approved.forgets.contains(&record.key);
        let kind = TaskKind::Step(Operation::Forget, record.resource_type());
        let activity = shown.then(|| self.run.start(&record.address, kind));
        if shown {
            self.progress.lock().begun.insert(record.address.clone());
        } else if retained && record.standing.is_current() {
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
            record.standing == Standing::Current
                && self.approved.decisions.contains_key(&record.address)
        });
        let mut changes = vec![Change::CloseIntent(key.clone())];
        changes.extend(match awaits_successor {
            true => ledger.edit(key, |record| record.standing = Standing::Gone),
            false => vec![Change::DropRecord(key.clone())],
        });
        changes
    }
}
