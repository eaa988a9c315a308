//! What `check` and `diff` return.

use isoform_protocol::{Action, DetailsOf, Problem, Value};

/// Inputs with defaults and generated names added.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Checked {
    /// In the shape that the user wrote.
    pub inputs: Value,
    /// What the engine should know of them.
    pub details: Details,
}

impl From<Value> for Checked {
    fn from(inputs: Value) -> Self {
        Self { inputs, details: Details::default() }
    }
}

/// What it takes to get from the old state to the inputs.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// `Create` if there is no old state, else `Same`, `Update` or `Replace`.
    pub action: Action,
    /// What the preview compares, where the old inputs would mislead.
    pub before: Option<Value>,
    /// Likewise for the new inputs.
    pub after: Option<Value>,
    /// The members that change.
    pub members: Vec<MemberChange>,
    /// The outputs that are already known.
    pub outputs: Option<Value>,
    /// Handed to the write, as [`Call::plan`](crate::Call::plan).
    pub plan: String,
    /// Reasons, warnings and keys.
    pub details: Details,
}

impl From<Action> for Difference {
    fn from(action: Action) -> Self {
        Self {
            action,
            before: None,
            after: None,
            members: Vec::new(),
            outputs: None,
            plan: String::new(),
            details: Details::default(),
        }
    }
}

/// What happens to one member.
#[derive(Clone, Debug, PartialEq)]
pub struct MemberChange {
    /// The member's id.
    pub id: String,
    /// What users call it.
    pub name: String,
    /// What happens to it.
    pub action: Action,
    /// As it is.
    pub before: Option<Value>,
    /// As it will be.
    pub after: Option<Value>,
}

/// What the engine derives order, warnings and safeguards from. Each of `needs` is a key and a
/// problem, and each of `stale` and `in_use` a key and a message.
pub type Details = DetailsOf<(String, Problem), (String, String)>;
