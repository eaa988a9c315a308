//! Failures, with what is needed to decide what to do about them.

use isoform_protocol::json::items;

use crate::host::{DoorError, DoorErrorKind};
use crate::{Json, Problem};

/// The result of a request or a hook.
pub type Result<T> = std::result::Result<T, Error>;

/// A refusal by the API, a failure to reach it, or a mistake in the inputs.
#[derive(Clone, Debug)]
pub struct Error {
    pub(super) problem: Problem,
    pub(super) status: Option<u16>,
    pub(super) cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cause {
    /// Nothing changed, and trying again would not help.
    Refused,
    /// The API itself said that there is no such object.
    Gone,
    /// The request never arrived.
    Unreachable,
    /// The request may have been carried out.
    Unsure,
}

impl Error {
    /// A failure that changed nothing.
    pub fn new(message: impl Into<String>) -> Self {
        Self { problem: Problem::new(message), status: None, cause: Cause::Refused }
    }

    /// Names the input at fault, like `rules[0].ports`.
    #[must_use]
    pub fn at(self, path: impl Into<String>) -> Self {
        Self { problem: self.problem.at(path), ..self }
    }

    /// Adds the likely fix.
    #[must_use]
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { problem: self.problem.help(help), ..self }
    }

    /// Takes a refusal other than a 404 to mean that there is no such object.
    #[must_use]
    pub fn gone(self) -> Self {
        self.because(Cause::Gone)
    }

    /// The HTTP status, if the API itself answered rather than a gateway before it.
    pub fn status(&self) -> Option<u16> {
        self.status
    }

    /// Whether the request may have been carried out.
    pub fn is_unsure(&self) -> bool {
        self.cause == Cause::Unsure
    }

    /// Whether the message has these lower-case words, in any case.
    pub fn mentions(&self, words: &str) -> bool {
        self.problem.message.to_ascii_lowercase().contains(words)
    }

    pub(super) fn because(self, cause: Cause) -> Self {
        Self { cause, ..self }
    }

    pub(super) fn is_passing(&self) -> bool {
        matches!(self.cause, Cause::Unreachable | Cause::Unsure)
    }
}

/// Refuses the input at `path` if it is `wrong`.
pub fn refuse_if(wrong: bool, path: &str, message: &str) -> Result<()> {
    if wrong { Err(Error::new(message).at(path)) } else { Ok(()) }
}

/// Refuses `field` in the first item of the input `list` that is `wrong`.
pub fn refuse_item(
    inputs: &Json,
    (list, field): (&str, &str),
    wrong: impl Fn(&Json) -> bool,
    message: &str,
) -> Result<()> {
    let Some(index) = items(&inputs[list]).iter().position(wrong) else { return Ok(()) };
    Err(Error::new(message).at(format!("{list}[{index}].{field}")))
}

/// Requires the inputs that the input `type` calls for. `subject` is like "a record of this type".
pub fn require_inputs(inputs: &Json, names: &[&str], subject: &str) -> Result<()> {
    let Some(name) = names.iter().find(|name| inputs.get(name).is_none()) else { return Ok(()) };
    Err(Error::new(format!("{subject} needs `{name}`")).at("type"))
}

impl From<DoorError> for Error {
    fn from(error: DoorError) -> Self {
        Self::new(error.message).because(match error.kind {
            DoorErrorKind::Indeterminate => Cause::Unsure,
            DoorErrorKind::Failed => Cause::Unreachable,
            DoorErrorKind::Denied | DoorErrorKind::NotFound => Cause::Refused,
        })
    }
}

impl From<Error> for crate::Error {
    fn from(error: Error) -> Self {
        Self { problems: vec![error.problem], indeterminate: error.cause == Cause::Unsure }
    }
}
