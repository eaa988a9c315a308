//! Why a door did not do what was asked.

/// What a [`CapabilityError`] says about the effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CapabilityErrorKind {
    /// No grant allows it.
    Denied,
    /// There is no such file or program.
    NotFound,
    /// It failed, and is known to have had no effect.
    Failed,
    /// It may have had its effect.
    Indeterminate,
}

/// A refusal or a failure.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct CapabilityError {
    /// Whether it may have had an effect.
    pub kind: CapabilityErrorKind,
    /// What happened. A refusal names the provider and what would allow it.
    pub message: String,
}

impl CapabilityError {
    pub(crate) fn denied(message: impl Into<String>) -> Self {
        Self { kind: CapabilityErrorKind::Denied, message: message.into() }
    }

    pub(crate) fn not_found(message: impl Into<String>) -> Self {
        Self { kind: CapabilityErrorKind::NotFound, message: message.into() }
    }

    pub(crate) fn failed(message: impl Into<String>) -> Self {
        Self { kind: CapabilityErrorKind::Failed, message: message.into() }
    }

    pub(crate) fn indeterminate(message: impl Into<String>) -> Self {
        Self { kind: CapabilityErrorKind::Indeterminate, message: message.into() }
    }

    /// The same error, about a request that may have had its effect if `maybe` holds.
    pub(crate) fn effective(self, maybe: bool) -> Self {
        if maybe { Self::indeterminate(self.message) } else { self }
    }
}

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
        CapabilityError::denied(format!(
            "provider `{provider}` may not {}: {}",
            self.action, self.reason
        ))
    }
}

/// The innermost cause, which for network errors is the one that people can act on.
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source())
        .last()
        .map_or_else(String::new, ToString::to_string)
}
