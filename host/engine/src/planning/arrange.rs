//! Settling what is deleted and when, once every step is known.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures::future::join_all;
use isoform_model::Address;
use isoform_model::program::NodeId;
use isoform_model::provider::Action;
use isoform_model::record::{Key, Record};

use super::context::Context;
use super::deletion::{Deletion, Deletions};
use super::early_deletes::{CanOutlast, EarlyDeletes, StillNamed};
use super::orphans::Orphans;
use super::references::can_outlast;
use super::{Decision, Decisions, keys};
use crate::Operation;
use crate::diagnostics::{Fallible, all};
use crate::run::Run;
use crate::walk::{ImplicitEdges, Walked};

/// A replacement that comes to delete first may force its own users to, and what a spared orphan
/// uses may be spared as well, hence the loop.
pub(super) async fn arrange(
    run: &Run,
    decisions: &mut Decisions,
    walked: &Walked,
) -> Fallible<(Orphans, EarlyDeletes, HashMap<NodeId, ImplicitEdges>)> {
    let mut outlasting = CanOutlast::new();
    loop {
        let cx = Context::new(run, decisions);
        let orphans = Orphans::of(&cx);
        let early = EarlyDeletes::of(&cx, &orphans, &outlasting);
        let edges = keys::orderings(decisions, early.waits.keys().cloned(), walked);
        let waits = |step: &Address, other: &Address| {
            let own = edges.get(&NodeId::resource(step.clone()));
            own.is_some_and(|edges| edges.after.iter().any(|id| id.address == *other))
        };
        let mut settled = true;
        for StillNamed { step, orphan, dependency, named_by } in &early.still_named {
            let pair = (orphan.key.clone(), dependency.key.clone());
            let released = named_by.as_ref().is_some_and(|user| waits(step, user));
            if !released && !outlasting.contains_key(&pair) {
                let can =
                    run.calls.unless_interrupted(can_outlast(run, orphan, dependency)).await?;
                outlasting.insert(pair, can);
                settled &= !can;
            }
        }
        // Deleting first is never undone, so all that can be spared is spared before.
        if !settled {
            continue;
        }
        for ((step, other), cause) in &early.waits {
            let decision = decisions.by_address.get_mut(other).and_then(Arc::get_mut);
            if let (false, Some(cause), Some(decision)) = (waits(step, other), cause, decision) {
                settled &= !force_delete_first(decision, cause);
            }
        }
        if settled {
            return Ok((orphans, early, edges));
        }
    }
}

/// Turns a replacement into one that deletes first, and says whether it was not one yet.
fn force_delete_first(decision: &mut Decision, cause: &Address) -> bool {
    let Some(old) = decision.old.as_ref().filter(|_| decision.operation == Operation::Replace)
    else {
        return false;
    };
    (decision.operation, decision.draft.key) = (Operation::DeleteThenCreate, old.key.clone());
    decision.reasons.push(format!("it is deleted first, as it stands in the way of `{cause}`"));
    true
}

/// Asks providers about all that the plan deletes. What goes `early` is gone before another
/// resource can take it over.
pub(super) async fn plan_deletions(
    run: &Run,
    cx: &Context<'_>,
    orphans: &Orphans,
    early: &HashSet<&Key>,
) -> Fallible<Deletions> {
    let orphaned = orphans.deleted().map(|record: &Arc<Record>| {
        let can_pass_on = record.place.target().is_shared() && !early.contains(&record.key);
        let mut deletion = Deletion::of(record, |id| {
            (can_pass_on && cx.claimant(&record.place, id).is_some())
                || orphans.remaining_owner(cx, record, id).is_some()
        });
        deletion.replaced |= cx.decisions.on(record).is_some();
        deletion
    });
    let declared = cx.decisions.iter().filter_map(|decision| match decision.effective() {
        Operation::DeleteThenCreate => Deletion::of_replaced(decision),
        Operation::Update | Operation::Import if cx.may_delete() => dropped_members(cx, decision),
        _ => None,
    });
    let deletions: Vec<_> = orphaned.chain(declared).filter(|it| !it.is_empty()).collect();
    let planned = join_all(deletions.into_iter().map(|deletion| async move {
        let effects = deletion.effects(run, false).await?;
        Ok((deletion.record.key.clone(), (deletion, effects)))
    }));
    Ok(run.calls.unless_interrupted(async { all(planned.await) }).await?.into_iter().collect())
}

/// The delete of the members that `decision` drops and that nobody takes over.
pub(super) fn dropped_members(cx: &Context, decision: &Decision) -> Option<Deletion> {
    let (old, members) = (decision.live()?, decision.difference.members.iter());
    let dropped = members.filter(|member| member.action == Action::Delete);
    let dropped: HashSet<&str> = dropped.map(|member| &*member.id).collect();
    let stays = |id: &str| !dropped.contains(id) || cx.claimant(&old.place, id).is_some();
    (!dropped.is_empty() && !decision.draft.metadata.retain).then(|| Deletion::of(old, stays))
}
