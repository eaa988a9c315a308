//! The keywords for objects and arrays.

use std::collections::BTreeSet;

use isoform_sprig::to_json;
use isoform_template::{Map, Value};
use serde_json::Value as Json;

use super::{Evaluation, Validator, count};
use crate::json::entries;

fn require(names: &Json, map: &Map, result: &mut Evaluation) {
    for name in names.as_array().into_iter().flatten().filter_map(Json::as_str) {
        if map.get(name).is_none() {
            result.fail_at(&format!("{}.{name}", result.path), "is required");
        }
    }
}

impl<'a> Validator<'a> {
    /// Whether a key or an index falls to the `unevaluated` keywords.
    fn is_left(&self, key: &str, result: &Evaluation) -> bool {
        !self.old_draft && !result.evaluated.contains(key)
    }

    pub(super) fn object(&mut self, schema: &'a Json, map: &Map, result: &mut Evaluation) {
        count(schema, "Properties", "keys", map.read().len(), result);
        require(&schema["required"], map, result);
        let keywords = ["dependencies", "dependentRequired", "dependentSchemas"];
        let dependents = keywords.into_iter().flat_map(|keyword| entries(&schema[keyword]));
        for (_, dependent) in dependents.filter(|(key, _)| map.get(key).is_some()) {
            require(dependent, map, result);
            result.absorb(self.check(dependent, &map.clone().into(), result.path));
        }
        for (key, value) in map.entries() {
            let path = format!("{}.{key}", result.path);
            let patterned = entries(&schema["patternProperties"])
                .filter(|(pattern, _)| self.matches(pattern, &key) == Some(true));
            let mut rules: Vec<_> =
                patterned.map(|(_, rule)| rule).chain(schema["properties"].get(&*key)).collect();
            if rules.is_empty() {
                let unevaluated =
                    schema.get("unevaluatedProperties").filter(|_| self.is_left(&key, result));
                rules.extend(schema.get("additionalProperties").or(unevaluated));
            }
            for rule in rules {
                result.problems.extend(self.check(rule, &value, &path).problems);
                result.evaluated.insert(key.to_string());
            }
            if !self.check(&schema["propertyNames"], &key.into(), &path).passed() {
                result.fail_at(&path, "is not an allowed key");
            }
        }
    }

    pub(super) fn array(&mut self, schema: &'a Json, items: &[Value], result: &mut Evaluation) {
        count(schema, "Items", "items", items.len(), result);
        let (leading, others) = match &schema["items"] {
            tuple @ Json::Array(_) => (tuple, schema.get("additionalItems")),
            _ => (&schema["prefixItems"], schema.get("items")),
        };
        let mut contained = 0;
        for (index, item) in items.iter().enumerate() {
            let (path, key) = (format!("{}[{index}]", result.path), index.to_string());
            if schema.get("contains").is_some_and(|rule| self.check(rule, item, &path).passed()) {
                contained += 1;
                result.evaluated.insert(key.clone());
            }
            let unevaluated = schema.get("unevaluatedItems").filter(|_| self.is_left(&key, result));
            if let Some(rule) = leading.get(index).or(others).or(unevaluated) {
                result.problems.extend(self.check(rule, item, &path).problems);
                result.evaluated.insert(key);
            }
        }
        if schema.get("contains").is_some() {
            count(schema, "Contains", "matching items", contained, result);
            if contained == 0 && schema.get("minContains").is_none() {
                result.fail("lacks an item that the chart requires");
            }
        }
        if schema["uniqueItems"] == true
            && items.iter().map(to_json).collect::<BTreeSet<_>>().len() < items.len()
        {
            result.fail("must not repeat an item");
        }
    }
}
