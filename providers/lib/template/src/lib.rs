//! Go's `text/template` language as Helm configures it, with `include` and `tpl` built in.
//! Every other function, and every method, comes from a [`Host`].
//!
//! Nesting, work and output are bounded, so a runaway template gives an [`Error`].

mod ast;
mod error;
mod eval;
mod expression;
mod host;
mod limits;
mod literal;
mod output;
mod parse;
mod print;
mod secret;
pub mod text;
mod value;

pub use error::Error;
pub use eval::Templates;
pub use host::{Host, Site};
pub use limits::{Walk, check_length};
pub use literal::{parse_float, parse_int};
pub use value::{Field, List, ListType, Map, MapType, Result, Secret, Struct, Value};
