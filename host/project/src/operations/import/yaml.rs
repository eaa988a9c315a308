//! The part of a stack file that declares imported objects.

use std::collections::{BTreeMap, BTreeSet};

use isoform_model::{Address, Diagnostic, Map, Path, ResourceType, Value};
use serde::ser::{Serialize, Serializer};

use crate::words::is_naming_key;

/// Resources, and the settings that stand in for their secrets. A mask in a secret's place would
/// be written to the object by the next `up`.
#[derive(Default)]
pub struct Declarations {
    taken: BTreeSet<String>,
    /// The values of the new settings.
    pub secrets: BTreeMap<String, String>,
    config: Vec<(String, Value)>,
    pub resources: Vec<(String, Value)>,
}

impl Declarations {
    /// No new setting gets one of the names in `taken`.
    pub fn new(taken: BTreeSet<String>) -> Self {
        Self { taken, ..Self::default() }
    }

    /// Declares one resource. Strings at the `literal` patterns are never interpolated.
    pub fn add(
        &mut self,
        address: &Address,
        resource_type: &ResourceType,
        properties: &Value,
        literal: &[Path],
        options: &[(&str, &str)],
    ) {
        let mut written = self.written(properties, false, address, "secret");
        for path in literal.iter().flat_map(|pattern| properties.expand(pattern)) {
            if let Some(text @ Value::String(_)) = properties.get(&path) {
                written.set(&path, text);
            }
        }
        let mut resource = Map::from_iter([("properties", written)]);
        resource.insert("type", resource_type.to_string().into());
        if !options.is_empty() {
            let options = options.iter().map(|(key, value)| (*key, Value::from(*value)));
            resource.insert("options", Value::Map(options.collect()));
        }
        self.resources.push((address.to_string(), resource.into()));
    }

    pub fn text(&self) -> Result<String, Diagnostic> {
        let sections = [("config", &self.config), ("resources", &self.resources)].into_iter();
        let sections = sections.filter(|(_, entries)| !entries.is_empty());
        let document = sections.map(|(key, all)| (key, Value::Map(all.iter().cloned().collect())));
        // A folded text would depend on spaces at the ends of lines, which editors remove.
        let options = serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX };
        serde_saphyr::to_string_with_options(&Ordered(Value::Map(document.collect())), options)
            .map_err(|error| Diagnostic::error(format!("cannot write the YAML: {error}")))
    }

    /// `value` as a stack file spells it. `key` is the nearest map key around it.
    fn written(&mut self, value: &Value, secret: bool, address: &Address, key: &str) -> Value {
        let escaped = |text: &str| text.replace("${", "$${");
        let secret = secret || value.is_secret();
        match value.unwrapped() {
            Value::List(items) => Value::List(
                items.iter().map(|item| self.written(item, secret, address, key)).collect(),
            ),
            Value::Map(map) => {
                let entry = |(key, item)| (escaped(key), self.written(item, secret, address, key));
                Value::Map(map.iter().map(entry).collect())
            }
            Value::Null => Value::Null,
            scalar if secret => self.setting(scalar, &format!("{address} {key}")),
            Value::String(text) => escaped(text).into(),
            scalar => scalar.clone(),
        }
    }

    /// Makes a secret setting, named after `words`, and returns the reference to it.
    fn setting(&mut self, scalar: &Value, words: &str) -> Value {
        let words =
            words.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut stem = words.collect::<Vec<_>>().join("_");
        if !stem.starts_with(char::is_alphabetic) {
            stem.insert_str(0, "secret_");
        }
        let name = claim_name(&mut self.taken, &stem, '_');
        let (declared, text) = match scalar {
            Value::String(text) => ("string", text.to_string()),
            Value::Number(number) if number.is_f64() => ("number", number.to_string()),
            Value::Number(number) => ("integer", number.to_string()),
            other => ("boolean", other.to_string()),
        };
        let declaration = Map::from_iter([("type", declared.into()), ("secret", true.into())]);
        self.config.push((name.clone(), declaration.into()));
        self.secrets.insert(name.clone(), text);
        format!("${{config.{name}}}").into()
    }
}

/// Adds to `taken` and returns the first of `stem`, `stem-2`, `stem-3` and so on that is free.
pub fn claim_name(taken: &mut BTreeSet<String>, stem: &str, separator: char) -> String {
    let numbered = (2_u64..).map(|number| format!("{stem}{separator}{number}"));
    let mut names = [stem.to_owned()].into_iter().chain(numbered);
    names.find(|name| taken.insert(name.clone())).unwrap_or_default()
}

/// A value whose keys come in the order that people write them in.
struct Ordered(Value);

impl Serialize for Ordered {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Value::List(items) => serializer.collect_seq(items.iter().cloned().map(Self)),
            Value::Map(map) => {
                let mut entries: Vec<_> = map.iter().collect();
                entries.sort_by_key(|&(key, _)| {
                    (!is_naming_key(key), key != "type", key == "options")
                });
                let entry = |(key, item): (&str, &Value)| (Self(key.into()), Self(item.clone()));
                serializer.collect_map(entries.into_iter().map(entry))
            }
            // Without quotes, a stack file would take this text for a slip of pasting.
            Value::String(text) if isoform_yaml::Doubt::of_pasting(text).is_some() => {
                serde_saphyr::DoubleQuoted(&**text).serialize(serializer)
            }
            scalar => scalar.to_json().serialize(serializer),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn imported_yaml_escapes_expressions_and_refers_to_secrets() {
        let mut properties = Value::from(serde_json::json!({
            "data": {"tls.key": "hunter2"},
            "script": "say(`${name}`)",
            "metadata": {"annotations": {"run": "echo ${HOME}", "on": "yes"}, "name": "db"},
        }));
        properties.conceal(&"data".parse().unwrap());
        let mut declarations = Declarations::new(["db_tls_key".to_owned()].into());
        let kind = ResourceType::parse("acme:Thing").unwrap();
        let (literal, options) = (["script".parse().unwrap()], [("cluster", "main")]);
        declarations.add(&Address::new("db"), &kind, &properties, &literal, &options);
        assert_eq!(declarations.secrets["db_tls_key_2"], "hunter2");
        insta::assert_snapshot!(declarations.text().unwrap(), @r#"
        config:
          db_tls_key_2:
            type: string
            secret: true
        resources:
          db:
            type: acme:Thing
            properties:
              metadata:
                name: db
                annotations:
                  "on": "yes"
                  run: echo $${HOME}
              data:
                tls.key: ${config.db_tls_key_2}
              script: say(`${name}`)
            options:
              cluster: main
        "#);
    }
}
