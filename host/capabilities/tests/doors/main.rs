//! Each door against real files and programs, loopback servers and a real API server.
#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking too")]

mod cluster;
mod connect;
mod exec;
mod files;
mod registry;
mod support;
mod web;
