//! Why a request is not allowed.

use isoform_system::CapabilityError;

/// What a rule forbids, before the provider's name is put to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Refusal {
    /// Completes "provider X may not".
    pub action: String,
    /// Why not, and what would allow it.
    pub reason: String,
}

impl Refusal {
    pub fn new(action: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { action: action.into(), reason: reason.into() }
    }

    /// The action needs `grant`, given as the JSON to put under `grants`.
    pub fn needs(action: impl Into<String>, grant: &str) -> Self {
        Self::new(action, format!("that needs the grant `{grant}`"))
    }

    /// The action is a write, and the call is not one.
    pub fn outside_write(action: impl Into<String>) -> Self {
        Self::new(action, "a preview sends no write; only create, update, delete and advance may")
    }

    pub fn of(&self, provider: &str) -> CapabilityError {
        let Self { action, reason } = self;
        CapabilityError::denied(format!("provider `{provider}` may not {action}: {reason}"))
    }
}
