//! The one client for OCI registries, which signs in as Docker does. It serves providers' requests
//! and fetches providers themselves.
//!
//! It does not use `oci-spec`, which would add 14 crates to the build, and whose `Reference` fills
//! in `latest`, takes no IPv6 host and does not say which part of a reference is wrong.

mod address;
mod digest;
mod docker;
mod reference;
mod registry;
mod repository;
mod token;

pub use address::RegistryAddress;
pub use digest::Digest;
pub use docker::Login;
pub use reference::Reference;
pub use registry::{Registries, Registry};
pub use repository::{MANIFEST_TYPE, Repository};
