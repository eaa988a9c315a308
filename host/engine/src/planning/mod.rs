//! Working out what a goal takes, without writing anything.

mod arrange;
mod context;
mod decide;
mod decision;
mod decisions;
mod deletion;
mod drift;
mod early_deletes;
mod generations;
mod goals;
mod guards;
mod keys;
mod losses;
mod orphans;
mod planner;
mod policies;
mod prepared;
mod prior;
mod protection;
mod references;
mod renames;
mod resource;
mod rollback;
mod steps;
mod unrecorded;

pub(crate) use decide::decide;
pub(crate) use decision::Decision;
pub(crate) use decisions::{Decisions, FormerAddresses};
pub(crate) use deletion::{Deletion, Effects};
pub(crate) use goals::Schedule;
pub(crate) use losses::{Losses, refusal};
pub(crate) use orphans::{still_in_use, why_in_use};
pub(crate) use policies::{check_deletion, recheck_step};
pub use prepared::{Goal, PreparedPlan, Rejected};
pub(crate) use resource::Resource;
pub use rollback::Rollback;
