//! Finding a place in an object, and the same place in another view of it, whose lists may be
//! ordered differently.

use isoform_sdk::path::{self, Step};
use isoform_sdk::{Json, Value};

use crate::{at, entries, items, json};

/// The pointers of all that `steps` name in `json`.
pub fn expand(json: &Json, steps: &[Step]) -> Vec<String> {
    let mut found = vec![(String::new(), json)];
    for step in steps {
        let mut next = Vec::new();
        for (pointer, json) in found {
            for (key, entry) in entries(json) {
                if matches!(step, Step::Key(own) if own == key) || *step == Step::Any {
                    next.push((path::pointer(&pointer, key), entry));
                }
            }
            for (index, item) in items(json).iter().enumerate() {
                let named = match step {
                    Step::Key(key) => key.parse() == Ok(index),
                    Step::Index(own) => *own == index,
                    Step::Match(field, value) => json::unquoted(&item[field]) == *value,
                    Step::Any => true,
                };
                if named {
                    next.push((format!("{pointer}/{index}"), item));
                }
            }
        }
        found = next;
    }
    found.into_iter().map(|(pointer, _)| pointer).collect()
}

/// The pointer in `to` for `pointer` in `from`, following list items by name. The place need not
/// exist, but every list item on the way must.
pub fn translate(pointer: &str, mut from: &Json, mut to: &Json) -> Option<String> {
    let mut translated = String::new();
    for key in path::keys(pointer) {
        if let Json::Array(list) = from {
            let index: usize = key.parse().ok()?;
            from = list.get(index)?;
            let index = match &from["name"] {
                name if *name == to[index]["name"] => index,
                name => items(to).iter().position(|item| item["name"] == *name)?,
            };
            to = to.get(index)?;
            translated = format!("{translated}/{index}");
        } else {
            (from, to) = (&from[&key], &to[&key]);
            translated = path::pointer(&translated, &key);
        }
    }
    Some(translated)
}

/// `json`, secret wherever `from` is.
pub fn with_secrets_of(from: &Value, json: Json) -> Value {
    let mut secret = Vec::new();
    for mark in &from.secret {
        // An item without a name may have moved anywhere in its list.
        let (parent, _) = mark.split_at(mark.rfind('/').unwrap_or_default());
        let list = from.get(parent);
        let moved = |to: &String| list.is_array() && list != at(&json, to);
        let place = translate(parent, &from.json, &json).filter(moved);
        let place = place.or_else(|| translate(mark, &from.json, &json));
        secret.extend(place.filter(|place| json.pointer(place).is_some()));
    }
    secret.dedup();
    Value { secret, ..json.into() }
}

#[cfg(test)]
mod tests {
    use isoform_sdk::json;

    use super::*;

    #[test]
    fn secrets_follow_items_that_move() {
        let declared = Value {
            json: json!({"env": [{"name": "A"}, {"name": "B", "value": "s"}], "args": ["-p", "s"]}),
            unknown: Vec::new(),
            secret: vec!["/env/1/value".into(), "/args/1".into()],
        };
        let live = json!({"env": [{"name": "B", "value": "t"}], "args": ["-v", "-p", "s"]});
        assert_eq!(with_secrets_of(&declared, live).secret, ["/env/0/value", "/args"]);
        assert_eq!(with_secrets_of(&declared, declared.json.clone()), declared);
    }
}
