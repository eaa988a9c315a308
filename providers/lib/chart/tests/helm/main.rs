//! Rendering, compared with the real Helm wherever Helm has an answer.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail by panicking")]

mod bad_input;
mod corpus;
mod expressions;
mod generated;
mod restored;
mod secrets;
mod structure;
mod support;
