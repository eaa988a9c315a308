//! The sandbox against a provider that misbehaves on request: `providers/testing/rogue`.
#![expect(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail by panicking too")]

mod doors;
mod limits;
mod loading;
mod replies;
mod support;
