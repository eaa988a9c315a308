//! Carrying writes on from call to call, for both sorts of resource.

use isoform_kube::{
    Context, Deletion, Inventory, JOB_RUNS_ONCE, Rollout, Stage, Stored, Tracked, plan_deletion,
};
use isoform_sdk::{Call, Difference, Error, Existence, Outcome, Result, State};

use crate::naming;
use crate::resource::{self, MANIFESTS};

/// What a cursor holds: a rollout or else a deletion.
pub type Work = (Option<Rollout>, Option<Deletion>);

fn take_inventory(state: &mut State) -> Result<Inventory> {
    match state.kind.as_str() {
        MANIFESTS => Ok(Inventory::take_from(state)),
        _ => Ok(Inventory(vec![resource::tracked(std::mem::take(state))?])),
    }
}

pub fn plan_delete(call: &Call, mut old: State) -> Result<Difference> {
    let is_replaced = old.kind != MANIFESTS && !call.options.replacing.is_empty();
    let objects = take_inventory(&mut old)?.0;
    let mut plan = plan_deletion(&Context::stack(&call.options), &objects, |_| false)?;
    if is_replaced && objects.iter().all(|it| naming::looks_generated(&it.object)) {
        plan.details.generated_input = Some("metadata.name".into());
    }
    Ok(plan)
}

pub fn delete(call: &Call, mut old: State) -> Result<Outcome> {
    let objects = take_inventory(&mut old)?.0;
    match call.options.replacing.as_str() {
        "" => remove(call, Deletion::new(&objects)),
        _ => remove(call, Deletion::before_successors(&objects)),
    }
}

pub fn advance(call: &Call, mut state: State, cursor: &str) -> Result<Outcome> {
    let (rollout, deletion) = if cursor.is_empty() { (None, None) } else { Work::parse(cursor)? };
    if let Some(deletion) = deletion {
        return remove(call, deletion);
    }
    let inventory = take_inventory(&mut state)?;
    roll(call, state, rollout.unwrap_or_else(|| Rollout::resume(&inventory)), inventory)
}

fn remove(call: &Call, mut deletion: Deletion) -> Result<Outcome> {
    match deletion.advance(&Context::stack(&call.options))? {
        Stage::Done => Ok(Outcome::deleted()),
        stage => stage.outcome::<Work>(None, &(None, Some(deletion))),
    }
}

/// Advances a rollout. For a set, `state` is all but the members.
pub fn roll(
    call: &Call,
    mut state: State,
    mut rollout: Rollout,
    mut inventory: Inventory,
) -> Result<Outcome> {
    let mut stage = rollout.advance(&Context::stack(&call.options), &mut inventory);
    if call.kind == MANIFESTS {
        inventory.store_in(&mut state);
    } else {
        let tracked = inventory.0.pop().unwrap_or_default();
        if let (Err(error), false) = (&stage, rollout.is_written()) {
            return Ok(refused(&tracked, error.clone()));
        }
        for problem in stage.as_mut().err().into_iter().flat_map(|error| &mut error.problems) {
            if problem.help.as_ref().is_some_and(|help| help.starts_with(JOB_RUNS_ONCE)) {
                let flag = format!("`--replace '{}'`", call.address);
                problem.help =
                    Some(format!("{JOB_RUNS_ONCE} run it again by passing {flag} to `up`"));
            }
        }
        state = resource::state(tracked);
    }
    match stage {
        Ok(stage) => stage.outcome::<Work>(Some(state), &(Some(rollout), None)),
        Err(error) => Ok(Outcome::failed(state, error)),
    }
}

/// A single object's write did not go through, so its record stays as it was.
fn refused(tracked: &Tracked, error: Error) -> Outcome {
    let existence = match tracked.is_written() {
        _ if error.indeterminate => Existence::Unknown,
        true => Existence::Exists,
        false => Existence::Absent,
    };
    Outcome { existence, ..Outcome::failed(None, error) }
}
