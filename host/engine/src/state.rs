//! The state as a run sees it. A plan's changes wait in memory; an apply's go to the journal.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use isoform_model::program::NodeId;
use isoform_model::record::{Key, Record, Status};
use isoform_model::state::{Change, Intent, Journal, State};
use isoform_model::{Address, Path, Value};
use parking_lot::Mutex;

use crate::diagnostics::Fallible;
use crate::unchecked::Unchecked;

#[derive(Default)]
pub(crate) struct WorkingState {
    indexed: Mutex<Indexed>,
    journal: OnceLock<Arc<dyn Journal>>,
    broken: AtomicBool,
    pub(crate) observed: Mutex<Observed>,
}

/// What a run has seen of records, and does not store.
#[derive(Default)]
pub(crate) struct Observed {
    /// Ephemeral outputs, each with its path.
    pub(crate) ephemerals: HashMap<Key, Vec<(Path, Value)>>,
    /// Records as they were before a read found them changed.
    pub(crate) before_drift: HashMap<Key, Arc<Record>>,
    /// Why records are not healthy.
    pub(crate) trouble: HashMap<Key, String>,
    /// The seeds of creates that never happened, so that their retries use the same names.
    pub(crate) retry_seeds: HashMap<Address, String>,
    /// The deposed records that a rollback has made current again.
    pub(crate) revived: HashSet<Key>,
    /// By resource, the keys of the fields that it gives up to another.
    pub(crate) controlled: HashMap<Address, Vec<String>>,
    pub(crate) unchecked: Unchecked,
    /// The resources that cannot be read without the stack's key.
    pub(crate) unread: HashSet<Address>,
    /// Without that key, the parts of nodes that are computed from a setting which has changed.
    pub(crate) follow_settings: HashMap<NodeId, Vec<Path>>,
}

#[derive(Default)]
struct Indexed {
    state: State,
    unwritten: Vec<Change>,
    by_address: Index,
    /// By the ids of their objects and members.
    by_id: Index,
    /// By the records that they depend on.
    by_dependency: Index,
    /// The open creates.
    intended: Index,
}

#[derive(Default)]
struct Index(HashMap<String, BTreeSet<Key>>);

impl Index {
    fn set(&mut self, under: &str, key: &Key, present: bool) {
        if present {
            self.0.entry(under.into()).or_default().insert(key.clone());
        } else if let Some(keys) = self.0.get_mut(under) {
            keys.remove(key);
        }
    }

    fn get(&self, under: &str) -> impl Iterator<Item = &Key> {
        self.0.get(under).into_iter().flatten()
    }
}

impl Indexed {
    fn index(&mut self, key: &Key, present: bool) {
        if let Some(record) = self.state.records.get(key) {
            self.by_address.set(record.address.as_str(), key, present);
            record.object.ids().for_each(|id| self.by_id.set(id, key, present));
            record.dependencies.iter().for_each(|on| self.by_dependency.set(&on.0, key, present));
        }
        if let Some(Intent::Create { record, .. }) = self.state.intents.get(key) {
            self.intended.set(record.address.as_str(), key, present);
        }
    }

    fn change(&mut self, change: &Change) {
        let key = match change {
            Change::PutRecord(record) => Some(&record.key),
            Change::DropRecord(key) | Change::OpenIntent(key, _) | Change::CloseIntent(key) => {
                Some(key)
            }
            _ => None,
        };
        key.iter().for_each(|key| self.index(key, false));
        self.state.change(change.clone());
        key.iter().for_each(|key| self.index(key, true));
    }

    fn is_news(&self, change: &Change) -> bool {
        match change {
            Change::Begin(_) => self.state.lineage.is_none(),
            Change::PutRecord(record) => self.state.records.get(&record.key) != Some(record),
            Change::PutProvider(id, provider) => self.state.providers.get(id) != Some(provider),
            Change::PutCluster(id, cluster) => self.state.clusters.get(id) != Some(cluster),
            Change::SetOutputs(outputs) => self.state.outputs != *outputs,
            Change::DeclareOutputs(declaration) => self.state.outputs_declaration != *declaration,
            Change::SetConfig(config) => self.state.config != **config,
            Change::CloseIntent(key) => self.state.intents.contains_key(key),
            _ => true,
        }
    }

    fn records<'a>(&self, keys: impl Iterator<Item = &'a Key>) -> Vec<Arc<Record>> {
        keys.filter_map(|key| self.state.records.get(key).cloned()).collect()
    }
}

impl WorkingState {
    pub(crate) fn new(state: State) -> Self {
        let keys: Vec<Key> = state.records.keys().chain(state.intents.keys()).cloned().collect();
        let mut indexed = Indexed { state, ..Indexed::default() };
        keys.iter().for_each(|key| indexed.index(key, true));
        Self { indexed: Mutex::new(indexed), ..Self::default() }
    }

    /// Makes the changes as one entry, leaving out those that change nothing.
    pub(crate) async fn commit(&self, mut changes: Vec<Change>) -> Fallible<()> {
        {
            let mut indexed = self.indexed.lock();
            changes.retain(|change| {
                let news = indexed.is_news(change);
                if news {
                    indexed.change(change);
                }
                news
            });
            if self.journal.get().is_none() {
                indexed.unwritten.append(&mut changes);
            }
        }
        self.append(changes).await
    }

    /// Writes what the plan learned, and from now on every commit.
    pub(crate) async fn attach(&self, journal: Arc<dyn Journal>) -> Fallible<()> {
        self.journal.get_or_init(|| journal);
        let unwritten = std::mem::take(&mut self.indexed.lock().unwritten);
        self.append(unwritten).await
    }

    async fn append(&self, changes: Vec<Change>) -> Fallible<()> {
        if changes.is_empty() || self.journal.get().is_none() {
            return Ok(());
        }
        self.indexed.lock().state.serial += 1;
        self.send(changes).await
    }

    /// Fails if the lock is lost. An intent may have been stored long before its write is sent.
    pub(crate) async fn confirm(&self) -> Fallible<()> {
        self.send(Vec::new()).await
    }

    async fn send(&self, changes: Vec<Change>) -> Fallible<()> {
        let Some(journal) = self.journal.get() else { return Ok(()) };
        journal.append(changes).await.map_err(|error| {
            self.broken.store(true, Ordering::Relaxed);
            error.into()
        })
    }

    /// Whether the journal has failed, so that nothing more may be started.
    pub(crate) fn is_broken(&self) -> bool {
        self.broken.load(Ordering::Relaxed)
    }

    pub(crate) fn view<T>(&self, look: impl FnOnce(&State) -> T) -> T {
        look(&self.indexed.lock().state)
    }

    pub(crate) fn all(&self) -> Vec<Arc<Record>> {
        self.view(|state| state.records.values().cloned().collect())
    }

    pub(crate) fn record(&self, key: &Key) -> Option<Arc<Record>> {
        self.view(|state| state.records.get(key).cloned())
    }

    pub(crate) fn intent(&self, key: &Key) -> Option<Intent> {
        self.view(|state| state.intents.get(key).cloned())
    }

    /// The change that edits a record as it is now; none if it is no more.
    pub(crate) fn edit(&self, key: &Key, edit: impl FnOnce(&mut Record)) -> Vec<Change> {
        self.record(key).map(|record| put(&record, edit)).into_iter().collect()
    }

    /// Gives all that is at one address another.
    pub(crate) async fn rename(&self, from: &Address, to: &Address) -> Fallible<()> {
        let records = self.at(from).into_iter().map(|r| put(&r, |r| r.address = to.clone()));
        let intents = self.intended_at(from).into_iter().map(|(record, seed)| {
            let record = Arc::new(Record { address: to.clone(), ..(*record).clone() });
            Change::OpenIntent(record.key.clone(), Intent::Create { record, seed })
        });
        self.commit(records.chain(intents).collect()).await
    }

    /// Whether a record or an open create has this address.
    pub(crate) fn knows(&self, address: &Address) -> bool {
        let (indexed, address) = (self.indexed.lock(), address.as_str());
        indexed.by_address.get(address).chain(indexed.intended.get(address)).next().is_some()
    }

    pub(crate) fn at(&self, address: &Address) -> Vec<Arc<Record>> {
        let indexed = self.indexed.lock();
        indexed.records(indexed.by_address.get(address.as_str()))
    }

    pub(crate) fn current(&self, address: &Address) -> Option<Arc<Record>> {
        self.at(address).into_iter().find(|record| record.status.is_current())
    }

    /// The records that open creates at this address would make, with their seeds.
    pub(crate) fn intended_at(&self, address: &Address) -> Vec<(Arc<Record>, Value)> {
        let indexed = self.indexed.lock();
        let keys = indexed.intended.get(address.as_str());
        keys.filter_map(|key| indexed.state.intents[key].as_create()).collect()
    }

    /// The records whose objects exist and depend on this one.
    pub(crate) fn users(&self, key: &Key) -> Vec<Arc<Record>> {
        let indexed = self.indexed.lock();
        let mut users = indexed.records(indexed.by_dependency.get(&key.0));
        users.retain(|user| user.status != Status::Gone);
        users
    }

    /// The other records in use that own the object `id`, which `record` names too.
    pub(crate) fn other_owners(&self, record: &Record, id: &str) -> Vec<Arc<Record>> {
        let indexed = self.indexed.lock();
        let mut owners = indexed.records(indexed.by_id.get(id));
        let target = record.place.target();
        owners.retain(|other| {
            other.key != record.key
                && matches!(other.status, Status::Current | Status::Moved)
                && other.place.target() == target
                && (target.is_shared() || other.resource_type() == record.resource_type())
        });
        owners
    }

    /// `wanted`, less the edges from `key` that would close a cycle. Only a record that a run
    /// left untouched can lead back, by an edge that the program no longer has.
    pub(crate) fn acyclic(&self, key: &Key, mut wanted: BTreeSet<Key>) -> BTreeSet<Key> {
        let indexed = self.indexed.lock();
        let known = indexed.state.records.get(key).map(|record| &record.dependencies);
        if wanted.is_empty() || known.is_some_and(|known| wanted.is_subset(known)) {
            return wanted;
        }
        let (mut seen, mut queue) = (HashSet::from([key]), vec![key]);
        while let Some(key) = queue.pop() {
            wanted.remove(key);
            queue.extend(indexed.by_dependency.get(&key.0).filter(|user| seen.insert(user)));
        }
        wanted
    }

    /// Drops the provider configurations and targets that no record needs.
    pub(crate) async fn tidy(&self) -> Fallible<()> {
        self.commit(self.view(State::unused)).await
    }

    /// What expressions see of a record.
    pub(crate) fn outputs(&self, record: &Record) -> Value {
        self.with_ephemerals(record, Value::clone).unwrap_or_else(|| record.object.outputs.clone())
    }

    /// A record's outputs with what `show` makes of each ephemeral one; none if it has none.
    pub(crate) fn with_ephemerals(
        &self,
        record: &Record,
        show: fn(&Value) -> Value,
    ) -> Option<Value> {
        let ephemerals = self.observed.lock().ephemerals.get(&record.key)?.clone();
        let mut outputs = record.object.outputs.clone();
        ephemerals.iter().for_each(|(path, value)| outputs.set(path, show(value)));
        Some(outputs)
    }
}

/// The change that stores `record` as `edit` leaves it.
pub(crate) fn put(record: &Record, edit: impl FnOnce(&mut Record)) -> Change {
    let mut record = record.clone();
    edit(&mut record);
    Change::PutRecord(Arc::new(record))
}
