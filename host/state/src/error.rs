//! Why a state cannot be read.

use isoform_model::Diagnostic;

pub(crate) type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// The cases differ in what may be done next: only damaged or moved state may be written over.
#[derive(Debug)]
pub(crate) enum ReadError {
    /// The stored bytes are not what was written. Holds what is wrong, and where.
    Damaged(String),
    /// It was migrated to this address.
    Moved(String),
    /// It has a later format version than this Isoform reads.
    Newer { found: u32, supported: u32 },
    /// The user holds no key to it.
    NoKey(Diagnostic),
    /// The key that the user gave is wrong, or cannot be used.
    Key(Diagnostic),
    /// The backend failed.
    Backend(Diagnostic),
}

impl ReadError {
    /// Says in which object the damage lies.
    pub(crate) fn within(self, object: &str) -> Self {
        match self {
            Self::Damaged(what) => Self::Damaged(format!("{object}: {what}")),
            other => other,
        }
    }

    /// The error about `subject`, such as "the saved plan".
    pub(crate) fn explain(self, subject: &str) -> Diagnostic {
        match self {
            Self::Damaged(what) => Diagnostic::error(format!("{subject} is damaged\n{what}")),
            Self::Moved(to) => Diagnostic::error(format!("{subject} was migrated to {to}"))
                .with_help("set `backend` in the stack file, or ISOFORM_BACKEND, to that address"),
            Self::Newer { found, supported } => Diagnostic::error(format!(
                "{subject} was written by a newer version of Isoform\n\
                 it has format {found}, and this version reads up to format {supported}"
            ))
            .with_help("upgrade Isoform; nothing was changed"),
            Self::NoKey(error) | Self::Key(error) => Diagnostic {
                message: format!("cannot decrypt {subject}: {}", error.message),
                ..error
            },
            Self::Backend(error) => error,
        }
    }
}

impl From<Diagnostic> for ReadError {
    fn from(error: Diagnostic) -> Self {
        Self::Backend(error)
    }
}

pub(crate) fn damaged<T>(what: impl Into<String>) -> Result<T, ReadError> {
    Err(ReadError::Damaged(what.into()))
}

/// Refuses what a later Isoform wrote.
pub(crate) fn check_version(found: u32, supported: u32) -> Result<(), ReadError> {
    if found > supported { Err(ReadError::Newer { found, supported }) } else { Ok(()) }
}

/// A failure that does not stop the run, under a headline that says what it cost.
pub(crate) fn warning(headline: &str, cause: Diagnostic) -> Diagnostic {
    Diagnostic { help: cause.help, ..Diagnostic::warning(format!("{headline}\n{}", cause.message)) }
}
