//! Values that a schema supplies where the user wrote none.

use isoform_protocol::names::keyword;
use serde_json::Value as Json;

use crate::description::{MOST_SUBSCHEMAS, Schema};
use crate::{Path, Step};

/// What stands in for a property that the user left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fallback {
    /// The property.
    pub path: Path,
    /// The variables of its `x-env`, in order of preference.
    pub variables: Vec<String>,
    /// Its `default`, if that names a file, an address or a command, which the provider may then reach.
    pub default: Option<Json>,
    /// The JSON type that the variable's text stands for.
    pub kind: Option<String>,
}

impl Schema {
    /// The properties that have an `x-env`, or a default that widens what the provider may reach.
    /// Searches the schema each time.
    pub fn fallbacks(&self) -> Vec<Fallback> {
        let mut found = Vec::new();
        let mut pending = vec![(Path::default(), self.json())];
        for _ in 0..MOST_SUBSCHEMAS {
            let Some((path, node)) = pending.pop() else { break };
            let new = fallback(&path, node).filter(|new| !found.contains(new));
            found.extend(new);
            if path.0.len() == 8 {
                continue;
            }
            let target = node["$ref"].as_str().and_then(|to| to.strip_prefix('#'));
            let same = ["allOf", "anyOf", "oneOf"]
                .iter()
                .flat_map(|key| node[key].as_array().into_iter().flatten())
                .chain(target.and_then(|pointer| self.json().pointer(pointer)));
            pending.extend(same.map(|other| (path.clone(), other)));
            for (key, child) in node["properties"].as_object().into_iter().flatten() {
                pending.push((path.join(Step::Key(key.clone())), child));
            }
        }
        found.sort_by(|a, b| a.path.cmp(&b.path));
        found
    }
}

fn fallback(path: &Path, node: &Json) -> Option<Fallback> {
    let env = &node[keyword::ENV];
    let names = env.as_array().map_or(std::slice::from_ref(env), Vec::as_slice);
    let variables: Vec<_> = names.iter().filter_map(Json::as_str).map(str::to_owned).collect();
    let opens =
        [keyword::PATH, keyword::URL, keyword::COMMAND].iter().any(|mark| node[mark] == true);
    let default = Some(&node["default"]).filter(|value| opens && !value.is_null()).cloned();
    let kind = node["type"].as_str().or(node["type"][0].as_str()).map(str::to_owned);
    let stands_in = !path.0.is_empty() && (default.is_some() || !variables.is_empty());
    stands_in.then(|| Fallback { path: path.clone(), variables, default, kind })
}
