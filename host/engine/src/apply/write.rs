//! Taking one step: an intent before each write, and its result after.

use std::collections::HashSet;
use std::sync::Arc;

use isoform_model::program::{ResourceSpec, Wait};
use isoform_model::provider::{Action, Existence, Pending};
use isoform_model::record::{Health, Key, Object, Record, Status};
use isoform_model::state::{Change, Intent};
use isoform_model::{Diagnostic, Value};

use super::drive::{Driver, Halt, Start};
use super::{Applier, not_begun};
use crate::planning::Decision;
use crate::run::{Fallible, Run, put, token};
use crate::values::Secrets;
use crate::walk::Site;
use crate::{Operation, TaskKind};

impl Applier<'_> {
    /// Takes the step, and returns the record once it is ready and durable.
    pub(super) async fn write(
        &self,
        site: &Site,
        spec: &ResourceSpec,
        decision: &Decision,
    ) -> Fallible<Arc<Record>> {
        let (run, operation) = (self.run, decision.operation);
        let mut draft = decision.draft.clone();
        draft.dependencies = run.ledger.acyclic(&draft.key, site.flow.keys.clone());
        if operation == Operation::Same {
            self.progress.lock().taken.insert(draft.key.clone());
            self.restate(decision, draft.clone(), Health::Ready).await?;
            return self.stored(&draft.key);
        }
        self.make_way(decision).await?;
        self.progress.lock().taken.insert(draft.key.clone());
        let _locks = self.lock(&draft.metadata.locks).await;
        if self.must_stop() {
            return not_begun();
        }
        self.progress.lock().begun.insert(draft.address.clone());
        let shown = if operation.replaces() || self.was_replaced(decision) {
            Operation::Replace
        } else {
            operation
        };
        let activity = run.start(&draft.address, TaskKind::Step(shown, draft.resource_type()));
        let mut call = activity.call_about(&draft, decision.options.clone());
        call.options.ensure = self.ensured(decision);
        let (session, blame) = (&decision.session, &decision.blame);
        let driver = Driver::new(self, session, &activity, call.clone(), &draft, blame);
        let written = match decision.live().filter(|_| !operation.creates()) {
            None => self.create(driver, decision, &draft, &spec.options.wait).await,
            Some(old) => {
                async {
                    self.change(driver, decision, old, &draft, &spec.options.wait).await?;
                    self.verify(decision, call, &old.object, &*self.stored(&draft.key)?).await
                }
                .await
            }
        };
        activity.finish(written)?;
        self.stored(&draft.key)
    }

    /// The keys that the write may make. The plan's scope counts, since a cluster that the run
    /// creates has got its id only since.
    fn ensured(&self, decision: &Decision) -> Vec<String> {
        let planned = self.approved.decisions.get(&decision.draft.address);
        let scope = planned.map_or(&decision.scope, |planned| &planned.scope);
        self.approved.ensured.get(scope).into_iter().flatten().cloned().collect()
    }

    fn was_replaced(&self, decision: &Decision) -> bool {
        let planned = self.approved.decisions.get(&decision.draft.address);
        decision.operation == Operation::Create && planned.is_some_and(|p| p.operation.replaces())
    }

    fn stored(&self, key: &Key) -> Fallible<Arc<Record>> {
        let lost = || Diagnostic::error(format!("the record {key} has vanished")).into();
        self.run.ledger.record(key).ok_or_else(lost)
    }

    /// Stores new edges, options and marks with the old object, which no write has touched.
    async fn restate(
        &self,
        decision: &Decision,
        mut record: Record,
        health: Health,
    ) -> Fallible<()> {
        let Some(old) = decision.live() else { return Ok(()) };
        let (declared, kind) = (std::mem::take(&mut record.object.inputs), record.object.kind);
        record.object = old.object.clone();
        if decision.difference.action == Action::Same {
            let (secrets, object) = (Secrets::of(&declared), &mut record.object);
            secrets.conceal_id(&mut object.id);
            secrets.conceal(&mut object.outputs);
            object.members.iter_mut().for_each(|it| secrets.conceal_copies(&mut it.inputs));
            // Only the provider knows what it computed from an input that has become secret.
            let computed = decision.difference.outputs.iter().flat_map(Value::secret_paths);
            computed.for_each(|path| object.outputs.conceal(&path));
            (record.object.inputs, record.object.kind) = (declared, kind);
        }
        let mut changes = vec![Run::remember(&decision.session)];
        changes.extend(self.run.install(&decision.session, Record { health, ..record }));
        self.run.ledger.commit(changes).await
    }

    async fn create(
        &self,
        mut driver: Driver<'_>,
        decision: &Decision,
        draft: &Record,
        wait: &Wait,
    ) -> Fallible<()> {
        let (run, session, key) = (self.run, &decision.session, &draft.key);
        let former = run.ledger.current(&draft.address);
        let seed = Value::from(decision.options.seed.as_str()).secret();
        let intent = Intent::Create { record: Arc::new(draft.clone()), seed: seed.clone() };
        run.ledger
            .commit(vec![Run::remember(session), Change::OpenIntent(key.clone(), intent)])
            .await?;
        let start = Start::Create(&draft.object.inputs, &decision.difference.plan);
        let store = |object, health| self.results(decision, draft, object, health);
        let Err(halt) = driver.run(start, wait, &store).await else { return Ok(()) };

        match halt.existence {
            // As if it had never begun, even if a record was stored on the way.
            Existence::Absent => {
                let mut changes =
                    vec![Change::CloseIntent(key.clone()), Change::DropRecord(key.clone())];
                let former =
                    former.filter(|old| old.key == *key || run.ledger.record(&old.key).is_some());
                changes.extend(former.map(Change::PutRecord));
                run.ledger.commit(changes).await?;
            }
            _ if run.ledger.intent(key).is_none() => {}
            // If there is no telling now, the intent stays open for the next run.
            _ if run.engine.interrupt.is_cancelled() || run.ledger.is_broken() => {}
            _ => {
                let in_flight = driver.was_cut_off(halt.existence);
                let settled = run.settle(driver.activity, session, draft, &seed, in_flight).await;
                return Err([halt.errors, settled.err().unwrap_or_default()].concat());
            }
        }
        Err(halt.errors)
    }

    async fn change(
        &self,
        mut driver: Driver<'_>,
        decision: &Decision,
        old: &Record,
        draft: &Record,
        wait: &Wait,
    ) -> Fallible<()> {
        let (ledger, key) = (&self.run.ledger, &draft.key);
        let differs = decision.difference.action != Action::Same;
        let writes = differs || old.health == Health::Unready;
        if decision.operation == Operation::Import && !writes {
            return self.restate(decision, draft.clone(), Health::Ready).await;
        }
        let store = |object, health| self.results(decision, draft, object, health);
        if !writes {
            self.restate(decision, draft.clone(), Health::Troubled).await?;
            let start = Start::Watch(old.object.clone(), Pending::default());
            let store = |object, health| store(object, troubled_unless_ready(health));
            return driver.run(start, wait, &store).await.map_err(|halt| halt.errors);
        }

        let mut changes = vec![Run::remember(&decision.session)];
        if decision.operation == Operation::Import || old.status == Status::Moved {
            let health =
                if old.status == Status::Moved { old.health.clone() } else { Health::Unready };
            changes.extend(self.run.install(&decision.session, Record { health, ..old.clone() }));
        }
        let intent = Intent::Update { dependencies: draft.dependencies.clone() };
        changes.push(Change::OpenIntent(key.clone(), intent));
        ledger.commit(changes).await?;
        let start = Start::Update(&old.object, &draft.object.inputs, &decision.difference.plan);
        let Err(halt) = driver.run(start, wait, &store).await else { return Ok(()) };
        if ledger.intent(key).is_some() && halt.existence == Existence::Unknown {
            // The open intent has the next run read the object, and write it again.
            return Err(halt.errors);
        }
        self.halted(key, halt).await
    }

    /// Records what a failure says of an object that has a record.
    async fn halted(&self, key: &Key, halt: Halt) -> Fallible<()> {
        let mut changes = vec![Change::CloseIntent(key.clone())];
        if halt.existence == Existence::Absent && halt.touched {
            changes.extend(self.run.ledger.edit(key, |record| record.status = Status::Gone));
        }
        let recorded = self.run.ledger.commit(changes).await;
        Err([halt.errors, recorded.err().unwrap_or_default()].concat())
    }

    /// The changes that record an object as a write left it.
    fn results(
        &self,
        decision: &Decision,
        draft: &Record,
        object: Object,
        health: Health,
    ) -> Vec<Change> {
        let ledger = &self.run.ledger;
        let before = ledger.record(&draft.key).filter(|before| before.status != Status::Gone);
        let mut record = Record { object, health, ..draft.clone() };
        let mut changes = vec![Change::CloseIntent(draft.key.clone())];
        if let Some(before) = before {
            // Until it is ready, what runs may still be using what it used before.
            if record.health != Health::Ready {
                record.dependencies.extend(before.dependencies.iter().cloned());
            }
            changes.extend(self.dropped(decision, &before, &record.object));
        }
        record.dependencies = ledger.acyclic(&record.key, record.dependencies);
        changes.extend(self.run.install(&decision.session, record));
        changes
    }

    /// A record of the members that `now` no longer has, for the late deletes. One that the diff
    /// lists as the same is left in place.
    fn dropped(&self, decision: &Decision, before: &Record, now: &Object) -> Option<Change> {
        let spared = decision.difference.members.iter().filter(|it| it.action == Action::Same);
        let kept = now.members.iter().map(|member| &member.id);
        let kept: HashSet<&String> = kept.chain(spared.map(|member| &member.id)).collect();
        let members = before.object.members.iter().filter(|member| !kept.contains(&member.id));
        let members: Vec<_> = members.cloned().collect();
        if members.is_empty() {
            return None;
        }
        let mut progress = self.progress.lock();
        let purpose =
            format!("dropped {} {}", self.run.ledger.view(|s| s.serial), progress.dropped.len());
        let key = Key(token(&decision.options.seed, &purpose).into());
        progress.dropped.push(key.clone());
        Some(put(before, |record| {
            (record.key, record.status) = (key, Status::Dropped);
            // The outputs stay, since they tell a delete what each member was last seen to be.
            record.object.members = members;
            record.metadata.claims.clear();
            record.metadata.contains.retain(|key| !decision.draft.metadata.contains.contains(key));
            record.metadata.delete_warning = None;
            record.metadata.retain = decision.draft.metadata.retain;
        }))
    }
}

/// Waiting writes nothing, so it leaves nothing for a later run to finish.
fn troubled_unless_ready(health: Health) -> Health {
    if health == Health::Ready { health } else { Health::Troubled }
}
