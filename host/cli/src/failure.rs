//! How a command fails, and the exit code of each way.

use std::fmt::Display;
use std::path::Path;

use isoform_model::Diagnostic;

/// The result of a command, or of a part of one.
pub type Outcome<T = ()> = Result<T, Failure>;

/// Why a command does not exit with 0.
#[derive(Debug)]
pub enum Failure {
    /// At least one error, and any warnings. None has been shown yet.
    Diagnostics(Vec<Diagnostic>),
    /// The user has been told, and this is the exit code.
    Shown(u8),
}

/// Something failed.
pub const FAILED: u8 = 1;
/// The flags or the stack file are wrong.
pub const MISTAKE: u8 = 2;
/// `preview --expect-no-changes` found some.
pub const CHANGES_FOUND: u8 = 3;

impl Failure {
    /// The process's exit code.
    pub fn code(&self) -> u8 {
        match self {
            Self::Diagnostics(all) if all.iter().any(|d| d.is_error() && d.mistake) => MISTAKE,
            Self::Diagnostics(_) => FAILED,
            Self::Shown(code) => *code,
        }
    }

    /// A file operation failed: `cannot VERB PATH: ERROR`.
    pub fn io(verb: &str, path: &Path, error: impl Display) -> Self {
        Diagnostic::error(format!("cannot {verb} {}: {error}", path.display())).into()
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Diagnostics(vec![diagnostic])
    }
}

impl From<Vec<Diagnostic>> for Failure {
    fn from(diagnostics: Vec<Diagnostic>) -> Self {
        Self::Diagnostics(diagnostics)
    }
}
