//! The functions that only a stored formula can call.

use super::call::{Function, deep};
use crate::expr::error::Error;
use crate::expr::values::as_text;

/// What `"${a}:${b}"` does in a stack file.
pub static TEXT: Function = deep("text(parts...)", |call| {
    let text = |part| as_text(part).ok_or_else(|| Error::expected("a part of text", "text", part));
    Ok(call.args.iter().map(text).collect::<Result<String, _>>()?.into())
});

pub static UNAVAILABLE: Function =
    deep("unavailable()", |_| Err(Error::data("this expression needs the stack file")));
