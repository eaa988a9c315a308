//! Carrying writes on from call to call, for both sorts of resource.

use isoform_kube::{Inventory, Removal, Rollout, Stage, Stored, Tracked, plan_removal};
use isoform_sdk::{Call, Difference, Error, Existence, Outcome, Result, State};

use crate::{MANIFESTS, session, single};

/// What a cursor holds: one of these.
pub type Work = (Option<Rollout>, Option<Removal>);

fn take_inventory(state: &mut State) -> Result<Inventory> {
    match state.kind.as_str() {
        MANIFESTS => Ok(Inventory::take_from(state)),
        _ => Ok(Inventory(vec![single::tracked(std::mem::take(state))?])),
    }
}

pub fn plan_delete(call: &Call, mut old: State) -> Result<Difference> {
    plan_removal(&session(call), &take_inventory(&mut old)?.0, |_| false)
}

pub fn delete(call: &Call, mut old: State) -> Result<Outcome> {
    let objects = take_inventory(&mut old)?.0;
    match call.options.replacing.as_str() {
        "" => remove(call, Removal::new(&objects)),
        _ => remove(call, Removal::before_successors(&objects)),
    }
}

pub fn advance(call: &Call, mut state: State, cursor: &str) -> Result<Outcome> {
    let (rollout, removal) = if cursor.is_empty() { (None, None) } else { Work::parse(cursor)? };
    if let Some(removal) = removal {
        return remove(call, removal);
    }
    let inventory = take_inventory(&mut state)?;
    roll(call, state, rollout.unwrap_or_else(|| Rollout::resume(&inventory)), inventory)
}

fn remove(call: &Call, mut removal: Removal) -> Result<Outcome> {
    match removal.advance(&session(call))? {
        Stage::Done => Ok(Outcome::deleted()),
        stage => stage.outcome::<Work>(None, &(None, Some(removal))),
    }
}

/// Advances a rollout. For a set, `state` is all but the members.
pub fn roll(
    call: &Call,
    mut state: State,
    mut rollout: Rollout,
    mut inventory: Inventory,
) -> Result<Outcome> {
    let stage = match rollout.is_written() && call.options.skip_readiness {
        true => Ok(Stage::Done),
        false => rollout.advance(&session(call), &mut inventory),
    };
    if call.kind == MANIFESTS {
        inventory.store_in(&mut state);
    } else {
        let tracked = inventory.0.pop().unwrap_or_default();
        if let (Err(error), false) = (&stage, rollout.is_written()) {
            return Ok(refused(&tracked, error.clone()));
        }
        state = single::state(tracked);
    }
    match stage {
        Ok(stage) => stage.outcome::<Work>(Some(state), &(Some(rollout), None)),
        Err(error) => Ok(Outcome::failed(state, error)),
    }
}

/// A single object's write did not go through, so its record stays as it was.
fn refused(tracked: &Tracked, error: Error) -> Outcome {
    let existence = match tracked.uid() {
        _ if error.indeterminate => Existence::Unknown,
        "" => Existence::Absent,
        _ => Existence::Exists,
    };
    Outcome { existence, ..Outcome::failed(None, error) }
}
