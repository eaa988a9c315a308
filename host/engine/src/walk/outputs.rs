//! The stack's outputs after a walk.

use isoform_model::program::{NodeKind, Program};
use isoform_model::{Map, Value};

use super::Walked;
use crate::values::{ephemeral_paths, keep_old};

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
