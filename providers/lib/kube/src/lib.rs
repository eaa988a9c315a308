//! Kubernetes objects from plan to deletion, shared by the Kubernetes and Helm providers.
//!
//! An [`Object`] is a declared manifest. An [`Inventory`] holds the objects of one resource, each
//! with its last live view. [`refresh`] folds drift into them, [`plan`] compares them with what is
//! wanted, a [`Rollout`] writes and awaits them, and a [`Deletion`] deletes them. The last two are
//! serialisable, so that they can travel in a cursor.
//!
//! Each layer uses only those above it in this table, and the first two send no request.
//!
//! | Layer | Holds |
//! |---|---|
//! | `object` | Manifests, their identity, owner and health, and what is known of each kind |
//! | `fields` | `managedFields`: drift, and which fields an apply must prune |
//! | `api` | Requests, discovery, and what the server's errors mean |
//! | `readiness` | Waiting for an object, and finding out why it is not ready |
//! | `delete` | Deleting in order, the data that it loses, and what is still in use |
//! | `apply` | Server-side apply, adoption, and the rollout of a set |
//! | `inspection` | What `status` shows of an object |
//! | `plan`, `refresh` | What `diff` and `read` answer |

pub mod api;
mod apply;
mod delete;
mod fields;
mod inspection;
pub mod json;
mod object;
mod plan;
pub mod provider;
mod readiness;
mod refresh;
mod render;
mod stored;
mod table;

pub use api::{ApiResource, Context, Scopes, Stage};
pub use apply::{Rollout, dry_run, ensure_namespace, leave_replicas_to_autoscaler};
pub use delete::{Deletion, loss_of_replacing, running_pod, why_needed};
pub use fields::outputs;
pub use inspection::Inspector;
pub(crate) use json::count;
pub use json::{at, entries, items, take, text};
pub use object::{
    HELM_MANAGER, Inventory, Meta, Object, Owner, RELEASE_NAME, Reference, STACK_LABEL, Tracked,
    documents, has_succeeded, kinds, note_scaling, relate, with_secrets_of,
};
pub use plan::{
    Plan, Sides, note_irreversible, past_runs, plan, plan_deletion, plan_object, why_delete_first,
};
pub use readiness::JOB_RUNS_ONCE;
pub use refresh::{Seen, refresh};
pub use render::{STAND_IN, render};
pub use stored::Stored;
pub use table::Table;
