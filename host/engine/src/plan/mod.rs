//! What a run would do, as plain data.

mod compare;
mod display;
mod options;
mod seeds;
mod step;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use isoform_model::record::Key;
use isoform_model::{Address, Diagnostic};
pub(crate) use options::names;
pub use options::{Mode, PlanOptions};
pub(crate) use seeds::{Seeds, token};
use serde::{Deserialize, Serialize};
pub use step::{MemberStep, Operation, Planned, Step};

use crate::values::FieldChange;

/// All that a run may do. `Display` shows it with its secrets masked.
///
/// Its serialised form holds secrets, and the seed of those that will be generated: encrypt it as
/// a whole. [`Engine::resume`](crate::Engine::resume) takes it back.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    /// The stack's name.
    pub stack: String,
    /// A step for every resource, unchanged ones too, in an order that they could run in.
    pub steps: Vec<Step>,
    /// The targets that it connects to.
    pub targets: Vec<TargetUse>,
    /// How the stack's outputs change; each path starts with the output's name.
    pub outputs: Vec<FieldChange>,
    /// Where the set of resources is not known until apply.
    pub incomplete: Vec<Address>,
    /// What the user should know.
    pub warnings: Vec<Diagnostic>,
    /// The errors that policies find. A plan that has any can be shown, but not applied.
    pub violations: Vec<Diagnostic>,
    /// The account could read none of the objects on some target, so drift there went unseen.
    pub misses_a_target: bool,
    /// That of the state that it was made from; 0 if there was none yet.
    pub serial: u64,
    pub(crate) kind: Kind,
    pub(crate) options: PlanOptions,
    pub(crate) seeds: Seeds,
    /// Digests of what the program is computed from, if it is a plan of `Up` that can be stored.
    pub(crate) externals: BTreeMap<String, String>,
    /// The records whose objects may be deleted.
    pub(crate) deletes: BTreeMap<Key, Address>,
    /// An error for each resource whose data goes only if the user names it.
    pub(crate) data_losses: Vec<Diagnostic>,
    /// The secrets that its text holds without a mark, for `Display` to mask in any process.
    pub(crate) unmarked_secrets: BTreeSet<String>,
}

/// Which of the engine's goals a plan is for.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Kind {
    Up,
    Refresh,
    Destroy,
    /// To this revision.
    Rollback(u64),
}

/// A target that a plan connects to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TargetUse {
    /// Its name in the stack; none for one that only the state still knows.
    pub name: Option<String>,
    /// Its id in the state; none while it is unknown.
    pub id: Option<String>,
    /// Its context and address; empty while it is unknown.
    pub label: String,
}

impl Plan {
    /// Whether there is anything to ask the user about. Apply a plan without changes all the
    /// same: it records edges, options and what was read, and writes to no provider.
    pub fn has_changes(&self) -> bool {
        self.steps.iter().any(|step| step.is_change() && !step.withheld)
            || !self.outputs.is_empty()
            || !self.incomplete.is_empty()
    }

    /// The revision that it returns to, if it is a rollback.
    pub fn revision(&self) -> Option<u64> {
        if let Kind::Rollback(number) = self.kind { Some(number) } else { None }
    }

    /// What it was made with.
    pub fn options(&self) -> &PlanOptions {
        &self.options
    }

    /// Whether it was made only to be shown, with [`PlanOptions::provisional`].
    pub fn is_provisional(&self) -> bool {
        self.options.provisional
    }

    /// An error for each resource that would lose data and that nothing names, with its address.
    pub fn refusals(&self) -> Vec<Diagnostic> {
        self.data_losses.iter().filter(|loss| !self.allows(loss)).cloned().collect()
    }

    /// Names a resource or component whose data may go.
    pub fn allow_data_loss(&mut self, address: Address) {
        self.options.allow_data_loss.push(address);
    }

    /// Whether the user has named the resource that `loss` is about.
    pub(crate) fn allows(&self, loss: &Diagnostic) -> bool {
        loss.address.as_ref().is_some_and(|address| self.options.allows_loss_of(address))
    }

    /// The steps of the resources that the program declares.
    pub(crate) fn declared(&self) -> HashMap<&Address, (&Step, &Planned)> {
        let steps = self.steps.iter();
        steps.filter_map(|step| Some((&step.address, (step, step.planned.as_ref()?)))).collect()
    }
}
