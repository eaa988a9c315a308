//! One item at one address: the body of a node.

use std::sync::Arc;

use isoform_model::program::{Body, Evaluation, Node, NodeId, ProviderSpec, Scope};
use isoform_model::{Address, Diagnostic, Map, Path, Span, Value};

use super::frame::Frame;
use super::{Content, Item, connection};
use crate::expr::{Root, Roots};
use crate::report::{Report, mistake};
use crate::template::{Evaluator, Template};

#[derive(Clone)]
pub struct Instance {
    pub frame: Arc<Frame>,
    pub index: usize,
    pub address: Address,
    pub each: Option<Each>,
}

/// Which turn of a `forEach` an instance is.
#[derive(Clone)]
pub struct Each {
    pub key: Value,
    /// For a map, the node that holds it: its values may become known later than its keys.
    pub map: Option<NodeId>,
}

impl Instance {
    pub fn new(frame: &Arc<Frame>, index: usize) -> Self {
        Self { frame: frame.clone(), index, address: frame.ids[index].address.clone(), each: None }
    }

    pub fn item(&self) -> &Item {
        &self.frame.module.items[self.index]
    }

    /// The nodes that its expressions and options name.
    pub fn references(&self) -> Vec<NodeId> {
        let uses = &self.item().uses;
        let items = uses.items.iter().map(|&index| self.frame.ids[index].clone());
        let inputs = uses.inputs.then(|| self.frame.inputs_id());
        items.chain(inputs).chain(self.each.as_ref().and_then(|each| each.map.clone())).collect()
    }

    /// Its node. What `scope` already knows narrows the providers and clusters that it needs.
    pub fn node(self, scope: &dyn Scope) -> Node {
        let mut needs = self.references();
        if let Some(resource) = self.item().resource().filter(|_| !self.is_group()) {
            let Frame { world, inherited, .. } = &*self.frame;
            let view = self.view(scope);
            let chosen = Evaluator::new(&view).value(&resource.placement);
            let placement =
                inherited.placement.inside(self.item(), &chosen, world, &mut Report::new());
            needs.extend(placement.needs(self.item(), world));
            needs.extend_from_slice(&inherited.needs);
        }
        let id = NodeId { kind: self.item().kind, address: self.address.clone() };
        Node { id, needs, body: Arc::new(self) }
    }

    /// Whether it is a whole `forEach`, not yet split.
    pub fn is_for_each(&self) -> bool {
        self.each.is_none() && self.item().resource().is_some_and(|own| own.for_each.is_some())
    }

    fn is_group(&self) -> bool {
        self.is_for_each() || self.item().component().is_some()
    }

    pub fn view<'a>(&'a self, scope: &'a dyn Scope) -> View<'a> {
        View { frame: &self.frame, each: self.each.as_ref(), scope, outputs: None }
    }

    /// Evaluates the map at `key`, which may be null for an empty one.
    pub fn map(&self, key: &str, template: &Template, evaluator: &mut Evaluator) -> Value {
        let value = evaluator.value(template);
        if value.is_null() {
            return Map::default().into();
        }
        if value.as_map().is_none() && !value.is_unknown() {
            let message = format!("`{key}` must be a map, but is {}", value.kind());
            let help = "write `KEY: VALUE` lines, or an expression that gives a map";
            evaluator.report.push(mistake(&self.item().entry.at(&[key]), message, help));
            return Value::Unknown;
        }
        value
    }

    /// Names the instance in its problems, where the place alone does not tell which it is.
    pub fn blame(&self, report: Report) -> Report {
        if self.each.is_none() && self.frame.address.as_str().is_empty() {
            return report;
        }
        report.into_iter().map(|problem| problem.about(&self.address)).collect()
    }
}

impl Body for Instance {
    fn evaluate(&self, scope: &dyn Scope) -> Result<Evaluation, Vec<Diagnostic>> {
        let view = self.view(scope);
        let mut evaluator = Evaluator::new(&view);
        let Item { entry, content, .. } = self.item();
        let evaluation = match content {
            Content::Value(template) => Evaluation::Value(evaluator.value(template)),
            Content::Provider(config) => {
                let config = self.map("config", config, &mut evaluator);
                let provider = self.frame.world.providers.get(&entry.key);
                provider.map_or(Evaluation::Undetermined, |provider| {
                    Evaluation::Provider(ProviderSpec { source: provider.source.clone(), config })
                })
            }
            Content::Cluster { settings, computed } => {
                let settings = evaluator.value(settings);
                Evaluation::Cluster(connection(entry, &settings, *computed, &mut evaluator.report))
            }
            Content::Resource(resource) => self.resource(resource, scope, &mut evaluator),
            Content::Broken => Evaluation::Undetermined,
        };
        evaluator.finish(evaluation).map_err(|report| self.blame(report))
    }

    fn narrowed(&self, scope: &dyn Scope) -> Vec<(NodeId, Vec<NodeId>)> {
        self.instances_used(scope)
    }

    fn locate(&self, path: &Path) -> Option<Span> {
        Some(self.item().entry.locate(path))
    }
}

/// What the names in an instance's expressions stand for.
pub struct View<'a> {
    pub frame: &'a Frame,
    pub each: Option<&'a Each>,
    pub scope: &'a dyn Scope,
    /// `self`.
    pub outputs: Option<&'a Value>,
}

impl Roots for View<'_> {
    fn root(&self, root: Root) -> Value {
        let value = match root {
            Root::Item(index) => self.scope.value(&self.frame.ids[index]),
            Root::Inputs => self.scope.value(&self.frame.inputs_id()),
            Root::Outputs => self.outputs.cloned(),
            Root::Each => self.each.map(|Each { key, map }| {
                let entry = |id| self.scope.value(id)?.field(key.as_str()?).cloned();
                let value = map.as_ref().map_or(Some(key.clone()), entry).unwrap_or(Value::Unknown);
                Value::Map([("key", key.clone()), ("value", value)].into_iter().collect())
            }),
        };
        value.unwrap_or(Value::Unknown)
    }

    fn file(&self, path: &str) -> Result<Arc<[u8]>, String> {
        self.frame.world.files.content(&self.frame.module.directory, path)
    }
}
