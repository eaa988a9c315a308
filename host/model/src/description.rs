//! What a provider says of itself: types, schemas and their marks.

mod secrets;

use std::borrow::Borrow;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use isoform_protocol::names::keyword;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::{Path, Step, Value};

/// The reply to `describe`, with the marks of its schemas found.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Description(isoform_protocol::Description<Schema>);

impl Deref for Description {
    type Target = isoform_protocol::Description<Schema>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Description {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// One resource or lookup type.
pub type TypeDescription = isoform_protocol::TypeDescription<Schema>;

/// A keyword that a schema puts on a property.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// Masked and stored encrypted.
    Secret,
    /// A change replaces the resource.
    Replace,
    /// An update leaves this output as it is.
    Stable,
    /// Never stored and never a difference.
    Ephemeral,
    /// A string here is not interpolated.
    Literal,
    /// Names files that the provider may reach.
    Path,
    /// Names an address that the provider may reach.
    Url,
    /// A command that the provider may run.
    Command,
    /// Kept from the provider, and added to its requests.
    Credential,
}

const KEYWORDS: [(&str, Mark); 9] = [
    (keyword::SECRET, Mark::Secret),
    (keyword::REPLACE, Mark::Replace),
    (keyword::STABLE, Mark::Stable),
    (keyword::EPHEMERAL, Mark::Ephemeral),
    (keyword::LITERAL, Mark::Literal),
    (keyword::PATH, Mark::Path),
    (keyword::URL, Mark::Url),
    (keyword::COMMAND, Mark::Command),
    (keyword::CREDENTIAL, Mark::Credential),
];

/// Bounds a search of a schema, since `$ref`s can make a small schema unfold without end.
pub(crate) const MOST_SUBSCHEMAS: usize = 20_000;

/// A JSON Schema, and the places that it marks.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Json", into = "Json")]
pub struct Schema {
    json: Arc<Json>,
    marks: Arc<[(Mark, Path)]>,
    has_secret: bool,
}

impl Schema {
    /// The schema itself.
    pub fn json(&self) -> &Json {
        &self.json
    }

    /// The patterns of the properties that bear `mark`.
    pub fn marked(&self, mark: Mark) -> impl Iterator<Item = &Path> {
        self.marks.iter().filter(move |(own, _)| *own == mark).map(|(_, path)| path)
    }

    /// Marks as secret the parts of `value` that are secrets, credentials or ephemeral.
    pub fn conceal(&self, value: &mut Value) {
        let secrets = if self.has_secret { secrets::paths(&self.json, value) } else { Vec::new() };
        let others = self.marked(Mark::Credential).chain(self.marked(Mark::Ephemeral));
        secrets.iter().chain(others).for_each(|path| value.conceal(path));
    }
}

impl Default for Schema {
    fn default() -> Self {
        Json::Object(serde_json::Map::new()).into()
    }
}

impl Borrow<Json> for Schema {
    fn borrow(&self) -> &Json {
        &self.json
    }
}

impl From<Schema> for Json {
    fn from(schema: Schema) -> Self {
        Arc::unwrap_or_clone(schema.json)
    }
}

impl From<Json> for Schema {
    fn from(json: Json) -> Self {
        let mut marks = Vec::new();
        // Breadth first, so that the bound cuts off only the depths of a recursive schema.
        let mut queue = std::collections::VecDeque::from([(Path::default(), &json)]);
        let mut budget = MOST_SUBSCHEMAS;
        while let Some((path, schema)) = queue.pop_front() {
            for (keyword, mark) in KEYWORDS {
                if schema[keyword] == true && !marks.contains(&(mark, path.clone())) {
                    marks.push((mark, path.clone()));
                }
            }
            if path.0.len() < 16 {
                let next = subschemas(&json, schema, &path).take(budget);
                queue.extend(next.inspect(|_| budget -= 1));
            }
        }
        Self { has_secret: secrets::has_secret(&json), json: Arc::new(json), marks: marks.into() }
    }
}

fn subschemas<'a>(
    root: &'a Json,
    schema: &'a Json,
    path: &Path,
) -> impl Iterator<Item = (Path, &'a Json)> {
    let properties = schema["properties"].as_object().into_iter().flatten();
    let each = ["items", "additionalProperties"].into_iter().filter_map(|key| schema.get(key));
    let branches = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array());
    let referred = schema["$ref"].as_str().and_then(|to| root.pointer(to.strip_prefix('#')?));
    properties
        .map(|(key, schema)| (path.join(Step::Key(key.clone())), schema))
        .chain(each.map(|schema| (path.join(Step::Any), schema)))
        .chain(branches.flatten().chain(referred).map(|schema| (path.clone(), schema)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn marks_are_found_through_lists_and_references() {
        let schema = Schema::from(json!({
            "properties": {"users": {"items": {"$ref": "#/$defs/user"}}},
            "$defs": {"user": {"properties": {"password": {"anyOf": [{"x-secret": true}]}}}},
        }));
        let found: Vec<_> = schema.marked(Mark::Secret).map(Path::to_string).collect();
        assert_eq!(found, ["users[*].password"]);
    }

    #[test]
    fn a_schema_that_refers_to_itself_ends() {
        let schema =
            Schema::from(json!({"x-secret": true, "anyOf": [{"$ref": "#"}, {"$ref": "#"}]}));
        assert_eq!(schema.marked(Mark::Secret).count(), 1);
    }
}
