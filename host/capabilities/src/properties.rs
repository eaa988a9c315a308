//! The properties that grant access or hold credentials.

use std::collections::HashMap;

use isoform_model::description::{Description, Mark, Schema, TypeDescription};
use isoform_model::grants::{Auth, Fallback};
use isoform_model::{Path, Step, Value};
use isoform_system::Settings;

use crate::http::address::{Address, DEFAULT_REGION};

/// What sort of call it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// A data source. It may not write.
    Lookup,
    /// Any other call that may not write.
    Read,
    /// `create`, `update`, `delete` or `advance`.
    Write,
}

/// A provider's description, with its grants checked.
#[derive(Default)]
pub struct Manifest {
    pub(crate) description: Description,
    /// Tells this provider's cached blobs from those of any other, whatever it calls itself.
    pub(crate) digest: String,
    pub(crate) config: Properties,
    resources: HashMap<String, Properties>,
    lookups: HashMap<String, Properties>,
    none: Properties,
}

/// One schema, with what stands in for the properties that are left out.
#[derive(Clone, Default)]
pub(crate) struct Properties {
    pub schema: Schema,
    pub fallbacks: std::sync::Arc<[Fallback]>,
}

impl Manifest {
    /// Fails, saying why, if a grant makes no sense. `digest` is the component's, in hex.
    pub fn new(description: Description, digest: String) -> Result<Self, String> {
        for grant in &description.grants.http {
            let signed_with = grant.auth.iter().flat_map(Auth::properties);
            for property in signed_with.chain(grant.property.as_deref()) {
                property.parse::<Path>().map_err(|error| format!("in an `http` grant, {error}"))?;
            }
            match &grant.url {
                None if grant.property.is_none() => {
                    return Err("an `http` grant has neither `url` nor `property`".into());
                }
                // With a user name, `https://bank.example@other.example` would mislead consent.
                Some(url)
                    if url.contains(['@', '\\'])
                        || Address::own(grant, DEFAULT_REGION).is_none() =>
                {
                    let what = format!("`{url}`, in an `http` grant,");
                    return Err(format!("{what} is not a plain HTTP address"));
                }
                _ => {}
            }
        }
        let index = |(kind, own): (&String, &TypeDescription)| (kind.clone(), (&own.inputs).into());
        Ok(Self {
            config: (&description.config).into(),
            resources: description.resources.iter().map(index).collect(),
            lookups: description.lookups.iter().map(index).collect(),
            none: Properties::default(),
            description,
            digest,
        })
    }

    /// What the provider says of itself.
    pub fn description(&self) -> &Description {
        &self.description
    }

    /// Whether a grant's `property` can mean this input. One that only shares its name with a
    /// config property, such as a webhook's `url`, must not move an address or sign a request.
    pub(crate) fn means_input(&self, inputs: &Properties, property: &Path, mark: Mark) -> bool {
        let declared = &self.config.schema.json()["properties"];
        let configured =
            matches!(property.0.first(), Some(Step::Key(key)) if declared.get(key).is_some());
        !configured || inputs.schema.marked(mark).any(|own| own == property)
    }

    pub(crate) fn inputs(&self, kind: &str, mode: Mode) -> &Properties {
        let kinds = if mode == Mode::Lookup { &self.lookups } else { &self.resources };
        kinds.get(kind).or_else(|| kinds.get("*")).unwrap_or(&self.none)
    }
}

impl From<&Schema> for Properties {
    fn from(schema: &Schema) -> Self {
        Self { schema: schema.clone(), fallbacks: schema.fallbacks().into() }
    }
}

impl Properties {
    /// `value` with the defaults that grant access and, given `settings`, with `x-env` variables.
    pub fn completed(&self, value: &Value, settings: Option<&Settings>) -> Value {
        let mut value = value.clone();
        for fallback in self.fallbacks.iter() {
            if value.get(&fallback.path).is_some_and(|part| !part.is_null()) {
                continue;
            }
            let text = fallback.variables.iter().find_map(|name| settings?.variable(name));
            let typed = text.map(|text| match (fallback.kind.as_deref(), text.trim()) {
                (Some("integer" | "number" | "boolean"), text) => {
                    Value::from_json_text(text).unwrap_or_else(|_| text.into())
                }
                (_, text) => text.into(),
            });
            if let Some(found) = typed.or_else(|| fallback.default.clone().map(Value::from)) {
                value.set(&fallback.path, found);
            }
        }
        value
    }

    /// The ways to set a config property that has `x-env` variables. Completes "set ...".
    pub fn how_to_set(&self, path: &Path) -> Option<String> {
        let own =
            self.fallbacks.iter().find(|own| own.path == *path && !own.variables.is_empty())?;
        let variables = own.variables.join(" or ");
        Some(format!("{variables} in the environment, or `{path}` in its config"))
    }
}

/// The parts of `value` that `pattern` names, each with its path.
pub(crate) fn parts(value: &Value, pattern: &Path) -> Vec<(Path, Value)> {
    let part = |path: Path| value.get(&path).map(|part| (path, part));
    value.expand(pattern).into_iter().filter_map(part).collect()
}

/// The strings in a value, which is one string or a list of them.
pub(crate) fn strings(value: &Value) -> Vec<String> {
    let mut found = Vec::new();
    value.visit_strings(&mut |text, _| found.push(text.to_owned()));
    found
}

/// The `x-credential` parts taken out of a value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Credentials(Vec<(Path, Value)>);

impl Credentials {
    /// Takes them out of `value`, and has them masked from here on.
    pub(crate) fn take(schema: &Schema, value: &mut Value, settings: &Settings) -> Self {
        let mut taken = Vec::new();
        for pattern in schema.marked(Mark::Credential) {
            let found = parts(value, pattern);
            if !found.is_empty() {
                taken.extend(found);
                value.remove(pattern);
            }
        }
        for (_, part) in &taken {
            part.visit_strings(&mut |text, _| settings.scrubber.add(text));
        }
        Self(taken)
    }

    /// Puts them into `value`, marked secret.
    pub fn restore(&self, value: &mut Value) {
        for (path, part) in &self.0 {
            value.set(path, if part.is_null() { Value::Null } else { part.clone().secret() });
        }
    }
}
