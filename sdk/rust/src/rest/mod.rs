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
mod error;
mod field;
mod job;
mod lookup;
mod marks;
mod plan;
mod read;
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
pub use error::{Error, Result};
pub use field::{Field, any, boolean, integer, map, number, object, text};
pub use job::Job;
pub use lookup::{Lookup, only_match};
pub use plan::Plan;
pub use resource::{Marker, Paging, Resource, Step, Update};
pub use route::encode;
pub use served::Served;

use crate::Json;

/// The string, or an empty one for anything else.
pub fn str_of(json: &Json) -> &str {
    json.as_str().unwrap_or_default()
}

/// The items, or none for anything but a list.
pub fn items(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

/// A string as it is, null as an empty one, and anything else as JSON. For ids of either type.
pub fn plain(json: &Json) -> String {
    match json {
        Json::Null => String::new(),
        Json::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Takes a field out of an object; null if it is not there.
pub fn take(object: &mut Json, field: &str) -> Json {
    object.as_object_mut().and_then(|fields| fields.remove(field)).unwrap_or_default()
}
