//! Which revisions keep their snapshots. Every revision keeps its entry in the log.

use std::collections::HashSet;

use crate::format::revision::Revision;

/// The newest revisions, whatever they did.
pub(crate) const RECENT: usize = 20;

/// The newest successful `up`s and rollbacks that changed something.
pub(crate) const GOOD: usize = 10;

/// The newest successful ones that changed nothing, and were the last before a change or are the
/// last of all. Such a run may be the only good revision of its stack file, as when it follows a
/// run that was killed at its very end.
const CONFIRMED: usize = 5;

/// Drops the revisions whose snapshots may go. `history` is oldest first.
pub(crate) fn prune(history: &mut Vec<Revision>) {
    let good: Vec<_> = history.iter().rev().filter(|it| it.succeeded && it.deploys()).collect();
    let is_confirming = |at: &usize| !good[*at].changed && (*at == 0 || good[at - 1].changed);
    let kept = (history.iter().rev().take(RECENT))
        .chain(good.iter().copied().filter(|it| it.changed).take(GOOD))
        .chain((0..good.len()).filter(is_confirming).map(|at| good[at]).take(CONFIRMED));
    // Only one step back: each rollback may return to the one before it, without end.
    let kept: HashSet<_> = kept.flat_map(|it| it.restored.into_iter().chain([it.number])).collect();
    history.retain(|revision| kept.contains(&revision.number));
}
