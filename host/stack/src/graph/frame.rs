//! One use of a module, and the nodes that it makes.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use isoform_model::host::{Connection, ConnectionSource};
use isoform_model::program::{
    Body, Evaluation, Node, NodeId, NodeKind, Program, ProviderSpec, Scope,
};
use isoform_model::{Address, Diagnostic, Map, Path, Span, Value};

use super::instance::Instance;
use super::{Module, Placement, World};
use crate::expr::{Root, Roots};

pub struct Frame {
    pub world: Arc<World>,
    pub module: Arc<Module>,
    /// Empty for the stack file.
    pub address: Address,
    /// The node of each of the module's items.
    pub ids: Vec<NodeId>,
    pub inherited: Inherited,
}

/// The options that reach a component's children.
#[derive(Clone, Default)]
pub struct Inherited {
    pub placement: Placement,
    pub restart_on: Vec<NodeId>,
    pub replace_on: Vec<NodeId>,
    /// The outer nodes that those two lists lead to.
    pub needs: Vec<NodeId>,
    pub protect: bool,
    pub retain_on_delete: bool,
    pub timeout: Option<Duration>,
    /// Present and former addresses, innermost first.
    pub renames: Vec<(Address, Address)>,
}

impl Frame {
    pub fn new(
        world: Arc<World>,
        module: Arc<Module>,
        address: Address,
        inherited: Inherited,
    ) -> Self {
        let ids = module.items.iter().map(|item| {
            let address = match item.kind {
                NodeKind::Value => address.child(&format!("vars.{}", item.entry.key)),
                _ => address.child(&item.entry.key),
            };
            NodeId { kind: item.kind, address }
        });
        Self { ids: ids.collect(), world, module, address, inherited }
    }

    pub fn inputs_id(&self) -> NodeId {
        NodeId { kind: NodeKind::Value, address: self.address.child("inputs") }
    }

    /// A node for each item. A component's outputs are its group's result instead.
    pub fn nodes(self: &Arc<Self>, scope: &dyn Scope) -> Vec<Node> {
        let top = self.address.as_str().is_empty();
        let wanted = |index: &usize| top || self.ids[*index].kind != NodeKind::Output;
        let instances = (0..self.ids.len()).filter(wanted).map(|index| Instance::new(self, index));
        instances.map(|instance| instance.node(scope)).collect()
    }
}

/// The top level, with a node for each of `implied` that no item declares.
pub fn program(world: World, module: Module, implied: &BTreeSet<NodeId>) -> Program {
    let (world, module) = (Arc::new(world), Arc::new(module));
    let frame =
        Arc::new(Frame::new(world.clone(), module, Address::default(), Inherited::default()));
    let mut nodes = frame.nodes(&Nothing);
    for id in implied.iter().filter(|id| !frame.ids.contains(id)) {
        let provider = world.providers.get(id.address.as_str());
        let source = provider.filter(|_| id.kind == NodeKind::Provider).map(|p| p.source.clone());
        nodes.push(Node { id: id.clone(), needs: Vec::new(), body: Arc::new(Implied(source)) });
    }
    Program { nodes, partial: false }
}

/// A provider with no entry, or else the ambient cluster.
struct Implied(Option<Arc<str>>);

impl Body for Implied {
    fn evaluate(&self, _: &dyn Scope) -> Result<Evaluation, Vec<Diagnostic>> {
        Ok(match self.0.clone() {
            Some(source) => {
                Evaluation::Provider(ProviderSpec { source, config: Map::default().into() })
            }
            None => Evaluation::Cluster(Some(Connection {
                source: ConnectionSource::Ambient,
                context: None,
                id: None,
            })),
        })
    }

    fn locate(&self, _: &Path) -> Option<Span> {
        None
    }
}

/// What is known before any node is evaluated.
pub struct Nothing;

impl Scope for Nothing {
    fn value(&self, _: &NodeId) -> Option<Value> {
        None
    }
}

impl Roots for Nothing {
    fn root(&self, _: Root) -> Value {
        Value::Unknown
    }

    fn file(&self, _: &str) -> Result<Arc<[u8]>, String> {
        Err("files are not read this early".to_owned())
    }
}
