//! What a call says when it cannot do its job.

use std::fmt;

use isoform_protocol::Problem;

use crate::bindings::isoform::provider::types::{DoorError, DoorErrorKind};

/// The result of any call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The result of using a capability. `?` turns its error into an [`Error`].
pub type DoorResult<T> = Result<T, DoorError>;

/// One or more problems.
#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    /// What to tell the user.
    pub problems: Vec<Problem>,
    /// The write may have had its effect, so the engine must look before it tries again.
    pub indeterminate: bool,
}

impl Error {
    /// A failure that changed nothing.
    pub fn new(message: impl Into<String>) -> Self {
        Problem::new(message).into()
    }

    /// Says that the write may have had its effect.
    #[must_use]
    pub fn indeterminate(self) -> Self {
        Self { indeterminate: true, ..self }
    }

    /// Blames the input at `path` for each problem.
    #[must_use]
    pub fn at(mut self, path: &str) -> Self {
        self.problems.iter_mut().for_each(|problem| problem.path = Some(path.into()));
        self
    }

    /// Puts `context: ` before each message.
    #[must_use]
    pub fn context(mut self, context: &str) -> Self {
        for problem in &mut self.problems {
            problem.message = format!("{context}: {}", problem.message);
        }
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, problem) in self.problems.iter().enumerate() {
            write!(f, "{}{}", if index == 0 { "" } else { "; " }, problem.message)?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {}

impl From<Vec<Problem>> for Error {
    fn from(problems: Vec<Problem>) -> Self {
        Self { problems, indeterminate: false }
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        vec![problem].into()
    }
}

impl From<DoorError> for Error {
    fn from(error: DoorError) -> Self {
        let indeterminate = error.kind == DoorErrorKind::Indeterminate;
        Self { indeterminate, ..Self::new(error.message) }
    }
}

/// Indeterminate, since the unreadable text may be the reply to a write.
impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::new(format!("unexpected JSON: {error}")).indeterminate()
    }
}
