//! Carrying a write out, step by step. A run that is killed starts its steps again from the top,
//! so each is safe to repeat.

use isoform_kube::{
    Inventory, Object, Reference, Removal, Rollout, Session, Stage, Tracked, api, ensure_namespace,
};
use isoform_sdk::{Call, Error, Existence, Json, Outcome, Result, State, json};
use serde::{Deserialize, Serialize};

use crate::history::History;
use crate::hooks::{Started, guards};
use crate::record;
use crate::release::{Memory, Release, members_digest};

const DEFAULT_HISTORY: u64 = 10;

/// Writes an object that is no member, and waits for it if the flag says so.
#[derive(Serialize, Deserialize)]
pub struct Put(Rollout, Inventory, bool);

impl Put {
    pub fn new(release: &Release, object: Object, awaited: bool) -> Self {
        let mut inventory = Inventory::default();
        let rollout = Rollout::start(&release.loose_session(), &mut inventory, vec![object], &[]);
        Self(rollout.to_completion(), inventory, awaited)
    }

    /// Only waits for a hook that an earlier run has written.
    pub fn resume(written: Tracked) -> Self {
        let inventory = Inventory(vec![written]);
        Self(Rollout::default().to_completion().watching(&inventory), inventory, true)
    }

    fn advance(&mut self, session: &Session) -> Result<Stage> {
        let Self(rollout, inventory, awaited) = self;
        if !rollout.is_written() {
            let stage = rollout.advance(session, inventory)?;
            if !rollout.is_written() {
                return Ok(stage);
            }
        }
        if *awaited { rollout.advance(session, inventory) } else { Ok(Stage::Done) }
    }
}

#[derive(Serialize, Deserialize)]
pub enum Step {
    /// Writes the namespace or a definition.
    Prepare(Put),
    /// Stores this record of the pending revision.
    Begin(String),
    /// Gives an imported release this stack's mark.
    TakeOver,
    /// Fails if someone else's object has this hook's name; with whether a List holds the hook.
    Admit(Reference, bool),
    /// Deletes hooks.
    Clear(Removal),
    /// Deletes a hook that has succeeded, unless it is in use.
    Discard(Reference, Removal),
    /// Puts on record the Job or Pod that the next step starts.
    Start(Started),
    /// Runs the hook at this place in the record; the removal follows a failure.
    Hook(usize, Put, Removal),
    /// Puts the revision's objects on record; with the ids of those that must be made anew.
    Declare(Vec<Object>, Vec<String>),
    /// Writes the members and waits for them.
    Members(Rollout),
    /// Marks the revision as deployed.
    Finish,
    /// Supersedes and prunes older revisions.
    Tidy,
    /// Marks the release as being uninstalled, which says that its pre-delete hooks have run.
    Condemn,
    /// Deletes members.
    Remove(Removal),
    /// Deletes the records.
    Purge,
}

/// What a cursor holds.
#[derive(Default, Serialize, Deserialize)]
pub struct Work {
    /// The next is last.
    steps: Vec<Step>,
    deleting: bool,
    /// Whether a pending revision has been stored.
    begun: bool,
    /// The `last_run` of each hook that has started, by its place in the record.
    runs: Json,
}

impl Work {
    pub fn new(mut steps: Vec<Step>, deleting: bool) -> Self {
        steps.reverse();
        Self { steps, deleting, begun: false, runs: json!({}) }
    }
}

pub fn advance(call: &Call, state: State, cursor: &str) -> Result<Outcome> {
    let work = match cursor {
        "" => {
            let rollout = Rollout::resume(&Inventory::take_from(&mut state.clone()));
            Work::new(vec![Step::Members(rollout)], false)
        }
        cursor => serde_json::from_slice(cursor.as_bytes())?,
    };
    run(call, state, work)
}

/// Takes steps until one has to wait for longer than the call may.
pub fn run(call: &Call, mut state: State, mut work: Work) -> Result<Outcome> {
    let release = &Release::stored(call, &state);
    let mut runner = Runner {
        release,
        session: release.session(),
        loose: release.loose_session(),
        memory: Memory::of(&state)?,
        inventory: Inventory::take_from(&mut state),
        most: state.inputs.get("/maxHistory").as_u64().unwrap_or(DEFAULT_HISTORY) as usize,
        changed: false,
    };
    let mut stage = Ok(Stage::Done);
    while let Some(mut step) = work.steps.pop() {
        stage = runner.take(&mut step, &mut work);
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
    let Runner { memory, inventory, changed, .. } = runner;
    inventory.store_in(&mut state);
    memory.store_in(&mut state)?;
    let state = changed.then_some(state);
    match stage {
        Ok(Stage::Done) if work.deleting => Ok(Outcome::deleted()),
        Ok(stage) => stage.outcome(state, &work),
        // The name may be someone else's, whose release a later destroy must not uninstall.
        Err(error) if !memory.claimed && !work.deleting && !error.indeterminate => {
            Ok(Outcome { existence: Existence::Absent, ..Outcome::failed(None, error) })
        }
        Err(error) => Ok(Outcome::failed(state, error)),
    }
}

struct Runner<'a> {
    release: &'a Release,
    session: Session<'a>,
    loose: Session<'a>,
    memory: Memory,
    inventory: Inventory,
    /// How many revisions to keep.
    most: usize,
    /// Whether there is a new state to store.
    changed: bool,
}

impl Runner<'_> {
    fn take(&mut self, step: &mut Step, work: &mut Work) -> Result<Stage> {
        match step {
            Step::Prepare(put) => return put.advance(&self.loose),
            Step::Admit(hook, is_item) => drop(guards::admit(self.release, hook, *is_item)?),
            Step::Discard(hook, _) if guards::spares(hook) => {}
            Step::Clear(removal) | Step::Discard(_, removal) => {
                return removal.advance(&self.loose);
            }
            Step::Start(hook) if self.memory.started.as_ref() != Some(hook) => {
                (self.memory.started, self.changed) = (Some(hook.clone()), true);
                return Ok(Stage::Working(format!("starting {hook}")));
            }
            Step::Start(_) => {}
            Step::Hook(index, put, cleanup) => {
                let mut stage = self.hook(&mut work.runs[index.to_string()], put, cleanup);
                if let (Err(error), true) = (&mut stage, work.deleting) {
                    let help = "to do without it, set `skipHooks: true` and run `up` once";
                    error.problems.iter_mut().for_each(|problem| problem.help = Some(help.into()));
                }
                return stage;
            }
            Step::Declare(objects, replaced) => {
                let objects = std::mem::take(objects);
                let rollout = Rollout::start(&self.session, &mut self.inventory, objects, replaced);
                (*step, self.changed) = (Step::Members(rollout), true);
                return Ok(Stage::Working(format!("deploying revision {}", self.memory.revision)));
            }
            Step::Members(rollout) => return self.members(rollout),
            Step::Remove(removal) => return removal.advance(&self.session),
            Step::Begin(record) => {
                ensure_namespace(&self.release.options, &self.release.namespace)?;
                let history = History::read(self.release)?;
                history.admit_revision(&self.memory)?;
                history.begin(self.memory.revision, &mut api::parse(record)?)?;
                (work.begun, self.memory.claimed, self.changed) = (true, true, true);
            }
            Step::TakeOver => {
                let history = History::read(self.release)?;
                history.refuse_foreign(&self.memory)?;
                history.take_over()?;
                (self.memory.former_stack, self.changed) = (None, true);
            }
            Step::Finish => {
                let verb = if self.memory.installed { "Upgrade" } else { "Install" };
                self.conclude("deployed", &format!("{verb} complete"), work)?;
                (self.memory.deployed, self.memory.installed) = (true, true);
                self.memory.started = None;
                self.memory.members = members_digest(&self.inventory);
                (work.begun, self.changed) = (false, true);
            }
            Step::Tidy => History::read(self.release)?.tidy(self.most)?,
            Step::Condemn => {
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
        let skipped = self.release.options.skip_readiness;
        if rollout.is_written() && skipped {
            return Ok(Stage::Done);
        }
        match rollout.advance(&self.session, &mut self.inventory)? {
            // The engine would stop here, with hooks to run and the revision still pending.
            Stage::Waiting(_) if skipped => Ok(Stage::Done),
            stage => Ok(stage),
        }
    }

    fn hook(&mut self, run: &mut Json, put: &mut Put, cleanup: &mut Removal) -> Result<Stage> {
        if run["phase"] != "Running" {
            *run = json!({"phase": "Running", "started_at": record::now()});
        }
        let stage = put.advance(&self.loose);
        if matches!(stage, Ok(Stage::Done) | Err(_)) {
            run["phase"] = if stage.is_ok() { "Succeeded" } else { "Failed" }.into();
            run["completed_at"] = record::now();
        }
        if stage == Ok(Stage::Done) {
            self.changed |= self.memory.started.take_if(|hook| hook.is_in(&put.1)).is_some();
        }
        stage.map_err(|mut error: Error| {
            if let Some(hook) = self.memory.started.as_mut().filter(|hook| hook.is_in(&put.1)) {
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
            let mut options = self.loose.options.clone();
            (options.last_chance, options.budget_ms) = (false, 10_000);
            let cleaned = cleanup.advance(&Session::new(self.loose.owner.clone(), &options));
            // What helps with a failed Job of the chart does not: hooks run anew in each attempt.
            for problem in &mut error.problems {
                problem.help.take_if(|help| help.starts_with("a Job runs once"));
            }
            error.problems.extend(cleaned.err().into_iter().flat_map(|error| error.problems));
            error
        })
    }

    /// Records how the pending revision ended.
    fn conclude(&self, status: &str, description: &str, work: &Work) -> Result<()> {
        let history = History::read(self.release)?;
        // A rollback or an uninstall ignores a pending revision.
        history.admit_revision(&self.memory)?;
        history.mark(self.memory.revision, status, &|record| {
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
