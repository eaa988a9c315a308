//! End-to-end tests: the built binary against real servers. One directory an area.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a panic is how a test fails"
)]

mod clouds;
mod commands;
mod harness;
mod kubernetes;
mod stacks;
mod state;
