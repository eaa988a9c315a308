use std::fmt;

/// Why some text is not YAML, and where.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    /// Counted from 1.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    /// The problem, in the words that kubectl and Helm use where they have some.
    pub message: String,
    stage: Stage,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    Token,
    Grammar,
    Content,
}

impl Error {
    pub(crate) fn at(text: &str, offset: usize, stage: Stage, message: impl Into<String>) -> Self {
        let before = text.get(..offset).unwrap_or(text);
        let last = before.rsplit('\n').next().unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        Self { line, column: last.chars().count() + 1, message: message.into(), stage }
    }

    /// The text that go-yaml gives, which templates can observe. Its line is sometimes one short.
    pub fn go_text(&self) -> String {
        match self.stage {
            Stage::Token if self.line > 1 => format!("yaml: line {}: {}", self.line, self.message),
            Stage::Grammar if self.line > 1 => {
                format!("yaml: line {}: {}", self.line - 1, self.message)
            }
            _ => format!("yaml: {}", self.message),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}: {}", self.line, self.column, self.message)
    }
}

impl std::error::Error for Error {}
