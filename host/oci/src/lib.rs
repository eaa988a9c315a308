//! The one client for OCI registries, which signs in as Docker does. It serves providers' requests
//! and fetches providers themselves.
//!
//! It does not use `oci-spec` (0.10), whose `Reference` fills in `latest` and calls a wrong
//! repository and a wrong tag alike "invalid reference format". The end-to-end test
//! `a_wrong_reference_says_what_is_wrong` requires that a missing version is refused, and that the
//! wrong part is named.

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
