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

use super::applier::{Applier, not_begun};
use super::drive::{Driver, Start};
use crate::Operation;
use crate::diagnostics::{Fallible, Locator};
use crate::planning::{Decision, Deletion, why_in_use};

impl Applier<'_> {
    /// Deletes what must go before the decision's object can be made: its predecessor, the
    /// holders of its names, and all that is on its way out and uses those.
    pub(super) async fn delete_before_create(&self, decision: &Decision) -> Fallible<()> {
        let own = decision.deleted_first();
        let mut keys: HashSet<&Key> = own.map(|old| &old.key).into_iter().collect();
        if let Some(early) = self.schedule.early.get(&decision.draft.address) {
            keys.extend(early.replaced.iter().filter(|_| own.is_some()).chain(&early.name_holders));
        }
        let records = keys.into_iter().filter_map(|key| self.run.state.record(key));
        let keys = records.filter(|record| !self.is_taken(record)).map(|it| it.key.clone());
        self.delete_in_order(keys.collect(), false).await
    }

    /// With `spare_used`, whatever is used by a record that stays, stays too.
    pub(super) async fn delete_in_order(
        &self,
        mut keys: Vec<Key>,
        spare_used: bool,
    ) -> Fallible<()> {
        keys.sort();
        let mut blockers: HashMap<&Key, usize> = keys.iter().map(|key| (key, 0)).collect();
        let mut frees: HashMap<Key, Vec<&Key>> = HashMap::new();
        for key in &keys {
            let Some(record) = self.run.state.record(key) else { continue };
            let touches_object = !self.schedule.forgets.contains(key);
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
            while running.len() < self.run.calls.window && !self.must_stop() {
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
        let state = &self.run.state;
        let mut users = state.users(&record.key);
        users.retain(|user| {
            user.status.is_current() || !self.schedule.generations.kept.contains(&user.key)
        });
        if let (Status::Dropped, Some(whole)) = (record.status, state.current(&record.address)) {
            let indirect = state.users(&whole.key).into_iter().filter(|user| {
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
        while let Some(record) = run.state.record(key) {
            let planned = self.schedule.decisions.get(&record.address);
            let retained = planned.map_or(record.metadata.retain, |it| it.draft.metadata.retain);
            let mut deletion = self.unclaimed(&record);
            let imported = run.revision.as_ref().is_some_and(|it| it.is_imported_since(&record));
            if record.status == Status::Gone || retained || imported || deletion.is_empty() {
                return self.forget(&record, retained).await;
            }
            if self.schedule.forgets.contains(key) {
                // The resource that claims its object never took it over, and deleting it was not planned.
                return Ok(());
            }

            let mut in_use = run.calls.unless_interrupted(self.review(&deletion)).await?;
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
        self.enforce_on_delete(deletion, &effects).await?;
        let lost = self.schedule.losses.in_words(record, &effects.losses);
        self.guard_data(&Locator::record(record), &lost, false).map(|()| effects.in_use)
    }

    /// Has the provider delete. The record goes too, unless it keeps the members that are `held`.
    async fn remove(&self, deletion: &Deletion, held: &[Member]) -> Fallible<()> {
        let (run, record, key) = (self.run, &deletion.record, &deletion.record.key);
        let provider = run.calls.unless_interrupted(run.refresh_stored(record)).await?;
        let _locks = self.lock(&record.metadata.locks).await;
        if self.must_stop() {
            return not_begun();
        }
        let activity = self.begin(Operation::Delete, record);
        let call = activity.call_about(record, deletion.options(run, &provider));
        let locator = Locator::record(record);
        let deleted = async {
            run.state.commit(vec![Change::OpenIntent(key.clone(), Intent::Delete)]).await?;
            let mut driver = Driver::new(self, &provider, &activity, call, record, &locator);
            let store = |mut object: Object, _| {
                object.members.extend_from_slice(held);
                run.state
                    .edit(key, |record| (record.object, record.health) = (object, Health::Unready))
            };
            let close = Change::CloseIntent(key.clone());
            match driver.run(Start::Delete(&deletion.object), &Wait::Provider, &store).await {
                Err(failure) if !failure.touched => {
                    run.state.commit(vec![close]).await?;
                    Err(failure.errors)
                }
                // It may be half gone: the open intent has the next run look.
                Err(failure) if failure.existence != Existence::Absent => Err(failure.errors),
                _ if held.is_empty() => run.state.commit(self.removal(key)).await,
                _ => {
                    let rest = run.state.edit(key, |record| record.object.members = held.to_vec());
                    run.state.commit([vec![close], rest].concat()).await
                }
            }
        }
        .await;
        activity.finish(deleted)
    }

    /// The delete of all that no record in use owns too.
    fn unclaimed(&self, record: &Arc<Record>) -> Deletion {
        let going = |other: &Arc<Record>| {
            self.plan.deletes.contains_key(&other.key) && !self.is_taken(other)
        };
        let claimed = |id: &str| !self.run.state.other_owners(record, id).iter().all(going);
        let mut deletion = Deletion::of(record, claimed);
        deletion.replaced |= self.schedule.decisions.on(record).is_some();
        deletion
    }

    async fn forget(&self, record: &Record, retained: bool) -> Fallible<()> {
        let forgotten = self.run.state.commit(self.removal(&record.key));
        if self.schedule.forgets.contains(&record.key) {
            return self.begin(Operation::Forget, record).finish(forgotten.await);
        }
        if retained && record.status.is_current() {
            let message = "`retainOnDelete` leaves its old object, whose name the new one may want";
            self.progress.lock().warnings.push(Diagnostic::warning(message).about(&record.address));
        }
        forgotten.await
    }

    /// A record whose successor is still to be made stays, so that edges to it hold.
    fn removal(&self, key: &Key) -> Vec<Change> {
        let state = &self.run.state;
        let awaits_successor = state.record(key).is_some_and(|record| {
            record.status == Status::Current && self.schedule.decisions.has(&record.address)
        });
        let mut changes = vec![Change::CloseIntent(key.clone())];
        changes.extend(match awaits_successor {
            true => state.edit(key, |record| record.status = Status::Gone),
            false => vec![Change::DropRecord(key.clone())],
        });
        changes
    }
}
