//! Mistakes that show without a cluster.

use isoform_sdk::{Json, Problem, Result, path};

use super::{GroupKind, Meta, Object, kinds, values};
use crate::{entries, items, text};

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
        if kinds::holds_config(self.group_kind()) {
            let fields = ["data", "stringData", "binaryData"].into_iter();
            let size: usize = fields.map(|field| self.check_strings(field, &mut problems)).sum();
            let problem = || Problem::new("the data is larger than the limit of 1 MiB").at("data");
            problems.extend((size > MOST_DATA).then(problem));
        }
        if problems.is_empty() { Ok(()) } else { Err(self.locate_all(problems)) }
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
        Err(self.locate_all(Problem::new(message)))
    }

    /// Checks a Secret's `stringData`, which is sent as `data` and so never seen by the server.
    pub fn validate_string_data(&self) -> Result<()> {
        let mut problems = Vec::new();
        if self.group_kind() == ("", "Secret") {
            self.check_strings("stringData", &mut problems);
        }
        if problems.is_empty() { Ok(()) } else { Err(self.locate_all(problems)) }
    }

    fn check_names(&self, problems: &mut Vec<Problem>) {
        for (field, kind) in [("name", self.group_kind()), ("namespace", ("", "Namespace"))] {
            let (pointer, place) = (format!("/metadata/{field}"), format!("metadata.{field}"));
            let (name, longest) = (self.manifest.get(&pointer), kinds::longest_name(kind));
            let fault = if name.is_null() {
                continue;
            } else if self.manifest.has_secret(&pointer) {
                let message = format!("{place} is secret, but names are always shown");
                let help = "`env.*` is always secret: read a plain setting through `config`";
                problems.push(Problem::new(message).at(place).help(help));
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
                Json::String(value) if !encoded => {
                    size += value.len();
                    continue;
                }
                Json::String(value) if let Some(bytes) = values::decode(value) => {
                    size += bytes.len();
                    continue;
                }
                Json::String(_) if secret => ("is not base64", "plain text goes in `stringData`"),
                Json::String(_) => ("is not base64", "plain text goes in `data`"),
                Json::Bool(_) => ("must be a string, not a boolean", advice),
                Json::Number(_) => ("must be a string, not a number", advice),
                _ => ("must be a string", advice),
            };
            let place = path::field(field, key);
            problems.push(Problem::new(format!("{place} {fault}")).at(place).help(help));
        }
        size
    }
}

fn broken_rule(kind: GroupKind, name: &str) -> Option<&'static str> {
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
        let plain = |text: &str| Value::from(json!(text));
        for (kind, pointer, value, path) in [
            ("Service", "/metadata/name", plain("a.b"), "metadata.name"),
            ("Service", "/metadata/name", plain("1a"), "metadata.name"),
            ("ConfigMap", "/metadata/name", plain("A"), "metadata.name"),
            ("Service", "/metadata/name", plain(&"a".repeat(64)), "metadata.name"),
            ("Pod", "/metadata/namespace", Value::secret("a"), "metadata.namespace"),
            ("ConfigMap", "/data/a.ini", json!(1).into(), "data['a.ini']"),
            ("Secret", "/data/a", plain("plain!"), "data.a"),
            ("Secret", "/stringData/a", plain(&"x".repeat(MOST_DATA + 1)), "data"),
        ] {
            assert_eq!(faults(kind, pointer, value), [path], "{kind} {pointer}");
        }
    }

    #[test]
    fn unknowns_and_wrapped_base64_pass() {
        assert!(faults("Service", "/metadata/name", Value::unknown()).is_empty());
        assert!(faults("Secret", "/data/a", json!("eHh4\neA==\n")).is_empty());
    }
}
