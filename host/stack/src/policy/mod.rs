//! Policies: the rules in a stack file or in files of their own, and their tests.

mod cases;
mod field;
mod pattern;
mod rule;
mod set;
mod sources;

pub use cases::{PolicyTest, PolicyTests, test_policies};
pub use pattern::{Pattern, fits};
pub use rule::{Rule, Rules};
pub use set::PolicySet;
pub use sources::read_policy_files;
