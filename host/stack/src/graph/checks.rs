//! Checks of `when`, `forEach` and a component's inputs. They run at compile time too, with every
//! expression unknown, so that a mistake in what is written out shows at once.

use std::collections::HashSet;

use isoform_model::{MASK, Map, Path, Step, Value};

use crate::config::Declarations;
use crate::expr::as_text;
use crate::report::{Report, mistake, suggest};
use crate::yaml::Entry;

/// The value of `when` or `optional`; none while it is unknown.
pub fn condition(entry: &Entry, key: &str, value: &Value, report: &mut Report) -> Option<bool> {
    if value.is_redacted() {
        let message = format!("`{key}` is decided by a secret that there is no key to");
        report.push(mistake(&entry.at(&[key]), message, "set the key, or test a plain setting"));
    } else if value.as_bool().is_none() && !value.is_unknown() {
        let message = format!("`{key}` must be true or false, but is {}", value.kind());
        report.push(mistake(&entry.at(&[key]), message, "write a test: ${config.mode == 'live'}"));
    }
    value.as_bool()
}

/// The keys of a `forEach`, each as text and as `each.key`. None while they are unknown.
pub fn each_keys(
    entry: &Entry,
    value: &Value,
    report: &mut Report,
) -> Option<Vec<(String, Value)>> {
    let mut refuse = |message: &str, help: &str| {
        report.push(mistake(&entry.at(&["forEach"]), message, help));
        None
    };
    let secret = "`forEach` cannot take its keys from a secret";
    let secret_help = "keys are shown in addresses; use a map with plain keys and secret values";
    let items = match value {
        Value::Secret(_) => return refuse(secret, secret_help),
        Value::Map(map) if !map.is_open() => {
            return Some(map.iter().map(|(key, _)| (key.to_owned(), key.into())).collect());
        }
        Value::Map(_) | Value::Unknown => return None,
        Value::List(items) => items,
        other => {
            let message = format!("`forEach` must be a list or a map, but is {}", other.kind());
            return refuse(&message, "write [a, b], ${lists.range(3)} or ${x.orValue([])}");
        }
    };
    let (mut keys, mut seen) = (Vec::new(), HashSet::new());
    for item in items.iter().filter(|item| **item != Value::Unknown) {
        let key = match as_text(item) {
            _ if item.is_secret() => return refuse(secret, secret_help),
            Some(key) => key,
            None => {
                let message =
                    format!("the items of `forEach` are its keys, but one is {}", item.kind());
                return refuse(&message, "use a map: ${list.transformMapEntry(i, x, {x.name: x})}");
            }
        };
        if !seen.insert(key.clone()) {
            let message = format!("duplicate key `{key}` in `forEach`");
            return refuse(&message, "remove the repeat, or write ${list.distinct()}");
        }
        keys.push((key.into_owned(), item.clone()));
    }
    (keys.len() == items.len()).then_some(keys)
}

/// A component's `inputs`, from the `properties` that `entry` gives it.
pub fn bind_inputs(
    entry: &Entry,
    inputs: &Declarations,
    given: &Value,
    report: &mut Report,
) -> Value {
    let at = |key: &str| entry.at(&["properties", key]);
    let written = entry.value.get("type").and_then(|node| node.text()).unwrap_or_default();
    for (key, _) in given.as_map().into_iter().flat_map(Map::iter) {
        if !inputs.contains_key(key) {
            let key = if given.is_secret() { MASK } else { key };
            let help = suggest(key, inputs.keys().map(String::as_str), "inputs");
            report.push(mistake(&at(key), format!("{written} has no input `{key}`"), help));
        }
    }
    let bound = inputs.iter().map(|(key, declared)| {
        let value = given.get(&Path(vec![Step::Key(key.clone())]));
        let bound = match value.filter(|value| !value.is_null()) {
            Some(value) => declared.accept(value).map_err(|why| {
                let help =
                    "quotes make a value text; in an expression, string(x) and int(x) convert";
                mistake(&at(key), format!("the input `{key}` {why}"), help)
            }),
            None => declared.default.clone().ok_or_else(|| {
                let help = format!("add `{key}` under `properties`");
                mistake(&entry.key_span, format!("{written} needs the input `{key}`"), help)
            }),
        };
        let bound = bound.map_err(|problem| report.push(problem));
        (key.as_str(), bound.unwrap_or(Value::Unknown))
    });
    Value::Map(bound.collect())
}
