//! Writes objects in order, then waits for all of them.

use isoform_sdk::host::{report, system};
use isoform_sdk::{Json, Result};

use super::{ScaleTargets, Write, upsert};
use crate::Table;
use crate::api::{self, ApiResource, Context, OUTAGE_MS, Stage, WriteError};
use crate::delete::{Deletion, claims};
use crate::fields::{drift, ignore, outputs};
use crate::object::{Inventory, Meta, Object, Reference, Tracked, health};
use crate::readiness::Wait;
use crate::stored::stored;

/// How long a kind may take to appear in discovery.
const DISCOVERY_LAG_MS: u64 = 60_000;

/// One object that is still to be written.
#[derive(Debug, Default)]
struct Pending {
    /// Its place in the inventory.
    index: usize,
    object: Object,
    /// Deletes its predecessor.
    deletion: Option<Deletion>,
    /// The set has an autoscaler for it.
    autoscaled: bool,
}

stored!(Pending: index, object, deletion, autoscaled);

/// The work that is left of bringing an inventory to what is wanted.
#[derive(Debug, Default)]
pub struct Rollout {
    /// Deletes the dropped members that are in the way of new ones.
    dropped: Deletion,
    /// The next to be written is last.
    queue: Vec<Pending>,
    /// Each with its place in the inventory.
    waits: Vec<(usize, Wait)>,
    adopt: bool,
    to_completion: bool,
    /// Since when the next of the queue has been refused; zero if it has not.
    refused_since: u64,
    /// By id, the last views of the Jobs and Pods that are recorded rather than created.
    past_runs: Json,
}

stored!(Rollout: dropped, queue, waits, adopt, to_completion, refused_since, past_runs);

impl Rollout {
    /// Makes `inventory` list exactly the wanted objects, and queues those that differ. It sends
    /// nothing: have the inventory recorded before the first [`advance`](Self::advance) if it has
    /// gained members. `replaced` comes from the [`Plan`](crate::Plan).
    pub fn start(
        context: &Context,
        inventory: &mut Inventory,
        wanted: Vec<Object>,
        replaced: &[String],
    ) -> Self {
        let (positions, scaled) = (inventory.positions(), ScaleTargets::of(&wanted));
        let mut old = std::mem::replace(inventory, Inventory::of(wanted)).0;
        let replaced: Table = replaced.iter().cloned().collect();
        let mut rollout = Self { adopt: context.options.import, ..Self::default() };
        for (index, tracked) in inventory.0.iter_mut().enumerate() {
            let id = tracked.id();
            let before = positions.get(&id).map(|position| std::mem::take(&mut old[*position]));
            let Some(before) = before.filter(Tracked::is_written) else {
                let object = tracked.object.clone();
                rollout.queue.push(Pending { index, object, ..Pending::default() });
                continue;
            };
            let ignored = ignore::paths(context.options, &tracked.object, &tracked.name);
            ignore::keep(&ignored, &before.object.manifest, &mut tracked.object.manifest);
            let deletion = replaced.contains(&id).then(|| Deletion::before_successors([&before]));
            let is_same = before.json() == tracked.json() && !before.is_going();
            if is_same && !rollout.adopt && deletion.is_none() {
                rollout.watch(index, &before.live.json, None);
                tracked.live = outputs::visible(before.live.json, &tracked.object, &context.owner);
            } else {
                // The record stays as it is until the write has succeeded.
                let recorded = Object { origin: tracked.object.origin.clone(), ..before.object };
                let object = std::mem::replace(&mut tracked.object, recorded);
                tracked.live = before.live;
                let autoscaled = scaled.contains(object.json());
                rollout.queue.push(Pending { index, object, deletion, autoscaled });
            }
        }
        old.retain(|dropped| replaced.contains(&dropped.id()));
        rollout.dropped = Deletion::before_successors(&old);
        rollout.queue.reverse();
        rollout
    }

    /// Only waits, for those objects that were not ready when they were last seen.
    pub fn resume(inventory: &Inventory) -> Self {
        Self::default().watching(inventory)
    }

    /// Makes it wait for these objects, which are written already.
    #[must_use]
    pub fn watching(mut self, inventory: &Inventory) -> Self {
        for (index, tracked) in inventory.0.iter().enumerate().filter(|(_, own)| own.is_written()) {
            self.watch(index, &tracked.live.json, None);
        }
        self
    }

    /// Makes it wait for pods to succeed, as for a hook, and even if the user waits for nothing.
    #[must_use]
    pub fn to_completion(self) -> Self {
        Self { to_completion: true, ..self }
    }

    /// Makes it create none of the [`past_runs`](crate::past_runs) again. Each is recorded as it was
    /// last seen, like a Job that its TTL has removed.
    #[must_use]
    pub fn skipping(mut self, past_runs: Json) -> Self {
        self.past_runs = past_runs;
        self
    }

    /// Whether everything has been written.
    pub fn is_written(&self) -> bool {
        self.queue.is_empty()
    }

    /// Works for as long as the call's budget allows, but returns once all is written, so that
    /// it can be recorded. `inventory` is kept true even if this fails.
    pub fn advance(&mut self, context: &Context, inventory: &mut Inventory) -> Result<Stage> {
        if self.queue.is_empty() {
            let is_skipped = context.options.skip_readiness && !self.to_completion;
            return if is_skipped { Ok(Stage::Done) } else { self.wait(context, inventory) };
        }
        if let stage @ Stage::Working(_) = self.dropped.advance(context)? {
            return Ok(stage);
        }
        while let Some(mut pending) = self.queue.pop() {
            if let Some(obstacle) = self.write(context, &mut pending, inventory).transpose() {
                self.queue.push(pending);
                return obstacle.map(Stage::Working);
            }
            // Lets a long queue be interrupted, and its progress recorded.
            if !self.queue.is_empty() && context.time_left(1) == 0 && !context.options.last_chance {
                let left = self.queue.len();
                return Ok(Stage::Working(format!("{left} objects are left to apply")));
            }
        }
        Ok(self.stage())
    }

    fn watch(&mut self, index: usize, live: &Json, written: Option<&ApiResource>) {
        let wait = Wait::unless_ready(live, written, self.to_completion);
        self.waits.extend(wait.map(|wait| (index, wait)));
    }

    /// Writes one object, or says what still stands in the way when the budget is spent.
    fn write(
        &mut self,
        context: &Context,
        pending: &mut Pending,
        inventory: &mut Inventory,
    ) -> Result<Option<String>> {
        let Some(tracked) = inventory.0.get_mut(pending.index) else { return Ok(None) };
        let (object, reference) = (&pending.object, pending.object.reference());
        if let Some(deletion) = &mut pending.deletion {
            if let Stage::Working(message) = deletion.advance(context)? {
                return Ok(Some(message));
            }
            (pending.deletion, tracked.live) = (None, Default::default());
        }
        let run = &self.past_runs[reference.id()];
        if !run.is_null() && (!tracked.is_written() || has_left(&reference)?) {
            tracked.live = outputs::visible(run.clone(), object, &context.owner);
            tracked.live.set(health::RESTORED, Json::from(true));
            tracked.object = std::mem::take(&mut pending.object);
            return Ok(None);
        }
        if !tracked.is_written() {
            claims::grow(object.json())?;
        }
        if object.origin.is_some() {
            report::progress(&format!("applying {reference}"));
        }
        let ignored = &ignore::paths(context.options, object, &tracked.name);
        let (adopt, autoscaled, mut unsure) = (self.adopt, pending.autoscaled, false);
        loop {
            let old = Some(&*tracked);
            let write = Write { context, object, old, ignored, adopt, autoscaled, dry_run: false };
            let attempt = || {
                let served = ApiResource::find_current(&reference)?.ok_or(WriteError::Unserved)?;
                Ok((upsert(&write, &served, &mut None)?.body, served))
            };
            let failure: WriteError = match attempt() {
                Ok((live, served)) => {
                    self.refused_since = 0;
                    self.watch(pending.index, &live, Some(&served));
                    tracked.live = outputs::visible(live, object, &context.owner);
                    tracked.object = std::mem::take(&mut pending.object);
                    return Ok(None);
                }
                Err(failure) => failure,
            };
            if self.refused_since == 0 {
                self.refused_since = system::now();
            }
            let lasted = system::now().saturating_sub(self.refused_since);
            let (transient, lost) = match failure {
                WriteError::Blocked(_) => (true, false),
                WriteError::Unserved => (lasted < DISCOVERY_LAG_MS, false),
                WriteError::Modified => (lasted < OUTAGE_MS, false),
                // Safe to repeat: a create that did happen conflicts, and is then read.
                WriteError::Unsure(_) => (lasted < OUTAGE_MS, true),
                _ => (false, false),
            };
            unsure |= lost;
            let mut error = failure.into_error(&reference);
            error.indeterminate |= unsure;
            if !transient || context.options.last_chance {
                return Err(object.locate_all(error));
            }
            let obstacle = format!("{reference} cannot be applied yet: {error}");
            match context.time_left((lasted / 2).clamp(100, 2_000) as u32) {
                0 => return Ok(Some(obstacle)),
                pause => {
                    report::progress(&obstacle);
                    system::sleep(pause);
                }
            }
        }
    }

    fn wait(&mut self, context: &Context, inventory: &mut Inventory) -> Result<Stage> {
        let mut shown = self.stage();
        loop {
            let mut problems = Vec::new();
            // Blocks on one object only; the others are looked at in passing.
            let mut wait_ms = context.time_left(500);
            self.waits.retain_mut(|(index, wait)| {
                let first_look = wait.live.is_null();
                let seen = wait.live.meta("resourceVersion").clone();
                let result =
                    wait.observe(if first_look { 0 } else { std::mem::take(&mut wait_ms) });
                if let Some(tracked) = inventory.0.get_mut(*index)
                    && *wait.live.meta("resourceVersion") != seen
                {
                    record(context, tracked, &wait.live);
                }
                let over = result.and_then(|()| wait.is_over(context.options.last_chance));
                !over.unwrap_or_else(|error| {
                    problems.extend(error.problems);
                    true
                })
            });
            if !problems.is_empty() {
                return Err(problems.into());
            }
            let stage = self.stage();
            match &stage {
                Stage::Working(message) | Stage::Waiting(message) if context.time_left(1) > 0 => {
                    if stage != shown {
                        report::progress(message);
                        shown = stage;
                    }
                }
                _ => return Ok(stage),
            }
        }
    }

    fn stage(&self) -> Stage {
        let message = match self.waits.as_slice() {
            [] => return Stage::Done,
            [(_, only)] => only.message(),
            [(_, first), rest @ ..] => {
                format!("{} (and {} more objects)", first.message(), rest.len())
            }
        };
        if self.to_completion { Stage::Working(message) } else { Stage::Waiting(message) }
    }
}

/// Whether a write would have to make the object anew, as after a Job's TTL.
fn has_left(reference: &Reference) -> Result<bool> {
    let live = api::fetch(reference)?.unwrap_or_default();
    Ok(live.is_null() || live.is_terminating())
}

/// Keeps a newer view. Outputs are also the baseline for drift, so if someone has edited the
/// object meanwhile, only its status is taken and the next read finds the edit.
fn record(context: &Context, tracked: &mut Tracked, live: &Json) {
    let folded = drift::fold(&tracked.object, &tracked.live.json, live, &context.owner);
    if folded.json() == tracked.json() {
        tracked.live = outputs::visible(live.clone(), &tracked.object, &context.owner);
    } else {
        tracked.live.set("/status", live["status"].clone());
    }
}
