//! The host's HTTP client: proxies, rate limits, retries and redirects. It checks no grant.

mod address;
mod caller;
mod client;
mod hop;
mod pace;
mod proxy;
mod redirect;
mod response;
mod retry;
mod spool;

pub use address::{Reach, http_url, is_loopback};
pub use caller::Caller;
pub use client::{AGENT, Client, choose_tls};
pub use hop::{Hop, basic_auth};
pub use proxy::{proxy_for, proxy_rule};
pub use redirect::{Router, follow};
pub use response::HttpResponse;
pub use retry::{Retries, backoff, jittered};
pub use spool::Spool;
