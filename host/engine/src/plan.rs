//! What a run would do, for people to read and approve.

use isoform_model::provider::Action;
use isoform_model::{Address, Diagnostic, Path, ResourceType, Value};
use serde::{Deserialize, Serialize};

use crate::planning::Approved;

/// The result of [`Engine::plan`](crate::Engine::plan). Values keep their marks, and free text
/// may hold secrets: scrub it before showing it.
pub struct Plan {
    /// A step for every resource, unchanged ones too, in an order that they could run in.
    pub steps: Vec<Step>,
    /// The clusters that it reaches.
    pub clusters: Vec<ClusterUse>,
    /// How the stack's outputs change; each path starts with the output's name.
    pub outputs: Vec<FieldChange>,
    /// Where the set of resources is not known until apply.
    pub incomplete: Vec<Address>,
    /// What the user should know.
    pub warnings: Vec<Diagnostic>,
    pub(crate) approved: Approved,
}

impl Plan {
    /// Whether there is anything to ask the user about. Apply a plan without changes all the
    /// same: it records edges, options and what was read, and writes to no provider.
    pub fn has_changes(&self) -> bool {
        self.steps.iter().any(|step| step.is_change() && !step.withheld)
            || !self.outputs.is_empty()
            || !self.incomplete.is_empty()
    }

    /// An error for each resource that would lose data and that nothing names, with its address.
    pub fn refusals(&self) -> Vec<Diagnostic> {
        self.approved.refusals()
    }

    /// Names a resource or component whose data may go.
    pub fn allow_data_loss(&mut self, address: Address) {
        self.approved.run.options.allow_data_loss.push(address);
    }
}

/// A cluster that a plan reaches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClusterUse {
    /// Its name in the stack; none for one that only the state still knows.
    pub name: Option<String>,
    /// Its id in the state; none while it is unknown.
    pub id: Option<String>,
    /// Its context and address; empty while it is unknown.
    pub label: String,
}

/// What is done to a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Operation {
    /// Nothing.
    Same,
    /// Nothing differs, but it is not ready and is waited for again.
    Wait,
    /// It is made.
    Create,
    /// An existing object is adopted, and updated if it differs.
    Import,
    /// It changes in place.
    Update,
    /// A successor is made, and the old object is deleted once nothing uses it.
    Replace,
    /// The old object is deleted, and then its successor is made.
    DeleteThenCreate,
    /// It is deleted.
    Delete,
    /// Its record is dropped and no object is touched.
    Forget,
    /// What changed outside is recorded; only a refresh does this.
    Refresh,
}

/// What is done to one resource. An address has several steps if older objects of it go.
#[derive(Clone, Debug)]
pub struct Step {
    /// The resource.
    pub address: Address,
    /// Its type.
    pub resource_type: ResourceType,
    /// What is done.
    pub operation: Operation,
    /// The mode of this run leaves it for a later one.
    pub withheld: bool,
    /// It rests on an unknown, and apply may do less.
    pub uncertain: bool,
    /// The id of the object that exists now.
    pub id: Option<String>,
    /// The [`ClusterUse::id`] of the cluster that it is on.
    pub cluster: Option<String>,
    /// Its former address, if this run renames it.
    pub moved_from: Option<Address>,
    /// The fields that differ. A create has one for each top-level property.
    pub changes: Vec<FieldChange>,
    /// The members that change.
    pub members: Vec<MemberStep>,
    /// Why it is replaced, rolled out, waited for or forgotten.
    pub reasons: Vec<String>,
    /// The data that it destroys, in words.
    pub losses: Vec<String>,
    /// What was found changed outside, in words.
    pub drift: Vec<String>,
    /// The resources that it follows.
    pub dependencies: Vec<Address>,
}

impl Step {
    /// Whether it is worth showing.
    pub fn is_change(&self) -> bool {
        self.operation != Operation::Same || self.moved_from.is_some()
    }
}

/// What is done to one member of a resource.
#[derive(Clone, Debug)]
pub struct MemberStep {
    /// What users call it.
    pub name: String,
    /// What is done.
    pub action: Action,
    /// The fields that differ. A create has one for each top-level field.
    pub changes: Vec<FieldChange>,
}

/// One field that differs. If either side is secret, both are.
#[derive(Clone, Debug, PartialEq)]
pub struct FieldChange {
    /// Where.
    pub path: Path,
    /// None if it is added.
    pub before: Option<Value>,
    /// None if it is removed.
    pub after: Option<Value>,
}
