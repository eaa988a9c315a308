//! Why the host did not do what was asked.

/// The outcome of a request for a file, a command or something on the network.
pub type Result<T, E = CapabilityError> = std::result::Result<T, E>;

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
    /// A request that is not allowed.
    pub fn denied(message: impl Into<String>) -> Self {
        Self { kind: CapabilityErrorKind::Denied, message: message.into() }
    }

    /// A request for what is not there.
    pub fn not_found(message: impl Into<String>) -> Self {
        Self { kind: CapabilityErrorKind::NotFound, message: message.into() }
    }

    /// A failure that had no effect.
    pub fn failed(message: impl Into<String>) -> Self {
        Self { kind: CapabilityErrorKind::Failed, message: message.into() }
    }

    /// A failure that may have had an effect.
    pub fn indeterminate(message: impl Into<String>) -> Self {
        Self { kind: CapabilityErrorKind::Indeterminate, message: message.into() }
    }

    /// The same error, about a request that may have had its effect if `maybe` holds.
    pub fn effective(self, maybe: bool) -> Self {
        if maybe { Self::indeterminate(self.message) } else { self }
    }
}

/// The innermost cause, which for network errors is the one that people can act on.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source())
        .last()
        .map_or_else(String::new, ToString::to_string)
}
