//! Which revision a rollback returns to. Every history here is oldest first.

use isoform_model::Diagnostic;
use isoform_state::{FREEZE, Revision, UNFREEZE};

pub const ROLLBACK: &str = "rollback";

/// The revision numbered `wanted`, or by default the one before what is deployed.
pub fn choose(history: &[Revision], wanted: Option<u64>) -> Result<u64, Diagnostic> {
    let see = "`isoform history` lists the revisions, and `--to REVISION` chooses one";
    let Some(number) = wanted else {
        let none = Diagnostic::error("there is no successful `up` before what is deployed");
        return previous(history).ok_or(none.with_help(see));
    };
    if history.iter().any(|entry| entry.number == number && !entry.succeeded) {
        let message = format!("revision {number} is of a run that did not succeed");
        return Err(Diagnostic::error(message).with_help(see));
    }
    Ok(number)
}

/// Runs that changed nothing are passed over. So is all that a rollback has undone: a second
/// rollback never returns to the release that the first one left.
fn previous(mut history: &[Revision]) -> Option<u64> {
    loop {
        let (last, before) = history.split_last()?;
        history = match last.restored {
            Some(number) if !last.succeeded || ends_in_failure(before, number) => {
                return Some(number);
            }
            Some(number) => &before[..before.partition_point(|it| it.number <= number)],
            None if is_undone_by_default(last) => return last_good(before),
            None => before,
        };
    }
}

/// An `up` that failed counts even if it only read: whoever saw it fail wants the last good release,
/// and not the one before that. A partial rollback does not, so the next has the same revision.
fn is_undone_by_default(run: &Revision) -> bool {
    let has_failed = !run.succeeded || run.leaves_failure;
    run.writes() && run.operation != ROLLBACK && (has_failed || run.counts_as_change())
}

/// Whether a rollback to `number` came after a failed `up`. Someone who then runs `rollback` may
/// not know of the first one, and means the same revision.
fn ends_in_failure(history: &[Revision], number: u64) -> bool {
    let counts = |it: &&Revision| it.writes() && it.restored != Some(number);
    history.iter().rfind(counts).is_some_and(|last| !last.succeeded || last.leaves_failure)
}

/// The last good `up` or rollback. For one that changed nothing and has lost its snapshot, the one
/// before stands in.
fn last_good(history: &[Revision]) -> Option<u64> {
    let mut good = history.iter().rev().filter(|entry| entry.is_good());
    good.find(|entry| entry.has_snapshot() || entry.counts_as_change()).map(|entry| entry.number)
}

/// The revision to return to after the `up` that made revision `failed`.
pub fn before_failure(history: &[Revision], failed: u64) -> Result<u64, Diagnostic> {
    // Someone who sees a deploy fail may freeze the stack before its rollback has the lock.
    let last = history.iter().rposition(|it| !matches!(&*it.operation, FREEZE | UNFREEZE));
    let before = match last {
        Some(last) if history[last].number == failed => &history[..last],
        _ => return Err(Diagnostic::error("nothing is rolled back: another run has come since")),
    };
    last_good(before.rsplit(Revision::empties).next().unwrap_or_default()).ok_or_else(|| {
        Diagnostic::error("nothing is rolled back: no earlier `up` has succeeded")
            .with_help("mend the cause and run `up` again, or remove it all with `isoform destroy`")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A history without snapshots. Each run is its command, and after a colon what is special.
    fn history(runs: &[&str]) -> Vec<Revision> {
        let entry = |(run, number): (&&str, u64)| {
            let (operation, marks) = run.split_once(':').unwrap_or((run, ""));
            let mut entry = Revision::default();
            (entry.number, entry.operation) = (number, operation.into());
            (entry.succeeded, entry.unfinished) =
                (!marks.contains("killed"), marks.contains("killed"));
            (entry.changed, entry.retry) = (!marks.contains("idle"), marks.contains("retry"));
            entry.leaves_failure = marks.contains("partial");
            entry
        };
        runs.iter().zip(1..).map(entry).collect()
    }

    #[test]
    fn the_default_revision_follows_what_was_deployed() {
        let cases: [(&[&str], u64); 8] = [
            (
                &["up", "up:killed", "up:idle retry", "up:killed", "up:idle retry", "refresh:idle"],
                3,
            ),
            (&["up", "up", "up:killed idle"], 2),
            (&["up", "up", "unknown:killed"], 2),
            (&["up", "up", "unknown:killed idle"], 1),
            (&["up", "up", "import:killed", "state mv:killed", "state rm:killed"], 1),
            (&["up", "up", "destroy:killed"], 2),
            (&["up", "up", "up:killed", "up:partial idle"], 2),
            (&["up", "up", "up:killed", "up:partial", "up"], 2),
        ];
        for (runs, expected) in cases {
            assert_eq!(choose(&history(runs), None), Ok(expected), "{runs:?}");
        }
    }

    #[test]
    fn a_freeze_stands_in_the_way_of_no_rollback() {
        let history = history(&["up", "up:killed", "freeze:idle"]);
        assert_eq!((before_failure(&history, 2), choose(&history, None)), (Ok(1), Ok(1)));
    }

    #[test]
    fn a_partial_run_that_leaves_a_failure_is_returned_to_only_on_request() {
        let history = history(&["up", "up:killed", "up:partial", "up:killed"]);
        assert_eq!((before_failure(&history, 4), choose(&history, Some(3))), (Ok(1), Ok(3)));
    }
}
