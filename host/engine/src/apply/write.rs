//! Taking one step: an intent before each write, and its result after.

use std::collections::HashSet;
use std::sync::Arc;

use isoform_model::program::{ResourceSpec, Wait};
use isoform_model::provider::{Action, Call, Existence, Pending};
use isoform_model::record::{Health, Key, Object, Record, Status};
use isoform_model::state::{Change, Intent};
use isoform_model::{Diagnostic, Value};

use super::applier::{Applier, not_begun};
use super::declare::declare;
use super::drive::{Driver, Start};
use crate::Operation;
use crate::diagnostics::{Fallible, errors_of};
use crate::plan::token;
use crate::planning::Decision;
use crate::run::{Run, written};
use crate::state::put;
use crate::values::Secrets;
use crate::walk::NodeContext;

/// A step that is being taken.
pub(super) struct Write<'a> {
    applier: &'a Applier<'a>,
    pub(super) run: &'a Run,
    pub(super) decision: &'a Decision,
    /// That of the decision, with the edges that the apply has found.
    draft: &'a Record,
    wait: &'a Wait,
}

impl Applier<'_> {
    /// Takes the step, and returns the record once it is ready and durable.
    pub(super) async fn write(
        &self,
        node: &NodeContext<'_>,
        spec: &ResourceSpec,
        decision: &Decision,
    ) -> Fallible<Arc<Record>> {
        let (run, operation) = (self.run, decision.operation);
        let mut draft = decision.draft.clone();
        draft.dependencies = run.state.acyclic(&draft.key, node.upstream.keys.clone());
        draft.declaration = declare(node, spec, &draft.object.inputs);
        let write = Write { applier: self, run, decision, draft: &draft, wait: &spec.options.wait };
        if operation == Operation::Same {
            self.progress.lock().taken.insert(draft.key.clone());
            write.store_unchanged(Health::Ready).await?;
            return write.stored();
        }
        self.delete_before_create(decision).await?;
        self.progress.lock().taken.insert(draft.key.clone());
        let _locks = self.lock(&draft.metadata.locks).await;
        if self.must_stop() {
            return not_begun();
        }
        let planned = self.schedule.decisions.get(&draft.address).map_or(decision, |it| it);
        // An earlier step may have deleted the old object, which leaves only a create.
        let replaces =
            operation.replaces() || (operation.creates() && planned.operation.replaces());
        let activity = self.begin(if replaces { Operation::Replace } else { operation }, &draft);
        let mut call = activity.call_about(&draft, decision.options.clone());
        // The plan's scope counts, since a target that the run creates has got its id only since.
        let ensured = self.schedule.ensured.get(&planned.scope).into_iter().flatten();
        call.options.ensure = ensured.cloned().collect();
        let (provider, locator) = (&decision.provider, &decision.locator);
        let driver = Driver::new(self, provider, &activity, call.clone(), &draft, locator);
        let result = match decision.live().filter(|_| !operation.creates()) {
            None => write.create(driver).await,
            Some(old) => write.change(driver, call, old).await,
        };
        activity.finish(result)?;
        write.stored()
    }
}

impl Write<'_> {
    pub(super) fn stored(&self) -> Fallible<Arc<Record>> {
        let key = &self.draft.key;
        let lost = || Diagnostic::error(format!("the record {key} has vanished")).into();
        self.run.state.record(key).ok_or_else(lost)
    }

    /// Stores new edges, options and marks with the old object, which no write has touched.
    async fn store_unchanged(&self, health: Health) -> Fallible<()> {
        let (decision, mut record) = (self.decision, self.draft.clone());
        let Some(old) = decision.live() else { return Ok(()) };
        let (declared, kind) = (std::mem::take(&mut record.object.inputs), record.object.kind);
        record.object = old.object.clone();
        if decision.difference.action == Action::Same {
            let (secrets, object) = (Secrets::of(&declared), &mut record.object);
            secrets.conceal_id(&mut object.id);
            secrets.conceal(&mut object.outputs);
            object.members.iter_mut().for_each(|it| secrets.conceal_copies(&mut it.inputs));
            // Only the provider knows what it computed from an input that has become secret.
            decision.difference.outputs.iter().for_each(|model| object.outputs.conceal_like(model));
            (record.object.inputs, record.object.kind) = (declared, kind);
        }
        let mut changes = vec![decision.provider.remember()];
        changes.extend(self.run.install(&decision.provider, Record { health, ..record }));
        self.run.state.commit(changes).await
    }

    async fn create(&self, mut driver: Driver<'_>) -> Fallible<()> {
        let Self { run, decision, draft, wait, .. } = *self;
        let (provider, key) = (&decision.provider, &draft.key);
        let former = run.state.current(&draft.address);
        let seed = Value::from(decision.options.seed.as_str()).secret();
        let intent = Intent::Create { record: Arc::new(draft.clone()), seed: seed.clone() };
        let open = Change::OpenIntent(key.clone(), intent);
        run.state.commit(vec![provider.remember(), open]).await?;
        let start = Start::Create(&draft.object.inputs, &decision.difference.plan);
        let store = |object, health| self.results(object, health);
        let Err(failure) = driver.run(start, wait, &store).await else { return Ok(()) };

        match failure.existence {
            // As if it had never begun, even if a record was stored on the way.
            Existence::Absent => {
                let mut changes =
                    vec![Change::CloseIntent(key.clone()), Change::DropRecord(key.clone())];
                let former =
                    former.filter(|old| old.key == *key || run.state.record(&old.key).is_some());
                changes.extend(former.map(Change::PutRecord));
                run.state.commit(changes).await?;
            }
            _ if run.state.intent(key).is_none() => {}
            // If there is no telling now, the intent stays open for the next run.
            _ if run.engine.interrupt.is_cancelled() || run.state.is_broken() => {}
            _ => {
                let in_flight = driver.was_cut_off(failure.existence);
                let settled =
                    run.find_created(provider, driver.activity, (draft, &seed), in_flight).await;
                return Err([failure.errors, errors_of(settled)].concat());
            }
        }
        Err(failure.errors)
    }

    async fn change(&self, mut driver: Driver<'_>, call: Call, old: &Record) -> Fallible<()> {
        let Self { run, decision, draft, wait, .. } = *self;
        let (state, key) = (&run.state, &draft.key);
        let differs = decision.difference.action != Action::Same;
        let writes = differs || old.health == Health::Unready;
        if decision.operation == Operation::Import && !writes {
            return self.store_unchanged(Health::Ready).await;
        }
        let store = |object, health| self.results(object, health);
        if !writes {
            self.store_unchanged(Health::Troubled).await?;
            let start = Start::Watch(old.object.clone(), Pending::default());
            let store = |object, health| store(object, troubled_unless_ready(health));
            return driver.run(start, wait, &store).await.map_err(|failure| failure.errors);
        }

        let mut changes = vec![decision.provider.remember()];
        if decision.operation == Operation::Import || old.status == Status::Moved {
            let health =
                if old.status == Status::Moved { old.health.clone() } else { Health::Unready };
            changes.extend(self.run.install(&decision.provider, Record { health, ..old.clone() }));
        }
        let intent = Intent::Update { dependencies: draft.dependencies.clone() };
        changes.push(Change::OpenIntent(key.clone(), intent));
        state.commit(changes).await?;
        let start = Start::Update(&old.object, &draft.object.inputs, &decision.difference.plan);
        let Err(failure) = driver.run(start, wait, &store).await else {
            return self.verify(call, &old.object).await;
        };
        if state.intent(key).is_some() && failure.existence == Existence::Unknown {
            // The open intent has the next run read the object, and write it again.
            return Err(failure.errors);
        }
        let mut changes = vec![Change::CloseIntent(key.clone())];
        if failure.existence == Existence::Absent && failure.touched {
            changes.extend(state.edit(key, |record| record.status = Status::Gone));
        }
        let recorded = state.commit(changes).await;
        Err([failure.errors, errors_of(recorded)].concat())
    }

    /// The changes that record an object as a write left it.
    fn results(&self, object: Object, health: Health) -> Vec<Change> {
        let (state, draft) = (&self.run.state, self.draft);
        let before = state.record(&draft.key).filter(|before| before.status != Status::Gone);
        let mut record = written(draft, object, health);
        let mut changes = vec![Change::CloseIntent(draft.key.clone())];
        if let Some(before) = before {
            // Until it is ready, what runs may still be using what it used before.
            if record.health != Health::Ready {
                record.dependencies.extend(before.dependencies.iter().cloned());
            }
            changes.extend(self.dropped(&before, &record.object));
        }
        record.dependencies = state.acyclic(&record.key, record.dependencies);
        changes.extend(self.run.install(&self.decision.provider, record));
        changes
    }

    /// A record of the members that `now` no longer has, for the late deletes. One that the diff
    /// lists as the same is left in place.
    fn dropped(&self, before: &Record, now: &Object) -> Option<Change> {
        let decision = self.decision;
        let spared = decision.difference.members.iter().filter(|it| it.action == Action::Same);
        let kept = now.members.iter().map(|member| &member.id);
        let kept: HashSet<&String> = kept.chain(spared.map(|member| &member.id)).collect();
        let members = before.object.members.iter().filter(|member| !kept.contains(&member.id));
        let members: Vec<_> = members.cloned().collect();
        if members.is_empty() {
            return None;
        }
        let mut progress = self.applier.progress.lock();
        let purpose =
            format!("dropped {} {}", self.run.state.view(|s| s.serial), progress.dropped.len());
        let key = Key(token(&decision.options.seed, &purpose).into());
        progress.dropped.push(key.clone());
        Some(put(before, |record| {
            (record.key, record.status, record.declared) = (key, Status::Dropped, None);
            record.declaration = Value::Null;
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
