//! What every call carries.

use crate::Json;
use crate::path::Step;

/// The resource or lookup that a call is about.
#[derive(Clone, Debug, Default)]
pub struct Call {
    /// The type, less the provider's name: `DnsRecord`, `apps/v1/Deployment`.
    pub kind: String,
    /// The name in the stack, like `api` or `shop/cache[eu]`.
    pub address: String,
    /// What `configure` returned; empty when offline.
    pub context: String,
    /// In `create` and `update`, the plan that `diff` returned.
    pub plan: String,
    /// How the run wants it done.
    pub options: Options,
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

/// The options of a call. What does not apply to it is false, empty or zero.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The stack's name.
    pub stack: String,
    /// A random id of the stack's state, to mark objects with.
    pub owner: String,
    /// There is no context, cluster or credential.
    pub offline: bool,
    /// When the run was planned, in seconds since the epoch.
    pub time: u64,
    /// 20 hex digits that name this incarnation of the resource, for `find`.
    pub token: String,
    /// 64 secret hex digits, the same in plan and apply, to derive names and values from.
    pub seed: String,
    /// 32 secret hex digits, the same in every run of the stack, to salt digests of secrets with.
    pub salt: String,
    /// No apply will use this seed: what is derived from it is unknown.
    pub provisional: bool,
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
    /// Nobody will wait for readiness.
    pub skip_readiness: bool,
    /// How long the call should block at most while it only waits.
    pub budget_ms: u64,
    /// Time left until the resource's timeout.
    pub remaining_ms: u64,
    /// Time is up: unless done, fail now with all that helps to find the cause.
    pub last_chance: bool,
    /// This `diff` plans the delete of the old state.
    pub deleting: bool,
    /// Delete only the state's members.
    pub members_only: bool,
    /// Why `lookup` is called.
    pub purpose: Purpose,
    /// The Kubernetes version to render for.
    pub kube_version: String,
}

impl From<&Json> for Options {
    fn from(json: &Json) -> Self {
        let text = |key: &str| json[key].as_str().unwrap_or_default().to_owned();
        let flag = |key: &str| json[key] == true;
        let number = |key: &str| json[key].as_u64().unwrap_or_default();
        let paths = json["ignoreChanges"].as_array().into_iter().flatten();
        let ensure = json["ensure"].as_array().into_iter().flatten();
        Self {
            stack: text("stack"),
            owner: text("owner"),
            offline: flag("offline"),
            time: number("time"),
            token: text("token"),
            seed: text("seed"),
            salt: text("salt"),
            provisional: flag("provisional"),
            applying: flag("applying"),
            restart: text("restart"),
            restart_unknown: flag("restartUnknown"),
            follows_change: flag("followsChange"),
            ensure: ensure.filter_map(Json::as_str).map(Into::into).collect(),
            ignore_changes: paths
                .filter_map(Json::as_array)
                .map(|steps| steps.iter().map(Step::from_json).collect())
                .collect(),
            force_conflicts: flag("forceConflicts"),
            upgrade: flag("upgrade"),
            import: flag("import"),
            replacing: text("replacing"),
            skip_readiness: flag("skipReadiness"),
            budget_ms: number("budgetMs"),
            remaining_ms: number("remainingMs"),
            last_chance: flag("lastChance"),
            deleting: flag("deleting"),
            members_only: flag("membersOnly"),
            purpose: match json["purpose"].as_str() {
                Some("render") => Purpose::Render,
                Some("discover") => Purpose::Discover,
                _ => Purpose::Data,
            },
            kube_version: text("kubeVersion"),
        }
    }
}
