//! The stack's outputs after a walk.

use isoform_model::program::{NodeKind, Program};
use isoform_model::{Map, Value};

use crate::run::Run;
use crate::values::keep_old;
use crate::walk::Walked;

/// The outputs that a walk leads to; those that it did not get to stay as they are. If `steady`,
/// so do the parts that come from ephemeral outputs, which are never a difference.
pub(crate) fn outputs(run: &Run, program: &Program, walked: &Walked, steady: bool) -> Value {
    let stored = run.ledger.view(|state| state.outputs.clone());
    let declared = program.nodes.iter().filter(|node| node.id.kind == NodeKind::Output);
    let entries = declared.filter_map(|node| {
        let name = node.id.address.as_str();
        let Some(done) = walked.done.get(&node.id).filter(|done| done.flow.held.is_none()) else {
            return stored.field(name).map(|old| (name, old.clone()));
        };
        let mut value = done.value.clone();
        if let (Some(view), Some(old), true) = (&done.steady, stored.field(name), steady) {
            let mut ephemeral = view.unknown_paths();
            ephemeral.retain(|path| value.get(path).is_some_and(|part| !part.has_unknown()));
            keep_old(&mut value, old, &ephemeral);
        }
        Some((name, value))
    });
    entries.collect::<Map>().into()
}
