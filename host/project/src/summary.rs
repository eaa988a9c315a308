//! Counting what a plan would do, and what an apply did.

use std::collections::BTreeMap;
use std::time::Duration;

use isoform_engine::{Operation, Step};
use isoform_model::provider::Action;
use isoform_model::{Address, Value};

use crate::words::{operation_of, wording};

/// How many steps there are of each operation.
#[derive(Clone, Debug, Default)]
pub struct Counts(pub BTreeMap<Operation, usize>);

impl Counts {
    /// Counts one more. Both orders of replacement count as one operation.
    pub(crate) fn add(&mut self, mut operation: Operation) {
        if operation == Operation::DeleteThenCreate {
            operation = Operation::Replace;
        }
        *self.0.entry(operation).or_default() += 1;
    }
}

/// How many steps of each sort a plan has.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// Those that will be taken.
    pub planned: Counts,
    /// Those that the mode leaves for a later run.
    pub withheld: Counts,
    /// Resources that get another address.
    pub renamed: usize,
    /// Resources that stay as they are.
    pub unchanged: usize,
    /// What the planned steps do to members.
    pub members: Counts,
    /// Resources and members whose running processes the planned steps replace.
    pub restarts: usize,
    /// The planned imports that also change the object.
    pub changing_imports: usize,
}

impl Tally {
    /// Counts a plan's steps.
    pub fn of(steps: &[Step]) -> Self {
        let mut tally = Self::default();
        for step in steps {
            tally.renamed += usize::from(step.moved_from.is_some());
            match step.operation {
                Operation::Same => tally.unchanged += usize::from(!step.is_change()),
                operation if step.withheld => tally.withheld.add(operation),
                _ => tally.add_planned(step),
            }
        }
        tally
    }

    fn add_planned(&mut self, step: &Step) {
        self.planned.add(step.operation);
        // A refresh lists the members that have drifted, and does nothing to them.
        if step.operation == Operation::Refresh {
            return;
        }
        self.restarts += usize::from(step.restarts);
        let mut differs = !step.changes.is_empty();
        for member in &step.members {
            self.members.add(operation_of(member.action));
            self.restarts += usize::from(member.restarts);
            differs |= member.action != Action::Update || !member.changes.is_empty();
        }
        self.changing_imports += usize::from(step.operation == Operation::Import && differs);
    }
}

/// What `up`, `rollback`, `refresh` or `destroy` did.
#[derive(Clone, Debug)]
pub struct Summary {
    /// Which of them.
    pub command: &'static str,
    /// Whether the plan had anything to do.
    pub changes: bool,
    /// What the plan had.
    pub tally: Tally,
    /// The steps that succeeded.
    pub done: Counts,
    /// The resources whose step failed.
    pub failed: Vec<Address>,
    /// Those whose step was not started.
    pub skipped: Vec<Address>,
    /// The stack's outputs.
    pub outputs: Value,
    /// How long the apply took.
    pub elapsed: Duration,
    /// The revision that the run made; none if it had nothing to record.
    pub revision: Option<u64>,
}

impl Summary {
    /// "2 created, 1 failed"
    pub fn in_words(&self) -> String {
        let done = self.done.0.iter().map(|(operation, count)| (*count, wording(*operation).done));
        let complete = self.failed.is_empty() && self.skipped.is_empty();
        let others = [
            (if complete { self.tally.renamed } else { 0 }, "renamed"),
            (self.failed.len(), "failed"),
            (self.skipped.len(), "not started"),
            (self.tally.withheld.0.values().sum(), "withheld"),
        ];
        let counts = done.chain(others).filter(|(count, _)| *count > 0);
        let parts: Vec<_> = counts.map(|(count, what)| format!("{count} {what}")).collect();
        if parts.is_empty() { "no resource changed".into() } else { parts.join(", ") }
    }
}
