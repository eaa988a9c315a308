//! Stack files, through the crate's public interface.
#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers of tests fail by panicking")]

mod clusters;
mod components;
mod config;
mod expressions;
mod groups;
mod limits;
mod mistakes;
mod policies;
mod program;
mod resources;
mod saved_files;
mod schema;
mod support;
