//! What `status` finds. Its text comes from providers and clusters: make it printable to show it.

use isoform_model::record::Key;
use isoform_model::{Address, ResourceType};

use crate::{FieldChange, TargetUse};

/// How an object is doing, from best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Condition {
    /// It is healthy, and as it was applied.
    #[default]
    Ready,
    /// It is healthy, but was changed outside.
    Drifted,
    /// It is healthy, but a write to it may be half done.
    Unfinished,
    /// It could not be read.
    Unknown,
    /// It does not exist.
    Missing,
    /// It does not do its job.
    Unhealthy,
}

impl Condition {
    /// Whether the object is known to do its job.
    pub fn is_healthy(self) -> bool {
        self < Self::Unknown
    }
}

/// How a stack, or a part of it, is doing.
#[derive(Clone, Debug, Default)]
pub struct StackStatus {
    /// The clusters that its resources are on.
    pub clusters: Vec<TargetUse>,
    /// By address.
    pub resources: Vec<ResourceStatus>,
    /// The address of each old object that is kept, or that a later run deletes. These are not read.
    pub awaiting_deletion: Vec<Address>,
    /// The last `up`, rollback or destroy, if that did not succeed.
    pub failed_run: Option<FailedRun>,
    /// The revision that froze the stack, if it is frozen.
    pub frozen: Option<u64>,
}

/// A run that did not succeed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FailedRun {
    /// Its number in the stack's history.
    pub revision: u64,
    /// The command.
    pub operation: String,
    /// The resources that it failed to create, of which the state has no record.
    pub not_created: Vec<Address>,
    /// What it means for the stack, beyond the conditions of the resources.
    pub condition: Condition,
}

impl StackStatus {
    /// The worst of its resources' and of its failed run's.
    pub fn condition(&self) -> Condition {
        let of_run = self.failed_run.iter().map(|run| run.condition);
        self.resources.iter().map(ResourceStatus::condition).chain(of_run).max().unwrap_or_default()
    }
}

/// How one resource is doing.
#[derive(Clone, Debug)]
pub struct ResourceStatus {
    /// Its record. An address has two while a successor is being made.
    pub key: Key,
    /// Its name in the stack.
    pub address: Address,
    /// Its type.
    pub resource_type: ResourceType,
    /// The id of its object, masked if that is secret; empty if it has none yet.
    pub id: String,
    /// The id of the cluster that it is on.
    pub cluster: Option<String>,
    /// What is known of it, apart from its members.
    pub own: ObjectStatus,
    /// The objects that it consists of.
    pub members: Vec<MemberStatus>,
}

impl ResourceStatus {
    /// The worst of its own and its members'. A resource that lacks a member is unhealthy.
    pub fn condition(&self) -> Condition {
        let of_members = self.members.iter().map(|member| match member.status.condition {
            Condition::Missing => Condition::Unhealthy,
            other => other,
        });
        of_members.fold(self.own.condition, Ord::max)
    }

    /// What is wrong with the first of its objects that is unhealthy.
    pub(crate) fn trouble(&self) -> Option<String> {
        let members = self.members.iter().map(|it| (format!("{}: ", it.name), &it.status));
        let mut objects = [(String::new(), &self.own)].into_iter().chain(members);
        let (name, status) = objects.find(|(_, it)| it.condition == Condition::Unhealthy)?;
        Some(name + &status.reasons.join("\n"))
    }

    /// Its own status, and that of each member.
    pub fn objects(&self) -> impl Iterator<Item = &ObjectStatus> {
        [&self.own].into_iter().chain(self.members.iter().map(|member| &member.status))
    }
}

/// How one member is doing.
#[derive(Clone, Debug)]
pub struct MemberStatus {
    /// What users call it.
    pub name: String,
    /// What was found.
    pub status: ObjectStatus,
}

/// What was found of a resource or of a member.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ObjectStatus {
    /// The verdict.
    pub condition: Condition,
    /// Why it is not healthy, a line each: what is wrong, and then the cause.
    pub reasons: Vec<String>,
    /// The latest warnings about it, oldest first.
    pub events: Vec<String>,
    /// The last lines of the log of what fails.
    pub log: Vec<String>,
    /// That it is paused or suspended, in words.
    pub paused: Option<String>,
    /// What else is worth knowing.
    pub notes: Vec<String>,
    /// The declared fields that differ, less those that `ignoreChanges` lists.
    pub drift: Vec<Drift>,
    /// The fields that were added by hand, likewise. No `up` removes them, so they are no drift.
    pub added: Vec<Addition>,
}

/// A field that is not as it was applied.
#[derive(Clone, Debug, PartialEq)]
pub struct Drift {
    /// From the declared value to the live one.
    pub change: FieldChange,
    /// Who set it, if the provider can tell.
    pub write: Option<Write>,
}

/// A field that the declaration lacks.
#[derive(Clone, Debug, PartialEq)]
pub struct Addition {
    /// As users write it. Its value is left out, since nothing says whether that is secret.
    pub path: String,
    /// Who set it, if the service records that.
    pub write: Option<Write>,
}

/// A write from outside.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Write {
    /// The writer, such as a field manager.
    pub by: String,
    /// When that writer last changed the object, in RFC 3339.
    pub time: Option<String>,
}
