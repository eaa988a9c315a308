//! Writes objects in order, then waits for all of them.

use isoform_sdk::host::{report, system};
use isoform_sdk::{Json, Outcome, Result, State};
use serde::Serialize;

use crate::api::{OUTAGE_MS, Served};
use crate::apply::Write;
use crate::autoscaling::Targets;
use crate::refusal::Refusal;
use crate::stored::stored;
use crate::wait::Wait;
use crate::{Inventory, Object, Removal, Session, Table, Tracked, claims, drift, ignore, visible};

/// How long a kind may take to appear in discovery.
const DISCOVERY_LAG_MS: u64 = 60_000;

/// How far a [`Rollout`] or a [`Removal`] has come.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stage {
    /// More is to be written.
    Working(String),
    /// Only readiness is outstanding.
    Waiting(String),
    /// It is complete.
    Done,
}

impl Stage {
    /// The outcome that says so. `work` becomes the cursor.
    pub fn outcome<W: Serialize>(self, state: Option<State>, work: &W) -> Result<Outcome> {
        Ok(match self {
            Self::Working(message) => {
                Outcome::working(state, message, serde_json::to_string(work)?)
            }
            Self::Waiting(message) => {
                Outcome::waiting(state, message, serde_json::to_string(work)?)
            }
            Self::Done => Outcome::done(state),
        })
    }
}

#[derive(Debug, Default)]
struct Pending {
    /// Its place in the inventory.
    index: usize,
    object: Object,
    /// Deletes its predecessor.
    removal: Option<Removal>,
    /// The set has an autoscaler for it.
    autoscaled: bool,
}

stored!(Pending: index, object, removal, autoscaled);

/// The work that is left of bringing an inventory to what is wanted.
#[derive(Debug, Default)]
pub struct Rollout {
    /// Deletes the dropped members that are in the way of new ones.
    dropped: Removal,
    /// The next to be written is last.
    queue: Vec<Pending>,
    waits: Vec<(usize, Wait)>,
    adopt: bool,
    to_completion: bool,
    /// Since when the first of the queue has been refused; zero if it has not.
    refused_since: u64,
}

stored!(Rollout: dropped, queue, waits, adopt, to_completion, refused_since);

impl Rollout {
    /// Makes `inventory` list exactly the wanted objects, and queues those that differ. It sends
    /// nothing: have the inventory recorded before the first [`advance`](Self::advance) if it has
    /// gained members. `replaced` comes from the [`Plan`](crate::Plan).
    pub fn start(
        session: &Session,
        inventory: &mut Inventory,
        wanted: Vec<Object>,
        replaced: &[String],
    ) -> Self {
        let (positions, scaled) = (inventory.positions(), Targets::of(wanted.iter()));
        let mut old = std::mem::replace(inventory, Inventory::of(wanted)).0;
        let replaced: Table = replaced.iter().cloned().collect();
        let mut rollout = Self { adopt: session.options.import, ..Self::default() };
        for (index, tracked) in inventory.0.iter_mut().enumerate() {
            let id = tracked.object.reference().id();
            let before = positions.get(&id).map(|position| std::mem::take(&mut old[*position]));
            let Some(before) = before.filter(|before| !before.uid().is_empty()) else {
                rollout.queue.push(Pending {
                    index,
                    object: tracked.object.clone(),
                    ..Pending::default()
                });
                continue;
            };
            let ignored = ignore::paths(session.options, &tracked.object, &tracked.name);
            ignore::keep(&ignored, &before.object.manifest, &mut tracked.object.manifest);
            let removal = replaced.contains(&id).then(|| Removal::before_successors([&before]));
            if before.object.manifest.json == tracked.object.manifest.json
                && !rollout.adopt
                && !before.is_going()
                && removal.is_none()
            {
                rollout.watch(index, &before.live.json, None);
                tracked.live = visible(before.live.json, &tracked.object, &session.owner);
            } else {
                // The record stays as it is until the write has succeeded.
                let recorded = Object { origin: tracked.object.origin.clone(), ..before.object };
                let object = std::mem::replace(&mut tracked.object, recorded);
                tracked.live = before.live;
                let autoscaled = scaled.contains(&object.reference());
                rollout.queue.push(Pending { index, object, removal, autoscaled });
            }
        }
        old.retain(|dropped| replaced.contains(&dropped.object.reference().id()));
        rollout.dropped = Removal::before_successors(&old);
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
        for (index, tracked) in
            inventory.0.iter().enumerate().filter(|(_, own)| !own.uid().is_empty())
        {
            self.watch(index, &tracked.live.json, None);
        }
        self
    }

    /// Makes it wait for pods to succeed, as for a hook, and even if the user waits for nothing.
    #[must_use]
    pub fn to_completion(self) -> Self {
        Self { to_completion: true, ..self }
    }

    /// Whether everything has been written.
    pub fn is_written(&self) -> bool {
        self.queue.is_empty()
    }

    /// Works for as long as the call's budget allows, but returns once all is written, so that
    /// it can be recorded. `inventory` is kept true even if this fails.
    pub fn advance(&mut self, session: &Session, inventory: &mut Inventory) -> Result<Stage> {
        if self.queue.is_empty() {
            return self.wait(session, inventory);
        }
        if let stage @ Stage::Working(_) = self.dropped.advance(session)? {
            return Ok(stage);
        }
        while let Some(mut pending) = self.queue.pop() {
            if let Some(obstacle) = self.write(session, &mut pending, inventory).transpose() {
                self.queue.push(pending);
                return obstacle.map(Stage::Working);
            }
            // Lets a long queue be interrupted, and its progress recorded.
            if !self.queue.is_empty() && session.patience(1) == 0 && !session.options.last_chance {
                return Ok(Stage::Working(format!(
                    "{} objects are left to apply",
                    self.queue.len()
                )));
            }
        }
        Ok(self.stage())
    }

    fn watch(&mut self, index: usize, live: &Json, written: Option<&Served>) {
        self.waits.extend(
            Wait::unless_ready(live, written, self.to_completion).map(|wait| (index, wait)),
        );
    }

    /// Writes one object, or says what still stands in the way when the budget is spent.
    fn write(
        &mut self,
        session: &Session,
        pending: &mut Pending,
        inventory: &mut Inventory,
    ) -> Result<Option<String>> {
        let Some(tracked) = inventory.0.get_mut(pending.index) else { return Ok(None) };
        let (object, reference) = (&pending.object, pending.object.reference());
        if let Some(removal) = &mut pending.removal {
            if let Stage::Working(message) = removal.advance(session)? {
                return Ok(Some(message));
            }
            (pending.removal, tracked.live) = (None, Default::default());
        }
        if tracked.uid().is_empty() {
            claims::grow(&object.manifest.json)?;
        }
        if object.origin.is_some() {
            report::progress(&format!("applying {reference}"));
        }
        let ignored = ignore::paths(session.options, object, &tracked.name);
        let mut unsure = false;
        loop {
            let write = Write {
                session,
                object,
                old: Some(tracked),
                ignored: &ignored,
                adopt: self.adopt,
                autoscaled: pending.autoscaled,
                dry_run: false,
            };
            let served = Served::find_current(&reference).map_err(Refusal::from);
            let refusal = match served.and_then(|served| {
                let served = served.ok_or(Refusal::Unserved)?;
                Ok((write.run(&served)?.body, served))
            }) {
                Ok((live, served)) => {
                    self.refused_since = 0;
                    self.watch(pending.index, &live, Some(&served));
                    tracked.live = visible(live, object, &session.owner);
                    tracked.object = std::mem::take(&mut pending.object);
                    return Ok(None);
                }
                Err(refusal) => refusal,
            };
            if self.refused_since == 0 {
                self.refused_since = system::now();
            }
            let lasted = system::now().saturating_sub(self.refused_since);
            let (passing, lost) = match refusal {
                Refusal::Blocked(_) => (true, false),
                Refusal::Unserved => (lasted < DISCOVERY_LAG_MS, false),
                Refusal::Modified => (lasted < OUTAGE_MS, false),
                // Safe to repeat: a create that did happen conflicts, and is then read.
                Refusal::Unsure(_) => (lasted < OUTAGE_MS, true),
                _ => (false, false),
            };
            unsure |= lost;
            let mut error = refusal.into_error(&reference);
            error.indeterminate |= unsure;
            if !passing || session.options.last_chance {
                return Err(object.blame(error));
            }
            let obstacle = format!("{reference} cannot be applied yet: {error}");
            match session.patience((lasted / 2).clamp(100, 2_000) as u32) {
                0 => return Ok(Some(obstacle)),
                pause => {
                    report::progress(&obstacle);
                    system::sleep(pause);
                }
            }
        }
    }

    fn wait(&mut self, session: &Session, inventory: &mut Inventory) -> Result<Stage> {
        let mut shown = self.stage();
        loop {
            let mut problems = Vec::new();
            // Blocks on one object only; the others are looked at in passing.
            let mut patience = session.patience(500);
            self.waits.retain_mut(|(index, wait)| {
                let first_look = wait.live.is_null();
                let seen = wait.live["metadata"]["resourceVersion"].clone();
                let result =
                    wait.observe(if first_look { 0 } else { std::mem::take(&mut patience) });
                if let Some(tracked) = inventory.0.get_mut(*index)
                    && wait.live["metadata"]["resourceVersion"] != seen
                {
                    record(session, tracked, &wait.live);
                }
                let over = result.and_then(|()| wait.is_over(session.options.last_chance));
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
                Stage::Working(message) | Stage::Waiting(message) if session.patience(1) > 0 => {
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

/// Keeps a newer view. Outputs are also the baseline for drift, so if someone has edited the
/// object meanwhile, only its status is taken and the next read finds the edit.
fn record(session: &Session, tracked: &mut Tracked, live: &Json) {
    if drift::fold(&tracked.object, &tracked.live.json, live, &session.owner).manifest.json
        == tracked.object.manifest.json
    {
        tracked.live = visible(live.clone(), &tracked.object, &session.owner);
    } else {
        tracked.live.set("/status", live["status"].clone());
    }
}
