//! Objects as values. Nothing here sends a request.

pub mod dependencies;
pub mod documents;
pub mod health;
mod inventory;
pub mod kinds;
mod manifest;
pub mod nulls;
mod owner;
pub mod pointers;
pub mod quantity;
mod reference;
pub mod scaling;
mod validate;
pub mod values;
pub mod workload;

pub use dependencies::relate;
pub use health::{Health, explain, has_succeeded, is_observed};
pub use inventory::{Inventory, Tracked, by_name};
pub use kinds::{CLAIM, CRD, GroupKind};
pub use manifest::{Object, conceal_data};
pub use owner::{HELM_MANAGER, Marks, Owner, PREDECESSOR, RELEASE_NAME, STACK_LABEL, release_of};
pub use pointers::with_secrets_of;
pub use reference::{Meta, Reference};
pub use scaling::note_scaling;
