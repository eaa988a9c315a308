//! What `preview --expect-no-changes` has found.

use isoform_model::Value;
use isoform_project::{FieldChange, Operation, Plan, Step};

use super::name;

/// How many resources a line names.
const MOST_NAMED: usize = 8;

/// A line each for drift, undeployed changes and what is unhealthy; none if all is as expected.
pub fn findings(plan: &Plan) -> Vec<String> {
    let steps = |test: fn(&Step) -> bool| -> Vec<_> {
        plan.steps.iter().filter(|step| test(step)).map(|step| name(&step.address)).collect()
    };
    let drifted = steps(Step::undoes_drift);
    let mut undeployed = steps(|step| {
        let only_waits = step.operation == Operation::Wait && step.trouble.is_some();
        step.undeployed && !step.withheld && !only_waits
    });
    // What is not known until apply may follow from no more than the drift.
    let is_certain = |change: &FieldChange| {
        drifted.is_empty() || !change.after.as_ref().is_some_and(Value::has_unknown)
    };
    undeployed.extend(plan.incomplete.iter().filter(|_| drifted.is_empty()).map(name));
    undeployed.extend(plan.outputs.iter().any(is_certain).then(|| "the outputs".into()));
    let found = [
        ("Drift, from a change outside Isoform", drifted),
        ("Undeployed changes", undeployed),
        ("Unhealthy", steps(|step| step.trouble.is_some())),
    ];
    let line = |(title, mut names): (&str, Vec<String>)| {
        names.dedup();
        let more = names.split_off(names.len().min(MOST_NAMED)).len();
        names.extend((more > 0).then(|| format!("and {more} more")));
        (!names.is_empty()).then(|| format!("{title}: {}", names.join(", ")))
    };
    found.into_iter().filter_map(line).collect()
}
