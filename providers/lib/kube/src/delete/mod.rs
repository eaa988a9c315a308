//! Deleting objects, and what goes with them or still needs them.

pub mod claims;
mod contents;
mod deletion;
mod eviction;
mod garbage;
pub mod losses;
pub mod usage;

pub use deletion::Deletion;
pub use losses::loss_of_replacing;
pub use usage::{running_pod, why_needed};
