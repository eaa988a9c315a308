//! Why an expression has no value.

use isoform_model::{Diagnostic, Span, Value};

/// Its text never quotes a secret.
#[derive(Debug)]
pub struct Error {
    message: String,
    help: Option<String>,
    pub kind: ErrorKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The message speaks of types alone.
    Type,
    /// The message may quote an argument.
    Data,
    /// A field or an item is not there.
    Missing,
    /// A limit was reached; no operator recovers from that.
    Limit,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { message: message.into(), help: None, kind }
    }

    pub fn expected(what: &str, wanted: &str, found: &Value) -> Self {
        Self::new(ErrorKind::Type, format!("{what} must be {wanted}, but is {}", found.kind()))
    }

    pub fn data(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Data, message)
    }

    #[must_use]
    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub fn is_missing(&self) -> bool {
        self.kind == ErrorKind::Missing
    }

    pub fn at(self, span: &Span) -> Diagnostic {
        Diagnostic::from(self).at(span.clone())
    }
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        Self { help: error.help, ..Self::mistake(error.message) }
    }
}

pub type Result<T = Value> = std::result::Result<T, Error>;
