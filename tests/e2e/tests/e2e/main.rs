//! End-to-end tests: the built binary against real servers. One directory an area.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a panic is how a test fails"
)]

mod authors;
mod clouds;
mod commands;
mod compatibility;
mod fixtures;
mod harness;
mod helm;
mod images;
mod kubernetes;
mod languages;
mod manual;
mod rollback;
mod secrets;
mod stacks;
mod state;
mod status;
