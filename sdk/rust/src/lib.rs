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
pub mod path;
mod plan;
mod provider;
mod resource;
pub mod rest;
pub mod schema;
pub mod typed;
mod value;

pub use call::{Call, Options, Purpose};
pub use error::{Error, Problem, Result};
#[doc(hidden)]
pub use export::Exported;
pub use outcome::{Existence, Finding, Member, Outcome, Progress, Reading, State};
pub use plan::{Action, Checked, Details, Difference, Loss, MemberChange};
pub use provider::{Provider, Target};
pub use resource::{Catalog, Lookup, Resource};
pub use serde_json::{self, Value as Json, json};
pub use value::Value;
