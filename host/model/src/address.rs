//! The names of resources and of their types.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// The absolute name of a resource, lookup or group: `api`, `shop/cache`, `dns[www]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Address(Arc<str>);

impl Address {
    /// The address with this printed form. The empty one is the stack itself.
    pub fn new(text: &str) -> Self {
        Self(text.into())
    }

    /// The address of `name` inside this component.
    pub fn child(&self, name: &str) -> Self {
        if self.0.is_empty() { Self::new(name) } else { Self(format!("{self}/{name}").into()) }
    }

    /// The address of one instance of a `forEach`.
    pub fn keyed(&self, key: &str) -> Self {
        let plain = |c: char| !c.is_control() && !c.is_whitespace() && !"[]\"".contains(c);
        if !key.is_empty() && key.chars().all(plain) {
            Self(format!("{self}[{key}]").into())
        } else {
            Self(format!("{self}[{}]", serde_json::Value::from(key)).into())
        }
    }

    /// Whether `other` is this address or lies inside it.
    pub fn contains(&self, other: &Self) -> bool {
        self.suffix_of(other).is_some()
    }

    /// This address once the part `from` that contains it is renamed `to`.
    pub fn rebased(&self, from: &Self, to: &Self) -> Option<Self> {
        from.suffix_of(self).map(|rest| Self(format!("{to}{rest}").into()))
    }

    /// Whether both come from one declaration, by other keys of its `forEach` or its components'.
    pub fn differs_only_in_keys(&self, other: &Self) -> bool {
        self != other && self.without_keys().eq(other.without_keys())
    }

    /// The components that it lies in and its own name, each with its key: `shop[eu]`, `db`.
    pub fn parts(&self) -> Vec<&str> {
        let ends = self.outside_keys().filter(|(_, c)| *c == '/').map(|(at, _)| at);
        let mut start = 0;
        let part = |end| &self.0[std::mem::replace(&mut start, end + 1)..end];
        ends.chain([self.0.len()]).map(part).collect()
    }

    fn without_keys(&self) -> impl Iterator<Item = char> {
        self.outside_keys().map(|(_, c)| c)
    }

    fn outside_keys(&self) -> impl Iterator<Item = (usize, char)> {
        let (mut in_key, mut quoted, mut escaped) = (false, false, false);
        self.0.char_indices().filter(move |&(_, c)| {
            match c {
                _ if escaped => escaped = false,
                '\\' if quoted => escaped = true,
                '"' => quoted = !quoted,
                '[' | ']' if !quoted => in_key = c == '[',
                _ => {}
            }
            !in_key
        })
    }

    /// The printed form.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether a stack file can give a resource, lookup or component this name.
    pub fn is_name(text: &str) -> bool {
        !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
    }

    fn suffix_of<'a>(&self, other: &'a Self) -> Option<&'a str> {
        let rest = other.0.strip_prefix(&*self.0)?;
        (rest.is_empty() || rest.starts_with(['/', '['])).then_some(rest)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A type as users write it, `provider:Kind`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ResourceType {
    /// The part before the colon.
    pub provider: Arc<str>,
    /// The part after it.
    pub kind: Arc<str>,
}

impl ResourceType {
    /// Splits `provider:Kind`; none if either part is missing.
    pub fn parse(text: &str) -> Option<Self> {
        let (provider, kind) = text.split_once(':')?;
        (!provider.is_empty() && !kind.is_empty())
            .then(|| Self { provider: provider.into(), kind: kind.into() })
    }
}

impl fmt::Display for ResourceType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.provider, self.kind)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn contains_only_whole_names() {
        let api = Address::new("api");
        assert!(api.contains(&api));
        assert!(api.contains(&api.child("db")));
        assert!(api.contains(&api.keyed("eu")));
        assert!(!api.contains(&Address::new("api2")));
    }

    #[test]
    fn keys_that_could_pass_for_structure_are_quoted() {
        assert_eq!(Address::new("a").keyed("x.y/z").as_str(), "a[x.y/z]");
        assert_eq!(Address::new("a").keyed("x]/b[y").as_str(), r#"a["x]/b[y"]"#);
    }

    #[test]
    fn instances_of_one_declaration_differ_only_in_keys() {
        let db = |key| Address::new("shop").keyed(key).child("db");
        assert!(db("eu").differs_only_in_keys(&db("a \"]/db")));
        for other in ["shop/db", "shop[eu]/db", "shop[us]/cache", "store[us]/db"] {
            assert!(!db("eu").differs_only_in_keys(&Address::new(other)), "{other}");
        }
    }

    #[test]
    fn rebasing_keeps_what_lies_inside() {
        let moved = Address::new("old[eu]/db").rebased(&Address::new("old"), &Address::new("new"));
        assert_eq!(moved, Some(Address::new("new[eu]/db")));
    }
}
