//! Go's `text/template` language as Helm configures it, with `include` and `tpl` built in.
//! Every other function, and every method, comes from a [`Host`].
//!
//! Nesting, work and output are bounded, so a runaway template gives an [`Error`].

mod ast;
mod error;
mod eval;
mod expression;
mod literal;
mod output;
mod parse;
mod print;
mod secret;
mod site;
pub mod text;
mod value;

pub use error::{Error, Location};
pub use eval::{Host, Templates};
pub use literal::{parse_float, parse_int};
pub use secret::Secret;
pub use site::Site;
pub use value::{Entries, Field, List, ListType, Map, MapType, Struct, Value, Walk};

/// The most bytes that one string or one template's output may hold.
pub const MAX_TEXT: usize = 64 << 20;

/// Refuses a string of this length if it is over [`MAX_TEXT`].
pub fn check_length(bytes: usize) -> Result<(), String> {
    if bytes > MAX_TEXT {
        return Err(format!("the text would be longer than {} MiB", MAX_TEXT >> 20));
    }
    Ok(())
}
