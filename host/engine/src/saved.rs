//! Plans that are approved now and applied later.

use std::collections::{BTreeMap, BTreeSet};

use isoform_model::program::Program;
use isoform_model::record::{Key, Status};
use isoform_model::state::State;
use isoform_model::{Address, Diagnostic};
use serde::{Deserialize, Serialize};

use crate::planning::{self, Decision};
use crate::run::Seeds;
use crate::{Engine, Goal, Operation, Plan, PlanOptions, Rejected};

/// What it takes to make a plan again and to tell that it is still the same. It holds the seed
/// of generated secrets: encrypt it as a whole.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SavedPlan {
    stack: String,
    serial: u64,
    seeds: Seeds,
    options: PlanOptions,
    steps: BTreeMap<Address, SavedStep>,
    deletes: BTreeSet<Key>,
    /// Each loss that it showed, in words.
    losses: BTreeSet<(Address, String)>,
    incomplete: Vec<Address>,
}

#[derive(Clone, Serialize, Deserialize)]
struct SavedStep {
    operation: Operation,
    /// A digest of the inputs, of the place, and of what the members become.
    wanted: String,
}

impl Plan {
    /// The form that [`Engine::resume`] takes.
    pub fn save(&self) -> SavedPlan {
        let approved = &self.approved;
        let seeds = &approved.run.seeds;
        let step = |decision: &Decision| SavedStep {
            operation: decision.effective(),
            wanted: decision.wanted(seeds),
        };
        let losses = self
            .steps
            .iter()
            .flat_map(|step| step.losses.iter().map(|loss| (step.address.clone(), loss.clone())));
        SavedPlan {
            stack: approved.run.engine.stack.to_string(),
            serial: approved.serial,
            seeds: seeds.clone(),
            options: approved.run.options.clone(),
            steps: approved.decisions.iter().map(|(at, d)| (at.clone(), step(d))).collect(),
            deletes: approved.deletes.iter().cloned().collect(),
            losses: losses.collect(),
            incomplete: self.incomplete.clone(),
        }
    }
}

pub(crate) async fn resume(
    engine: &Engine,
    program: Program,
    state: State,
    saved: &SavedPlan,
) -> Result<Plan, Rejected> {
    let stale = |why: String| {
        let error = Diagnostic::error(format!("the saved plan is stale: {why}"));
        error.with_help("make a new one with `isoform preview --out FILE`")
    };
    if saved.stack != *engine.stack {
        let message = format!("the saved plan is for stack `{}`, not this one", saved.stack);
        return Err(vec![Diagnostic::error(message)].into());
    }
    let other_lineage = state.lineage.as_ref().is_some_and(|own| own.id != saved.seeds.owner);
    if other_lineage || state.serial != saved.serial {
        return Err(vec![stale("the state has changed since it was made".into())].into());
    }
    let (options, seeds) = (saved.options.clone(), Some(saved.seeds.clone()));
    let plan = planning::plan(engine, Goal::Up(program), state, options, seeds).await?;
    let (now, ledger) = (plan.save(), &plan.approved.run.ledger);

    let mut excess = BTreeMap::new();
    for (address, step) in now.steps.iter().filter(|(_, s)| s.operation != Operation::Same) {
        let why = match saved.steps.get(address) {
            None => "it has no step for this resource",
            Some(old) if !step.operation.is_within(old.operation) => "more must be done by now",
            Some(old) if old.wanted != step.wanted => "other changes would be made by now",
            Some(_) => continue,
        };
        excess.insert(address.clone(), why);
    }
    for key in now.deletes.difference(&saved.deletes) {
        let address = ledger.record(key).map(|record| record.address.clone());
        excess.entry(address.unwrap_or_default()).or_insert("it did not delete this resource");
    }
    for (address, _) in now.losses.difference(&saved.losses) {
        excess.entry(address.clone()).or_insert("it did not show all the data that would be lost");
    }
    // Doing less would report success for a change that was approved and never made.
    for (address, old) in saved.steps.iter().filter(|(_, s)| s.operation != Operation::Same) {
        if now.steps.get(address).is_none_or(|step| step.wanted != old.wanted) {
            excess.entry(address.clone()).or_insert("its change is no longer asked for");
        }
    }
    for record in saved.deletes.difference(&now.deletes).filter_map(|key| ledger.record(key)) {
        if record.status != Status::Gone && now.steps.contains_key(&record.address) {
            excess.entry(record.address.clone()).or_insert("it would no longer be deleted");
        }
    }
    for address in now.incomplete.iter().filter(|address| !saved.incomplete.contains(address)) {
        excess.entry(address.clone()).or_insert("this part is no longer known before apply");
    }
    if excess.is_empty() {
        return Ok(plan);
    }
    Err(Rejected {
        diagnostics: excess.iter().map(|(at, why)| stale((*why).into()).about(at)).collect(),
        steps: plan.steps.into_iter().filter(|step| excess.contains_key(&step.address)).collect(),
    })
}
