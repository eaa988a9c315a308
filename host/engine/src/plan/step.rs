//! What a plan does to one resource.

use isoform_model::provider::{Action, MemberChange};
use isoform_model::record::Place;
use isoform_model::{Address, ResourceType, Value};
use serde::{Deserialize, Serialize};

use crate::values::FieldChange;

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

impl Operation {
    /// Whether approving `approved` covers this.
    pub(crate) fn is_within(self, approved: Self) -> bool {
        self == approved
            || match self {
                Self::Same => true,
                Self::Wait => approved == Self::Update || approved.replaces(),
                Self::Update | Self::Create => approved.replaces(),
                Self::Replace => approved == Self::DeleteThenCreate,
                _ => false,
            }
    }

    pub(crate) fn replaces(self) -> bool {
        matches!(self, Self::Replace | Self::DeleteThenCreate)
    }

    /// Whether it makes a new object.
    pub(crate) fn creates(self) -> bool {
        self == Self::Create || self.replaces()
    }
}

/// What is done to one resource. An address has several steps if older objects of it go.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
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
    /// A replacement leaves the old object in place, by `retainOnDelete`.
    pub retained: bool,
    /// The id of the object that exists now.
    pub id: Option<String>,
    /// The [`TargetUse::id`](crate::TargetUse::id) of the target that it is on.
    pub target: Option<String>,
    /// Its former address, if this run renames it.
    pub moved_from: Option<Address>,
    /// The fields that differ. A create has one for each top-level property.
    pub changes: Vec<FieldChange>,
    /// The members that change.
    pub members: Vec<MemberStep>,
    /// The update replaces its running processes, such as a workload's pods.
    #[serde(default)]
    pub restarts: bool,
    /// Why it is replaced, rolled out, waited for or forgotten.
    pub reasons: Vec<String>,
    /// The data that it destroys, in words.
    pub losses: Vec<String>,
    /// What was changed outside since the last write and is to be undone, in words.
    pub drift: Vec<String>,
    /// It does more than undo drift, be that its own or that of a resource which it follows.
    #[serde(default)]
    pub undeployed: bool,
    /// Why its object is unhealthy, if [`Engine::check_health`](crate::Engine::check_health) has
    /// found that it is.
    #[serde(default)]
    pub trouble: Option<String>,
    /// The resources that it follows.
    pub dependencies: Vec<Address>,
    /// What it is to become; none unless the program declares it and the run selects it.
    pub planned: Option<Planned>,
}

impl Step {
    /// A step with nothing more to say.
    pub fn new(address: Address, resource_type: ResourceType, operation: Operation) -> Self {
        Self {
            address,
            resource_type,
            operation,
            withheld: false,
            uncertain: false,
            retained: false,
            id: None,
            target: None,
            moved_from: None,
            changes: Vec::new(),
            members: Vec::new(),
            restarts: false,
            reasons: Vec::new(),
            losses: Vec::new(),
            drift: Vec::new(),
            undeployed: false,
            trouble: None,
            dependencies: Vec::new(),
            planned: None,
        }
    }

    /// Whether it is worth showing.
    pub fn is_change(&self) -> bool {
        self.operation != Operation::Same || self.moved_from.is_some()
    }

    /// Whether this run undoes a change that was made outside.
    pub fn undoes_drift(&self) -> bool {
        !self.drift.is_empty() && !self.withheld
    }

    /// What this run does.
    pub(crate) fn effective(&self) -> Operation {
        if self.withheld { Operation::Same } else { self.operation }
    }
}

/// What is done to one member of a resource.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MemberStep {
    /// What users call it.
    pub name: String,
    /// What is done.
    pub action: Action,
    /// The fields that differ. A create has one for each top-level field.
    pub changes: Vec<FieldChange>,
    /// See [`Step::restarts`].
    #[serde(default)]
    pub restarts: bool,
}

impl MemberStep {
    /// One that restarts nothing.
    pub fn new(name: &str, action: Action, changes: Vec<FieldChange>) -> Self {
        Self { name: name.into(), action, changes, restarts: false }
    }

    pub(crate) fn delete(name: &str) -> Self {
        Self::new(name, Action::Delete, Vec::new())
    }
}

/// The values that a step is held to. What `ignoreChanges` lists is left out of them, and what
/// comes from an ephemeral output is null.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Planned {
    /// Where it lives, unless it was planned `offline`.
    pub place: Place,
    /// Its properties as evaluated. Unknown if they rest on a step that may turn out otherwise.
    pub properties: Value,
    /// What its provider made of the properties.
    pub inputs: Value,
    /// The members that differ.
    pub members: Vec<MemberChange>,
    /// No earlier step of the run can change `inputs` or `members`.
    pub is_final: bool,
    /// Its target is not known yet.
    pub offline: bool,
    /// The run replaces what its target comes from.
    pub moving: bool,
}
