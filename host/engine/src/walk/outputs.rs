//! The stack's outputs after a walk.

use isoform_model::formula::Formula;
use isoform_model::program::{NodeId, NodeKind, Program};
use isoform_model::{Map, Value};

use super::Walked;
use crate::values::{Declaration, Part, ephemeral_paths, keep_old};

/// The outputs that a walk leads to; those that it did not get to stay as `stored`. To `compare`
/// them, so do the parts that come from ephemeral outputs, which are never a difference.
pub(crate) fn outputs(stored: &Value, program: &Program, walked: &Walked, compare: bool) -> Value {
    let declared = program.nodes.iter().filter(|node| node.id.kind == NodeKind::Output);
    let entries = declared.filter_map(|node| {
        let name = node.id.address.as_str();
        let result = walked.results.get(&node.id).filter(|it| it.upstream.blocked_by.is_none());
        let old = stored.field(name);
        let Some(result) = result else { return old.map(|old| (name, old.clone())) };
        let mut value = result.value.clone();
        if let (Some(persistent), Some(old), true) = (&result.persistent, old, compare) {
            keep_old(&mut value, old, &ephemeral_paths(&result.value, persistent));
        }
        Some((name, value))
    });
    entries.collect::<Map>().into()
}

/// How the `outputs` of an apply follow from resources, for a rollback; null if none does.
pub(crate) fn declare_outputs(outputs: &Value, walked: &Walked) -> Value {
    let formula =
        Formula::map(outputs.as_map().into_iter().flat_map(Map::iter).map(|(name, value)| {
            let result = walked.results.get(&NodeId::new(NodeKind::Output, name));
            let formula = result.and_then(|result| result.formula.clone());
            (name, formula.unwrap_or_else(|| Formula::Value(value.clone())))
        }));
    match Part::of(outputs, Some(&formula), outputs) {
        Part::Same => Value::Null,
        properties => Declaration { properties, ..Declaration::default() }.to_value(),
    }
}
