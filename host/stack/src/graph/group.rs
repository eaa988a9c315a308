//! The values that a `forEach` or a component needs and gives.

use std::sync::Arc;

use isoform_model::formula::Formula;
use isoform_model::program::{Body, Evaluation, NodeId, NodeKind, Scope};
use isoform_model::{Diagnostic, Map, Path, Span, Value};

use super::checks::bind_inputs;
use super::formulas;
use super::instance::{Instance, View};
use super::module::Content;
use super::module_instance::ModuleInstance;
use crate::template::Evaluator;

/// The body of a node that has no name in the file.
pub struct GroupValue {
    pub owner: Instance,
    pub role: Role,
}

pub enum Role {
    /// The map of a `forEach`.
    Collection,
    /// The value of a `forEach`: its instances by key.
    Members(Vec<(Arc<str>, NodeId)>),
    Inputs,
    /// The value of a component.
    Outputs(Arc<ModuleInstance>),
}

impl Body for GroupValue {
    fn evaluate(&self, scope: &dyn Scope) -> Result<Evaluation, Vec<Diagnostic>> {
        let (owner, item) = (&self.owner, self.owner.item());
        let view = match &self.role {
            Role::Outputs(parent) => View { parent, each: None, scope, outputs: None },
            _ => owner.view(scope),
        };
        let mut evaluator = Evaluator::new(&view);
        let value = item.resource().and_then(|resource| match &self.role {
            Role::Collection => Some(evaluator.value(resource.for_each.as_ref()?)),
            Role::Members(members) => Some(gather(members, resource.when_each, scope)),
            Role::Inputs => {
                let given = owner.map("properties", &resource.properties, &mut evaluator);
                let declared = &item.component()?.inputs;
                Some(bind_inputs(&item.entry, declared, &given, &mut evaluator.report))
            }
            Role::Outputs(parent) => {
                let outputs = parent.module.items.iter().filter(|own| own.kind == NodeKind::Output);
                let mut value = |content: &Content| match content {
                    Content::Value(template) => evaluator.value(template),
                    _ => Value::Unknown,
                };
                Some(Value::Map(
                    outputs.map(|it| (it.entry.key.clone(), value(&it.content))).collect(),
                ))
            }
        });
        owner.conclude(Evaluation::Value(value.unwrap_or(Value::Unknown)), evaluator.report)
    }

    fn formula(&self, scope: &dyn Scope) -> Option<Formula> {
        let (resource, view) = (self.owner.item().resource()?, self.owner.view(scope));
        let Ok(Evaluation::Value(Value::Map(value))) = self.evaluate(scope) else { return None };
        Some(match &self.role {
            Role::Collection => resource.for_each.as_ref()?.formula(&view),
            Role::Members(members) => {
                let members = members.iter().filter(|(key, _)| value.get(key).is_some());
                Formula::map(members.map(|(key, id)| (&**key, formulas::of_node(scope, id))))
            }
            Role::Inputs => {
                let given = Evaluator::new(&view).value(&resource.properties);
                formulas::inputs(&resource.properties.formula(&view), &given, &value)
            }
            Role::Outputs(parent) => {
                let view = View { parent, each: None, scope, outputs: None };
                let outputs = parent.module.items.iter().filter(|own| own.kind == NodeKind::Output);
                Formula::map(outputs.filter_map(|output| match &output.content {
                    Content::Value(template) => Some((&*output.entry.key, template.formula(&view))),
                    _ => None,
                }))
            }
        })
    }

    fn narrowed(&self, scope: &dyn Scope) -> Vec<(NodeId, Vec<NodeId>)> {
        match self.role {
            Role::Collection | Role::Inputs => self.owner.instances_used(scope),
            Role::Members(_) | Role::Outputs(_) => Vec::new(),
        }
    }

    fn locate(&self, path: &Path) -> Option<Span> {
        Some(self.owner.item().entry.locate(path))
    }
}

/// With `optional`, those that `when` turned off are left out.
fn gather(members: &[(Arc<str>, NodeId)], optional: bool, scope: &dyn Scope) -> Value {
    let value =
        |(key, id): &(Arc<str>, _)| (key.clone(), scope.value(id).unwrap_or(Value::Unknown));
    let map: Map =
        members.iter().map(value).filter(|(_, own)| !(optional && own.is_null())).collect();
    let may_shrink = optional && map.iter().any(|(_, member)| member.is_unknown());
    if may_shrink { map.opened() } else { map }.into()
}
