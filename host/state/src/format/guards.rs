//! What keeps one run from undoing another's work: the freeze, and the commit that is deployed.
//!
//! Both are in a stack's commit and not in its state. So they are read without a key, and replacing
//! the state, which touches no live object, changes neither.

use isoform_model::Diagnostic;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::revision::{GitCommit, Revision};

/// The command that freezes a stack. Its message is the reason.
pub const FREEZE: &str = "freeze";
/// The command that lifts a freeze.
pub const UNFREEZE: &str = "unfreeze";

/// How many [`Deployed::superseded`] commits are remembered.
const MOST_SUPERSEDED: usize = 100;

/// What an `up` is checked against before it plans.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Guards {
    /// The revision that froze the stack, unless the freeze is lifted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub freeze: Option<Revision>,
    /// None if no `up` has had a git commit since the stack was last empty.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deployed: Option<Deployed>,
}

/// The git commit that the live objects come from, and the `up` that brought it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deployed {
    /// The commit.
    pub commit: GitCommit,
    /// Who ran that `up`.
    pub by: String,
    /// When.
    pub time: Timestamp,
    /// In which CI job.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<String>,
    /// The commits that were deployed before it and their ancestors, newest first. A series of
    /// shallow clones thus builds up a history that none of them has.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub superseded: Vec<String>,
}

impl Guards {
    /// An error that says who has frozen the stack called `stack`, when and why; if anyone has.
    pub fn frozen(&self, stack: &str) -> Option<Diagnostic> {
        let freeze = self.freeze.as_ref()?;
        let reason = freeze.message_in_one_line().unwrap_or_default();
        let job = freeze.job.as_ref().map(|job| format!(", job {job}")).unwrap_or_default();
        let message = format!(
            "stack `{stack}` is frozen: {reason}\nfrozen by {} at {:.0}{job}",
            freeze.by, freeze.time
        );
        let help = "`up`, `destroy` and `stack rm` are refused until `isoform unfreeze`";
        Some(Diagnostic::error(message).with_help(help))
    }

    /// Takes in the next run. `kept` are the revisions that a rollback can have returned to.
    pub(crate) fn note(&mut self, run: &Revision, kept: &[Revision]) {
        match (&*run.operation, run.restored) {
            ("up", _) => self.note_up(run),
            _ if !run.succeeded => {}
            (FREEZE, _) => self.freeze = Some(Revision { git: None, ..run.clone() }),
            (UNFREEZE, _) => self.freeze = None,
            (_, Some(number)) => self.deployed = Deployed::as_of(number, kept),
            _ if run.empties() => self.deployed = None,
            _ => {}
        }
    }

    /// An `up` that failed counts, since part of its commit is live. For the same reason an older
    /// commit takes the place of a newer one only once all of it is deployed.
    fn note_up(&mut self, run: &Revision) {
        let Some(mut new) = Deployed::by(run) else { return };
        match self.deployed.take() {
            Some(old) if run.allow_older && (run.partial || !run.succeeded) => new = old,
            Some(old) if !run.allow_older => new.supersede(old),
            _ => {}
        }
        self.deployed = Some(new);
    }

    /// The deployed commit, and whether its checkout was dirty.
    pub(crate) fn checkout(&self) -> Option<(&str, bool)> {
        self.deployed.as_ref().map(|it| (&*it.commit.id, it.commit.dirty))
    }
}

impl Deployed {
    fn by(up: &Revision) -> Option<Self> {
        let (commit, by, job) = (up.git.clone()?, up.by.clone(), up.job.clone());
        Some(Self { commit, by, time: up.time, job, superseded: Vec::new() })
    }

    /// What was deployed at revision `number`, as far as the revisions that are `kept` tell. The
    /// commit of a rollback or a refresh is only that of the directory where it was run.
    pub(crate) fn as_of(mut number: u64, kept: &[Revision]) -> Option<Self> {
        for run in kept.iter().rev() {
            match run.restored {
                _ if run.number > number => {}
                Some(restored) if run.succeeded => number = restored,
                _ if run.empties() => return None,
                _ if run.operation == "up" && run.git.is_some() => return Self::by(run),
                _ => {}
            }
        }
        None
    }

    fn supersede(&mut self, Self { commit, superseded, .. }: Self) {
        let earlier = [GitCommit::abbreviated(&commit.id)].into_iter().chain(commit.ancestors);
        for id in earlier.chain(superseded) {
            if !self.commit.is(&id) && !self.superseded.contains(&id) {
                self.superseded.push(id);
            }
        }
        self.superseded.truncate(MOST_SUPERSEDED);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::commit::Commit;

    /// The deployed commit after runs such as `up a failed` or `rollback b to1`.
    fn deployed_after(runs: &[&str]) -> Option<Deployed> {
        let mut commit = Commit::default();
        for (run, number) in runs.iter().zip(1..) {
            let words: Vec<_> = run.split(' ').collect();
            let git = GitCommit { id: words[1].repeat(40), ..GitCommit::default() };
            let entry = Revision {
                number,
                operation: words[0].into(),
                git: (words[1] != "-").then_some(git),
                succeeded: !words.contains(&"failed"),
                allow_older: words.contains(&"older"),
                partial: words.contains(&"partial"),
                restored: words.iter().find_map(|word| word.strip_prefix("to")?.parse().ok()),
                ..Revision::default()
            };
            commit.history.push(entry.clone());
            commit.append(entry);
        }
        commit.guards.deployed
    }

    #[test]
    fn the_deployed_commit_is_the_newest_that_live_objects_may_come_from() {
        let cases: [(&[&str], &str); 12] = [
            (&["up a", "up b failed"], "b"),
            (&["up a", "up b partial"], "b"),
            (&["up a", "up -", "refresh c", "import c", "freeze c"], "a"),
            (&["up b", "up a older"], "a"),
            (&["up b", "up a older failed", "up a older partial"], "b"),
            (&["up a", "up b", "rollback c to1"], "a"),
            (&["up a", "up b", "rollback c to1 failed", "rollback c"], "b"),
            (&["up a", "refresh b", "up c", "rollback c to2"], "a"),
            (&["up a", "up b", "rollback b to1", "up c", "rollback c to3"], "a"),
            (&["up -", "up b", "rollback b to1"], ""),
            (&["up a", "destroy a failed"], "a"),
            (&["up a", "destroy a"], ""),
        ];
        for (runs, expected) in cases {
            let id = deployed_after(runs).map(|it| it.commit.id).unwrap_or_default();
            assert_eq!(id, expected.repeat(40), "{runs:?}");
        }
    }

    #[test]
    fn earlier_commits_are_remembered_until_one_is_returned_to() {
        let superseded = |runs| deployed_after(runs).unwrap().superseded.concat();
        assert_eq!(superseded(&["up a", "up b", "up c", "up c"]), "b".repeat(12) + &"a".repeat(12));
        assert_eq!(superseded(&["up a", "up b", "up a older"]), "");
    }
}
