//! Kubernetes objects from plan to deletion, shared by the Kubernetes and Helm providers.
//!
//! An [`Object`] is a declared manifest. An [`Inventory`] holds the objects of one resource, each
//! with its last live view. [`refresh`] folds drift into them, [`plan`] compares them with what is
//! wanted, a [`Rollout`] writes and awaits them, and a [`Removal`] deletes them. The last two are
//! serialisable, so that they can travel in a cursor.

mod additions;
pub mod api;
mod apply;
mod autoscaling;
mod claims;
mod contents;
mod dependents;
mod diagnosis;
mod documents;
mod drift;
mod eviction;
mod field;
mod fields;
mod handover;
mod ignore;
mod immutable;
mod import;
mod inventory;
pub mod kinds;
mod leniency;
mod losses;
mod marks;
mod masked;
mod namespaces;
mod nulls;
mod object;
mod origin;
mod outputs;
mod places;
mod plan;
mod pods;
mod preview;
mod quantity;
mod readiness;
pub mod records;
mod refresh;
mod refusal;
mod rehearsal;
mod relations;
mod removal;
mod removal_plan;
mod rollout;
mod session;
mod stored;
mod succession;
mod superseded;
mod table;
mod transfer;
mod unstored;
mod update;
mod usage;
mod validate;
mod verify;
mod wait;

pub use contents::namespaced_kinds;
pub use documents::{parse_manifests, type_list_item};
pub use inventory::{Inventory, Tracked};
pub use losses::loss_of_replacing;
pub use marks::STACK_LABEL;
pub use masked::{masked, rendered};
pub use namespaces::ensure_namespace;
pub use object::{Object, Reference};
pub use outputs::{expected, visible};
pub use places::with_secrets_of;
pub use plan::{Plan, plan, plan_object};
pub use preview::Sides;
pub use refresh::{Seen, refresh};
pub use relations::relate;
pub use removal::Removal;
pub use removal_plan::plan_removal;
pub use rollout::{Rollout, Stage};
pub use session::{Owner, Session};
pub use stored::Stored;
pub use succession::why_delete_first;
pub use table::Table;
pub use unstored::rehearse;
pub use usage::{running_pod, why_needed};

use isoform_sdk::Json;

/// The string, or else an empty one.
pub fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_default()
}

/// The list's items, or else none.
pub fn items(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

/// The object's entries, or else none.
pub fn entries(json: &Json) -> impl Iterator<Item = (&String, &Json)> {
    json.as_object().into_iter().flatten()
}

/// The part at a JSON pointer, or else null.
pub fn at<'a>(json: &'a Json, pointer: &str) -> &'a Json {
    json.pointer(pointer).unwrap_or(&Json::Null)
}

/// Takes the entry at a JSON pointer out of its object.
pub fn take(json: &mut Json, pointer: &str) -> Option<Json> {
    let (parent, last) = pointer.split_at(pointer.rfind('/')?);
    json.pointer_mut(parent)?.as_object_mut()?.remove(&isoform_sdk::path::keys(last).next()?)
}

/// The counter, or else zero.
fn count(json: &Json) -> i64 {
    json.as_i64().unwrap_or_default()
}
