use std::fmt;

use crate::ast::Source;

/// A place in a template.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Location {
    /// The file, or `tpl` for text given to that function.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    /// The `define` that holds the place, if any.
    pub define: Option<String>,
}

/// A template that cannot be parsed or executed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    /// What went wrong.
    pub message: String,
    /// Where, followed by each place that included it.
    pub trace: Vec<Location>,
}

impl Location {
    pub(crate) fn new(source: &Source, offset: usize, name: &str) -> Self {
        Self {
            file: source.name.to_string(),
            line: source.text.bytes().take(offset).filter(|&b| b == b'\n').count() + 1,
            define: (name != &*source.name).then(|| name.into()),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)?;
        self.define.iter().try_for_each(|name| write!(f, " (in {name:?})"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 12;
        let Some((first, callers)) = self.trace.split_first() else {
            return f.write_str(&self.message);
        };
        write!(f, "{first}: {}", self.message)?;
        for (index, caller) in callers.iter().enumerate() {
            if index < SHOWN || index + 1 == callers.len() {
                write!(f, "\n  included from {caller}")?;
            } else if index == SHOWN {
                write!(f, "\n  ... {} more", callers.len() - SHOWN - 1)?;
            }
        }
        Ok(())
    }
}

impl std::error::Error for Error {}
