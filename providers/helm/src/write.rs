//! The steps of an install, an upgrade and an uninstall.

use isoform_kube::{Inventory, Object, Removal, Rollout, Stage, api, plan_removal};
use isoform_sdk::{Call, Difference, Json, Outcome, Result, State, Value};
use serde::{Deserialize, Serialize};

use crate::history::History;
use crate::hooks;
use crate::objects::{Scopes, is_kept};
use crate::release::{self, Memory, Release};
use crate::steps::{self, Put, Step, Work};

/// What `diff` hands on, so that exactly what was previewed is applied.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub record: Json,
    pub notes_are_secret: bool,
    /// The namespace and the definitions, as far as they are to be written.
    pub prerequisites: Vec<Object>,
    pub objects: Vec<Object>,
    /// The ids of the members that must be made anew.
    pub replaced: Vec<String>,
    pub memory: Memory,
}

/// The events of an install or an upgrade whose hooks run.
pub fn events(inputs: &Value, is_upgrade: bool) -> [&'static str; 2] {
    match (skips_hooks(inputs), is_upgrade) {
        (true, _) => ["", ""],
        (false, true) => ["pre-upgrade", "post-upgrade"],
        (false, false) => ["pre-install", "post-install"],
    }
}

fn skips_hooks(inputs: &Value) -> bool {
    inputs.get("/skipHooks") == true
}

/// Writes nothing: the generated values go on record first.
pub fn deploy(call: &Call, old: Option<State>, inputs: Value) -> Result<Outcome> {
    let release = &Release::declared(call, &inputs);
    let mut state = State::new(call, release.id(), inputs, Json::Null);
    let mut old = old.unwrap_or_default();
    let inventory = Inventory::take_from(&mut old);
    let steps = if call.plan.is_empty() {
        // Nothing differs, but an earlier run did not see its end.
        (state.outputs, state.private) = (old.outputs, old.private);
        vec![Step::Members(Rollout::resume(&inventory)), Step::Tidy]
    } else {
        let plan: Plan = serde_json::from_slice(call.plan.as_bytes())?;
        History::read(release)?.admit_revision(plan.memory.claimed, plan.memory.revision)?;
        plan.memory.store_in(&mut state)?;
        state.outputs = release::outputs(&plan.record);
        if plan.notes_are_secret {
            state.outputs.conceal("/notes");
        }
        revision_steps(release, &state.inputs, plan)?
    };
    inventory.store_in(&mut state);
    let stage = Stage::Working(format!("deploying revision {}", state.outputs.get("/revision")));
    stage.outcome(Some(state), &Work::new(steps, false))
}

fn revision_steps(release: &Release, inputs: &Value, plan: Plan) -> Result<Vec<Step>> {
    let mut scopes = Scopes::of(&plan.prerequisites);
    scopes.learn(&plan.objects);
    let [before, after] = events(inputs, plan.memory.installed);
    let prepare = |object| Step::Prepare(Put::new(release, object, true));
    let mut steps: Vec<_> = plan.prerequisites.into_iter().map(prepare).collect();
    steps.push(Step::Begin(api::encode(&plan.record)));
    steps.extend(hooks::steps(release, &plan.record, before, &mut scopes)?);
    steps.push(Step::Declare(plan.objects, plan.replaced));
    steps.extend(hooks::steps(release, &plan.record, after, &mut scopes)?);
    steps.extend([Step::Finish, Step::Tidy]);
    Ok(steps)
}

pub fn plan_delete(call: &Call, mut old: State) -> Result<Difference> {
    let mut release = Release::stored(call, &old);
    // A release is uninstalled in the same way whether or not another follows it.
    release.options.replacing.clear();
    plan_removal(&release.session(), &Inventory::take_from(&mut old).0, is_kept)
}

pub fn delete(call: &Call, mut old: State) -> Result<Outcome> {
    let release = &Release::stored(call, &old);
    let mut doomed = Vec::new();
    for tracked in Inventory::take_from(&mut old).0 {
        // Dropped members are not read before they go.
        let fetched = match call.options.members_only {
            true => api::fetch(&tracked.object.reference())?.unwrap_or_default(),
            false => Json::Null,
        };
        if ![&tracked.object.manifest.json, &tracked.live.json, &fetched].into_iter().any(is_kept) {
            doomed.push(tracked);
        }
    }
    let remove = Step::Remove(Removal::new(&doomed));
    if call.options.members_only {
        return steps::run(call, old, Work::new(vec![remove], true));
    }
    let history = History::read(release)?;
    let Some(last) = history.latest() else {
        return steps::run(call, old, Work::new(vec![remove, Step::Purge], true));
    };
    if !Memory::of(&old)?.claimed && !last.is_ours {
        return Ok(Outcome::deleted());
    }
    history.admit(true)?;
    let record = if skips_hooks(&old.inputs) { Json::Null } else { history.record(last.number)? };
    let (mut steps, mut scopes) = (Vec::new(), Scopes::default());
    if last.status != "uninstalling" {
        steps.extend(hooks::steps(release, &record, "pre-delete", &mut scopes)?);
        steps.push(Step::Condemn);
    }
    steps.push(remove);
    steps.extend(hooks::steps(release, &record, "post-delete", &mut scopes)?);
    steps.push(Step::Purge);
    steps::run(call, old, Work::new(steps, true))
}
