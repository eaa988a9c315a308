//! The sandbox against a provider that misbehaves on request: `providers/testing/rogue`.
#![expect(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail by panicking too")]

mod capabilities;
mod host_plans;
mod limits;
mod loading;
mod replies;
mod support;
