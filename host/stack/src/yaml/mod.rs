//! YAML as a tree that remembers where each part was written.

mod node;
mod parse;
mod scalar;
mod syntax_error;

pub use node::{Entry, Kind, Node};
pub use parse::{decode, parse, recover};
pub use scalar::Scalar;
