//! The JSON that travels inside the provider interface, as types for the host and guests alike.
//! No I/O. `docs/provider-interface.md` has the rules.

pub mod defaults;
#[cfg(feature = "host")]
mod description;
mod details;
#[cfg(feature = "host")]
pub mod grants;
mod inspection;
pub mod json;
pub mod names;
mod options;
pub mod path;
mod subschema;
mod value;

#[cfg(feature = "host")]
pub use description::{Description, TypeDescription};
pub use details::{Action, Details, DetailsOf, KeyedProblem, Loss, Problem};
pub use inspection::{Inspection, Writer};
pub use options::{CallOptions, Purpose};
pub use subschema::Subschema;
pub use value::{REDACTED, Value};
