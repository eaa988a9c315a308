//! The nodes that the engine walks, and the expansion of a `forEach` or a component into more.
//!
//! Nothing that may be unknown is captured in a node. A component's inputs and a `forEach`'s map
//! are nodes of their own, so that evaluating them again with more known reaches the children.

use std::collections::BTreeSet;
use std::sync::Arc;

use isoform_model::formula::Formula;
use isoform_model::host::ConnectionSource;
use isoform_model::program::{
    Body, Evaluation, Group, Node, NodeId, NodeKind, Program, ProviderSpec, Scope,
};
use isoform_model::{Address, Diagnostic, Map, Path, Span, Value};

use super::checks::{condition, each_keys};
use super::cluster::connection;
use super::globals::Globals;
use super::group::{GroupValue, Role};
use super::instance::{Each, Instance, Values};
use super::module::{Content, Item, Module, Resource, Subject};
use super::module_instance::{Inherited, ModuleInstance};
use crate::limits;
use crate::report::{Report, mistake};
use crate::template::{Evaluator, Template};

/// The top level, with a node for each of `implied` that no item declares.
pub fn program(globals: Globals, module: Module, implied: &BTreeSet<NodeId>) -> Program {
    let (globals, module) = (Arc::new(globals), Arc::new(module));
    let top = ModuleInstance::new(&globals, &module, Address::default(), Inherited::default());
    let mut nodes = nodes_of(&top, &Values::default());
    for id in implied.iter().filter(|id| !top.ids.contains(id)) {
        let provider = globals.providers.get(id.address.as_str());
        let source = provider.filter(|_| id.kind == NodeKind::Provider).map(|p| p.source.clone());
        nodes.push(Node { id: id.clone(), needs: Vec::new(), body: Arc::new(Implied(source)) });
    }
    Program { nodes, ..Program::default() }
}

/// A node for each item. A component's outputs are its group's result instead.
fn nodes_of(parent: &Arc<ModuleInstance>, scope: &dyn Scope) -> Vec<Node> {
    let top = parent.address.as_str().is_empty();
    let ids = parent.ids.iter().enumerate().filter(|(_, id)| top || id.kind != NodeKind::Output);
    let node = |(index, id): (usize, &NodeId)| {
        Instance { parent: parent.clone(), index, address: id.address.clone(), each: None }
            .node(scope)
    };
    ids.map(node).collect()
}

impl Instance {
    /// What `scope` already knows narrows the providers and clusters that the node needs.
    fn node(self, scope: &dyn Scope) -> Node {
        let (item, mut needs) = (self.item(), self.references());
        let is_group = self.is_for_each() || item.component().is_some();
        if let Some(resource) = item.resource().filter(|_| !is_group) {
            let ModuleInstance { globals, inherited, .. } = &*self.parent;
            let chosen = Evaluator::new(&self.view(scope)).value(&resource.bindings);
            let bindings = inherited.bindings.inside(item, &chosen, globals, &mut Report::new());
            needs.extend(bindings.needs(item, globals));
            needs.extend_from_slice(&inherited.needs);
        }
        let id = NodeId { kind: item.kind, address: self.address.clone() };
        Node { id, needs, body: Arc::new(self) }
    }

    /// None while there is no telling what lies here.
    fn resource(
        &self,
        resource: &Resource,
        scope: &dyn Scope,
        evaluator: &mut Evaluator,
    ) -> Option<Evaluation> {
        let asked_here = resource.when_each == self.each.is_some();
        if let Some(when) = resource.when.as_ref().filter(|_| asked_here) {
            let when = evaluator.value(when);
            if !condition(&self.item().entry, "when", &when, &mut evaluator.report)? {
                return Some(Evaluation::Value(Value::Null));
            }
        }
        match (&resource.for_each, &resource.subject) {
            (Some(collection), _) if self.each.is_none() => {
                self.for_each(collection, scope, evaluator)
            }
            (_, Subject::Component(module)) => {
                Some(self.component(module, self.options(resource, evaluator)?, scope))
            }
            (_, Subject::Provided(own, literals)) => {
                self.spec(resource, own, literals, scope, evaluator)
            }
        }
    }

    fn for_each(
        &self,
        collection: &Template,
        scope: &dyn Scope,
        evaluator: &mut Evaluator,
    ) -> Option<Evaluation> {
        let (item, collection) = (self.item(), evaluator.value(collection));
        let keys = each_keys(&item.entry, &collection, &mut evaluator.report)?;
        let added = keys.len().saturating_sub(1).saturating_mul(item.size());
        if !self.parent.globals.try_grow(&self.address, added) {
            let message =
                format!("this makes the stack larger than {} resources", limits::RESOURCES);
            evaluator.report.push(mistake(
                &item.entry.at(&["forEach"]),
                message,
                "split the stack",
            ));
            return None;
        }
        let id = NodeId { kind: NodeKind::Value, address: self.address.child("each") };
        let map = collection.as_map().map(|_| id);
        let mut nodes = Vec::from_iter(map.clone().map(|id| self.value_node(id, Role::Collection)));
        let mut scope = self.capture(scope);
        scope.0.extend(map.clone().map(|id| (id, collection)));
        let mut members = Vec::with_capacity(keys.len());
        for (text, key) in keys {
            let (address, each) = (self.address.keyed(&text), Some(Each { key, map: map.clone() }));
            let node = Self { address, each, ..self.clone() }.node(&scope);
            members.push((text.into(), node.id.clone()));
            nodes.push(node);
        }
        Some(self.group(nodes, Role::Members(members)))
    }

    fn component(
        &self,
        module: &Arc<Module>,
        inherited: Inherited,
        scope: &dyn Scope,
    ) -> Evaluation {
        let inner =
            ModuleInstance::new(&self.parent.globals, module, self.address.clone(), inherited);
        let inputs = self.value_node(inner.inputs_id(), Role::Inputs);
        // A child's cluster may be an input. Mistakes in the inputs are for their node to report.
        let mut known = Values::default();
        if let Ok(Evaluation::Value(value)) = inputs.body.evaluate(scope) {
            known.0.insert(inputs.id.clone(), value);
        }
        let nodes = [inputs].into_iter().chain(nodes_of(&inner, &known)).collect();
        self.group(nodes, Role::Outputs(inner))
    }

    fn value_node(&self, id: NodeId, role: Role) -> Node {
        let body = Arc::new(GroupValue { owner: self.clone(), role });
        Node { id, needs: self.references(), body }
    }

    fn group(&self, nodes: Vec<Node>, role: Role) -> Evaluation {
        Evaluation::Group(Group {
            nodes,
            result: Arc::new(GroupValue { owner: self.clone(), role }),
        })
    }
}

impl Body for Instance {
    fn evaluate(&self, scope: &dyn Scope) -> Result<Evaluation, Vec<Diagnostic>> {
        let view = self.view(scope);
        let mut evaluator = Evaluator::new(&view);
        let Item { entry, content, .. } = self.item();
        let evaluation = match content {
            Content::Value(template) => Some(Evaluation::Value(evaluator.value(template))),
            Content::Provider(config) => {
                let config = self.map("config", config, &mut evaluator);
                let source =
                    self.parent.globals.providers.get(&entry.key).map(|it| it.source.clone());
                source.map(|source| Evaluation::Provider(ProviderSpec { source, config }))
            }
            Content::Cluster { settings, computed } => {
                let settings = evaluator.value(settings);
                let connection = connection(entry, &settings, *computed, &mut evaluator.report);
                Some(Evaluation::Cluster(connection))
            }
            Content::Resource(resource) => self.resource(resource, scope, &mut evaluator),
            Content::Broken => None,
        };
        self.conclude(evaluation.unwrap_or(Evaluation::Undetermined), evaluator.report)
    }

    fn formula(&self, scope: &dyn Scope) -> Option<Formula> {
        match &self.item().content {
            Content::Value(template) => Some(template.formula(&self.view(scope))),
            Content::Resource(resource) => Some(resource.properties.formula(&self.view(scope))),
            Content::Provider(_) | Content::Cluster { .. } | Content::Broken => None,
        }
    }

    fn narrowed(&self, scope: &dyn Scope) -> Vec<(NodeId, Vec<NodeId>)> {
        self.instances_used(scope)
    }

    fn locate(&self, path: &Path) -> Option<Span> {
        Some(self.item().entry.locate(path))
    }
}

/// A provider with no entry, or else the ambient cluster.
struct Implied(Option<Arc<str>>);

impl Body for Implied {
    fn evaluate(&self, _: &dyn Scope) -> Result<Evaluation, Vec<Diagnostic>> {
        let Some(source) = self.0.clone() else {
            return Ok(Evaluation::Cluster(Some(ConnectionSource::Ambient.into())));
        };
        Ok(Evaluation::Provider(ProviderSpec { source, config: Map::default().into() }))
    }

    fn locate(&self, _: &Path) -> Option<Span> {
        None
    }
}
