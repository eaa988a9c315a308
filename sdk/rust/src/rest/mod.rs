//! Resources of a REST API, declared rather than programmed.
//!
//! Describe the protocol once as an [`Api`], and each type as a [`Resource`]: its path, its
//! [`Field`]s, and hooks for whatever is unusual. Schemas, diffs, drift, import, waiting, and
//! recovery from a lost reply follow from that.
//!
//! ```
//! use isoform_sdk::rest::{Api, Resource, Update, integer, text};
//! use isoform_sdk::{Catalog, Json, json};
//!
//! const API: Api =
//!     Api { vendor: "Acme", default_url: "https://api.acme.example", ..Api::DEFAULT };
//!
//! const QUEUE: Resource = Resource {
//!     description: "A message queue.",
//!     path: "/projects/{project_id}/queues/{id}",
//!     one: "/queue",
//!     many: "/queues",
//!     inputs: &[
//!         text("project_id", "The project that it belongs to."),
//!         text("name", "A name that no other queue has.").required().replaces(),
//!         integer("retention_days", "How long messages are kept.").between(1, 14),
//!     ],
//!     outputs: &[text("id", "The id that Acme gave it.").stable()],
//!     identity: &["name"],
//!     update: Update::Patch,
//!     ..Resource::DEFAULT
//! };
//!
//! struct Acme;
//!
//! impl Catalog for Acme {
//!     const RESOURCES: &[(&str, &dyn isoform_sdk::Resource)] = &[("Queue", &API.serve(&QUEUE))];
//!
//!     fn manifest() -> Json {
//!         let grants = json!({"http": [{"url": API.default_url}]});
//!         json!({"name": "acme", "version": "1.0.0", "grants": grants})
//!     }
//! }
//! ```

mod account;
mod check;
mod client;
mod compare;
mod create;
mod cursor;
mod diff;
mod error;
mod field;
mod job;
mod json;
mod lookup;
mod marks;
mod plan;
mod read;
mod recovery;
mod reset;
mod resource;
mod route;
mod schema;
mod served;
#[cfg(test)]
mod tests;
mod update;
mod write;

pub use client::{Api, Client, Reply, list_at};
pub use error::{Error, Result, refuse_if, refuse_item, require_inputs};
pub use field::{Field, any, boolean, integer, map, number, object, text};
pub use isoform_protocol::json::items;
pub use json::{plain, str_of, take};
pub use lookup::{Lookup, only_match};
pub use plan::Plan;
pub use resource::{Job, Marker, Paging, Resource, Step, Update};
pub use route::encode;
pub use served::Served;
