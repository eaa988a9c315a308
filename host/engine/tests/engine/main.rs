//! The engine against an in-memory cloud.

#![expect(clippy::unwrap_used, clippy::panic, reason = "test support fails by panicking")]

mod cloud;
mod clusters;
mod data;
mod modes;
mod ordering;
mod plans;
mod program;
mod promises;
mod properties;
mod provider;
mod recovery;
mod renames;
mod rollback;
mod rounds;
mod stack;
