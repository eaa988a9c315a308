//! The author's file of examples.

use std::collections::BTreeMap;

use isoform_model::description::{Description, Schema, TypeDescription};
use isoform_model::{Diagnostic, Path, Value, closest};
use isoform_protocol::names::keyword::ENV;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::rule::Rule;
use crate::values::random_hex;

/// A configuration, and inputs for the types to test.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Examples {
    #[serde(default = "empty")]
    pub(crate) config: Json,
    #[serde(default)]
    pub(crate) resources: Vec<Resource>,
    #[serde(default)]
    pub(crate) lookups: Vec<Lookup>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Resource {
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(default = "empty")]
    pub inputs: Json,
    pub update: Option<Json>,
    pub replace: Option<Json>,
    /// Inputs to pass as secrets, besides those that the schema marks.
    #[serde(default)]
    secrets: Vec<String>,
    /// It has no object on a target that could be found or read.
    #[serde(default)]
    pub state_only: bool,
    /// It cannot be imported from an id alone.
    #[serde(default)]
    pub import_needs_inputs: bool,
    #[serde(default)]
    skip: BTreeMap<Rule, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Lookup {
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(default = "empty")]
    pub inputs: Json,
    #[serde(default = "empty")]
    pub outputs: Json,
}

fn empty() -> Json {
    json!({})
}

impl Examples {
    /// Reads YAML, and replaces `${env.NAME}` and `${run}` in its strings. `file` is for messages.
    pub fn parse(
        file: &str,
        text: &str,
        variables: &BTreeMap<String, String>,
    ) -> Result<Self, Diagnostic> {
        let wrong = |why: String| Diagnostic::mistake(format!("{file}: {why}"));
        let options = serde_saphyr::options! { with_snippet: false };
        let parsed = serde_saphyr::from_str_with_options(text, options);
        let mut examples: Self = parsed.map_err(|error| wrong(error.to_string()))?;
        if examples.resources.is_empty() && examples.lookups.is_empty() {
            return Err(wrong("it lists no `resources` and no `lookups`".into()));
        }
        let run = random_hex(8);
        let resources = examples.resources.iter_mut().flat_map(|example| {
            [&mut example.inputs].into_iter().chain(&mut example.update).chain(&mut example.replace)
        });
        let lookups = examples.lookups.iter_mut().flat_map(|e| [&mut e.inputs, &mut e.outputs]);
        for json in resources.chain(lookups).chain([&mut examples.config]) {
            fill(json, &run, variables).map_err(wrong)?;
        }
        Ok(examples)
    }

    /// The provider's types that no example is of.
    pub fn untested<'a>(&self, provider: &'a Description) -> Vec<&'a str> {
        let resources =
            provider.resources.keys().filter(|k| !self.resources.iter().any(|e| e.kind == **k));
        let lookups =
            provider.lookups.keys().filter(|k| !self.lookups.iter().any(|e| e.kind == **k));
        resources.chain(lookups).map(String::as_str).filter(|kind| *kind != "*").collect()
    }

    /// Finds the file's own mistakes, so that none is blamed on the provider.
    pub(crate) fn verify(&self, provider: &Description) -> Result<(), Vec<Diagnostic>> {
        let mut mistakes = schema_errors("the config", &provider.config, &self.config);
        for example in &self.resources {
            match provider.resource(&example.kind) {
                Some(described) => mistakes.extend(example.mistakes(&described.inputs)),
                None => mistakes.push(no_type("resource", &example.kind, &provider.resources)),
            }
        }
        for Lookup { kind, inputs, .. } in &self.lookups {
            let what = format!("`inputs` of {kind}");
            match provider.lookup(kind) {
                Some(described) => mistakes.extend(schema_errors(&what, &described.inputs, inputs)),
                None => mistakes.push(no_type("lookup", kind, &provider.lookups)),
            }
        }
        if mistakes.is_empty() { Ok(()) } else { Err(mistakes) }
    }
}

impl Resource {
    fn mistakes(&self, schema: &Schema) -> Vec<Diagnostic> {
        let (kind, inputs) = (&self.kind, Value::from(self.inputs.clone()));
        let mut mistakes = schema_errors(&format!("`inputs` of {kind}"), schema, &self.inputs);
        for (key, patch) in [("update", &self.update), ("replace", &self.replace)] {
            let Some(patch) = patch else { continue };
            let (what, changed) = (format!("`{key}` of {kind}"), self.patched(patch));
            mistakes.extend(schema_errors(&what, schema, &changed));
            if changed == self.inputs {
                mistakes.push(Diagnostic::mistake(format!("{what} changes nothing")));
            }
        }
        for path in &self.secrets {
            if !path.parse().is_ok_and(|path: Path| inputs.get(&path).is_some()) {
                let message = format!("`secrets` of {kind}: there is no input `{path}`");
                mistakes.push(Diagnostic::mistake(message));
            }
        }
        for rule in [Rule::Check, Rule::Create, Rule::Delete] {
            if self.skip.contains_key(&rule) {
                mistakes.push(Diagnostic::mistake(format!("{kind} cannot skip the rule `{rule}`")));
            }
        }
        mistakes
    }

    /// Why `rule` is not to be tried, if it is not.
    pub fn skip_reason(&self, rule: Rule) -> Option<&str> {
        let needs_object = matches!(rule, Rule::Find | Rule::Import | Rule::Drift);
        let implied = (self.state_only && needs_object).then_some("it exists only in the state");
        self.skip.get(&rule).map(String::as_str).or(implied)
    }

    /// The inputs after a JSON merge patch.
    pub fn patched(&self, patch: &Json) -> Json {
        let mut inputs = self.inputs.clone();
        merge(&mut inputs, patch);
        inputs
    }

    pub fn secret_paths(&self) -> impl Iterator<Item = Path> {
        self.secrets.iter().filter_map(|path| path.parse().ok())
    }
}

fn merge(target: &mut Json, patch: &Json) {
    let (Some(fields), Some(changes)) = (target.as_object_mut(), patch.as_object()) else {
        return *target = patch.clone();
    };
    for (key, change) in changes {
        if change.is_null() {
            fields.remove(key);
        } else {
            merge(fields.entry(key.clone()).or_insert(Json::Null), change);
        }
    }
}

fn fill(json: &mut Json, run: &str, variables: &BTreeMap<String, String>) -> Result<(), String> {
    match json {
        Json::Array(items) => items.iter_mut().try_for_each(|item| fill(item, run, variables)),
        Json::Object(fields) => fields.values_mut().try_for_each(|one| fill(one, run, variables)),
        Json::String(text) => {
            let named = text.replace("${run}", run);
            let mut rest = named.as_str();
            text.clear();
            while let Some((before, after)) = rest.split_once("${env.") {
                let (name, after) = after.split_once('}').ok_or("a `${env.` lacks its `}`")?;
                let value = variables.get(name).ok_or(format!("the variable {name} is not set"))?;
                text.extend([before, value.as_str()]);
                rest = after;
            }
            text.push_str(rest);
            Ok(())
        }
        _ => Ok(()),
    }
}

fn schema_errors(what: &str, schema: &Schema, json: &Json) -> Vec<Diagnostic> {
    let mut schema = schema.json().clone();
    // The host fills these in from the environment.
    let described = schema["properties"].clone();
    if let Some(Json::Array(required)) = schema.get_mut("required") {
        required.retain(|key| described[key.as_str().unwrap_or_default()].get(ENV).is_none());
    }
    let validator = match jsonschema::validator_for(&schema) {
        Ok(validator) => validator,
        Err(why) => return vec![Diagnostic::error(format!("the schema for {what} is bad: {why}"))],
    };
    let explain = |error: jsonschema::ValidationError<'_>| {
        let path = Path::from_pointer(error.instance_path().as_str());
        let subject = if path.0.is_empty() { "it".into() } else { format!("`{path}`") };
        let why = error.masked_with(&subject).to_string();
        Diagnostic::mistake(format!("in the examples, {what} does not fit its schema: {why}"))
    };
    validator.iter_errors(json).map(explain).collect()
}

fn no_type(noun: &str, kind: &str, types: &BTreeMap<String, TypeDescription>) -> Diagnostic {
    let help = match closest(kind, types.keys().map(String::as_str)) {
        Some(near) => &format!("did you mean `{near}`?"),
        None => "write the kind without the provider's name; `isoform provider inspect` lists them",
    };
    Diagnostic::mistake(format!("the provider has no {noun} type `{kind}`")).with_help(help)
}
