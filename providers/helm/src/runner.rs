//! Carrying the steps of a write out, from call to call.

use isoform_kube::{Context, Deletion, Inventory, Rollout, Stage, ensure_namespace, json};
use isoform_sdk::{Call, Error, Existence, Json, Outcome, Problem, Result, State, json};
use serde::{Deserialize, Serialize};

use crate::history::History;
use crate::hooks::guards;
use crate::private::{Private, members_digest};
use crate::record;
use crate::release::Release;
use crate::steps::{Put, Step};

const DEFAULT_HISTORY: u64 = 10;

/// What a cursor holds.
#[derive(Default, Serialize, Deserialize)]
pub struct Work {
    /// The next is last.
    steps: Vec<Step>,
    deleting: bool,
    rolling_back: bool,
    /// Whether a pending revision has been stored.
    begun: bool,
    /// The `last_run` of each hook that has started, by its place in the record.
    runs: Json,
}

impl Work {
    pub fn new(call: &Call, mut steps: Vec<Step>, deleting: bool) -> Self {
        steps.reverse();
        let rolling_back = call.options.undoing || !call.options.restore.json.is_null();
        Self { steps, deleting, rolling_back, begun: false, runs: json!({}) }
    }

    /// Tells how to get past a hook that has failed, where editing the chart would not.
    fn add_way_out(&self, problem: &mut Problem) {
        if self.rolling_back {
            let help = "to go back without hooks, pass `--no-hooks` to `isoform rollback`";
            let others = problem.help.take().map(|others| others + "\n");
            problem.help = Some(others.unwrap_or_default() + help);
        } else if self.deleting {
            problem.help = Some("to do without it, set `skipHooks: true` and run `up` once".into());
        } else if problem.help.is_none() {
            let help = "the next `up` runs the hook again; `--replace` would uninstall the release";
            problem.help = Some(help.into());
        }
    }
}

pub fn advance(call: &Call, state: State, cursor: &str) -> Result<Outcome> {
    let work = match cursor {
        "" => {
            let rollout = Rollout::resume(&Inventory::take_from(&mut state.clone()));
            Work::new(call, vec![Step::Members(rollout)], false)
        }
        cursor => serde_json::from_slice(cursor.as_bytes())?,
    };
    run(call, state, work)
}

/// Takes steps until one has to wait for longer than the call may.
pub fn run(call: &Call, mut state: State, mut work: Work) -> Result<Outcome> {
    let release = &Release::stored(call, &state);
    let max_history = state.inputs.get("/maxHistory").as_u64().unwrap_or(DEFAULT_HISTORY);
    let mut runner = Runner {
        release,
        context: release.context(),
        unowned: release.unowned_context(),
        private: Private::of(&state)?,
        inventory: Inventory::take_from(&mut state),
        max_history: max_history as usize,
        changed: false,
    };
    let mut stage = Ok(Stage::Done);
    while let Some(mut step) = work.steps.pop() {
        stage = runner.step(&mut step, &mut work);
        if stage != Ok(Stage::Done) {
            work.steps.push(step);
            break;
        }
    }
    if let (Err(error), true) = (&mut stage, work.begun) {
        let description = format!("Failed: {}", error.to_string().lines().next().unwrap_or(""));
        let marked = runner.conclude("failed", &description, &work);
        error.problems.extend(marked.err().into_iter().flat_map(|error| error.problems));
    }
    let Runner { private, inventory, changed, .. } = runner;
    inventory.store_in(&mut state);
    private.store_in(&mut state)?;
    let state = changed.then_some(state);
    match stage {
        Ok(Stage::Done) if work.deleting => Ok(Outcome::deleted()),
        Ok(stage) => stage.outcome(state, &work),
        // The name may be someone else's, whose release a later destroy must not uninstall.
        Err(error) if !private.claimed && !work.deleting && !error.indeterminate => {
            Ok(Outcome { existence: Existence::Absent, ..Outcome::failed(None, error) })
        }
        Err(error) => Ok(Outcome::failed(state, error)),
    }
}

struct Runner<'a> {
    release: &'a Release,
    context: Context<'a>,
    unowned: Context<'a>,
    private: Private,
    inventory: Inventory,
    /// How many revisions to keep.
    max_history: usize,
    /// Whether there is a new state to store.
    changed: bool,
}

impl Runner<'_> {
    fn step(&mut self, step: &mut Step, work: &mut Work) -> Result<Stage> {
        match step {
            Step::Prepare(put) => return put.advance(&self.unowned),
            Step::CheckName(hook, is_item) => {
                drop(guards::check_name(self.release, hook, *is_item)?)
            }
            Step::Discard(hook, _) if guards::is_in_use(hook) => {}
            Step::Clear(deletion) | Step::Discard(_, deletion) => {
                return deletion.advance(&self.unowned);
            }
            Step::Start(hook) if self.private.started.as_ref() != Some(hook) => {
                (self.private.started, self.changed) = (Some(hook.clone()), true);
                return Ok(Stage::Working(format!("starting {hook}")));
            }
            Step::Start(_) => {}
            Step::Hook(index, put, cleanup) => {
                let mut stage = self.hook(&mut work.runs[index.to_string()], put, cleanup);
                if let Err(error) = &mut stage {
                    error.problems.iter_mut().for_each(|problem| work.add_way_out(problem));
                }
                return stage;
            }
            Step::Declare(objects, replaced, past_runs) => {
                let objects = std::mem::take(objects);
                let rollout = Rollout::start(&self.context, &mut self.inventory, objects, replaced)
                    .skipping(past_runs.take());
                (*step, self.changed) = (Step::Members(rollout), true);
                return Ok(Stage::Working(format!("deploying revision {}", self.private.revision)));
            }
            Step::Members(rollout) => return self.members(rollout),
            Step::Remove(deletion) => return deletion.advance(&self.context),
            Step::Begin(record) => {
                ensure_namespace(&self.release.options, &self.release.namespace)?;
                let history = History::read(self.release)?;
                history.check_revision(&self.private)?;
                history.begin(self.private.revision, &mut json::parse(record)?)?;
                (work.begun, self.private.claimed, self.changed) = (true, true, true);
            }
            Step::TakeOver => {
                let history = History::read(self.release)?;
                history.check_owner(&self.private)?;
                history.take_over()?;
                (self.private.former_stack, self.changed) = (None, true);
            }
            Step::Finish(description) => {
                self.conclude("deployed", description, work)?;
                (self.private.deployed, self.private.installed) = (true, true);
                self.private.started = None;
                self.private.members = members_digest(&self.inventory);
                (work.begun, self.changed) = (false, true);
            }
            Step::Prune => History::read(self.release)?.prune(self.max_history)?,
            Step::MarkUninstalling => {
                let history = History::read(self.release)?;
                if let Some(last) = history.latest() {
                    history.mark(last.number, "uninstalling", &|record| {
                        record["info"]["description"] = "Deletion in progress".into();
                    })?;
                }
            }
            Step::Purge => History::read(self.release)?.purge()?,
        }
        Ok(Stage::Done)
    }

    fn members(&mut self, rollout: &mut Rollout) -> Result<Stage> {
        self.changed = true;
        match rollout.advance(&self.context, &mut self.inventory)? {
            // The engine would stop here, with hooks to run and the revision still pending.
            Stage::Waiting(_) if self.release.options.skip_readiness => Ok(Stage::Done),
            stage => Ok(stage),
        }
    }

    fn hook(&mut self, run: &mut Json, put: &mut Put, cleanup: &mut Deletion) -> Result<Stage> {
        if run["phase"] != "Running" {
            *run = json!({"phase": "Running", "started_at": record::now()});
        }
        let stage = put.advance(&self.unowned);
        if matches!(stage, Ok(Stage::Done) | Err(_)) {
            run["phase"] = if stage.is_ok() { "Succeeded" } else { "Failed" }.into();
            run["completed_at"] = record::now();
        }
        if stage == Ok(Stage::Done) {
            self.changed |=
                self.private.started.take_if(|hook| hook.is_in(&put.inventory)).is_some();
        }
        stage.map_err(|mut error: Error| {
            if let Some(hook) =
                self.private.started.as_mut().filter(|hook| hook.is_in(&put.inventory))
            {
                // It keeps all that it uses, and the next run waits for it.
                if hook.is_under_way() {
                    let help = "the hook is still running, and the next run waits for it";
                    error.problems.iter_mut().for_each(|problem| problem.help = Some(help.into()));
                    return error;
                }
                hook.give_up();
                self.changed = true;
            }
            // The error holds the hook's logs by now. Time may be up, but these must still go.
            let mut options = self.unowned.options.clone();
            (options.last_chance, options.budget_ms) = (false, 10_000);
            let cleaned = cleanup.advance(&Context::new(self.unowned.owner.clone(), &options));
            error.problems.extend(cleaned.err().into_iter().flat_map(|error| error.problems));
            error
        })
    }

    /// Records how the pending revision ended.
    fn conclude(&self, status: &str, description: &str, work: &Work) -> Result<()> {
        let history = History::read(self.release)?;
        // A rollback or an uninstall ignores a pending revision.
        history.check_revision(&self.private)?;
        history.mark(self.private.revision, status, &|record| {
            record["info"]["description"] = description.into();
            let hooks = record["hooks"].as_array_mut().into_iter().flatten();
            for (index, hook) in hooks.enumerate() {
                if let Some(run) = work.runs.get(index.to_string()) {
                    hook["last_run"] = run.clone();
                }
            }
        })
    }
}
