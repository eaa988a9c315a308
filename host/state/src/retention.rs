//! Which revisions keep their snapshots. Every revision keeps its entry in the log.

use std::collections::HashSet;

use crate::format::revision::Revision;

/// The newest revisions, whatever they did.
pub(crate) const RECENT: usize = 20;

/// The newest good `up`s and rollbacks that changed something, or retried a run that failed.
pub(crate) const GOOD: usize = 10;

/// The newest other good ones that were the last before a change, or are the last of all. Such a run
/// may be the first to record how its resources are declared.
const CONFIRMED: usize = 5;

/// Drops the revisions whose snapshots may go. `history` is oldest first.
pub(crate) fn prune(history: &mut Vec<Revision>) {
    let good: Vec<_> = history.iter().rev().filter(|it| it.is_good()).collect();
    let is_confirming =
        |at: &usize| !good[*at].counts_as_change() && (*at == 0 || good[at - 1].counts_as_change());
    let kept = (history.iter().rev().take(RECENT))
        .chain(good.iter().copied().filter(|it| it.counts_as_change()).take(GOOD))
        .chain((0..good.len()).filter(is_confirming).map(|at| good[at]).take(CONFIRMED));
    // Only one step back: each rollback may return to the one before it, without end.
    let kept: HashSet<_> = kept.flat_map(|it| it.restored.into_iter().chain([it.number])).collect();
    history.retain(|revision| kept.contains(&revision.number));
}
