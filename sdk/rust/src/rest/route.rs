//! Path templates.

use super::plain;
use crate::Json;

/// The name in a template of what the API assigns.
pub(super) const ID: &str = "id";

/// Escapes text for one segment of a path, or one value of a query.
pub fn encode(text: &str) -> String {
    let byte = |byte: u8| match byte.is_ascii_alphanumeric() || b"-._~:@".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    text.bytes().map(byte).collect()
}

/// The names in braces.
pub(super) fn names(template: &str) -> impl Iterator<Item = &str> {
    template.split('{').skip(1).filter_map(|rest| rest.split('}').next())
}

/// Puts the escaped values in place of their names.
pub(super) fn fill(template: &str, values: &Json) -> String {
    names(template).fold(template.to_owned(), |filled, name| {
        filled.replace(&format!("{{{name}}}"), &encode(&plain(&values[name])))
    })
}

/// A value that would make a path lead somewhere else is no key.
pub(super) fn is_valid_key(key: &str) -> bool {
    !["", ".", ".."].contains(&key) && !key.contains('/')
}
