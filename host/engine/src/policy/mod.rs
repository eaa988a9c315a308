//! Holding objects to policies. `planning/policies.rs` says which objects a step has.

mod candidate;
mod encoding;
mod enforcer;
mod wording;

pub(crate) use candidate::{Candidate, Owner, Stage, is_blank};
pub(crate) use enforcer::Enforcer;
