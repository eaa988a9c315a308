//! What a diagnostic about a policy says, as data.

use isoform_protocol::Action;
use serde::{Deserialize, Serialize};

/// Why an object does not pass a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    /// The rule is false.
    Violated,
    /// The rule cannot be evaluated, which counts as false.
    Unevaluable,
    /// The rule rests on something that is not known yet.
    Pending,
}

/// One object that does not pass one rule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Violation {
    /// The rule's name.
    pub policy: String,
    /// Why the object does not pass.
    pub verdict: Verdict,
    /// The file that holds the rule.
    pub rule_file: String,
    /// The rule's line in it, from 1.
    pub rule_line: usize,
    /// The member, unless it is about the resource itself.
    pub member: Option<String>,
    /// The type of that member or resource.
    pub object_type: String,
    /// What the run does to the object.
    pub action: Action,
    /// The field at fault, like `spec.containers[name=api].image`.
    pub field: Option<String>,
    /// Where the member or its field is written, like `k8s/api.yaml:12`.
    pub origin: Option<String>,
}
