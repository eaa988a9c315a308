//! Whether a commit is older than the deployed one. Ancestry decides where it is known, and
//! otherwise the commits' times do. Nothing here does I/O.

use std::cmp::Ordering;

use isoform_state::{Deployed, GitCommit};
use jiff::Timestamp;

/// What git can tell of the run's commit, in relation to the deployed one.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ancestry {
    Descendant,
    Ancestor,
    /// Its whole history is at hand, and lacks the deployed commit.
    NoDescendant,
    Unknown,
}

/// How the run's commit stands to the deployed one.
#[derive(Debug, PartialEq)]
pub(crate) enum Order {
    Same,
    Newer,
    /// It is not older, but lacks the deployed commit, as after a rebase or before a pull.
    Diverged,
    /// With the evidence, in words.
    Older(String),
    Unknown,
}

impl Order {
    /// The order, if it takes no question to git.
    pub(super) fn evident(own: &GitCommit, Deployed { commit, .. }: &Deployed) -> Option<Self> {
        if own.is(&commit.id) {
            return Some(Self::Same);
        }
        own.ancestors.iter().any(|id| commit.is(id)).then_some(Self::Newer)
    }

    /// The order, if it is not [evident](Self::evident).
    pub(super) fn of(
        own: &GitCommit,
        deployed: &Deployed,
        ancestry: Ancestry,
        now: Timestamp,
    ) -> Self {
        let is_among = |ids: &[String]| ids.iter().any(|id| own.is(id));
        if ancestry == Ancestry::Descendant {
            return Self::Newer;
        }
        if ancestry == Ancestry::Ancestor || is_among(&deployed.commit.ancestors) {
            return Self::Older("it comes before that commit in the history".into());
        }
        if is_among(&deployed.superseded) {
            return Self::Older("it was superseded by a later deployment".into());
        }
        match (by_time(own, deployed, now), own.committed) {
            (Ordering::Less, Some(time)) => {
                let other = deployed.commit.committed.unwrap_or(deployed.time);
                Self::Older(format!("it was committed at {time:.0}, and that one at {other:.0}"))
            }
            _ if ancestry == Ancestry::NoDescendant => Self::Diverged,
            (Ordering::Greater, _) => Self::Newer,
            _ => Self::Unknown,
        }
    }
}

/// Equal if the times do not tell.
fn by_time(own: &GitCommit, deployed: &Deployed, now: Timestamp) -> Ordering {
    let Some(time) = own.committed else { return Ordering::Equal };
    // A commit was made before it was deployed, whatever it says. So one from a clock that is far
    // ahead shuts out no later commit, unless that has the same clock.
    if deployed.time < time && time <= now {
        return Ordering::Greater;
    }
    let compare = |times: Option<(Timestamp, Timestamp)>| {
        times.map_or(Ordering::Equal, |(own, other)| own.cmp(&other))
    };
    let other = &deployed.commit;
    compare(own.committed.zip(other.committed)).then(compare(own.authored.zip(other.authored)))
}

#[cfg(test)]
mod tests {
    use super::Ancestry::{Ancestor, Descendant, NoDescendant, Unknown};
    use super::*;

    const DEPLOYED_AT: i64 = 100;
    const NOW: i64 = 200;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    /// The commit `name`, with its committer's and its author's time as far as they are given.
    fn commit(name: &str, times: &[i64], ancestors: &[&str]) -> GitCommit {
        GitCommit {
            id: name.repeat(40),
            dirty: false,
            committed: times.first().copied().map(at),
            authored: times.get(1).copied().map(at),
            ancestors: ancestors.iter().map(|name| name.repeat(12)).collect(),
        }
    }

    #[test]
    fn ancestry_decides_before_times_do() {
        let deployed = || commit("d", &[50, 40], &["c"]);
        let cases = [
            (commit("D", &[], &[]), deployed(), Unknown, "Same"),
            (commit("e", &[1], &["d"]), deployed(), Unknown, "Newer"),
            (commit("f", &[1], &["e"]), deployed(), Descendant, "Newer"),
            (commit("c", &[99], &[]), deployed(), Unknown, "Older"),
            (commit("b", &[99], &[]), deployed(), Ancestor, "Older"),
            (commit("a", &[], &[]), deployed(), Unknown, "Older"),
            // A force push back to an ancestor.
            (commit("c", &[1], &["d"]), deployed(), Ancestor, "Newer"),
            (commit("b", &[49], &[]), deployed(), Unknown, "Older"),
            (commit("b", &[49], &[]), deployed(), NoDescendant, "Older"),
            // A rebase keeps the author's time.
            (commit("e", &[51, 1], &[]), deployed(), Unknown, "Newer"),
            (commit("e", &[51, 1], &[]), deployed(), NoDescendant, "Diverged"),
            (commit("b", &[50, 39], &[]), deployed(), Unknown, "Older"),
            (commit("e", &[50, 40], &["c"]), deployed(), Unknown, "Unknown"),
            (commit("e", &[], &[]), deployed(), Unknown, "Unknown"),
            // The deployed commit has no time, or one in the future.
            (commit("e", &[99], &[]), commit("d", &[], &[]), Unknown, "Unknown"),
            (commit("e", &[101], &[]), commit("d", &[], &[]), Unknown, "Newer"),
            (commit("e", &[101], &[]), commit("d", &[900], &[]), Unknown, "Newer"),
            (commit("b", &[899], &[]), commit("d", &[900], &[]), Unknown, "Older"),
        ];
        for (case, (own, commit, ancestry, expected)) in cases.into_iter().enumerate() {
            let (time, superseded) = (at(DEPLOYED_AT), vec!["a".repeat(12)]);
            let deployed = Deployed { commit, by: "ci".into(), time, job: None, superseded };
            let order = Order::evident(&own, &deployed)
                .unwrap_or_else(|| Order::of(&own, &deployed, ancestry, at(NOW)));
            assert!(format!("{order:?}").starts_with(expected), "case {case}: {order:?}");
        }
    }
}
