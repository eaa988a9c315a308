//! Write an Isoform provider in Rust.
//!
//! Implement [`typed::Typed`] or [`Resource`] for each type, or declare it with [`rest`]. List the
//! types in a [`Catalog`], and pass that to [`export!`]. A provider whose types are not known in
//! advance implements [`Provider`] instead. The outside world is reached through [`host`].

#[doc(hidden)]
pub mod abi;
#[doc(hidden)]
#[rustfmt::skip]
#[allow(missing_docs, unsafe_code, unused, clippy::all, clippy::restriction, reason = "generated")]
pub mod bindings;
mod call;
mod error;
mod export;
pub mod host;
mod outcome;
mod plan;
mod provider;
mod resource;
pub mod rest;
pub mod schema;
pub mod typed;

pub use call::Call;
pub use error::{Error, Result};
#[doc(hidden)]
pub use export::Exported;
pub use isoform_protocol::{
    Action, CallOptions as Options, Inspection, Loss, Problem, Purpose, REDACTED, Value, Writer,
    path,
};
pub use outcome::{Existence, Finding, Member, Outcome, Progress, Reading, State};
pub use plan::{Checked, Details, Difference, MemberChange};
pub use provider::{Provider, Target};
pub use resource::{Catalog, Lookup, Resource};
pub use serde_json::{self, Value as Json, json};
