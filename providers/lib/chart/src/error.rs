use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a chart cannot be rendered.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Error {
    /// The chart cannot be installed, or one of its templates fails.
    Chart(String),
    /// The chart does not accept the values; one entry for each problem.
    Values(Vec<String>),
}

impl Error {
    /// A template wrote something that is not a Kubernetes manifest.
    pub(crate) fn output(template: &str, problem: &str) -> Self {
        Self::Chart(format!("{template} rendered an invalid document: {problem}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Chart(message) => f.write_str(message),
            Self::Values(problems) => {
                write!(f, "the values do not fit the chart:\n  {}", problems.join("\n  "))
            }
        }
    }
}

impl std::error::Error for Error {}
