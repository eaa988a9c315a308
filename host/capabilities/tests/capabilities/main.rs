//! Each capability, with the clients of `host/net`, `host/kube` and `host/oci` behind it, against
//! real files and programs, loopback servers and a real API server.
#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking too")]

mod cluster;
mod confinement;
mod connect;
mod exec;
mod files;
mod http;
mod registry;
mod sigv4;
mod support;
