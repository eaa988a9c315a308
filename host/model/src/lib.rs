//! Addresses, marked values, records and the contracts between Isoform's parts. No I/O.
//!
//! The stack file becomes a [`program::Program`]; the engine walks it, calls
//! [`provider::Provider`]s found through a [`host::Host`], and appends to a [`state::Journal`].

mod address;
mod cluster;
pub mod config;
mod credentials;
pub mod description;
mod diagnostic;
pub mod formula;
pub mod grants;
pub mod host;
mod id;
pub mod pairing;
pub mod policy;
pub mod program;
pub mod provider;
pub mod record;
mod scrub;
pub mod state;
mod value;
mod violation;

pub use address::{Address, ResourceType};
pub use diagnostic::{Diagnostic, Severity, SourceFile, Span, closest};
pub use id::Id;
pub use isoform_protocol::REDACTED;
pub use isoform_protocol::path::{Path, PathError, Step};
pub use scrub::{Fragments, Scrubber, masked, printable};
pub use value::{MASK, Map, Value, Wire, WireError};
