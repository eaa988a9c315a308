//! One use of a module, at an address.

use std::sync::Arc;
use std::time::Duration;

use isoform_model::Address;
use isoform_model::program::{NodeId, NodeKind};

use super::bindings::Bindings;
use super::globals::Globals;
use super::module::Module;

pub struct ModuleInstance {
    pub globals: Arc<Globals>,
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
    pub bindings: Bindings,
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

impl ModuleInstance {
    pub fn new(
        globals: &Arc<Globals>,
        module: &Arc<Module>,
        address: Address,
        inherited: Inherited,
    ) -> Arc<Self> {
        let ids = module.items.iter().map(|item| item.id(&address)).collect();
        Arc::new(Self { globals: globals.clone(), module: module.clone(), address, ids, inherited })
    }

    pub fn inputs_id(&self) -> NodeId {
        NodeId { kind: NodeKind::Value, address: self.address.child("inputs") }
    }
}
