//! Mistakes that show without a cluster.

use isoform_sdk::{Json, Problem, Result, path};

use crate::object::decode;
use crate::{Object, entries, items, kinds, text};

const MOST_DATA: usize = 1 << 20;
const MOST_ANNOTATIONS: usize = 256 << 10;
/// JSON is read to a depth of 128, and lists, `managedFields` and the state each add a few levels.
const MOST_LEVELS: usize = 110;

impl Object {
    /// Checks names, the types of metadata and data, and sizes. Unknowns pass.
    pub fn validate(&self) -> Result<()> {
        let mut problems = Vec::new();
        self.check_depth()?;
        self.check_names(&mut problems);
        self.check_strings("metadata.labels", &mut problems);
        if self.check_strings("metadata.annotations", &mut problems) > MOST_ANNOTATIONS {
            let problem = Problem::new("the annotations are larger than the limit of 256 KiB");
            problems.push(problem.at("metadata.annotations"));
        }
        if kinds::holds_config(self.reference().group_kind()) {
            let fields = ["data", "stringData", "binaryData"].into_iter();
            if fields.map(|field| self.check_strings(field, &mut problems)).sum::<usize>()
                > MOST_DATA
            {
                problems
                    .push(Problem::new("the data is larger than the limit of 1 MiB").at("data"));
            }
        }
        if problems.is_empty() { Ok(()) } else { Err(self.blame(problems)) }
    }

    pub(crate) fn check_depth(&self) -> Result<()> {
        fn depth(json: &Json) -> usize {
            let parts = entries(json).map(|(_, part)| part).chain(items(json));
            parts.map(|part| depth(part) + 1).max().unwrap_or_default()
        }
        if depth(&self.manifest.json) <= MOST_LEVELS {
            return Ok(());
        }
        let message = format!("it is nested deeper than the limit of {MOST_LEVELS} levels");
        Err(self.blame(Problem::new(message)))
    }

    /// Checks a Secret's `stringData`, which is sent as `data` and so never seen by the server.
    pub fn validate_string_data(&self) -> Result<()> {
        let mut problems = Vec::new();
        if self.reference().group_kind() == ("", "Secret") {
            self.check_strings("stringData", &mut problems);
        }
        if problems.is_empty() { Ok(()) } else { Err(self.blame(problems)) }
    }

    fn check_names(&self, problems: &mut Vec<Problem>) {
        let reference = self.reference();
        let own = reference.group_kind();
        for (field, kind) in [("name", own), ("namespace", ("", "Namespace"))] {
            let (pointer, place) = (format!("/metadata/{field}"), format!("metadata.{field}"));
            let (name, longest) = (self.manifest.get(&pointer), kinds::longest_name(kind));
            let fault = if name.is_null() {
                continue;
            } else if self.manifest.has_secret(&pointer) {
                let problem =
                    Problem::new(format!("{place} is secret, but names are always shown"));
                let help = "`env.*` is always secret: read a plain setting through `config`";
                problems.push(problem.at(place).help(help));
                continue;
            } else if !name.is_string() {
                "must be a string".to_owned()
            } else if text(name).len() > longest {
                format!("is longer than the {longest} characters that a {} allows", kind.1)
            } else if let Some(rule) = broken_rule(kind, text(name)) {
                format!("`{}` {rule}", text(name))
            } else {
                continue;
            };
            problems.push(Problem::new(format!("{place} {fault}")).at(place));
        }
    }

    /// Checks a map of strings, and returns its size.
    fn check_strings(&self, field: &str, problems: &mut Vec<Problem>) -> usize {
        let map = self.manifest.get(&format!("/{}", field.replace('.', "/")));
        if !map.is_null() && !map.is_object() {
            problems.push(Problem::new(format!("{field} must be a map")).at(field));
        }
        let secret = self.manifest.json["kind"] == "Secret";
        let encoded = field == "binaryData" || (field == "data" && secret);
        let advice = match self.origin {
            Some(_) => "put it in quotes",
            None => "quote it, or convert it with `string(...)`",
        };
        let mut size = 0;
        for (key, value) in entries(map) {
            let (fault, help) = match value {
                Json::Null => continue,
                Json::String(value) => {
                    let length = if encoded {
                        decode(value).map(|bytes| bytes.len())
                    } else {
                        Some(value.len())
                    };
                    if let Some(length) = length {
                        size += length;
                        continue;
                    }
                    let plain = if secret { "stringData" } else { "data" };
                    ("is not base64", format!("plain text goes in `{plain}`"))
                }
                Json::Bool(_) => ("must be a string, not a boolean", advice.to_owned()),
                Json::Number(_) => ("must be a string, not a number", advice.to_owned()),
                _ => ("must be a string", advice.to_owned()),
            };
            let place = path::field(field, key);
            problems.push(Problem::new(format!("{place} {fault}")).at(place).help(help));
        }
        size
    }
}

fn broken_rule(kind: kinds::GroupKind, name: &str) -> Option<&'static str> {
    let label = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    let ragged = name.starts_with(['-', '.']) || name.ends_with(['-', '.']);
    match kind {
        ("", "Namespace" | "Service") if ragged || !name.chars().all(label) => {
            Some("may hold only lower-case letters, digits and inner hyphens")
        }
        ("", "Service") if name.starts_with(|c: char| c.is_ascii_digit()) => {
            Some("must start with a letter")
        }
        ("" | "apps" | "batch", _) if ragged || !name.chars().all(|c| label(c) || c == '.') => {
            Some("may hold only lower-case letters, digits, and inner hyphens and dots")
        }
        _ if name.contains(['/', '%']) || matches!(name, "." | "..") => {
            Some("may not hold `/` or `%`, nor be `.` or `..`")
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use isoform_sdk::{Value, json};

    use super::*;

    fn faults(kind: &str, pointer: &str, value: impl Into<Value>) -> Vec<String> {
        let mut manifest = Value::from(json!({"apiVersion": "v1", "kind": kind}));
        manifest.set(pointer, value);
        let problems = Object::new(manifest, None).validate().err().map(|error| error.problems);
        problems.into_iter().flatten().filter_map(|problem| problem.path).collect()
    }

    #[test]
    fn mistakes_are_found_with_their_paths() {
        for (kind, name) in [("Service", "a.b"), ("Service", "1a"), ("ConfigMap", "A")] {
            assert_eq!(faults(kind, "/metadata/name", json!(name)), ["metadata.name"], "{name}");
        }
        assert_eq!(faults("Service", "/metadata/name", json!("a".repeat(64))), ["metadata.name"]);
        assert_eq!(
            faults("Pod", "/metadata/namespace", Value::secret("a")),
            ["metadata.namespace"]
        );
        assert_eq!(faults("ConfigMap", "/data/a.ini", json!(1)), ["data['a.ini']"]);
        assert_eq!(faults("Secret", "/data/a", json!("plain!")), ["data.a"]);
        assert_eq!(faults("Secret", "/stringData/a", json!("x".repeat(MOST_DATA + 1))), ["data"]);
    }

    #[test]
    fn unknowns_and_wrapped_base64_pass() {
        assert!(faults("Service", "/metadata/name", Value::unknown()).is_empty());
        assert!(faults("Secret", "/data/a", json!("eHh4\neA==\n")).is_empty());
    }
}
