//! One call of a provider: who writes, under which options, and for how long.

use isoform_sdk::host::system;
use isoform_sdk::{Json, Options, Outcome, Result, State};

use crate::object::{Marks, Meta, Owner};

/// What every operation on the cluster is done with.
pub struct Context<'a> {
    /// Who writes.
    pub owner: Owner,
    /// The call's options.
    pub options: &'a Options,
    deadline: u64,
}

impl<'a> Context<'a> {
    /// Starts the call's time budget.
    pub fn new(owner: Owner, options: &'a Options) -> Self {
        Self { owner, options, deadline: system::now() + options.budget_ms }
    }

    /// For what a stack declares directly.
    pub fn stack(options: &'a Options) -> Self {
        Self::new(Owner::stack(options), options)
    }

    /// How long the call may still block, up to `most` milliseconds.
    pub(crate) fn time_left(&self, most: u32) -> u32 {
        let left =
            if self.options.last_chance { 0 } else { self.deadline.saturating_sub(system::now()) };
        left.min(most.into()) as u32
    }

    /// The mark of another stack, if the object bears one.
    pub(crate) fn other_stack(&self, live: &Json) -> Option<String> {
        Some(Marks::of(live).stack).filter(|id| !id.is_empty() && *id != self.options.owner)
    }

    /// Who has taken the object over since it bore the `accepted` marks, as "belongs to ...".
    pub(crate) fn new_owner(&self, live: &Json, accepted: &Marks) -> Option<String> {
        self.owner.marks().next()?;
        let release = Marks::of(live).release;
        let is_other_release = match self.owner.annotations.as_slice() {
            [] => release != accepted.release,
            own => own.iter().any(|(key, value)| live.annotation(key) != value),
        };
        if !release.is_empty() && is_other_release {
            return Some(format!("belongs to the Helm release `{release}`"));
        }
        let stack = self.other_stack(live).filter(|stack| *stack != accepted.stack);
        stack.map(|_| "belongs to another stack".into())
    }

    /// Says that the live object is left in place and why, if it is not this owner's to delete.
    pub(crate) fn why_left(&self, live: &Json, uid: &str, accepted: &Marks) -> Option<String> {
        let unmarked = || "was not created by this stack".into();
        let why = self.new_owner(live, accepted);
        let why = why.or_else(|| (!self.owner.recognises(live, uid)).then(unmarked))?;
        Some(format!("{} is left in place: it {why}", live.reference()))
    }
}

/// How far a rollout or a deletion has come.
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
    pub fn outcome<W: serde::Serialize>(self, state: Option<State>, work: &W) -> Result<Outcome> {
        let cursor = || serde_json::to_string(work);
        Ok(match self {
            Self::Working(message) => Outcome::working(state, message, cursor()?),
            Self::Waiting(message) => Outcome::waiting(state, message, cursor()?),
            Self::Done => Outcome::done(state),
        })
    }
}
