//! YAML as kubectl and Helm read and write it: the YAML 1.1 dialect of go-yaml v2, seen through
//! JSON. `yes` is a boolean, `0755` is octal, keys become strings and the last repeated key wins.
//!
//! No published crate reads this dialect without panicking on some input, and a panic aborts a
//! component. Nesting and alias expansion are bounded.

mod doubts;
mod emit;
mod encoding;
mod error;
mod float;
mod outline;
mod parser;
mod resolve;
mod scalars;
mod scanner;
#[cfg(test)]
mod tests;

use serde_json::Value;

pub use doubts::{Doubt, doubts, remedy};
pub use emit::{to_pretty_string, to_string};
pub use encoding::decode;
pub use error::Error;
pub use outline::{Lines, line_of};
pub use parser::Document;
pub use resolve::format_float;
pub use scanner::MAX_DEPTH;

/// Reads the first document and, like Helm, ignores whatever follows it. Empty text is null.
pub fn parse(text: &str) -> Result<Value, Error> {
    let text = encoding::normalise(text)?;
    let first = parser::Parser::new(&text).document()?;
    Ok(first.map_or(Value::Null, |document| document.value))
}

/// Reads every document of a stream, the empty ones included.
pub fn parse_stream(text: &str) -> Result<Vec<Document>, Error> {
    let text = encoding::normalise(text)?;
    let mut parser = parser::Parser::new(&text);
    std::iter::from_fn(|| parser.document().transpose()).collect()
}
