//! Providers from files and OCI registries.
//!
//! [`Sources::fetch`] gets a component for a person to look at, and [`Sources::accept`] records
//! their consent in `Isoform.lock`. A run uses [`Sources::declared`] and [`Sources::recorded`],
//! which give out nothing that was not accepted.

mod artifact;
mod cache;
mod component;
mod lock;
mod source;
mod sources;

pub use component::{Component, Pin};
pub use isoform_oci::{Digest, Reference};
pub use lock::LOCK_FILE;
pub use source::Source;
pub use sources::Sources;
