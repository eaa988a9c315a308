//! One entry of a stack's log.

use std::fmt;

use isoform_model::state::State;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::pack::PackId;
use crate::touched::{self, Touched};

/// The command of a killed run whose journal is in format 1 or 2, which do not record it.
pub(crate) const UNKNOWN: &str = "unknown";

/// One entry of a stack's history: a run, and the state that it left.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Revision {
    /// Counts from 1.
    pub number: u64,
    /// When the run ended, by its own clock; or, if it is unfinished, when it first wrote.
    pub time: Timestamp,
    /// The command.
    pub operation: String,
    /// Who ran it, and on which machine.
    pub by: String,
    /// The CI job that ran it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<String>,
    /// The commit that it was run from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub git: Option<GitCommit>,
    /// What its user said about it, without secrets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// When it asked for the lock, by its own clock.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub asked: Option<Timestamp>,
    /// It was allowed to deploy a commit that is older than the deployed one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allow_older: bool,
    /// Whether it did all it set out to.
    pub succeeded: bool,
    /// It succeeded, but was limited to some resources, and left others unready or as a run that
    /// did not succeed had changed them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub leaves_failure: bool,
    /// It is the first good deployment after a run that did not succeed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub retry: bool,
    /// It recorded no end of its own: it was killed, lost its lock, or is still running.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unfinished: bool,
    /// It is unfinished, and holds the lock at this moment.
    #[serde(skip)]
    pub running: bool,
    /// What it did.
    pub summary: String,
    /// How many resources it left.
    pub resources: usize,
    /// The revision that it returned to, if it is a rollback.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restored: Option<u64>,
    /// Whether it created, changed, renamed or deleted a resource, or tried to, or changed the
    /// stack's outputs. A run that only recorded what it read did not.
    #[serde(default = "yes")]
    pub changed: bool,
    /// What it did to each resource, by address. Formats 1 and 2 did not record that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub touched: Option<Vec<Touched>>,
    #[serde(flatten)]
    pub(crate) snapshot: Snapshot,
    /// Its state has no snapshot yet, but can be had from the journals.
    #[serde(skip)]
    pub(crate) in_journal: bool,
    /// Its plan left some resources out. Only the run itself knows.
    #[serde(skip)]
    pub(crate) partial: bool,
    /// The id of its lock, while its entry comes from its journal.
    #[serde(skip)]
    pub(crate) lock: String,
}

/// Where a revision's snapshot is. It has no parts once it is pruned.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Snapshot {
    pub serial: u64,
    pub epoch: u64,
    pub parts: u64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub packs: Vec<PackId>,
}

/// A commit of the repository that holds the stack file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GitCommit {
    /// Its hash.
    pub id: String,
    /// The checkout had changes that are not in it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dirty: bool,
    /// Its committer's time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub committed: Option<Timestamp>,
    /// Its author's time, which orders the commits that one rebase has made in the same second.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub authored: Option<Timestamp>,
    /// Its nearest ancestors, and the commit that its branch had before it was pushed, each
    /// [abbreviated](Self::abbreviated).
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ancestors: Vec<String>,
}

impl GitCommit {
    /// As much of a hash as is stored of an ancestor.
    pub fn abbreviated(id: &str) -> String {
        format!("{id:.12}")
    }

    /// Whether `id` names it. Either hash may be abbreviated.
    pub fn is(&self, id: &str) -> bool {
        self.id.bytes().zip(id.bytes()).all(|(own, other)| own.eq_ignore_ascii_case(&other))
    }
}

/// `4f1c9e2`, or `4f1c9e2-dirty`.
impl fmt::Display for GitCommit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.7}{}", self.id, if self.dirty { "-dirty" } else { "" })
    }
}

/// What a journal's header says of its run, so that the run has an entry even if it is killed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Run {
    /// The id of its lock.
    pub lock: String,
    pub time: Timestamp,
    pub operation: String,
    pub by: String,
    pub job: Option<String>,
    pub git: Option<GitCommit>,
    pub message: Option<String>,
    pub restored: Option<u64>,
    pub allow_older: bool,
    pub asked: Option<Timestamp>,
}

impl Run {
    /// That of a journal in format 1 or 2.
    pub(crate) fn unknown() -> Self {
        Self { operation: UNKNOWN.into(), by: UNKNOWN.into(), ..Self::default() }
    }
}

fn yes() -> bool {
    true
}

impl Revision {
    /// An entry that says who ran what, and nothing yet of the result.
    pub(crate) fn of(number: u64, run: Run) -> Self {
        let Run { lock: _, time, operation, by, job, git, message, restored, allow_older, asked } =
            run;
        let entry = Self { number, time, operation, by, job, git, ..Self::default() };
        Self { message, restored, allow_older, asked, ..entry }
    }

    /// With what is known of a run that `touched` these resources and led from `before` to `after`.
    pub(crate) fn having(self, touched: Vec<Touched>, before: &State, after: &State) -> Self {
        // A refresh forgets what it finds deleted, which is no doing of its own.
        let changed = self.operation != "refresh" && touched::is_change(&touched, before, after);
        let resources = after.records.values().filter(|it| it.status.is_current()).count();
        Self { changed, resources, touched: Some(touched), ..self }
    }

    /// Whether the state that it left is still kept.
    pub fn has_snapshot(&self) -> bool {
        self.snapshot.parts > 0 || self.in_journal
    }

    /// Whether it set out to make the live objects match a declaration.
    pub fn deploys(&self) -> bool {
        is_deployment(&self.operation)
    }

    /// Whether it set out to change live objects. Release 0.1 did not record which command a killed
    /// run was, so such a run is judged by what it did.
    pub fn writes(&self) -> bool {
        self.deploys() || self.operation == "destroy" || (self.operation == UNKNOWN && self.changed)
    }

    /// Whether it is a `destroy` that left nothing.
    pub fn empties(&self) -> bool {
        self.succeeded && self.operation == "destroy" && self.resources == 0
    }

    /// Its message, in a form that cannot pass for further lines of a text that quotes it.
    pub fn message_in_one_line(&self) -> Option<String> {
        Some(self.message.as_ref()?.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    /// Whether it is a deployment that left a state to return to.
    pub fn is_good(&self) -> bool {
        self.deploys() && self.succeeded && !self.leaves_failure
    }

    /// Whether it changed something, or completed a run that did not succeed. That run may have
    /// made every change, and been killed at its very end.
    pub fn counts_as_change(&self) -> bool {
        self.changed || self.retry
    }
}

pub(crate) fn is_deployment(operation: &str) -> bool {
    matches!(operation, "up" | "rollback")
}
