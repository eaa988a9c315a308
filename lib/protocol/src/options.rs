//! The options that every call carries.

use serde_json::Value as Json;

use crate::json::{FromJson, ToJson, object};
use crate::path::Step;
use crate::value::Value;

object! {
    /// The options of a call. What does not apply to it is false, empty or zero.
    pub struct CallOptions with FromJson {
        /// The stack's name.
        #[sent_empty = true]
        pub stack: String,
        /// A random id of the stack's state, to mark objects with.
        #[sent_empty = true]
        pub owner: String,
        /// There is no context, cluster or credential.
        pub offline: bool,
        /// When the run was planned, in seconds since the epoch.
        #[sent_empty = true]
        pub time: u64,
        /// 20 hex digits that differ for each object that is created, for `find`.
        pub token: String,
        /// 64 secret hex digits, the same in plan and apply, to derive names and values from.
        pub seed: String,
        /// 32 secret hex digits, the same in every run of the stack, to salt digests of secrets with.
        pub salt: String,
        /// No apply will use this seed: what is derived from it is unknown.
        pub provisional: bool,
        /// Nothing is written or stored, so the state may stand in for what the account may not read.
        pub preview: bool,
        /// The write follows at once, so a dry run that only validates can be skipped.
        pub applying: bool,
        /// A digest of what `restartOn` lists.
        pub restart: String,
        /// There will be such a digest, but it is not known yet.
        pub restart_unknown: bool,
        /// Something that the resource follows changes in this run: before the write, and if
        /// `applying`, before this call.
        pub follows_change: bool,
        /// Keys that some step of the run `ensures`. A write that finds one missing makes it.
        pub ensure: Vec<String>,
        /// Keys that the resource `resets` and another `controls`. Their fields keep their values.
        pub controlled: Vec<String>,
        /// Paths whose live values must be kept.
        pub ignore_changes: Vec<Vec<Step>>,
        /// Take fields from other owners.
        pub force_conflicts: bool,
        /// Resolve pinned versions anew.
        pub upgrade: bool,
        /// The object is being adopted, so it need not bear the owner's mark.
        pub import: bool,
        /// The id of the object that this one replaces.
        pub replacing: String,
        /// In a rollback, for a type that `restores`: the state to return to, as
        /// `{id, inputs, outputs, private, members}`. Null in any other run.
        pub restore: Value,
        /// The user asks that the rollback run the resource's commands, Jobs and hooks again.
        pub rerun: bool,
        /// The user asks that the rollback run no hooks, even with `rerun`.
        pub skip_hooks: bool,
        /// Policies will check the members: give their `origins`, and list idle hooks as the same.
        pub checks_members: bool,
        /// Nobody will wait for readiness.
        pub skip_readiness: bool,
        /// The `read` is for `status`, and may add an [`Inspection`](crate::Inspection).
        pub inspect: bool,
        /// How long the call should block at most while it only waits.
        pub budget_ms: u64,
        /// Time left until the resource's timeout.
        pub remaining_ms: u64,
        /// Time is up: unless done, fail now with all that helps to find the cause.
        pub last_chance: bool,
        /// This `diff` plans the delete of the old state.
        pub deleting: bool,
        /// A rollback makes this delete, since its revision lacks the object.
        pub undoing: bool,
        /// Delete only the state's members.
        pub members_only: bool,
        /// Why `lookup` is called.
        pub purpose: Purpose,
        /// The lookup may find nothing. If not, it can fail and say what it looked for.
        pub optional: bool,
        /// The Kubernetes version to render for.
        pub kube_version: String,
        /// The render is for a validator: list every object, with a stand-in for each unknown.
        pub stand_ins: bool,
    }
}

/// Why `lookup` is called.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    /// For a data source.
    #[default]
    Data,
    /// For a resource's manifests, as one string.
    Render,
    /// For what can be imported from a namespace.
    Discover,
}

impl ToJson for Purpose {
    fn to_json(&self) -> Json {
        match self {
            Self::Data => Json::Null,
            Self::Render => "render".into(),
            Self::Discover => "discover".into(),
        }
    }
}

impl FromJson for Purpose {
    fn from_json(json: &Json) -> Self {
        let is_named = |purpose: &Self| purpose.to_json().as_str() == json.as_str();
        [Self::Render, Self::Discover].into_iter().find(is_named).unwrap_or_default()
    }
}
