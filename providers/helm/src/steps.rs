//! The steps that a write consists of. A run that is killed starts its steps again from the top,
//! so each is safe to repeat.

use isoform_kube::{
    Context, Deletion, Inventory, Meta, Object, Reference, Rollout, Scopes, Stage, Tracked,
    has_succeeded,
};
use isoform_sdk::{Json, Result};
use serde::{Deserialize, Serialize};

use crate::hooks::{Hook, Started};
use crate::private::Private;
use crate::release::Release;

/// Writes an object that is no member.
#[derive(Serialize, Deserialize)]
pub struct Put {
    rollout: Rollout,
    pub inventory: Inventory,
    awaited: bool,
}

impl Put {
    pub fn new(release: &Release, object: Object, awaited: bool) -> Self {
        let mut inventory = Inventory::default();
        let rollout = Rollout::start(&release.unowned_context(), &mut inventory, vec![object], &[]);
        Self { rollout: rollout.to_completion(), inventory, awaited }
    }

    /// Only waits for a hook that an earlier run has written.
    fn resume(written: Tracked) -> Self {
        let inventory = Inventory(vec![written]);
        let rollout = Rollout::default().to_completion().watching(&inventory);
        Self { rollout, inventory, awaited: true }
    }

    pub fn advance(&mut self, context: &Context) -> Result<Stage> {
        let Self { rollout, inventory, awaited } = self;
        if !rollout.is_written() {
            let stage = rollout.advance(context, inventory)?;
            if !rollout.is_written() {
                return Ok(stage);
            }
        }
        if *awaited { rollout.advance(context, inventory) } else { Ok(Stage::Done) }
    }
}

/// One step of a write.
#[derive(Serialize, Deserialize)]
pub enum Step {
    /// Writes the namespace or a definition.
    Prepare(Put),
    /// Stores this record of the pending revision.
    Begin(String),
    /// Gives an imported release this stack's mark.
    TakeOver,
    /// Fails if someone else's object has this hook's name; with whether a List holds the hook.
    CheckName(Reference, bool),
    /// Deletes hooks.
    Clear(Deletion),
    /// Deletes a hook that has succeeded, unless it is in use.
    Discard(Reference, Deletion),
    /// Puts on record the Job or Pod that the next step starts.
    Start(Started),
    /// Runs the hook at this place in the record; the deletion follows a failure.
    Hook(usize, Put, Deletion),
    /// Puts the revision's objects on record; with the ids of those that must be made anew, and the
    /// runs that a rollback does not repeat.
    Declare(Vec<Object>, Vec<String>, Json),
    /// Writes the members and waits for them.
    Members(Rollout),
    /// Marks the revision as deployed, with this description.
    Finish(String),
    /// Supersedes and prunes older revisions.
    Prune,
    /// Marks the release as being uninstalled, which says that its pre-delete hooks have run.
    MarkUninstalling,
    /// Deletes members.
    Remove(Deletion),
    /// Deletes the records.
    Purge,
}

/// For the events before and after the members, the steps that run their hooks, one at a time, and
/// clean up after them.
///
/// If the last run ended during a hook and nothing has changed since, they go on from that hook.
/// If something has, that hook gets to finish before anything else happens.
pub fn of_hooks(
    release: &Release,
    record: &Json,
    events: [&str; 2],
    private: &Private,
    scopes: &mut Scopes,
) -> Result<[Vec<Step>; 2]> {
    let [before, after] = events.map(|event| Hook::all(release, record, event, scopes));
    let (before, after) = (before?, after?);
    let (mut steps, content) = (Vec::new(), &private.content);
    let run = |hooks, resumed| of_event(release, hooks, resumed, content);
    if let Some(started) = &private.started
        && let Some(left) = started.left()?
    {
        let place = |hooks: &[Hook]| hooks.iter().position(|it| started.can_stand_for(it, content));
        if let Some(place) = place(&before) {
            return Ok([run(before, Some((place, left))), run(after, None)]);
        } else if let Some(place) = place(&after) {
            return Ok([steps, run(after, Some((place, left)))]);
        } else if !has_succeeded(&left.live.json) {
            steps.push(Step::Clear(Deletion::before_successors([&left])));
        }
    }
    steps.extend(run(before, None));
    Ok([steps, run(after, None)])
}

/// The steps of one event. `resumed` is the place of a hook that is under way, and its object.
fn of_event(
    release: &Release,
    hooks: Vec<Hook>,
    mut resumed: Option<(usize, Tracked)>,
    content: &str,
) -> Vec<Step> {
    let (mut steps, mut passed) = (Vec::new(), Vec::<Tracked>::new());
    for (place, mut hook) in hooks.into_iter().enumerate() {
        let put =
            Put::new(release, hook.tracked.object.clone(), hook.runs() || !hook.is_deletable());
        let put = if let Some((_, left)) = resumed.take_if(|(own, _)| *own == place) {
            hook.tracked = left.clone();
            Some(Put::resume(left))
        } else if resumed.is_some() {
            // The earlier Jobs have run. The other objects are in use, so they are not made anew.
            (!hook.runs()).then_some(put)
        } else {
            let check = Step::CheckName(hook.tracked.reference(), hook.is_list_item());
            steps.extend(hook.is_deletable().then_some(check));
            let clear = || Step::Clear(Deletion::before_successors([&hook.tracked]));
            steps.extend(hook.replaces().then(clear));
            steps.extend(hook.runs().then(|| Step::Start(Started::new(&hook, content))));
            Some(put)
        };
        let cleanup = passed.iter().chain(hook.has("hook-failed").then_some(&hook.tracked));
        steps.extend(put.map(|put| Step::Hook(hook.index, put, Deletion::new(cleanup))));
        passed.extend(hook.has("hook-succeeded").then_some(hook.tracked));
    }
    let discard = |hook: &Tracked| Step::Discard(hook.reference(), Deletion::new([hook]));
    steps.extend(passed.iter().rev().map(discard));
    steps
}
