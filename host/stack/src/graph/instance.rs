//! One item at one address, and what the names in its expressions stand for.

use std::collections::HashMap;
use std::sync::Arc;

use isoform_model::formula::Formula;
use isoform_model::program::{Evaluation, NodeId, Scope};
use isoform_model::record::Key;
use isoform_model::{Address, Map, Value};

use super::formulas;
use super::module::Item;
use super::module_instance::ModuleInstance;
use crate::expr::{Root, Roots};
use crate::report::{Report, mistake};
use crate::template::{Evaluator, Template};

#[derive(Clone)]
pub struct Instance {
    pub parent: Arc<ModuleInstance>,
    pub index: usize,
    pub address: Address,
    pub each: Option<Each>,
}

/// Which element of a `forEach` an instance is.
#[derive(Clone)]
pub struct Each {
    pub key: Value,
    /// For a map, the node that holds it: its values may become known later than its keys.
    pub map: Option<NodeId>,
}

impl Instance {
    pub fn item(&self) -> &Item {
        &self.parent.module.items[self.index]
    }

    /// The nodes that its expressions and options name.
    pub fn references(&self) -> Vec<NodeId> {
        let uses = &self.item().uses;
        let items = uses.items.iter().map(|&index| self.parent.ids[index].clone());
        let inputs = uses.inputs.then(|| self.parent.inputs_id());
        items.chain(inputs).chain(self.each.as_ref().and_then(|each| each.map.clone())).collect()
    }

    /// What `scope` knows of its references.
    pub fn capture(&self, scope: &dyn Scope) -> Values {
        let known = |id: NodeId| scope.value(&id).map(|value| (id, value));
        Values(self.references().into_iter().filter_map(known).collect())
    }

    /// Whether it is a whole `forEach`, not yet split.
    pub fn is_for_each(&self) -> bool {
        self.each.is_none() && self.item().has_for_each()
    }

    pub fn view<'a>(&'a self, scope: &'a dyn Scope) -> View<'a> {
        View { parent: &self.parent, each: self.each.as_ref(), scope, outputs: None }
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

    /// `evaluation`, unless there are problems. These name the instance where their place in the
    /// file does not tell which it is.
    pub fn conclude(&self, evaluation: Evaluation, report: Report) -> Result<Evaluation, Report> {
        if report.is_empty() {
            Ok(evaluation)
        } else if self.each.is_none() && self.parent.address.as_str().is_empty() {
            Err(report)
        } else {
            Err(report.into_iter().map(|problem| problem.about(&self.address)).collect())
        }
    }
}

/// A scope apart from the engine's.
#[derive(Default)]
pub struct Values(pub HashMap<NodeId, Value>);

impl Scope for Values {
    fn value(&self, id: &NodeId) -> Option<Value> {
        self.0.get(id).cloned()
    }
}

/// What the names in an instance's expressions stand for.
pub struct View<'a> {
    pub parent: &'a ModuleInstance,
    pub each: Option<&'a Each>,
    pub scope: &'a dyn Scope,
    /// `self`.
    pub outputs: Option<&'a Value>,
}

impl Roots for View<'_> {
    fn root(&self, root: Root) -> Value {
        let value = match root {
            Root::Item(index) => self.scope.value(&self.parent.ids[index]),
            Root::Inputs => self.scope.value(&self.parent.inputs_id()),
            Root::Outputs => self.outputs.cloned(),
            Root::Each => self.each.map(|Each { key, map }| {
                let entry = |id| self.scope.value(id)?.field(key.as_str()?).cloned();
                let value = map.as_ref().map_or(Some(key.clone()), entry).unwrap_or(Value::Unknown);
                Value::Map([("key", key.clone()), ("value", value)].into_iter().collect())
            }),
        };
        value.unwrap_or(Value::Unknown)
    }

    fn formula(&self, root: Root) -> Option<Formula> {
        match root {
            Root::Item(index) => self.scope.formula(&self.parent.ids[index]),
            Root::Inputs => self.scope.formula(&self.parent.inputs_id()),
            Root::Outputs => Some(Formula::Outputs(Key::default())),
            Root::Each => {
                let Each { key, map } = self.each?;
                let value = formulas::entry(&self.scope.formula(map.as_ref()?)?, key.as_str()?);
                Some(Formula::map([("key", Formula::Value(key.clone())), ("value", value)]))
            }
        }
    }

    fn file(&self, path: &str) -> Result<Arc<[u8]>, String> {
        self.parent.globals.files.content(&self.parent.module.directory, path)
    }
}
