//! What a finished node hands on to those that need it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use isoform_model::formula::Formula;
use isoform_model::program::NodeId;
use isoform_model::record::{Key, Record};
use isoform_model::{Address, Value};

use crate::run::ProviderConfig;
use crate::state::WorkingState;
use crate::targets::Connected;

/// Whether a value comes from an object that the run makes.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Novelty {
    #[default]
    Existing,
    Created,
    Replaced,
}

/// What the node of a provider or a target stands for.
#[derive(Clone, Default)]
pub(crate) enum Binding {
    #[default]
    None,
    Provider(Arc<ProviderConfig>),
    Target(Arc<Connected>),
}

/// What is known of the resources that a value comes from. It passes through variables and groups.
#[derive(Clone, Default)]
pub(crate) struct Upstream {
    /// The records that a resource here would depend on.
    pub(crate) keys: BTreeSet<Key>,
    /// The providers of the lookups among them, which have no records.
    pub(crate) lookup_providers: BTreeSet<Arc<str>>,
    /// Whether one of those lookups follows a resource.
    pub(crate) follows_lookup: bool,
    /// Whether any of them has a step in this run.
    pub(crate) changing: bool,
    /// Whether one of those steps may turn out otherwise, and with it what seems known of it.
    pub(crate) tentative: bool,
    pub(crate) novelty: Novelty,
    /// One of them that the run leaves missing or unready.
    pub(crate) blocked_by: Option<Address>,
}

impl Upstream {
    pub(super) fn absorb(&mut self, other: &Self) {
        self.keys.extend(other.keys.iter().cloned());
        self.lookup_providers.extend(other.lookup_providers.iter().cloned());
        self.follows_lookup |= other.follows_lookup;
        self.changing |= other.changing;
        self.tentative |= other.tentative;
        self.novelty = self.novelty.max(other.novelty);
        self.blocked_by = self.blocked_by.take().or_else(|| other.blocked_by.clone());
    }
}

/// A finished node.
#[derive(Clone, Default)]
pub(crate) struct NodeResult {
    pub(crate) value: Value,
    /// The value with ephemeral outputs as unknowns, if that differs. Evaluating with it shows what
    /// is computed from them.
    pub(crate) persistent: Option<Value>,
    /// How the value follows from resources' outputs, if it does. Only an apply finds that out.
    pub(crate) formula: Option<Formula>,
    pub(crate) upstream: Upstream,
    /// A digest of what it is; none while that is unknown.
    pub(crate) fingerprint: Option<String>,
    pub(crate) binding: Binding,
    /// The nodes of a group.
    pub(crate) inside: HashMap<NodeId, Arc<NodeResult>>,
}

impl NodeResult {
    pub(crate) fn unknown(upstream: Upstream) -> Self {
        Self { value: Value::Unknown, upstream, ..Self::default() }
    }

    /// A resource that the run leaves missing or unready.
    pub(crate) fn blocked(by: &Address) -> Self {
        Self::unknown(Upstream { blocked_by: Some(by.clone()), ..Upstream::default() })
    }

    /// A resource as its record has it.
    pub(crate) fn of_record(state: &WorkingState, record: &Record) -> Self {
        Self {
            value: state.outputs(record),
            persistent: state.with_ephemerals(record, |_| Value::Unknown),
            formula: Some(Formula::Outputs(record.key.clone())),
            upstream: Upstream { keys: [record.key.clone()].into(), ..Upstream::default() },
            fingerprint: Some(record.metadata.fingerprint.clone()),
            ..Self::default()
        }
    }

    pub(super) fn persistent_value(&self) -> &Value {
        self.persistent.as_ref().unwrap_or(&self.value)
    }
}
