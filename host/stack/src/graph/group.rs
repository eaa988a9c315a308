//! Expands a `forEach` or a component into the nodes that take its place.
//!
//! Nothing that may be unknown is captured here. A component's inputs and a `forEach`'s map are
//! nodes of their own, so that evaluating them again with more known reaches the children.

use std::collections::HashSet;
use std::sync::{Arc, PoisonError};

use isoform_model::program::{Body, Evaluation, Group, Node, NodeId, NodeKind, Scope};
use isoform_model::{Diagnostic, Map, Path, Span, Value};

use super::frame::{Frame, Inherited};
use super::instance::{Each, Instance, View};
use super::{Content, Module};
use crate::config::Declarations;
use crate::limits;
use crate::report::{Report, mistake, suggest};
use crate::template::{Evaluator, Template};
use crate::yaml::Entry;

/// The keys of a `forEach`, each as text and as `each.key`. None while they are unknown.
pub fn each_keys(
    entry: &Entry,
    value: &Value,
    report: &mut Report,
) -> Option<Vec<(String, Value)>> {
    let mut refuse = |message: String, help: &str| {
        report.push(mistake(&entry.at(&["forEach"]), message, help));
        None
    };
    let secret = || "`forEach` cannot take its keys from a secret".to_owned();
    let secret_help = "keys are shown in addresses; use a map with plain keys and secret values";
    let items = match value {
        Value::Secret(_) => return refuse(secret(), secret_help),
        Value::Map(map) if !map.is_open() => {
            return Some(map.iter().map(|(key, _)| (key.to_owned(), key.into())).collect());
        }
        Value::Map(_) | Value::Unknown => return None,
        Value::List(items) => items,
        other => {
            let message = format!("`forEach` must be a list or a map, but is {}", other.kind());
            return refuse(message, "write [a, b], ${lists.range(3)} or ${x.orValue([])}");
        }
    };
    let (mut keys, mut seen) = (Vec::new(), HashSet::new());
    for item in items.iter().filter(|item| **item != Value::Unknown) {
        let key = match crate::expr::as_text(item) {
            _ if item.is_secret() => return refuse(secret(), secret_help),
            Some(key) => key,
            None => {
                let message =
                    format!("the items of `forEach` are its keys, but one is {}", item.kind());
                return refuse(message, "use a map: ${list.transformMapEntry(i, x, {x.name: x})}");
            }
        };
        if !seen.insert(key.clone()) {
            let message = format!("duplicate key `{key}` in `forEach`");
            return refuse(message, "remove the repeat, or write ${list.distinct()}");
        }
        keys.push((key.into_owned(), item.clone()));
    }
    (keys.len() == items.len()).then_some(keys)
}

/// A component's `inputs`, from the `properties` that `entry` gives it.
pub fn bind_inputs(
    entry: &Entry,
    inputs: &Declarations,
    given: &Value,
    report: &mut Report,
) -> Value {
    let at = |key: &str| entry.at(&["properties", key]);
    let written = entry.value.get("type").and_then(|node| node.text()).unwrap_or_default();
    for (key, _) in given.as_map().into_iter().flat_map(Map::iter) {
        if !inputs.contains_key(key) {
            let key = if given.is_secret() { isoform_model::MASK } else { key };
            let help = suggest(key, inputs.keys().map(String::as_str), "inputs");
            report.push(mistake(&at(key), format!("{written} has no input `{key}`"), help));
        }
    }
    let bound = inputs.iter().map(|(key, declared)| {
        let value = given.get(&Path(vec![isoform_model::Step::Key(key.clone())]));
        let bound = match value.filter(|value| !value.is_null()) {
            Some(value) => declared.accept(value).map_err(|why| {
                let help =
                    "quotes make a value text; in an expression, string(x) and int(x) convert";
                mistake(&at(key), format!("the input `{key}` {why}"), help)
            }),
            None => declared.default.clone().ok_or_else(|| {
                let help = format!("add `{key}` under `properties`");
                mistake(&entry.key_span, format!("{written} needs the input `{key}`"), help)
            }),
        };
        let bound = bound.map_err(|problem| report.push(problem));
        (key.as_str(), bound.unwrap_or(Value::Unknown))
    });
    Value::Map(bound.collect())
}

impl Instance {
    pub fn for_each(
        &self,
        collection: &Template,
        scope: &dyn Scope,
        evaluator: &mut Evaluator,
    ) -> Option<Evaluation> {
        let collection = evaluator.value(collection);
        let keys = each_keys(&self.item().entry, &collection, &mut evaluator.report)?;
        self.count(keys.len()).map_err(|problem| evaluator.report.push(problem)).ok()?;
        let id = NodeId { kind: NodeKind::Value, address: self.address.child("each") };
        let map = collection.as_map().map(|_| id);
        let mut nodes = Vec::from_iter(map.clone().map(|id| self.helper(id, Role::Collection)));
        let scope = Overlay { id: map.as_ref(), value: &collection, scope };
        let mut members = Vec::with_capacity(keys.len());
        for (text, key) in keys {
            let each = Some(Each { key, map: map.clone() });
            let node =
                Self { address: self.address.keyed(&text), each, ..self.clone() }.node(&scope);
            members.push((text.into(), node.id.clone()));
            nodes.push(node);
        }
        let result = Arc::new(Helper { owner: self.clone(), role: Role::Members(members) });
        Some(Evaluation::Group(Group { nodes, result }))
    }

    pub fn component(
        &self,
        module: &Arc<Module>,
        inherited: Inherited,
        scope: &dyn Scope,
    ) -> Evaluation {
        let world = self.frame.world.clone();
        let frame = Arc::new(Frame::new(world, module.clone(), self.address.clone(), inherited));
        let mut nodes = vec![self.helper(frame.inputs_id(), Role::Inputs)];
        // A child's cluster may be an input. Mistakes in them are for their own node to report.
        let inputs = match nodes[0].body.evaluate(scope) {
            Ok(Evaluation::Value(inputs)) => inputs,
            _ => Value::Unknown,
        };
        let id = frame.inputs_id();
        nodes.extend(frame.nodes(&Overlay {
            id: Some(&id),
            value: &inputs,
            scope: &super::Nothing,
        }));
        let result = Arc::new(Helper { owner: self.clone(), role: Role::Outputs(frame) });
        Evaluation::Group(Group { nodes, result })
    }

    fn helper(&self, id: NodeId, role: Role) -> Node {
        Node { id, needs: self.references(), body: Arc::new(Helper { owner: self.clone(), role }) }
    }

    /// Enters this many instances in the census.
    fn count(&self, instances: usize) -> Result<(), Diagnostic> {
        let mut census = self.frame.world.census.lock().unwrap_or_else(PoisonError::into_inner);
        let added = instances.saturating_sub(1).saturating_mul(self.item().weight());
        let before = census.added.get(&self.address).copied().unwrap_or_default();
        let total = (census.total - before).saturating_add(added);
        if total > limits::RESOURCES {
            let message =
                format!("this makes the stack larger than {} resources", limits::RESOURCES);
            return Err(mistake(&self.item().entry.at(&["forEach"]), message, "split the stack"));
        }
        census.added.insert(self.address.clone(), added);
        census.total = total;
        Ok(())
    }
}

/// A scope, and one node that it does not hold yet.
struct Overlay<'a> {
    id: Option<&'a NodeId>,
    value: &'a Value,
    scope: &'a dyn Scope,
}

impl Scope for Overlay<'_> {
    fn value(&self, id: &NodeId) -> Option<Value> {
        if Some(id) == self.id { Some(self.value.clone()) } else { self.scope.value(id) }
    }
}

/// A value that a group needs or gives, and that has no name in the file.
struct Helper {
    owner: Instance,
    role: Role,
}

enum Role {
    /// The map of a `forEach`.
    Collection,
    /// The value of a `forEach`: its instances by key.
    Members(Vec<(Arc<str>, NodeId)>),
    Inputs,
    /// The value of a component.
    Outputs(Arc<Frame>),
}

impl Body for Helper {
    fn evaluate(&self, scope: &dyn Scope) -> Result<Evaluation, Vec<Diagnostic>> {
        let (owner, item) = (&self.owner, self.owner.item());
        let view = match &self.role {
            Role::Outputs(frame) => View { frame, each: None, scope, outputs: None },
            _ => owner.view(scope),
        };
        let mut evaluator = Evaluator::new(&view);
        let value = item.resource().and_then(|resource| match &self.role {
            Role::Collection => Some(evaluator.value(resource.for_each.as_ref()?)),
            Role::Members(members) => Some(gather(members, resource.when_each, scope)),
            Role::Inputs => {
                let given = owner.map("properties", &resource.properties, &mut evaluator);
                Some(bind_inputs(
                    &item.entry,
                    &item.component()?.inputs,
                    &given,
                    &mut evaluator.report,
                ))
            }
            Role::Outputs(frame) => {
                let outputs = frame.module.items.iter().filter(|own| own.kind == NodeKind::Output);
                let outputs = outputs.map(|output| match &output.content {
                    Content::Value(template) => {
                        (output.entry.key.clone(), evaluator.value(template))
                    }
                    _ => (output.entry.key.clone(), Value::Unknown),
                });
                Some(Value::Map(outputs.collect()))
            }
        });
        let value = Evaluation::Value(value.unwrap_or(Value::Unknown));
        evaluator.finish(value).map_err(|report| owner.blame(report))
    }

    fn narrowed(&self, scope: &dyn Scope) -> Vec<(NodeId, Vec<NodeId>)> {
        match self.role {
            Role::Collection | Role::Inputs => self.owner.instances_used(scope),
            Role::Members(_) | Role::Outputs(_) => Vec::new(),
        }
    }

    fn locate(&self, path: &Path) -> Option<Span> {
        self.owner.locate(path)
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
