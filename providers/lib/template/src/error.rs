use std::fmt;

use crate::ast::Source;

/// A template that cannot be parsed or executed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    /// What went wrong.
    pub message: String,
    /// Where, followed by each place that included it.
    pub trace: Vec<String>,
}

/// A place in the template `name`: `web/a.yaml:4`, or in a `define` `web/_h.tpl:2 (in "name")`.
pub fn location(source: &Source, offset: usize, name: &str) -> String {
    let file = &*source.name;
    let line = source.text.bytes().take(offset).filter(|&b| b == b'\n').count() + 1;
    if name == file { format!("{file}:{line}") } else { format!("{file}:{line} (in {name:?})") }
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
