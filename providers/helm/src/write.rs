//! The steps of an install, an upgrade, a rollback and an uninstall.

use isoform_kube::{
    Deletion, Inventory, Meta, Object, Rollout, Scopes, Stage, Tracked, api, json, past_runs,
    plan_deletion, text,
};
use isoform_sdk::host::report;
use isoform_sdk::{Action, Call, Difference, Json, Outcome, Problem, Result, State, Value};
use serde::{Deserialize, Serialize};

use crate::history::History;
use crate::hooks::{guards, preview};
use crate::objects::{is_kept, is_member_kept};
use crate::private::Private;
use crate::record;
use crate::release::Release;
use crate::runner::{self, Work};
use crate::steps::{self, Put, Step};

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
    /// For a rollback, a record that lists under the rollback events the hooks that it runs.
    pub rollback: Option<Json>,
    pub private: Private,
}

/// The events of a revision whose hooks run.
pub fn events(inputs: &Value, is_upgrade: bool, is_rollback: bool) -> [&'static str; 2] {
    match (skips_hooks(inputs), is_upgrade) {
        (true, _) => ["", ""],
        _ if is_rollback => ["pre-rollback", "post-rollback"],
        (false, true) => ["pre-upgrade", "post-upgrade"],
        (false, false) => ["pre-install", "post-install"],
    }
}

pub fn skips_hooks(inputs: &Value) -> bool {
    inputs.get("/skipHooks") == true
}

/// Writes nothing: the generated values go on record first.
pub fn deploy(call: &Call, old: Option<State>, inputs: Value) -> Result<Outcome> {
    let release = &Release::declared(call, &inputs);
    let mut state = State::new(call, release.id(), inputs, Json::Null);
    let mut old = old.unwrap_or_default();
    let inventory = Inventory::take_from(&mut old);
    let steps = if call.plan.is_empty() {
        // Nothing differs, so an uninstall that had begun is given up, with its hook's result.
        Private { started: None, ..Private::of(&old)? }.store_in(&mut state)?;
        state.outputs = old.outputs;
        match release.importing {
            true => vec![Step::TakeOver],
            false => vec![Step::Members(Rollout::resume(&inventory)), Step::Prune],
        }
    } else {
        let mut plan: Plan = serde_json::from_slice(call.plan.as_bytes())?;
        History::read(release)?.check_revision(&plan.private)?;
        plan.private.summary = record::summary(&plan.record)?;
        plan.private.store_in(&mut state)?;
        state.outputs = record::outputs(&plan.record);
        if plan.notes_are_secret {
            state.outputs.conceal("/notes");
        }
        revision_steps(release, &state.inputs, plan)?
    };
    inventory.store_in(&mut state);
    let stage = Stage::Working(format!("deploying revision {}", state.outputs.get("/revision")));
    stage.outcome(Some(state), &Work::new(call, steps, false))
}

fn revision_steps(release: &Release, inputs: &Value, plan: Plan) -> Result<Vec<Step>> {
    let mut scopes = Scopes::of(&plan.prerequisites);
    scopes.learn(&plan.objects);
    let events = events(inputs, plan.private.installed, plan.rollback.is_some());
    let hooks = plan.rollback.as_ref().unwrap_or(&plan.record);
    let [before, after] = steps::of_hooks(release, hooks, events, &plan.private, &mut scopes)?;
    let description = match (&plan.rollback, plan.private.installed) {
        (Some(_), _) => text(&plan.record["info"]["description"]),
        (None, true) => "Upgrade complete",
        (None, false) => "Install complete",
    };
    let prepare = |object| Step::Prepare(Put::new(release, object, true));
    let mut steps: Vec<_> = plan.prerequisites.into_iter().map(prepare).collect();
    steps.push(Step::Begin(json::encode(&plan.record)));
    steps.extend(plan.private.former_stack.is_some().then_some(Step::TakeOver));
    steps.extend(before);
    steps.push(Step::Declare(plan.objects, plan.replaced, past_runs(&release.options)));
    steps.extend(after);
    steps.extend([Step::Finish(description.into()), Step::Prune]);
    Ok(steps)
}

/// The events whose hooks an uninstall has yet to run, by the status of the last revision.
fn uninstall_events(call: &Call, inputs: &Value, status: &str) -> [&'static str; 2] {
    match (skips_hooks(inputs) || call.options.skip_hooks, status) {
        (true, _) => ["", ""],
        (false, "uninstalling") => ["", "post-delete"],
        (false, _) => ["pre-delete", "post-delete"],
    }
}

/// Says that the release is left in place and why, if it is not this resource's to uninstall.
fn why_left(release: &Release, history: &History, private: &Private) -> Option<String> {
    let why = if history.is_foreign(private) {
        "belongs to another stack"
    } else if !private.claimed && !history.is_ours(history.latest()?) {
        "was not installed by this stack"
    } else {
        return None;
    };
    Some(format!("the release {} is left in place: it {why}", release.id()))
}

pub fn plan_delete(call: &Call, mut old: State) -> Result<Difference> {
    let mut release = Release::stored(call, &old);
    // A release is uninstalled in the same way whether or not another follows it.
    release.options.replacing.clear();
    let (private, members) = (Private::of(&old)?, Inventory::take_from(&mut old).0);
    let history = match call.options.offline {
        true => History::empty(&release),
        false => History::read(&release)?,
    };
    if let Some(reason) = why_left(&release, &history, &private) {
        let mut plan = Difference::from(Action::Delete);
        plan.details.reasons.push(Problem::new(reason));
        plan.members.extend(members.iter().map(Tracked::left_in_place));
        return Ok(plan);
    }
    let mut plan = plan_deletion(&release.context(), &members, is_kept)?;
    let last = history.latest().filter(|_| !call.options.members_only);
    if last.is_some() || (history.is_hidden && !call.options.members_only) {
        let events = uninstall_events(call, &old.inputs, last.map_or("", |last| &last.status));
        // The delete itself says what is wrong with a record that cannot be read.
        let record = match last {
            Some(last) => history.record(last.number).unwrap_or_default(),
            None => record::unpack(private.summary.as_bytes()).unwrap_or_default(),
        };
        plan.details.reasons.extend(preview::announce(&record, events).map(Problem::new));
        let mut scopes = Scopes::default();
        plan.details.losses.extend(guards::losses(&release, &record, events, &mut scopes)?);
    }
    plan.details.unchecked.extend(release.access.unchecked());
    Ok(plan)
}

pub fn delete(call: &Call, old: State) -> Result<Outcome> {
    let release = &Release::stored(call, &old);
    let (history, private) = (History::read(release)?, Private::of(&old)?);
    if let Some(why) = why_left(release, &history, &private) {
        report::warn(&why);
        return Ok(Outcome::deleted());
    }
    let mut members = Vec::new();
    for tracked in Inventory::take_from(&mut old.clone()).0 {
        // Dropped members are not read before they go.
        let fetched = match call.options.members_only {
            true => api::fetch(&tracked.reference())?.unwrap_or_default(),
            false => Json::Null,
        };
        if !is_member_kept(&tracked) && !is_kept(&fetched) {
            members.push(tracked);
        }
    }
    let remove = Step::Remove(Deletion::new(&members));
    if call.options.members_only {
        return runner::run(call, old, Work::new(call, vec![remove], true));
    }
    let Some(last) = history.latest() else {
        return runner::run(call, old, Work::new(call, vec![remove, Step::Purge], true));
    };
    if let Some(problem) = history.held() {
        return Err(problem.into());
    }
    let events = uninstall_events(call, &old.inputs, &last.status);
    let record = if events == ["", ""] { Json::Null } else { history.record(last.number)? };
    let [mut steps, after] =
        steps::of_hooks(release, &record, events, &private, &mut Scopes::default())?;
    steps.extend((last.status != "uninstalling").then_some(Step::MarkUninstalling));
    steps.push(remove);
    steps.extend(after);
    steps.push(Step::Purge);
    runner::run(call, old, Work::new(call, steps, true))
}
