//! Waiting for an object to become ready, and finding out why it is not.

pub mod diagnosis;
mod pods;
mod wait;

pub use wait::{JOB_RUNS_ONCE, Wait};
