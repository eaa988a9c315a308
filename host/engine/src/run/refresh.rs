//! Bringing stored records up to date: open intents, schema versions, and live objects.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use isoform_model::description::{Mark, TypeDescription};
use isoform_model::provider::{Finding, Reading};
use isoform_model::record::{Health, Object, Record, Status};
use isoform_model::state::{Change, Intent};
use isoform_model::{Diagnostic, Value};

use super::{ConfiguredProvider, Run};
use crate::calls::Activity;
use crate::diagnostics::{Fallible, Locator, all};
use crate::state::put;
use crate::values::holds_redacted;

/// Bounds a guest's memory; each batch may cost a list of the whole kind.
pub(crate) const BATCH: usize = 2500;

/// How long to search for an object whose create has just timed out. The service may be hanging.
const BRIEF_SEARCH: Duration = Duration::from_secs(5);

/// One task of reading through one provider.
struct Reader<'a> {
    run: &'a Run,
    provider: &'a ConfiguredProvider,
    activity: &'a Activity,
}

impl Run {
    /// Refreshes a record, and all like it, and returns the provider that reaches them.
    pub(crate) async fn refresh_stored(
        &self,
        record: &Record,
    ) -> Fallible<Arc<ConfiguredProvider>> {
        let provider = self.provider_of(record).await?;
        self.refresh(&provider, &record.provider, &record.object.kind).await?;
        Ok(provider)
    }

    /// Refreshes, once in a run, the records of one kind that were made through the configuration
    /// `made_by`. Every step does so before it writes, so the intents here are of earlier runs.
    pub(crate) async fn refresh(
        &self,
        provider: &ConfiguredProvider,
        made_by: &Arc<str>,
        kind: &Arc<str>,
    ) -> Fallible<()> {
        let key = ((made_by.clone(), provider.place.target()), kind.clone());
        self.refreshed.get(key, || self.refresh_kind(provider, made_by, kind)).await
    }

    async fn refresh_kind(
        &self,
        provider: &ConfiguredProvider,
        made_by: &str,
        kind: &str,
    ) -> Fallible<()> {
        let belongs = |record: &Record| {
            *record.object.kind == *kind && *record.provider == *made_by && provider.reaches(record)
        };
        let records = || -> Vec<_> {
            self.state.view(|s| s.records.values().filter(|r| belongs(r)).cloned().collect())
        };
        let creates: Vec<(Arc<Record>, Value)> = self.state.view(|state| {
            let creates = state.intents.values().filter_map(Intent::as_create);
            creates.filter(|(record, _)| belongs(record)).collect()
        });
        let stored = records();
        let Some(sample) = stored.first().or(creates.first().map(|(record, _)| record)) else {
            return Ok(());
        };
        let described = provider.resource(kind).map_err(|error| error.about(&sample.address))?;
        let activity = self.calls.prepare(format!("reading {}", sample.resource_type()));
        let reader = Reader { run: self, provider, activity: &activity };
        let refreshed = async {
            all(join_all(stored.iter().map(|record| reader.upgrade(described, record))).await)?;
            let searches = creates.iter().map(|(intended, seed)| {
                self.find_created(provider, &activity, (intended, seed), false)
            });
            all(join_all(searches).await)?;
            reader.read(described, records()).await?;
            let closed = records().iter().flat_map(|record| reader.close(record)).collect();
            self.state.commit(closed).await
        }
        .await;
        activity.finish(refreshed)
    }

    /// The record in the schema version that its provider has now.
    pub(crate) async fn upgraded(
        &self,
        provider: &ConfiguredProvider,
        activity: &Activity,
        record: &Arc<Record>,
    ) -> Fallible<Arc<Record>> {
        let described = provider.resource(&record.object.kind)?;
        if described.schema_version == record.object.schema_version {
            return Ok(record.clone());
        }
        Reader { run: self, provider, activity }.upgrade(described, record).await?;
        Ok(self.state.record(&record.key).unwrap_or_else(|| record.clone()))
    }

    /// Asks whether a create whose result was never recorded took place. If its request may still
    /// be `in_flight`, "absent" proves nothing, and the intent stays open for the next run.
    pub(crate) async fn find_created(
        &self,
        provider: &ConfiguredProvider,
        activity: &Activity,
        (intended, seed): (&Record, &Value),
        in_flight: bool,
    ) -> Fallible<()> {
        let locator = Locator::record(intended);
        let mut call = activity.call_about(intended, provider.options.clone());
        call.options.seed = seed.as_str().unwrap_or_default().to_owned();
        if in_flight {
            call.limit = BRIEF_SEARCH;
        }
        let finding = self.calls.work(provider.instance.find(&call, &intended.object.inputs)).await;
        // It may have been renamed while the provider was looking.
        let Some(Intent::Create { record: intended, .. }) = self.state.intent(&intended.key) else {
            return Ok(());
        };
        let address = &intended.address;
        match finding.map_err(|problems| locator.errors(problems))? {
            Finding::Found(object) => {
                let object = self.validate_reply(provider, &intended, object);
                let object = object.map_err(|problems| locator.errors(problems))?;
                self.state.commit(self.adopt(provider, &intended, object)).await
            }
            Finding::Absent if in_flight => Ok(()),
            Finding::Absent => {
                self.state.observed.lock().retry_seeds.insert(address.clone(), call.options.seed);
                self.state.commit(vec![Change::CloseIntent(intended.key.clone())]).await
            }
            Finding::Undecided(why) => {
                let message = format!("it may or may not have been created\n{why}");
                let help = format!(
                    "look, and then run one of these:\n  \
                     isoform state settle '{address}' --id ID\n  \
                     isoform state settle '{address}' --not-created"
                );
                Err(locator.at("", Diagnostic::error(message).with_help(help)).into())
            }
        }
    }
}

impl Reader<'_> {
    async fn upgrade(&self, described: &TypeDescription, record: &Record) -> Fallible<()> {
        let Self { run, provider, activity } = *self;
        let (stored, current) = (record.object.schema_version, described.schema_version);
        if stored > current {
            let message = format!(
                "its record was written by a newer version of provider `{}`\n\
                 the record has schema version {stored}, and this provider knows {current}",
                provider.name()
            );
            let error = Diagnostic::error(message).with_help("use the newer one");
            return Err(error.about(&record.address).into());
        }
        if stored == current {
            return Ok(());
        }
        // What was declared must stay fit to be applied again, so it is upgraded too.
        let seen = record.declared.is_some().then(|| record.object.clone());
        let (call, mut upgraded) =
            (activity.call_about(record, provider.options.clone()), Vec::new());
        for old in [record.as_declared()].into_iter().chain(seen) {
            let new = run.calls.work(provider.instance.upgrade(&call, &old)).await;
            let known = Record { object: old, ..record.clone() };
            let new = new.and_then(|new| run.validate_reply(provider, &known, new));
            upgraded.push(new.map_err(|problems| Locator::record(record).errors(problems))?);
        }
        let changes = run.state.edit(&record.key, |record| {
            (record.object, record.declared) = (upgraded.remove(0), None);
            upgraded.into_iter().for_each(|seen| record.observe(seen));
        });
        run.state.commit(changes).await
    }

    async fn read(&self, described: &TypeDescription, records: Vec<Arc<Record>>) -> Fallible<()> {
        let Self { run, provider, activity } = *self;
        let ephemeral = described.outputs.marked(Mark::Ephemeral).next().is_some();
        let is_wanted = |record: &Arc<Record>| match record.status {
            Status::Current | Status::Moved => {
                ephemeral
                    || !run.options.skip_refresh
                    || run.state.intent(&record.key).is_some()
                    || self.is_read_by_policy(described, record)
            }
            Status::Deposed => ephemeral || run.revision.is_some(),
            Status::Gone | Status::Dropped => false,
        };
        let mut alike: BTreeMap<(Arc<str>, bool), Vec<Arc<Record>>> = BTreeMap::new();
        for record in records.into_iter().filter(is_wanted) {
            if record.object.id.value().is_redacted() {
                run.note_unread(&record.address, "its id is secret");
                continue;
            }
            let call = (record.metadata.directory.clone(), record.metadata.skip_readiness);
            alike.entry(call).or_default().push(record);
        }
        for batch in alike.values().flat_map(|records| records.chunks(BATCH)) {
            let Record { object, metadata, .. } = &*batch[0];
            let mut call =
                activity.call(&object.kind, &metadata.directory, provider.options.clone());
            call.options.skip_readiness = metadata.skip_readiness;
            let objects: Vec<Object> = batch.iter().map(|record| record.object.clone()).collect();
            let readings = match run.calls.work(provider.instance.read(&call, &objects)).await {
                Ok(readings) if readings.len() != batch.len() => {
                    Err(provider.breach("returned the wrong number of readings"))
                }
                // One that needs its secrets must not keep the others from being planned.
                Err(problems) if run.is_redacted => {
                    Ok(batch.iter().map(|_| Reading::Failed(problems.clone())).collect())
                }
                reply => reply,
            };
            let readings =
                readings.map_err(|problems| Locator::record(&batch[0]).errors(problems))?;
            let seen = batch.iter().zip(readings).map(|(asked, reading)| self.seen(asked, reading));
            run.state.commit(all(seen)?.into_iter().flatten().collect()).await?;
        }
        Ok(())
    }

    /// A destroy goes by the state, but a rule must judge the object as it is.
    fn is_read_by_policy(&self, described: &TypeDescription, record: &Record) -> bool {
        let enforcer = self.run.enforcer.as_ref().filter(|_| !self.run.converging);
        let Some(enforcer) = enforcer else { return false };
        let (own, written) = (self.provider.description(), record.resource_type());
        let names = [&*own.name, &*written.provider, &*described.member_provider];
        names.iter().any(|name| !name.is_empty() && enforcer.policies.reads_deleted(name))
    }

    /// The changes that record one reading.
    fn seen(&self, asked: &Record, mut reading: Reading) -> Fallible<Vec<Change>> {
        let state = &self.run.state;
        // It may have been renamed while the provider was reading.
        let Some(record) = state.record(&asked.key) else { return Ok(Vec::new()) };
        let (key, locator) = (record.key.clone(), Locator::record(&record));
        if self.provider.options.preview {
            let found =
                if let Reading::Found { object, .. } = &mut reading { Some(object) } else { None };
            state.observed.lock().unchecked.add_reading(&record, found);
        }
        let (object, trouble) = match reading {
            Reading::Failed(problems) if self.run.is_redacted && holds_redacted(&record.object) => {
                let why = problems.first().and_then(|it| it.message.lines().next()).unwrap_or("");
                self.run.note_unread(
                    &record.address,
                    &format!("it cannot be read without its secrets ({why})"),
                );
                return Ok(Vec::new());
            }
            Reading::Failed(problems) => return Err(locator.errors(problems)),
            Reading::Found { object, trouble } => (object, trouble),
            Reading::Missing => {
                let change = match record.status {
                    Status::Current => put(&record, |record| record.status = Status::Gone),
                    _ => Change::DropRecord(key.clone()),
                };
                state.observed.lock().before_drift.insert(key.clone(), record);
                return Ok(vec![change, Change::CloseIntent(key)]);
            }
        };
        let object = self.run.validate_reading(self.provider, &record, object);
        let object = object.map_err(|problems| locator.errors(problems))?;
        let health = match (&record.health, &trouble) {
            (Health::Unready, _) => Health::Unready,
            (_, Some(_)) if !record.metadata.skip_readiness => Health::Troubled,
            _ => Health::Ready,
        };
        let mut observed = state.observed.lock();
        observed.trouble.extend(trouble.map(|trouble| (key.clone(), trouble)));
        if object.inputs != record.object.inputs || object.members != record.object.members {
            observed.before_drift.insert(key, record.clone());
        }
        Ok(vec![put(&record, |record| {
            record.health = health;
            record.observe(object);
        })])
    }

    /// Closes an update or delete that an earlier run left open. How far it came cannot be
    /// known, so the record is unready until a write has gone through.
    fn close(&self, record: &Record) -> Vec<Change> {
        let (state, mut dependencies) = (&self.run.state, record.dependencies.clone());
        match state.intent(&record.key) {
            Some(Intent::Update { dependencies: more }) => dependencies.extend(more),
            Some(Intent::Delete) => {}
            Some(Intent::Create { .. }) | None => return Vec::new(),
        }
        let unready = put(record, |record| {
            record.health = Health::Unready;
            record.dependencies = state.acyclic(&record.key, dependencies);
        });
        vec![unready, Change::CloseIntent(record.key.clone())]
    }
}
