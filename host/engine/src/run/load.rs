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

use super::{Activity, Blame, Fallible, Run, Session, all, put};

/// Bounds a guest's memory; each batch may cost a list of the whole kind.
const BATCH: usize = 2500;

/// How long to search for an object whose create has just timed out. The service may be hanging.
const BRIEF_SEARCH: Duration = Duration::from_secs(5);

/// The records that are loaded together: a provider record, a cluster and a kind.
pub(super) type Unit = (Arc<str>, Option<Arc<str>>, Arc<str>);

impl Run {
    /// Loads a record, and all like it, through a session that reaches it.
    pub(crate) async fn load_stored(&self, record: &Record) -> Fallible<Arc<Session>> {
        let session = self.stored_session(record).await?;
        self.load(&session, &record.provider, &record.object.kind).await?;
        Ok(session)
    }

    /// Loads, once in a run, the records of one kind that were made through `provider`. Every
    /// step does so before it writes, so the intents found here are those of earlier runs.
    pub(crate) async fn load(
        &self,
        session: &Session,
        provider: &Arc<str>,
        kind: &Arc<str>,
    ) -> Fallible<()> {
        let unit = (provider.clone(), session.place.cluster.clone(), kind.clone());
        self.loads.get(unit.clone(), || self.load_unit(session, unit)).await
    }

    async fn load_unit(&self, session: &Session, unit: Unit) -> Fallible<()> {
        let belongs = |record: &Record| {
            (&record.provider, &record.place.cluster, &record.object.kind)
                == (&unit.0, &unit.1, &unit.2)
        };
        let members = || -> Vec<_> {
            self.ledger.view(|s| s.records.values().filter(|r| belongs(r)).cloned().collect())
        };
        let creates: Vec<(Arc<Record>, Value)> = self.ledger.view(|state| {
            let creates = state.intents.values().filter_map(|intent| match intent {
                Intent::Create { record, seed } if belongs(record) => {
                    Some((record.clone(), seed.clone()))
                }
                _ => None,
            });
            creates.collect()
        });
        let stored = members();
        let Some(sample) = stored.first().or(creates.first().map(|(record, _)| record)) else {
            return Ok(());
        };
        let described = session.resource(&unit.2).map_err(|e| e.about(&sample.address))?;
        let activity = self.prepare(format!("reading {}", sample.resource_type()));
        let loaded = async {
            let upgrades = stored.iter().map(|r| self.upgrade(&activity, session, described, r));
            all(join_all(upgrades).await)?;
            let finds =
                creates.iter().map(|(r, seed)| self.settle(&activity, session, r, seed, false));
            all(join_all(finds).await)?;
            self.refresh(&activity, session, described, members()).await?;
            let closed = members().iter().flat_map(|record| self.close(record)).collect();
            self.ledger.commit(closed).await
        }
        .await;
        activity.finish(loaded)
    }

    async fn upgrade(
        &self,
        activity: &Activity,
        session: &Session,
        described: &TypeDescription,
        record: &Record,
    ) -> Fallible<()> {
        let (stored, current) = (record.object.schema_version, described.schema_version);
        let blame = Blame::record(record);
        if stored > current {
            let message = format!(
                "its record was written by a newer version of provider `{}`\n\
                 the record has schema version {stored}, and this provider knows {current}",
                session.setup.record.name
            );
            return Err(blame
                .at("", Diagnostic::error(message).with_help("use the newer one"))
                .into());
        }
        if stored == current {
            return Ok(());
        }
        let call = activity.call_about(record, self.call_options(Some(session)));
        let upgraded = self.work(session.instance.upgrade(&call, &record.object)).await;
        let object = upgraded.and_then(|new| self.vet(session, record, new).map_err(|p| vec![p]));
        let object = object.map_err(|problems| blame.errors(problems))?;
        self.ledger.commit(self.ledger.edit(&record.key, |record| record.object = object)).await
    }

    /// Asks whether a create whose result was never recorded took place. If its request may still
    /// be `in_flight`, "absent" proves nothing, and the intent stays open for the next run.
    pub(crate) async fn settle(
        &self,
        activity: &Activity,
        session: &Session,
        intended: &Record,
        seed: &Value,
        in_flight: bool,
    ) -> Fallible<()> {
        let blame = Blame::record(intended);
        let mut call = activity.call_about(intended, self.call_options(Some(session)));
        call.options.seed = seed.as_str().unwrap_or_default().to_owned();
        if in_flight {
            call.limit = BRIEF_SEARCH;
        }
        let finding = self.work(session.instance.find(&call, &intended.object.inputs)).await;
        // It may have been renamed while the provider was looking.
        let Some(Intent::Create { record: intended, .. }) = self.ledger.intent(&intended.key)
        else {
            return Ok(());
        };
        let (intended, address) = (&*intended, &intended.address);
        match finding.map_err(|problems| blame.errors(problems))? {
            Finding::Found(object) => {
                let object = self.vet(session, intended, object);
                let object = object.map_err(|problem| blame.errors(vec![problem]))?;
                self.ledger.commit(self.adopt(session, intended, object, Health::Unready)).await
            }
            Finding::Absent if in_flight => Ok(()),
            Finding::Absent => {
                self.learned.lock().retry_seeds.insert(address.clone(), call.options.seed);
                self.ledger.commit(vec![Change::CloseIntent(intended.key.clone())]).await
            }
            Finding::Undecided(why) => {
                let message = format!("it may or may not have been created\n{why}");
                let help = format!(
                    "look, and then run one of these:\n  \
                     isoform state settle '{address}' --id ID\n  \
                     isoform state settle '{address}' --not-created"
                );
                Err(blame.at("", Diagnostic::error(message).with_help(help)).into())
            }
        }
    }

    /// The changes that record what an open create turns out to have made.
    pub(crate) fn adopt(
        &self,
        session: &Session,
        intended: &Record,
        object: Object,
        health: Health,
    ) -> Vec<Change> {
        let mut record = Record { object, health, ..intended.clone() };
        record.dependencies = self.ledger.acyclic(&record.key, record.dependencies);
        // Whether the address still means to move is for the program to say.
        let elsewhere = self.ledger.current(&record.address).is_some_and(|current| {
            current.status == Status::Current && !supersedes(session, &record, &current)
        });
        let close = Change::CloseIntent(record.key.clone());
        if elsewhere {
            return vec![put(&record, |record| record.status = Status::Moved), close];
        }
        let mut changes = self.install(session, record);
        changes.push(close);
        changes
    }

    /// The changes that make `record` the one that its address means.
    pub(crate) fn install(&self, session: &Session, record: Record) -> Vec<Change> {
        let former = self.ledger.current(&record.address).filter(|former| former.key != record.key);
        let demotion = former.map(|former| match former.status {
            Status::Gone => Change::DropRecord(former.key.clone()),
            _ if supersedes(session, &record, &former) => put(&former, |former| {
                former.status = Status::Deposed;
                former.metadata.retain = record.metadata.retain;
            }),
            _ => put(&former, |former| former.status = Status::Moved),
        });
        let current = Record { status: Status::Current, ..record };
        demotion.into_iter().chain([Change::PutRecord(Arc::new(current))]).collect()
    }

    async fn refresh(
        &self,
        activity: &Activity,
        session: &Session,
        described: &TypeDescription,
        records: Vec<Arc<Record>>,
    ) -> Fallible<()> {
        let ephemeral = described.outputs.marked(Mark::Ephemeral).next().is_some();
        let mut alike: BTreeMap<(Arc<str>, bool), Vec<Arc<Record>>> = BTreeMap::new();
        for record in records {
            let unsettled = self.ledger.intent(&record.key).is_some();
            let wanted = match record.status {
                Status::Current | Status::Moved => {
                    ephemeral || unsettled || !self.options.skip_refresh
                }
                Status::Deposed => ephemeral,
                Status::Gone | Status::Dropped => false,
            };
            if wanted {
                let metadata = (record.metadata.directory.clone(), record.metadata.skip_readiness);
                alike.entry(metadata).or_default().push(record);
            }
        }
        for batch in alike.values().flat_map(|records| records.chunks(BATCH)) {
            let (kind, directory) = (&batch[0].object.kind, &batch[0].metadata.directory);
            let mut call = activity.call(kind, directory, self.call_options(Some(session)));
            call.options.skip_readiness = batch[0].metadata.skip_readiness;
            let objects: Vec<Object> = batch.iter().map(|record| record.object.clone()).collect();
            let readings = match self.work(session.instance.read(&call, &objects)).await {
                Ok(readings) if readings.len() == batch.len() => Ok(readings),
                Ok(_) => Err(vec![session.breach("returned the wrong number of readings")]),
                Err(problems) => Err(problems),
            };
            let readings =
                readings.map_err(|problems| Blame::record(&batch[0]).errors(problems))?;
            let seen =
                batch.iter().zip(readings).map(|(r, reading)| self.seen(session, r, reading));
            self.ledger.commit(all(seen)?.into_iter().flatten().collect()).await?;
        }
        Ok(())
    }

    /// The changes that record one reading.
    fn seen(&self, session: &Session, asked: &Record, reading: Reading) -> Fallible<Vec<Change>> {
        // It may have been renamed while the provider was reading.
        let Some(record) = self.ledger.record(&asked.key) else { return Ok(Vec::new()) };
        let (key, blame) = (record.key.clone(), Blame::record(&record));
        let (object, trouble) = match reading {
            Reading::Failed(problems) => return Err(blame.errors(problems)),
            Reading::Found { object, trouble } => (object, trouble),
            Reading::Missing => {
                let change = match record.status {
                    Status::Current => put(&record, |record| record.status = Status::Gone),
                    _ => Change::DropRecord(key.clone()),
                };
                self.learned.lock().before_drift.insert(key.clone(), record);
                return Ok(vec![change, Change::CloseIntent(key)]);
            }
        };
        let object = self.vet(session, &record, object).map_err(|p| blame.errors(vec![p]))?;
        let health = match (&record.health, &trouble) {
            (Health::Unready, _) => Health::Unready,
            (_, Some(_)) if !record.metadata.skip_readiness => Health::Troubled,
            _ => Health::Ready,
        };
        let mut learned = self.learned.lock();
        learned.trouble.extend(trouble.map(|trouble| (key.clone(), trouble)));
        let known = &record.object;
        if object.inputs != known.inputs || object.members != known.members {
            learned.before_drift.insert(key, record.clone());
        }
        Ok(vec![Change::PutRecord(Arc::new(Record { object, health, ..(*record).clone() }))])
    }

    /// Closes an update or delete that an earlier run left open. How far it came cannot be
    /// known, so the record is unready until a write has gone through.
    fn close(&self, record: &Record) -> Vec<Change> {
        let mut dependencies = record.dependencies.clone();
        match self.ledger.intent(&record.key) {
            Some(Intent::Update { dependencies: more }) => dependencies.extend(more),
            Some(Intent::Delete) => {}
            Some(Intent::Create { .. }) | None => return Vec::new(),
        }
        let unready = put(record, |record| {
            record.health = Health::Unready;
            record.dependencies = self.ledger.acyclic(&record.key, dependencies);
        });
        vec![unready, Change::CloseIntent(record.key.clone())]
    }
}

/// Whether `new` takes the place of `old`, rather than standing somewhere else.
fn supersedes(session: &Session, new: &Record, old: &Record) -> bool {
    new.place == old.place
        && new.package == old.package
        && session.same_type(&new.object.kind, &old.object.kind)
}
