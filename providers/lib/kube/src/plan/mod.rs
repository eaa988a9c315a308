//! What a write or a delete would do, told before it starts.

mod action;
mod deletion;
mod dry_run;
mod preview;
mod replacement;
mod resource;
mod rollback;

pub use deletion::plan_deletion;
pub use preview::Sides;
pub use replacement::why_delete_first;
pub use resource::{Plan, plan, plan_object};
pub use rollback::{note_irreversible, past_runs};
