use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a chart cannot be loaded or rendered.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Error {
    /// The chart is damaged, too large or incomplete.
    Chart(String),
    /// The chart does not accept the values; one entry for each problem.
    Values(Vec<String>),
    /// The Kubernetes version is malformed, or the chart does not support it.
    KubeVersion(String),
    /// A template does not parse, or failed.
    Template(isoform_template::Error),
    /// A template wrote something that is not a Kubernetes manifest.
    Output {
        /// The template's name.
        template: String,
        /// What is wrong, with its place in the document.
        problem: String,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Chart(message) | Self::KubeVersion(message) => f.write_str(message),
            Self::Values(problems) => {
                write!(f, "the values do not fit the chart:\n  {}", problems.join("\n  "))
            }
            Self::Template(error) => error.fmt(f),
            Self::Output { template, problem } => {
                write!(f, "{template} rendered an invalid document: {problem}")
            }
        }
    }
}

impl std::error::Error for Error {}
