//! What is wanted: a graph of nodes that the engine evaluates, each after those that it needs.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::cluster::Connection;
use crate::config::ConfigRecord;
use crate::formula::Formula;
use crate::{Address, Diagnostic, Path, ResourceType, Span, Value};

/// A whole stack. It has no cycle, and every need names a node that exists or that an expansion
/// will have made by the time the needing node exists.
#[derive(Clone, Default)]
pub struct Program {
    /// The top level, with a node for each provider and cluster in use, declared or not.
    pub nodes: Vec<Node>,
    /// The stack has mistakes, and this is what is sound of it. It can be checked, but nothing is
    /// reached or written by it.
    pub partial: bool,
    /// What it is computed from. A stored plan is held to that, since it shows no unknown or option.
    pub externals: Option<Arc<dyn Externals>>,
    /// Its config, which an apply records in the state.
    pub config: Arc<ConfigRecord>,
    /// For a run without the key: itself, with each setting unknown that is not as it was deployed.
    pub with_changed_settings_unknown: Option<Arc<Self>>,
}

/// A program's source, and the config values, environment variables and files that it reads.
pub trait Externals: Send + Sync {
    /// A digest of each, by words for a message, such as "the file `a.txt`". A secret's is not salted.
    fn digests(&self) -> BTreeMap<String, String>;
}

/// The namespace of a node's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum NodeKind {
    /// A resource, a lookup, a component, or a `forEach` of these.
    Resource,
    /// A provider's configuration.
    Provider,
    /// A cluster.
    Cluster,
    /// One of the stack's outputs.
    Output,
    /// Any other value, such as a variable or a component's input. Its name is the program's own
    /// business.
    Value,
}

/// Names a node.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId {
    /// The namespace.
    pub kind: NodeKind,
    /// The name in it.
    pub address: Address,
}

impl NodeId {
    /// The node of this kind and name.
    pub fn new(kind: NodeKind, name: &str) -> Self {
        Self { kind, address: Address::new(name) }
    }

    /// The node of a resource, lookup or group.
    pub fn resource(address: Address) -> Self {
        Self { kind: NodeKind::Resource, address }
    }
}

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = match self.kind {
            NodeKind::Resource | NodeKind::Value => "",
            NodeKind::Provider => "providers.",
            NodeKind::Cluster => "clusters.",
            NodeKind::Output => "outputs.",
        };
        write!(f, "{prefix}{}", self.address)
    }
}

/// One thing to evaluate.
#[derive(Clone)]
pub struct Node {
    /// Its name.
    pub id: NodeId,
    /// Every node that it refers to or must follow: references, `dependsOn`, `restartOn`,
    /// `replaceOn`, and the provider and clusters that its spec will name.
    pub needs: Vec<NodeId>,
    /// How to evaluate it.
    pub body: Arc<dyn Body>,
}

/// The values of the nodes that are finished. A resource's value is its outputs.
pub trait Scope {
    /// The value of one of the node's needs.
    fn value(&self, id: &NodeId) -> Option<Value>;

    /// How that value follows from resources' outputs; none if it does not.
    fn formula(&self, id: &NodeId) -> Option<Formula> {
        let _ = id;
        None
    }
}

/// A node's content. It may be evaluated several times, with more or less known.
pub trait Body: Send + Sync {
    /// Evaluates it, reporting every mistake found.
    fn evaluate(&self, scope: &dyn Scope) -> Result<Evaluation, Vec<Diagnostic>>;

    /// How its value, or a resource's properties, follow from resources' outputs. It is asked
    /// only when all is known.
    fn formula(&self, scope: &dyn Scope) -> Option<Formula> {
        let _ = scope;
        None
    }

    /// The needs that are groups of which it uses only some nodes, each with those nodes. It
    /// waits for the whole group all the same, but its record depends on those alone.
    fn narrowed(&self, scope: &dyn Scope) -> Vec<(NodeId, Vec<NodeId>)> {
        let _ = scope;
        Vec::new()
    }

    /// Where the user wrote the part at `path` of the node's declaration, such as
    /// `properties.spec.replicas` or `options.import`, or else the nearest part around it.
    fn locate(&self, path: &Path) -> Option<Span>;
}

/// What a node turned out to be.
pub enum Evaluation {
    /// Just a value; null for what `when` turned off.
    Value(Value),
    /// A provider's configuration.
    Provider(ProviderSpec),
    /// A cluster; none while its settings are unknown.
    Cluster(Option<Connection>),
    /// Something to manage.
    Resource(Box<ResourceSpec>),
    /// Something to read.
    Lookup(LookupSpec),
    /// A component or a `forEach`.
    Group(Group),
    /// In a rollback, a group or value that `restartOn` or `replaceOn` lists: its fingerprint, or
    /// none for that of a group of the resources that it needs.
    Fingerprint(Option<String>),
    /// A `when`, a `forEach` or an option is unknown, so there is no telling what lies here.
    Undetermined,
}

/// Nodes that take one node's place. They all follow what that node needed.
pub struct Group {
    /// The new nodes. The addresses of resources lie inside the group's.
    pub nodes: Vec<Node>,
    /// Gives the group's value, as an [`Evaluation::Value`], once all its nodes are finished.
    pub result: Arc<dyn Body>,
}

/// A provider's configuration.
#[derive(Clone, Debug)]
pub struct ProviderSpec {
    /// Where the component comes from.
    pub source: Arc<str>,
    /// A map.
    pub config: Value,
}

/// What resources and lookups have in common.
#[derive(Clone, Debug)]
pub struct Subject {
    /// Its type.
    pub resource_type: ResourceType,
    /// A map, or unknown.
    pub properties: Value,
    /// The name of its provider's node.
    pub provider: Arc<str>,
    /// The name of its cluster's node, exactly if the provider uses a cluster.
    pub cluster: Option<Arc<str>>,
    /// The directory of the file that declares it, relative to the stack file's; empty for that.
    pub directory: Arc<str>,
}

/// Something to read.
#[derive(Clone, Debug)]
pub struct LookupSpec {
    /// What and where.
    pub subject: Subject,
    /// Finding nothing gives null, not an error.
    pub optional: bool,
}

/// Something to manage.
#[derive(Clone)]
pub struct ResourceSpec {
    /// What and where.
    pub subject: Subject,
    /// How, with what it inherits from its components.
    pub options: Options,
}

/// A resource's `options`. `dependsOn` is only in the node's needs.
#[derive(Clone, Default)]
pub struct Options {
    /// Its pods restart when one of these changes.
    pub restart_on: Vec<NodeId>,
    /// It is replaced when one of these changes.
    pub replace_on: Vec<NodeId>,
    /// Paths that keep their live values. A member's start with `objects` and its name.
    pub ignore_changes: Vec<Path>,
    /// When it counts as ready.
    pub wait: Wait,
    /// The name of the cluster node that it is keyed by.
    pub per_cluster: Option<Arc<str>>,
    /// How long a write may take, waiting included.
    pub timeout: Option<Duration>,
    /// It may be neither deleted nor replaced.
    pub protect: bool,
    /// Deleting it drops only the record.
    pub retain_on_delete: bool,
    /// How many of the objects that it has replaced stay.
    pub keep_previous: usize,
    /// Overrules the provider on the order of a replacement.
    pub delete_before_replace: Option<bool>,
    /// Takes fields from other owners.
    pub force_conflicts: bool,
    /// The id of an object to adopt.
    pub import: Option<String>,
    /// Its former absolute addresses, those that follow from a renamed component or `forEach`
    /// included.
    pub moved_from: Vec<Address>,
}

/// When a resource counts as ready.
#[derive(Clone, Default)]
pub enum Wait {
    /// When its provider says so.
    #[default]
    Provider,
    /// Once it is written.
    Never,
    /// When the user's rule holds.
    Until(Arc<dyn Condition>),
}

/// A user's rule about a resource's outputs.
pub trait Condition: Send + Sync {
    /// Whether it holds with `outputs` as `self`. A missing field means "not yet".
    fn holds(&self, outputs: &Value) -> Result<bool, Diagnostic>;

    /// The rule as written.
    fn text(&self) -> &str;

    /// The rule, with the outputs of the empty key as `self`.
    fn formula(&self) -> Formula;
}
