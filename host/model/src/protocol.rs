//! The JSON that travels inside the WIT.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Path;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The JSON options of a call.
#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "docs/provider-interface.md describes each key")]
pub struct CallOptions {
    pub stack: Arc<str>,
    pub owner: Arc<str>,
    pub time: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub offline: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub token: String,
    #[serde(skip_serializing_if = "is_default")]
    pub seed: String,
    #[serde(skip_serializing_if = "is_default")]
    pub salt: String,
    #[serde(skip_serializing_if = "is_default")]
    pub provisional: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub applying: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub restart: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub restart_unknown: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub follows_change: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub ensure: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub ignore_changes: Vec<Path>,
    #[serde(skip_serializing_if = "is_default")]
    pub force_conflicts: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub upgrade: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub import: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub replacing: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub skip_readiness: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub budget_ms: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub remaining_ms: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub last_chance: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub deleting: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub members_only: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub purpose: Option<Purpose>,
    #[serde(skip_serializing_if = "is_default")]
    pub kube_version: Option<String>,
}

/// What a `lookup` is for, if not a data source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Purpose {
    /// A resource's manifests, as text.
    Render,
    /// What could be imported from a namespace.
    Discover,
}

/// A provider's error, warning or reason.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Problem {
    /// A headline, then any further lines.
    pub message: String,
    /// The input that it is about, in the syntax of [`Path`].
    pub path: Option<String>,
    /// The likely fix.
    pub help: Option<String>,
}

impl Problem {
    /// A problem with no particular input.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }
}

/// A problem that holds, or not, depending on what the rest of the run does about a key.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct KeyedProblem {
    /// The key.
    pub key: String,
    /// What to say.
    #[serde(flatten)]
    pub problem: Problem,
}

/// The JSON details of `check` and `diff`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[expect(missing_docs, reason = "docs/provider-interface.md describes each key")]
pub struct Details {
    pub claims: Vec<String>,
    pub occupies: Vec<String>,
    pub provides: Vec<String>,
    pub contains: Vec<String>,
    pub ensures: Vec<String>,
    pub can_ensure: bool,
    pub uses: Vec<String>,
    pub needs: Vec<KeyedProblem>,
    pub locks: Vec<String>,
    pub warnings: Vec<Problem>,
    pub delete_warning: Option<String>,
    pub reasons: Vec<Problem>,
    pub delete_first: bool,
    pub uncertain: bool,
    pub needs_consent: bool,
    pub changed: Vec<String>,
    pub stale: Vec<KeyedProblem>,
    pub losses: Vec<Loss>,
    pub in_use: Vec<KeyedProblem>,
    pub owned_by: Option<String>,
}

/// Data that a step destroys.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Loss {
    /// What is lost.
    pub message: String,
    /// For a container, the ids of the objects in it. It is no loss if the run deletes them all.
    pub contents: Vec<String>,
}
