//! What a provider says of itself: types, schemas and their marks.

mod secrets;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::grants::Grants;
use crate::{Path, Step, Value};

/// The reply to `describe`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Description {
    /// The usual prefix of its types.
    pub name: String,
    /// Its own version.
    pub version: String,
    /// A sentence for people.
    #[serde(default)]
    pub description: String,
    /// Its configuration.
    #[serde(default)]
    pub config: Schema,
    /// The types that it manages, by kind; `*` is every other kind.
    #[serde(default)]
    pub resources: BTreeMap<String, TypeDescription>,
    /// The types that it looks up, likewise.
    #[serde(default)]
    pub lookups: BTreeMap<String, TypeDescription>,
    /// Whether it can list what could be imported from a namespace.
    #[serde(default)]
    pub discovers: bool,
    /// Whether its `diff` says what a delete would do.
    #[serde(default)]
    pub plans_deletes: bool,
    /// Whether its writes fail for a field that keeps its old value, so that none is read back.
    #[serde(default)]
    pub verifies_writes: bool,
    /// What it asks to reach.
    #[serde(default)]
    pub grants: Grants,
}

impl TypeDescription {
    /// The inputs that are no outputs. A type that lists no outputs, or says that it has further
    /// ones, may have any input among them.
    pub fn input_only(&self) -> impl Iterator<Item = &str> {
        let outputs = self.outputs.json();
        let others = &outputs["additionalProperties"];
        let listed = outputs["properties"].as_object();
        let listed = listed.filter(|_| others.is_null() || *others == false);
        let inputs = self.inputs.json()["properties"].as_object().into_iter().flatten();
        let names = inputs.map(|(name, _)| name.as_str());
        names.filter(move |name| listed.is_some_and(|listed| !listed.contains_key(*name)))
    }
}

impl Description {
    /// The resource type of this kind.
    pub fn resource(&self, kind: &str) -> Option<&TypeDescription> {
        self.resources.get(kind).or_else(|| self.resources.get("*"))
    }

    /// The lookup type of this kind.
    pub fn lookup(&self, kind: &str) -> Option<&TypeDescription> {
        self.lookups.get(kind).or_else(|| self.lookups.get("*"))
    }

    /// Whether its resources live on a cluster.
    pub fn uses_cluster(&self) -> bool {
        self.grants.cluster.is_some()
    }
}

/// One resource or lookup type.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TypeDescription {
    /// A sentence for people.
    pub description: String,
    /// The version of the states that it writes.
    pub schema_version: u32,
    /// How long a write may take unless the user says otherwise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_seconds: Option<u64>,
    /// Deleting or replacing one loses data, so the user must name it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub holds_data: bool,
    /// No name identifies one, so what looks like a rename needs `movedFrom` or consent.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub guard_renames: bool,
    /// It returns the declared inputs with drift folded in. Otherwise the host does that.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub folds_drift: bool,
    /// Its properties.
    pub inputs: Schema,
    /// What expressions can read of it.
    pub outputs: Schema,
    /// The keys that mean nothing to this version.
    #[serde(flatten, skip_serializing)]
    pub unknown_keys: BTreeMap<String, Json>,
}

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
    ("x-secret", Mark::Secret),
    ("x-replace", Mark::Replace),
    ("x-stable", Mark::Stable),
    ("x-ephemeral", Mark::Ephemeral),
    ("x-literal", Mark::Literal),
    ("x-path", Mark::Path),
    ("x-url", Mark::Url),
    ("x-command", Mark::Command),
    ("x-credential", Mark::Credential),
];

/// Bounds the search for marks, since `$ref`s can make a small schema unfold without end.
const MOST_SUBSCHEMAS: usize = 20_000;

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
