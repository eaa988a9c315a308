//! One use of a module, at an address.

use std::sync::Arc;

use isoform_model::Address;
use isoform_model::program::{NodeId, NodeKind, Options};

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

/// The options of a resource or a component, merged with those of the components around it.
#[derive(Clone, Default)]
pub struct Inherited {
    pub bindings: Bindings,
    pub options: Options,
    /// The outer nodes that `restartOn` and `replaceOn` lead to.
    pub needs: Vec<NodeId>,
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
