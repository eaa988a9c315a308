//! Which revision a rollback returns to. Every history here is oldest first.

use isoform_model::Diagnostic;
use isoform_state::Revision;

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
fn previous(history: &[Revision]) -> Option<u64> {
    let (last, before) = history.split_last()?;
    match last.restored {
        Some(number) if !last.succeeded || ends_in_failure(before, number) => Some(number),
        Some(number) => previous(&before[..before.partition_point(|it| it.number <= number)]),
        None if matches!(&*last.operation, "up" | "destroy")
            && (last.changed || !last.succeeded) =>
        {
            last_good(before)
        }
        // Release 0.1 did not record which command a killed run was.
        None if last.unfinished && last.changed => last_good(before),
        None => previous(before),
    }
}

/// Whether a rollback to `number` came after a failed `up`. Someone who then runs `rollback` may
/// not know of the first one, and means the same revision.
fn ends_in_failure(history: &[Revision], number: u64) -> bool {
    let counts =
        |it: &&Revision| matches!(&*it.operation, "up" | ROLLBACK) && it.restored != Some(number);
    history.iter().rfind(counts).is_some_and(|last| !last.succeeded)
}

/// The last successful `up` or rollback. For one that changed nothing and has lost its snapshot,
/// the one before stands in.
fn last_good(history: &[Revision]) -> Option<u64> {
    let is_good = |it: &&Revision| it.succeeded && matches!(&*it.operation, "up" | ROLLBACK);
    let mut good = history.iter().rev().filter(is_good);
    good.find(|entry| entry.has_snapshot() || entry.changed).map(|entry| entry.number)
}

/// The revision to return to after the `up` that made revision `failed`.
pub fn before_failure(history: &[Revision], failed: u64) -> Result<u64, Diagnostic> {
    let before = match history.split_last() {
        Some((last, before)) if last.number == failed => before,
        _ => return Err(Diagnostic::error("nothing is rolled back: another run has come since")),
    };
    let is_emptied = |it: &Revision| it.succeeded && it.operation == "destroy" && it.resources == 0;
    last_good(before.rsplit(is_emptied).next().unwrap_or_default()).ok_or_else(|| {
        Diagnostic::error("nothing is rolled back: no earlier `up` has succeeded")
            .with_help("mend the cause and run `up` again, or remove it all with `isoform destroy`")
    })
}
