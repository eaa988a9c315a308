//! The definitions from `crds/` in a rollback.

use isoform_kube::{Meta, Object, api};
use isoform_sdk::{Problem, Result};

use crate::comparison::Comparison;
use crate::draft::Draft;

/// Leaves in the draft only the definitions that are missing, since an earlier schema would drop
/// fields from the objects that exist. `kinds` are the keys of all that the revision defined.
pub fn keep_missing(
    comparison: &Comparison,
    draft: &mut Draft,
    kinds: &[String],
    warnings: &mut Vec<Problem>,
) -> Result<()> {
    if comparison.old.inputs.get("/crds") == "upgrade" && !comparison.private.kinds.is_empty() {
        warnings.push(Problem::new("the definitions from `crds/` stay as they were last upgraded"));
    }
    if comparison.release.options.offline {
        return Ok(());
    }
    let at_hand: Vec<_> = draft.definitions.iter().filter_map(Object::defined_kind).collect();
    for key in kinds.iter().filter(|key| !at_hand.contains(key)) {
        let (group, kind) = key.trim_end_matches('/').split_once('/').unwrap_or_default();
        if !api::is_served(group, kind)? {
            let message =
                format!("the cluster has lost the definition of {kind}, and the state has no copy");
            warnings.push(Problem::new(message).help("apply the chart's `crds/` with kubectl"));
        }
    }
    for definition in std::mem::take(&mut draft.definitions) {
        if api::fetch(&definition.reference())?.is_none() {
            draft.definitions.push(definition);
        }
    }
    Ok(())
}
