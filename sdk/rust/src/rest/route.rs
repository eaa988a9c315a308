//! Path templates, and the ids that are made of their values.

use super::{Error, Resource, Result, plain};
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

fn names(template: &str) -> impl Iterator<Item = &str> {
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

impl Resource {
    pub(super) fn keys(&self) -> impl Iterator<Item = &'static str> {
        names(self.path)
    }

    pub(super) fn is_key(&self, name: &str) -> bool {
        self.keys().any(|key| key == name)
    }

    pub(super) fn collection(&self) -> &'static str {
        self.path.rsplit_once('/').map_or("", |(collection, _)| collection)
    }

    /// Whether the path alone carries this input.
    pub(super) fn is_parent(&self, name: &str) -> bool {
        names(if self.part_of_parent { self.path } else { self.collection() })
            .any(|key| key == name)
    }

    pub(super) fn id_of(&self, keys: &Json) -> String {
        self.keys().map(|key| plain(&keys[key])).collect::<Vec<_>>().join("/")
    }

    /// Overwrites the last of `keys` with the parts of an id.
    pub(super) fn parse_id(&self, id: &str, keys: &mut Json) -> Result<()> {
        let (names, parts): (Vec<_>, Vec<_>) = (self.keys().collect(), id.split('/').collect());
        for (name, part) in names.iter().rev().zip(parts.iter().rev()) {
            keys[name] = (*part).into();
        }
        if parts.len() <= names.len() && names.iter().all(|name| is_valid_key(&plain(&keys[name])))
        {
            return Ok(());
        }
        let form = names.join("/").to_ascii_uppercase();
        Err(Error::new(format!("`{id}` is not an id of this type"))
            .help(format!("write it as {form}")))
    }
}
