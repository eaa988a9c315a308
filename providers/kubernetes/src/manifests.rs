//! `Manifests`: the objects in some files, as members of one resource.

use isoform_kube::{
    Context, Inspector, Inventory, Meta, Object, Rollout, Stage, Stored, Tracked, json, kinds,
    leave_replicas_to_autoscaler, note_irreversible, note_scaling, past_runs, plan, provider,
    relate, text,
};
use isoform_sdk::{
    Action, Call, Checked, Details, Difference, Json, Outcome, Problem, Reading, Result, State,
    Value, json,
};

use crate::work::{self, Work};
use crate::{files, naming, rollback};

/// The objects that were previewed, so that exactly those are applied, and the ids to replace.
type Planned = (Vec<Object>, Vec<String>);

/// Whether it can be told which objects there are.
fn is_determined(inputs: &Value) -> bool {
    inputs.is_known("/files") && inputs.is_known("/namespace")
}

/// The objects that are wanted, with the digest of `restartOn` on the workloads.
fn load(call: &Call, inputs: &Value, warnings: &mut Vec<Problem>) -> Result<Vec<Object>> {
    let mut objects = match call.options.restore.json {
        Json::Object(_) => rollback::objects(&call.options.restore, inputs)?,
        _ => files::load(call, inputs, warnings)?,
    };
    for object in objects.iter_mut().filter(|_| call.options.restore.json.is_object()) {
        warnings.extend(leave_replicas_to_autoscaler(&call.options, object));
    }
    if inputs.json.get("restart").is_some() {
        let workloads = objects.iter_mut().filter(|own| kinds::rolls_out(own.group_kind()));
        workloads.for_each(|workload| workload.restart_on(inputs.part("/restart")));
    }
    Ok(objects)
}

pub fn check(call: &Call, mut inputs: Value, old: Option<Value>) -> Result<Checked> {
    if inputs.has_secret("/namespace") {
        let problem = Problem::new("the namespace is secret, but names are always shown");
        return Err(problem.at("namespace").into());
    }
    if let Some(digest) = provider::restart_digest(&call.options) {
        inputs.set("/restart", digest);
    }
    if !is_determined(&inputs) {
        return Ok(inputs.into());
    }
    let (mut warnings, mut notice) = (Vec::new(), Vec::new());
    let restored = call.options.restore.part("/inputs");
    if text(inputs.get("/namespace")).is_empty() {
        let earlier = restored.str("/namespace").or_else(|| old.as_ref()?.str("/namespace"));
        let earlier = earlier.unwrap_or_default();
        inputs.set("/namespace", Json::from(naming::namespace(call, earlier, &mut notice)?));
    }
    let objects = load(call, &inputs, &mut warnings)?;
    let default = inputs.str("/namespace").unwrap_or_default();
    if objects.iter().any(|object| object.namespace() == default) {
        warnings.extend(notice);
    }
    // The members on record have the live values of ignored fields, which the files' digest lacks.
    inputs.set("/digest", restored.part("/digest"));
    if inputs.json != restored.json {
        inputs.set("/digest", digest(&objects));
    }
    let mut details = Details { warnings, ..relate(&objects) };
    note_scaling(&Vec::from_iter(&objects), &mut details);
    Ok(Checked { inputs, details })
}

/// Makes the inputs change with the files, which is what `restartOn` and `replaceOn` watch.
fn digest(objects: &[Object]) -> Value {
    if objects.iter().any(|object| !object.manifest.unknown.is_empty()) {
        return Value::unknown();
    }
    // FNV-1a: it only has to notice edits.
    let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let bytes = objects.iter().flat_map(|object| json::encode(object.json()).into_bytes());
    let hash = bytes.fold(0xcbf2_9ce4_8422_2325, mix);
    let digest = Json::from(format!("{hash:016x}"));
    let secret = objects.iter().any(|object| object.manifest.has_secret(""));
    if secret { Value::secret(digest) } else { digest.into() }
}

pub fn diff(call: &Call, mut old: Option<State>, inputs: Value) -> Result<Difference> {
    let mut difference =
        Difference::from(if old.is_some() { Action::Update } else { Action::Create });
    let inventory = old.as_mut().map(Inventory::take_from).unwrap_or_default();
    difference.before = old.map(|old| provider::shown_inputs(&old.inputs));
    difference.after = Some(provider::shown_inputs(&inputs));
    if !is_determined(&inputs) {
        difference.details.uncertain = true;
        return Ok(difference);
    }
    let objects = load(call, &inputs, &mut Vec::new())?;
    let mut plan = plan(&Context::stack(&call.options), &inventory, &objects)?;
    let adopted = inventory.0.iter().filter(|_| call.options.import);
    plan.details.reasons.extend(adopted.map(|it| Problem::new(format!("{} is adopted", it.name))));
    for member in &plan.members {
        note_irreversible(call, &member.id, member.action, &mut plan.details);
    }
    // Adopted objects must get the owner's mark, by which they are known when they are dropped.
    if difference.before.is_some() && plan.members.is_empty() && !call.options.import {
        difference.action = Action::Same;
    } else {
        let mut outputs = Value::default();
        outputs.set("/objects", plan.objects);
        difference.outputs = Some(outputs);
    }
    difference.plan = serde_json::to_string::<Planned>(&(objects, plan.replaced))?;
    Ok(Difference { members: plan.members, details: plan.details, ..difference })
}

pub fn write(call: &Call, old: Option<State>, inputs: Value) -> Result<Outcome> {
    let (objects, replaced) = Planned::parse(&call.plan)?;
    let id = format!("manifests/{}", call.options.token);
    let mut state = old.unwrap_or_else(|| State::new(call, id, Json::Null, json!({})));
    state.inputs = inputs;
    let mut inventory = Inventory::take_from(&mut state);
    let rollout =
        Rollout::start(&Context::stack(&call.options), &mut inventory, objects, &replaced)
            .skipping(past_runs(&call.options));
    if inventory.0.iter().all(Tracked::is_written) {
        return work::roll(call, state, rollout, inventory);
    }
    // New members go on record first, so that a crash loses none.
    let stage = Stage::Working(format!("applying {} objects", inventory.0.len()));
    inventory.store_in(&mut state);
    stage.outcome::<Work>(Some(state), &(Some(rollout), None))
}

pub fn read(call: &Call, inspector: &mut Inspector, mut state: State) -> Result<Reading> {
    let adopting = call.options.import && state.outputs.json.is_null();
    let mut inventory = Inventory::take_from(&mut state);
    if adopting {
        if state.inputs.json.is_null() {
            let problem = Problem::new("`Manifests` cannot be written from live objects");
            return Err(problem.help("declare its files, with `options: {import: all}`").into());
        }
        state.inputs = check(call, state.inputs, None)?.inputs;
        inventory = Inventory::of(load(call, &state.inputs, &mut Vec::new())?);
    }
    let trouble = inventory.refresh(&Context::stack(&call.options), inspector)?;
    if adopting {
        let Some(first) = inventory.0.first() else { return Ok(Reading::Missing) };
        state.id = format!("manifests/{}", first.id());
    }
    inventory.store_in(&mut state);
    Ok(Reading::Found { state, trouble })
}
