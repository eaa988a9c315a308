//! Why a lookup has no outputs.

use isoform_sdk::Problem;

pub enum Failure {
    /// There is no such state, which a lookup with `optional: true` takes as null.
    Missing(Problem),
    Other(Problem),
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Other(problem)
    }
}

/// Puts the name of the state before a problem with its content.
pub fn unreadable(name: &str, problem: Problem) -> Problem {
    Problem {
        message: format!("cannot read the outputs of {name}: {}", problem.message),
        ..problem
    }
}
