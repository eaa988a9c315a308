//! The keywords for objects and arrays.

use std::collections::BTreeSet;

use isoform_template::{Map, Value};
use serde_json::Value as Json;

use super::{Validator, Verdict, count};

fn entries(json: &Json) -> impl Iterator<Item = (&String, &Json)> {
    json.as_object().into_iter().flatten()
}

fn require(names: &Json, map: &Map, path: &str, verdict: &mut Verdict) {
    for name in names.as_array().into_iter().flatten().filter_map(Json::as_str) {
        if map.get(name).is_none() {
            verdict.fail(&format!("{path}.{name}"), "is required");
        }
    }
}

impl<'a> Validator<'a> {
    pub(super) fn object(
        &mut self,
        schema: &'a Json,
        map: &Map,
        path: &str,
        verdict: &mut Verdict,
    ) {
        count(schema, "Properties", "keys", map.read().len(), path, verdict);
        require(&schema["required"], map, path, verdict);
        let dependents = ["dependencies", "dependentRequired", "dependentSchemas"]
            .into_iter()
            .flat_map(|keyword| entries(&schema[keyword]));
        for (_, dependent) in dependents.filter(|(key, _)| map.get(key).is_some()) {
            require(dependent, map, path, verdict);
            verdict.absorb(self.check(dependent, &map.clone().into(), path));
        }
        for (key, value) in map.entries() {
            let path = format!("{path}.{key}");
            let patterned = entries(&schema["patternProperties"])
                .filter(|(pattern, _)| self.matches(pattern, &key) == Some(true));
            let mut rules: Vec<_> =
                patterned.map(|(_, rule)| rule).chain(schema["properties"].get(&*key)).collect();
            if rules.is_empty() {
                let unevaluated = schema
                    .get("unevaluatedProperties")
                    .filter(|_| !self.old_draft && !verdict.seen.contains(&*key));
                rules.extend(schema.get("additionalProperties").or(unevaluated));
            }
            for rule in rules {
                verdict.problems.extend(self.check(rule, &value, &path).problems);
                verdict.seen.insert(key.to_string());
            }
            if !self.check(&schema["propertyNames"], &key.into(), &path).passed() {
                verdict.fail(&path, "is not an allowed key");
            }
        }
    }

    pub(super) fn array(
        &mut self,
        schema: &'a Json,
        items: &[Value],
        path: &str,
        verdict: &mut Verdict,
    ) {
        count(schema, "Items", "items", items.len(), path, verdict);
        let (leading, others) = match &schema["items"] {
            tuple @ Json::Array(_) => (tuple, schema.get("additionalItems")),
            _ => (&schema["prefixItems"], schema.get("items")),
        };
        let mut contained = 0;
        for (index, item) in items.iter().enumerate() {
            let (path, key) = (format!("{path}[{index}]"), index.to_string());
            if schema.get("contains").is_some_and(|rule| self.check(rule, item, &path).passed()) {
                contained += 1;
                verdict.seen.insert(key.clone());
            }
            let unevaluated = schema
                .get("unevaluatedItems")
                .filter(|_| !self.old_draft && !verdict.seen.contains(&key));
            if let Some(rule) = leading.get(index).or(others).or(unevaluated) {
                verdict.problems.extend(self.check(rule, item, &path).problems);
                verdict.seen.insert(key);
            }
        }
        if schema.get("contains").is_some() {
            count(schema, "Contains", "matching items", contained, path, verdict);
            if contained == 0 && schema.get("minContains").is_none() {
                verdict.fail(path, "lacks an item that the chart requires");
            }
        }
        if schema["uniqueItems"] == true
            && items.iter().map(identity).collect::<BTreeSet<_>>().len() < items.len()
        {
            verdict.fail(path, "must not repeat an item");
        }
    }
}

/// Text that is the same for two values exactly when they are equal.
pub fn identity(value: &Value) -> String {
    match value {
        Value::Str(text) => format!("{}\"{text}", text.len()),
        Value::List(items, _) => {
            format!("[{}]", items.iter().map(|item| identity(item) + ",").collect::<String>())
        }
        Value::Map(map, _) => format!(
            "{{{}}}",
            map.entries()
                .into_iter()
                .map(|(key, item)| identity(&key.into()) + &identity(&item) + ",")
                .collect::<String>()
        ),
        scalar => scalar.print().unwrap_or_default(),
    }
}
