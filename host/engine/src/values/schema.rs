//! Checking properties against a provider's JSON Schema, in the user's terms.

use isoform_model::description::Schema;
use isoform_model::provider::Problem;
use isoform_model::{Path, Step, Value, closest};
use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;
use serde_json::Value as Json;

/// A compiled schema.
pub(crate) struct Validator {
    schema: Schema,
    compiled: jsonschema::Validator,
}

impl Validator {
    pub(crate) fn new(schema: &Schema) -> Result<Self, String> {
        let compiled = jsonschema::validator_for(schema.json()).map_err(|e| e.to_string())?;
        Ok(Self { schema: schema.clone(), compiled })
    }

    /// What is wrong with the known parts of `value`.
    pub(crate) fn problems(&self, value: &Value) -> Vec<Problem> {
        let json = value.to_json();
        self.compiled.iter_errors(&json).flat_map(|error| self.explain(&error, value)).collect()
    }

    fn explain(&self, error: &ValidationError<'_>, root: &Value) -> Vec<Problem> {
        let pointer = Path::from_pointer(error.instance_path().as_str());
        let path = root.expand(&pointer).pop().unwrap_or(pointer);
        let part = root.get(&path).unwrap_or_default();
        let subject = if path.0.is_empty() { "the value".to_owned() } else { format!("`{path}`") };
        let problem = |path: &Path, message: String, help: Option<String>| Problem {
            message,
            path: (!path.0.is_empty()).then(|| path.to_string()),
            help,
        };
        match error.kind() {
            Kind::AdditionalProperties { unexpected }
            | Kind::UnevaluatedProperties { unexpected } => {
                let known = self.siblings(error).map(|map| map.keys().map(String::as_str));
                let known: Vec<&str> = known.into_iter().flatten().collect();
                let unknown = |key: &String| {
                    let path = path.join(Step::Key(key.clone()));
                    problem(&path, format!("unknown property `{path}`"), suggest(key, &known))
                };
                unexpected.iter().map(unknown).collect()
            }
            Kind::Required { property } => {
                let key = property.as_str().unwrap_or_default();
                let schema = self.siblings(error).and_then(|map| map.get(key));
                // The host fills such a property in, and names the variable if it is not set.
                let from_environment = schema.is_some_and(|schema| schema.get("x-env").is_some());
                if from_environment || part.as_map().is_some_and(|map| map.is_open()) {
                    return Vec::new();
                }
                let message = format!("missing property `{}`", path.join(Step::Key(key.into())));
                let help = schema.and_then(|schema| schema["description"].as_str());
                vec![problem(&path, message, help.map(str::to_owned))]
            }
            _ if part.has_unknown() || part.has_redacted() => Vec::new(),
            Kind::Enum { options } => {
                let options = options.as_array().into_iter().flatten();
                let words: Vec<String> =
                    options.map(|o| o.as_str().map_or_else(|| o.to_string(), Into::into)).collect();
                let words: Vec<&str> = words.iter().map(String::as_str).collect();
                let typed = part.as_str().filter(|_| !part.is_secret()).unwrap_or_default();
                vec![problem(&path, format!("{subject} cannot be {part}"), suggest(typed, &words))]
            }
            Kind::Type { .. } => {
                let message = format!("{}, but {}", error.masked_with(&subject), part.kind());
                let scalar = matches!(part.unwrapped(), Value::Number(_) | Value::Bool(_));
                let help = (scalar && message.contains("\"string\"")).then(|| "quote it".into());
                vec![problem(&path, message, help)]
            }
            Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
                // If just one alternative is of the right type, that is the one that was meant.
                let wrong_type = |inner: &ValidationError<'_>| {
                    matches!(inner.kind(), Kind::Type { .. })
                        && inner.instance_path() == error.instance_path()
                };
                let mut meant = context.iter().filter(|errors| !errors.iter().any(wrong_type));
                match (meant.next(), meant.next()) {
                    (Some(only), None) => only.iter().flat_map(|e| self.explain(e, root)).collect(),
                    _ => vec![problem(&path, format!("{subject} has none of its forms"), None)],
                }
            }
            // A pattern or a bound says little by itself.
            _ => {
                let help = self.beside(error, "description").and_then(Json::as_str);
                vec![problem(&path, error.masked_with(&subject).to_string(), help.map(Into::into))]
            }
        }
    }

    /// Another keyword of the schema in which one failed.
    fn beside(&self, error: &ValidationError<'_>, keyword: &str) -> Option<&Json> {
        let (parent, _) = error.schema_path().as_str().rsplit_once('/')?;
        self.schema.json().pointer(parent)?.get(keyword)
    }

    fn siblings(&self, error: &ValidationError<'_>) -> Option<&serde_json::Map<String, Json>> {
        self.beside(error, "properties")?.as_object()
    }
}

fn suggest(word: &str, known: &[&str]) -> Option<String> {
    match closest(word, known.iter().copied()) {
        Some(near) => Some(format!("did you mean `{near}`?")),
        None if known.is_empty() => None,
        None => Some(format!("expected one of: {}", known.join(", "))),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn messages(value: &Value) -> Vec<String> {
        let schema = json!({
            "type": "object", "additionalProperties": false, "required": ["name"],
            "properties": {
                "name": {"type": "string", "pattern": "^[a-z]+$", "description": "Lower case."},
                "size": {"enum": ["small", "large"]},
                "rules": {"items": {"anyOf": [{"type": "string"}, {"$ref": "#/$defs/rule"}]}},
            },
            "$defs": {"rule": {
                "type": "object", "additionalProperties": false, "properties": {"port": {}},
            }},
        });
        let problems = Validator::new(&schema.into()).unwrap().problems(value);
        let line = |p: Problem| format!("{} ({})", p.message, p.help.unwrap_or_default());
        let mut lines: Vec<_> = problems.into_iter().map(line).collect();
        lines.sort();
        lines
    }

    #[test]
    fn every_mistake_comes_with_its_likely_fix() {
        let value = json!({"nmae": "a", "size": "smal", "rules": [{"prot": 1}]}).into();
        assert_eq!(
            messages(&value),
            [
                "`size` cannot be \"smal\" (did you mean `small`?)",
                "missing property `name` (Lower case.)",
                "unknown property `nmae` (did you mean `name`?)",
                "unknown property `rules[0].prot` (did you mean `port`?)",
            ]
        );
        assert_eq!(
            messages(&json!({"name": 1}).into()),
            ["`name` is not of type \"string\", but a number (quote it)"]
        );
        assert_eq!(
            messages(&json!({"name": "A"}).into()),
            ["`name` does not match \"^[a-z]+$\" (Lower case.)"]
        );
    }

    #[test]
    fn unknowns_pass_and_their_siblings_are_checked() {
        let mut value: Value = json!({"name": null, "sise": 1}).into();
        value.set(&"name".parse().unwrap(), Value::Unknown);
        assert_eq!(messages(&value), ["unknown property `sise` (did you mean `size`?)"]);
    }

    #[test]
    fn secrets_are_not_quoted() {
        let value = Value::from(json!({"name": "Hunter2", "size": "hunter2"})).secret();
        let messages = messages(&value);
        assert_eq!(messages.len(), 2);
        assert!(!messages.concat().contains("unter2"), "{messages:?}");
    }
}
