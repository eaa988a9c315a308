//! The field-level difference between two values.

use std::collections::{BTreeSet, HashMap};

use isoform_model::{Path, Step, Value};
use serde::{Deserialize, Serialize};

/// One field that differs. If either side is secret, both are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FieldChange {
    /// Where.
    pub path: Path,
    /// None if it is added.
    pub before: Option<Value>,
    /// None if it is removed.
    pub after: Option<Value>,
}

/// The fields that differ. A missing side counts as an empty map.
pub(crate) fn changes(before: Option<&Value>, after: Option<&Value>) -> Vec<FieldChange> {
    let empty = Value::Map(isoform_model::Map::default());
    let side = |value: Option<&Value>| value.filter(|v| !v.is_null()).unwrap_or(&empty).clone();
    let mut found = Vec::new();
    compare(Path::default(), Some(&side(before)), Some(&side(after)), &mut found);
    found
}

fn compare(path: Path, before: Option<&Value>, after: Option<&Value>, out: &mut Vec<FieldChange>) {
    match (before, after) {
        (None, None) => {}
        (Some(before), Some(after)) if before.same_data(after) && !after.has_unknown() => {}
        (Some(Value::Map(before)), Some(Value::Map(after))) => {
            let keys: BTreeSet<&str> = before.iter().chain(after.iter()).map(|(k, _)| k).collect();
            for key in keys {
                let new = after.get(key).or(after.is_open().then_some(&Value::Unknown));
                compare(path.join(Step::Key(key.into())), before.get(key), new, out);
            }
        }
        (Some(Value::List(before)), Some(Value::List(after))) => {
            compare_lists(&path, before, after, out);
        }
        _ => {
            // One side in the clear would give the other away, as they are often nearly the same.
            let secret =
                before.is_some_and(Value::has_secret) || after.is_some_and(Value::has_secret);
            let both = secret && before.is_some() && after.is_some();
            let show = |side: &Value| if both { side.clone().secret() } else { side.clone() };
            out.push(FieldChange { path, before: before.map(show), after: after.map(show) });
        }
    }
}

fn compare_lists(path: &Path, before: &[Value], after: &[Value], out: &mut Vec<FieldChange>) {
    if let (Some(old), Some(new)) = (by_name(before), by_name(after)) {
        let order = |items: &[Value]| -> Vec<String> {
            let shared = |name: &&str| old.contains_key(name) && new.contains_key(name);
            items.iter().filter_map(name).filter(shared).map(str::to_owned).collect()
        };
        if order(before) == order(after) {
            let removed = before.iter().filter_map(name).filter(|name| !new.contains_key(name));
            for name in after.iter().filter_map(name).chain(removed) {
                let step = Step::Match("name".into(), name.into());
                compare(path.join(step), old.get(name).copied(), new.get(name).copied(), out);
            }
            return;
        }
    }
    // Without their common end, an item put in the middle shows as that one item.
    let pairs = before.iter().rev().zip(after.iter().rev());
    let end = pairs.take_while(|(old, new)| old.same_data(new) && !new.has_unknown()).count();
    let (before, after) = (&before[..before.len() - end], &after[..after.len() - end]);
    for index in 0..before.len().max(after.len()) {
        compare(path.join(Step::Index(index)), before.get(index), after.get(index), out);
    }
}

/// A secret name does not count, since it would show in the path.
fn name(item: &Value) -> Option<&str> {
    match item {
        Value::Map(map) => map.get("name").filter(|name| !name.is_secret())?.as_str(),
        _ => None,
    }
}

/// The items by name, if each has a name of its own.
fn by_name(items: &[Value]) -> Option<HashMap<&str, &Value>> {
    let named: HashMap<_, _> = items.iter().filter_map(|item| Some((name(item)?, item))).collect();
    (named.len() == items.len()).then_some(named)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn lines(before: &Value, after: &Value) -> Vec<String> {
        let side = |value: &Option<Value>| value.as_ref().map_or("-".into(), Value::to_string);
        let line =
            |c: &FieldChange| format!("{}: {} > {}", c.path, side(&c.before), side(&c.after));
        changes(Some(before), Some(after)).iter().map(line).collect()
    }

    #[test]
    fn named_items_are_compared_by_name() {
        let before = json!({"c": [{"name": "api", "image": "1"}]}).into();
        let after = json!({"c": [{"name": "log"}, {"name": "api", "image": "2"}]}).into();
        assert_eq!(
            lines(&before, &after),
            [r#"c[name=log]: - > {"name": "log"}"#, r#"c[name=api].image: "1" > "2""#]
        );
    }

    #[test]
    fn a_new_order_of_named_items_shows() {
        let before = json!([{"name": "a"}, {"name": "b"}]).into();
        let after = json!([{"name": "b"}, {"name": "a"}]).into();
        assert_eq!(lines(&before, &after).len(), 2);
    }

    #[test]
    fn an_inserted_item_is_one_change() {
        let (before, after) = (json!({"a": [1, 3, 4]}).into(), json!({"a": [1, 2, 3, 4]}).into());
        assert_eq!(lines(&before, &after), ["a[1]: - > 2"]);
    }

    #[test]
    fn a_secret_on_one_side_masks_both() {
        let before: Value = json!({"p": "hunter2"}).into();
        let mut after: Value = json!({"p": "hunter3"}).into();
        after.conceal(&"p".parse().unwrap());
        assert_eq!(lines(&before, &after), ["p: [secret] > [secret]"]);
        assert_eq!(lines(&after, &before), ["p: [secret] > [secret]"]);
    }
}
