//! Walking a JSON Schema alongside a value.

use serde_json::Value as Json;

use crate::json::{items, keys};

/// All the schemas that apply at one place of a value: those that its parent names, and those that
/// they take in by `$ref`, `allOf`, `anyOf` and `oneOf`.
pub struct Subschema<'a> {
    root: &'a Json,
    branches: Vec<&'a Json>,
    matches: fn(&str, &str) -> bool,
}

impl<'a> Subschema<'a> {
    /// The schemas of the whole value. They ignore `patternProperties`, since a guest has no room
    /// for regular expressions.
    pub fn root(root: &'a Json) -> Self {
        Self { root, branches: Vec::new(), matches: |_, _| false }.with_branches(vec![root])
    }

    /// Heeds `patternProperties`, by a function that says whether a pattern matches a key.
    #[must_use]
    pub fn matching(self, matches: fn(&str, &str) -> bool) -> Self {
        Self { matches, ..self }
    }

    fn with_branches(&self, mut found: Vec<&'a Json>) -> Self {
        let (mut branches, mut next) = (Vec::<&Json>::new(), 0);
        while let Some(&schema) = found.get(next) {
            next += 1;
            // Taking each once ends the walk through a schema that refers to itself.
            if schema.is_object() && !branches.iter().any(|seen| std::ptr::eq(*seen, schema)) {
                branches.push(schema);
                found.extend(schema["$ref"].as_str().and_then(|to| self.resolve(to)));
                for keyword in ["allOf", "anyOf", "oneOf"] {
                    found.extend(items(&schema[keyword]));
                }
            }
        }
        Self { branches, ..*self }
    }

    /// What a reference like `#/$defs/a%20b` leads to.
    fn resolve(&self, reference: &str) -> Option<&'a Json> {
        let (mut rest, mut pointer) = (reference.strip_prefix('#')?.as_bytes(), Vec::new());
        while let [first, after @ ..] = rest {
            let digit = |index: usize| char::from(*after.get(index)?).to_digit(16);
            let (byte, length) = match (first, digit(0), digit(1)) {
                (b'%', Some(high), Some(low)) => ((high * 16 + low) as u8, 3),
                _ => (*first, 1),
            };
            pointer.push(byte);
            rest = &rest[length..];
        }
        self.root.pointer(str::from_utf8(&pointer).ok()?)
    }

    /// Whether no schema applies.
    pub fn is_empty(&self) -> bool {
        self.branches.is_empty()
    }

    /// The value of a keyword in each schema that has it.
    pub fn keyword(&self, name: &str) -> impl Iterator<Item = &'a Json> {
        self.branches.iter().filter_map(move |schema| schema.get(name))
    }

    /// The keys that the schemas list as `properties`.
    pub fn properties(&self) -> impl Iterator<Item = &'a str> {
        self.keyword("properties").flat_map(keys)
    }

    /// The first value of a keyword that takes a boolean.
    pub fn flag(&self, name: &str) -> Option<bool> {
        self.keyword(name).find_map(Json::as_bool)
    }

    /// The schemas under a keyword such as `items`.
    pub fn child(&self, name: &str) -> Self {
        self.with_branches(self.keyword(name).collect())
    }

    /// The schemas of a key, if any lists it among its `properties`.
    pub fn property(&self, key: &str) -> Option<Self> {
        let found: Vec<_> = self.keyword("properties").filter_map(|all| all.get(key)).collect();
        (!found.is_empty()).then(|| self.with_branches(found))
    }

    /// The schemas of an object's entry.
    pub fn entry(&self, key: &str) -> Self {
        let mut found = Vec::new();
        for schema in &self.branches {
            let (patterns, before) = (&schema["patternProperties"], found.len());
            found.extend(schema["properties"].get(key));
            for pattern in keys(patterns).filter(|pattern| (self.matches)(pattern, key)) {
                found.push(&patterns[pattern]);
            }
            if found.len() == before {
                found.push(&schema["additionalProperties"]);
            }
        }
        self.with_branches(found)
    }

    /// The schemas of a list's item.
    pub fn item(&self, index: usize) -> Self {
        let of = |schema: &&'a Json| schema["prefixItems"].get(index).unwrap_or(&schema["items"]);
        self.with_branches(self.branches.iter().map(of).collect())
    }
}
