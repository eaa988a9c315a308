//! Stateful stand-ins for the DigitalOcean and Cloudflare APIs, on loopback.
//!
//! Every request and reply is checked against the vendor's OpenAPI file, and a stand-in that saw
//! a breach fails its test when it is dropped. Time is counted in requests, not seconds: slow work
//! such as provisioning ends a few requests after it began, so tests neither sleep nor race.
//!
//! ```no_run
//! use isoform_test_clouds::{Cloudflare, Effect, Fault};
//!
//! let cloudflare = Cloudflare::start();
//! let zone = cloudflare.add_zone("example.com");
//! cloudflare.inject(Fault::once("POST", "/dns_records", Effect::LoseReply));
//! // Run the program under test with `cloudflare.env()`, then:
//! assert_eq!(cloudflare.objects(&format!("/zones/{zone}/dns_records")).len(), 1);
//! ```
#![expect(clippy::panic, clippy::expect_used, reason = "test support fails its test by panicking")]

mod cloudflare;
mod contract;
mod digitalocean;
mod fault;
mod limit;
mod message;
mod server;
mod stand_in;
mod store;

pub use cloudflare::Cloudflare;
pub use contract::has_contracts;
pub use digitalocean::DigitalOcean;
pub use fault::{Effect, Fault};
pub use message::Exchange;
pub use stand_in::StandIn;
