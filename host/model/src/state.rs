//! A stack's state, and the changes that a journal records. The serialised form is the stored
//! format, once each secret in [`State::values_mut`] and [`Change::values_mut`] is encrypted.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::cluster::{Connection, ConnectionSource, Identity};
use crate::config::ConfigRecord;
use crate::record::{Key, Record};
use crate::{Diagnostic, Scrubber, Value};

/// Where changes are made durable.
#[async_trait]
pub trait Journal: Send + Sync {
    /// Appends one entry, all of it or none, and returns once it is durable. Entries are stored
    /// in the order in which calls are first polled; calls made together should share one sync.
    /// Once a call has failed, as after a lost lock, every later one fails. An empty entry is
    /// neither stored nor counted: it only confirms that the lock is still held.
    async fn append(&self, changes: Vec<Change>) -> Result<(), Diagnostic>;
}

/// All that is known of a stack.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct State {
    /// None until the first write.
    pub lineage: Option<Lineage>,
    /// How many entries it has taken in.
    pub serial: u64,
    /// The resources.
    pub records: BTreeMap<Key, Arc<Record>>,
    /// Writes that were begun and whose result is not recorded, by the key of their record.
    pub intents: BTreeMap<Key, Intent>,
    /// The provider configurations that records were made through, by id.
    pub providers: BTreeMap<Arc<str>, ProviderRecord>,
    /// The clusters that records are on or that names lead to, by id.
    pub clusters: BTreeMap<Arc<str>, ClusterRecord>,
    /// The stack's outputs: a map, or null before the first `up`.
    pub outputs: Value,
    /// How they follow from resources, like a [`Record::declaration`]; null if none does.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub outputs_declaration: Value,
    /// The stack file's policies as of the last `up`, as a policy file, for runs that lack the file.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub policies: Arc<str>,
    /// The config that is deployed, and the values that are remembered.
    #[serde(skip_serializing_if = "ConfigRecord::is_empty")]
    pub config: ConfigRecord,
}

/// What a state keeps for life.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lineage {
    /// Random; objects are marked with it.
    pub id: Arc<str>,
    /// Random secret text that keys digests.
    pub salt: Value,
}

/// A write that is about to be sent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Intent {
    /// Making an object.
    Create {
        /// The record to be, with checked inputs but no id or outputs.
        record: Arc<Record>,
        /// The secret that its generated names and values came from, for a retry to use again.
        seed: Value,
    },
    /// Changing one.
    Update {
        /// What it may depend on by now.
        dependencies: BTreeSet<Key>,
    },
    /// Deleting one.
    Delete,
}

/// A provider's configuration, kept so that its resources can be deleted without the stack file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProviderRecord {
    /// Its name in the stack.
    pub name: Arc<str>,
    /// Where the component comes from.
    pub source: Arc<str>,
    /// The configuration as declared; what comes from the environment is not in it.
    pub config: Value,
}

/// A cluster, kept so that it stays reachable after its name has moved on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterRecord {
    /// Who it is.
    pub identity: Identity,
    /// For people.
    pub label: String,
    /// The names in the stack that led to it last.
    pub names: BTreeSet<Arc<str>>,
    /// How the stack file reached it, unless that was by a kubeconfig's text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub declared: Option<Connection>,
    /// Settings that need no file.
    pub pinned: Connection,
    /// The record and the JSON pointer of the output that gives a fresh kubeconfig.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<(Key, String)>,
}

/// One change to a state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Change {
    /// Starts the state.
    Begin(Lineage),
    /// Adds a record, or replaces the one with its key.
    PutRecord(Arc<Record>),
    /// Removes a record.
    DropRecord(Key),
    /// Announces a write.
    OpenIntent(Key, Intent),
    /// Says that its result is recorded.
    CloseIntent(Key),
    /// Adds or replaces a provider's configuration.
    PutProvider(Arc<str>, ProviderRecord),
    /// Removes one.
    DropProvider(Arc<str>),
    /// Adds or replaces a cluster.
    PutCluster(Arc<str>, Box<ClusterRecord>),
    /// Removes one.
    DropCluster(Arc<str>),
    /// Replaces the stack's outputs.
    SetOutputs(Value),
    /// Replaces their declaration.
    DeclareOutputs(Value),
    /// Replaces the stack file's policies.
    SetPolicies(Arc<str>),
    /// Replaces what is known of the config.
    SetConfig(Box<ConfigRecord>),
}

type Values<'a> = Box<dyn Iterator<Item = &'a mut Value> + 'a>;

impl Change {
    /// Every value in it.
    pub fn values_mut(&mut self) -> Values<'_> {
        match self {
            Self::Begin(Lineage { salt: value, .. })
            | Self::PutProvider(_, ProviderRecord { config: value, .. })
            | Self::SetOutputs(value)
            | Self::DeclareOutputs(value) => Box::new([value].into_iter()),
            Self::PutRecord(record) => Box::new(Arc::make_mut(record).values_mut()),
            Self::OpenIntent(_, intent) => intent.values_mut(),
            Self::PutCluster(_, cluster) => Box::new(cluster.values_mut()),
            Self::SetConfig(config) => Box::new(config.values_mut().map(|(_, value)| value)),
            Self::DropRecord(_)
            | Self::CloseIntent(_)
            | Self::SetPolicies(_)
            | Self::DropProvider(_)
            | Self::DropCluster(_) => Box::new(std::iter::empty()),
        }
    }
}

impl Intent {
    /// The record that a create would make, and its seed.
    pub fn as_create(&self) -> Option<(Arc<Record>, Value)> {
        let Self::Create { record, seed } = self else { return None };
        Some((record.clone(), seed.clone()))
    }

    fn values_mut(&mut self) -> Values<'_> {
        match self {
            Self::Create { record, seed } => {
                Box::new(Arc::make_mut(record).values_mut().chain([seed]))
            }
            Self::Update { .. } | Self::Delete => Box::new(std::iter::empty()),
        }
    }
}

impl ClusterRecord {
    fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let connections = self.declared.iter_mut().chain([&mut self.pinned]);
        connections.filter_map(|connection| match &mut connection.source {
            ConnectionSource::Text { kubeconfig, .. } => Some(kubeconfig),
            _ => None,
        })
    }
}

impl State {
    /// Takes in one journal entry.
    pub fn apply(&mut self, changes: impl IntoIterator<Item = Change>) {
        self.serial += 1;
        changes.into_iter().for_each(|change| self.change(change));
    }

    /// Makes one change without counting it.
    pub fn change(&mut self, change: Change) {
        match change {
            Change::Begin(lineage) => self.lineage = Some(lineage),
            Change::PutRecord(record) => drop(self.records.insert(record.key.clone(), record)),
            Change::DropRecord(key) => drop(self.records.remove(&key)),
            Change::OpenIntent(key, intent) => drop(self.intents.insert(key, intent)),
            Change::CloseIntent(key) => drop(self.intents.remove(&key)),
            Change::PutProvider(id, provider) => drop(self.providers.insert(id, provider)),
            Change::DropProvider(id) => drop(self.providers.remove(&id)),
            Change::PutCluster(id, cluster) => drop(self.clusters.insert(id, *cluster)),
            Change::DropCluster(id) => drop(self.clusters.remove(&id)),
            Change::SetOutputs(outputs) => self.outputs = outputs,
            Change::DeclareOutputs(declaration) => self.outputs_declaration = declaration,
            Change::SetPolicies(policies) => self.policies = policies,
            Change::SetConfig(config) => self.config = *config,
        }
    }

    /// Every value in it.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let records = self.records.values_mut().flat_map(|r| Arc::make_mut(r).values_mut());
        records
            .chain(self.intents.values_mut().flat_map(Intent::values_mut))
            .chain(self.providers.values_mut().map(|provider| &mut provider.config))
            .chain(self.clusters.values_mut().flat_map(ClusterRecord::values_mut))
            .chain(self.config.values_mut().map(|(_, value)| value))
            .chain(self.lineage.iter_mut().map(|lineage| &mut lineage.salt))
            .chain([&mut self.outputs, &mut self.outputs_declaration])
    }

    /// Whether it was read without its key, so that each secret is a [stand-in](Value::redacted).
    pub fn is_redacted(&self) -> bool {
        self.lineage.as_ref().is_some_and(|lineage| lineage.salt.is_redacted())
    }

    /// Has `scrubber` learn its secrets, but not the texts that are only stored like secrets.
    pub fn add_secrets_to(&self, scrubber: &Scrubber) {
        let mut state = Self { outputs_declaration: Value::Null, ..self.clone() };
        let intended = state.intents.values_mut().filter_map(|intent| match intent {
            Intent::Create { record, .. } => Some(record),
            Intent::Update { .. } | Intent::Delete => None,
        });
        // What a provider keeps to itself may hold secrets, or be a plain word like `failed`.
        let is_word = |text: &str| text.bytes().all(|byte| byte.is_ascii_lowercase());
        for record in state.records.values_mut().chain(intended).map(Arc::make_mut) {
            record.declaration = Value::Null;
            if record.object.private.as_str().is_some_and(is_word) {
                record.object.private = Value::Null;
            }
        }
        state.values_mut().for_each(|value| scrubber.learn(value));
    }

    /// The records, and those that open creates would make.
    pub fn records_and_intended(&self) -> impl Iterator<Item = &Arc<Record>> {
        self.records.values().chain(self.intents.values().filter_map(|intent| match intent {
            Intent::Create { record, .. } => Some(record),
            Intent::Update { .. } | Intent::Delete => None,
        }))
    }

    /// The changes that drop the providers and clusters that no record needs.
    pub fn unused(&self) -> Vec<Change> {
        let records = || self.records_and_intended();
        let providers: HashSet<_> = records().map(|record| &record.provider).collect();
        let clusters: HashSet<_> = records().flat_map(|record| record.place.clusters()).collect();
        let providers = self.providers.keys().filter(|id| !providers.contains(id));
        let clusters = self.clusters.keys().filter(|id| !clusters.contains(id));
        let providers = providers.cloned().map(Change::DropProvider);
        providers.chain(clusters.cloned().map(Change::DropCluster)).collect()
    }

    /// What is wrong with its structure; nothing, in a state that the engine wrote.
    pub fn verify(&self) -> Vec<String> {
        let mut faults = Vec::new();
        let mut current = HashSet::new();
        for (key, record) in &self.records {
            if *key != record.key {
                faults.push(format!("`{}` is filed under another record's key", record.address));
            }
            if record.status.is_current() && !current.insert(&record.address) {
                faults.push(format!("`{}` has two current records", record.address));
            }
            if record.object.id.is_empty() {
                faults.push(format!("`{}` has no id", record.address));
            }
        }
        for record in self.records_and_intended() {
            let Record { address, place, object, .. } = &**record;
            if !self.providers.contains_key(&record.provider) {
                faults.push(format!("the provider of `{address}` is not recorded"));
            }
            if place.cluster.as_ref().is_some_and(|id| !self.clusters.contains_key(id)) {
                faults.push(format!("the cluster of `{address}` is not recorded"));
            }
            let members = object.members.iter().map(|member| &member.inputs);
            if members.chain([&object.inputs, &object.outputs]).any(Value::has_unknown) {
                faults.push(format!("`{address}` holds an unknown value"));
            }
        }
        for (key, intent) in &self.intents {
            if !matches!(intent, Intent::Create { .. }) && !self.records.contains_key(key) {
                faults.push(format!("an unfinished write names the missing record {key}"));
            }
        }
        faults.extend(self.in_a_cycle().map(|r| format!("`{}` depends on itself", r.address)));
        faults
    }

    /// Some record that lies on, or behind, a cycle of edges.
    fn in_a_cycle(&self) -> Option<&Record> {
        let mut users: HashMap<&Key, usize> = self.records.keys().map(|key| (key, 0)).collect();
        for key in self.records.values().flat_map(|record| &record.dependencies) {
            users.entry(key).and_modify(|count| *count += 1);
        }
        let mut free: Vec<&Key> = users.iter().filter(|u| *u.1 == 0).map(|u| *u.0).collect();
        while let Some(record) = free.pop().and_then(|key| self.records.get(key)) {
            for key in &record.dependencies {
                let Some(count) = users.get_mut(key) else { continue };
                *count -= 1;
                if *count == 0 {
                    free.push(key);
                }
            }
        }
        self.records.values().map(|record| &**record).find(|r| users.get(&r.key) > Some(&0))
    }
}
