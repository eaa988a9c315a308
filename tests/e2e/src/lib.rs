//! Support for end-to-end tests, which run the `isoform` binary as a user would.
//!
//! Everything here panics when it goes wrong, and prints each command with its output, which the
//! test runner shows for a test that fails.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a panic is how a test fails"
)]

mod commands;
pub mod http;
mod invocation;
mod namespace;
mod output;
mod project;
mod real_cluster;
mod registry;
mod requirements;
mod resources;
mod rogue;
mod text;
mod wait;
mod words;

pub use isoform_test_cluster as cluster;
pub use isoform_test_cluster::{Behaviour, Cluster, Parts, Request, tools, unique};
pub use isoform_test_support::{checkout, program, python};
pub use rustix::process::Signal;

pub use crate::invocation::{Invocation, Running};
pub use crate::namespace::Namespace;
pub use crate::output::Output;
pub use crate::project::{Project, files};
pub use crate::registry::Registry;
pub use crate::requirements::{binary, bundled_provider, seeds, setting};
pub use crate::text::dedent;
pub use crate::wait::{eventually, wait_for};
pub use crate::words::Words;
