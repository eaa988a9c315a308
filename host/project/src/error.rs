//! How an operation fails.

use std::fmt::{self, Display};
use std::path::Path;

use isoform_model::Diagnostic;

use crate::summary::Summary;

/// The result of an operation.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Why an operation failed. Its text may hold secrets: scrub it before showing it.
#[derive(Debug)]
pub struct Error {
    /// At least one error, and any warnings that the frontend has not been given.
    pub diagnostics: Vec<Diagnostic>,
    /// What was done before the failure, if an apply had begun.
    pub summary: Option<Box<Summary>>,
    /// It is a refusal that [`fail_on_drift`](crate::Settings::fail_on_drift) asked for.
    pub drifted: bool,
}

impl Error {
    /// A file operation failed: `cannot VERB PATH: ERROR`.
    pub fn io(verb: &str, path: &Path, error: impl Display) -> Self {
        Diagnostic::error(format!("cannot {verb} {}: {error}", path.display())).into()
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnostics.iter().try_for_each(|diagnostic| writeln!(f, "{diagnostic}"))
    }
}

impl std::error::Error for Error {}

impl<T: Into<Vec<Diagnostic>>> From<T> for Error {
    fn from(diagnostics: T) -> Self {
        Self { diagnostics: diagnostics.into(), summary: None, drifted: false }
    }
}
