//! Pure work on values: comparing, ignoring, marking and validating them.

mod declaration;
mod diff;
mod marks;
mod redacted;
mod rule;
mod schema;

pub(crate) use declaration::{Declaration, Part};
pub use diff::FieldChange;
pub(crate) use diff::changes;
use isoform_model::description::{Mark, Schema};
use isoform_model::{Path, Step, Value};
pub(crate) use marks::Secrets;
pub(crate) use redacted::{
    assume_no_drift_in_secrets, assume_same_secrets, drop_incomparable, drop_incomparable_fields,
    holds_redacted, incomparable, prepare_redacted,
};
pub(crate) use rule::Rule;
pub(crate) use schema::Validator;

/// Lets a plan go on without the ephemeral outputs that a read-only credential is not given.
pub(crate) fn withheld_as_unknown(outputs: &mut Value, schema: &Schema) {
    let is_exact = |path: &&Path| !path.0.contains(&Step::Any);
    for path in schema.marked(Mark::Ephemeral).filter(is_exact) {
        if outputs.as_map().is_some() && outputs.get(path).is_none() {
            outputs.set(path, Value::Unknown);
        }
    }
}

/// The parts of `value` that come from ephemeral outputs. `persistent` is the same expression,
/// evaluated with those outputs unknown.
pub(crate) fn ephemeral_paths(value: &Value, persistent: &Value) -> Vec<Path> {
    let mut paths = persistent.unknown_paths();
    paths.retain(|path| value.get(path).is_some_and(|part| !part.has_unknown()));
    paths
}

/// Gives `new` what `old` has at each pattern. What `old` lacks there, `new` loses.
pub(crate) fn keep_old(new: &mut Value, old: &Value, patterns: &[Path]) {
    for pattern in patterns.iter().flat_map(|pattern| unfold(pattern, old, new)).collect::<Vec<_>>()
    {
        match old.get(&pattern) {
            Some(kept) => new.set(&pattern, kept),
            None => new.remove(&pattern),
        }
    }
}

/// Spells out the wildcards of a pattern, and leaves its `[name=api]` steps to be matched on each
/// side, where the item may stand at another index.
fn unfold(pattern: &Path, old: &Value, new: &Value) -> Vec<Path> {
    let Some(last) = pattern.0.iter().rposition(|step| *step == Step::Any) else {
        return vec![pattern.clone()];
    };
    let (head, tail) = pattern.0.split_at(last + 1);
    let head = Path(head.to_vec());
    let mut heads = [old.expand(&head), new.expand(&head)].concat();
    heads.sort();
    heads.dedup();
    // Last first, so that removing a list item does not move those still to come.
    heads.into_iter().rev().map(|head| Path([&head.0, tail].concat())).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn kept(new: serde_json::Value, old: serde_json::Value, pattern: &str) -> serde_json::Value {
        let mut new = Value::from(new);
        keep_old(&mut new, &old.into(), &[pattern.parse().unwrap()]);
        new.to_json()
    }

    #[test]
    fn an_item_is_matched_on_each_side() {
        let old = json!({"c": [{"name": "api", "image": "old"}]});
        let new = json!({"c": [{"name": "log", "image": "x"}, {"name": "api", "image": "new"}]});
        let expected =
            json!({"c": [{"name": "log", "image": "x"}, {"name": "api", "image": "old"}]});
        assert_eq!(kept(new, old, "c[name=api].image"), expected);
    }

    #[test]
    fn old_absence_stays_absence() {
        assert_eq!(kept(json!({"a": {"b": 1}}), json!({}), "a.b"), json!({"a": {}}));
        assert_eq!(kept(json!({}), json!({"a": {"b": 1}}), "a.b"), json!({"a": {"b": 1}}));
    }

    #[test]
    fn wildcards_cover_the_keys_of_both_sides() {
        let (new, old) = (json!({"l": {"x": 1, "y": 2}}), json!({"l": {"y": 3, "z": 4}}));
        assert_eq!(kept(new, old.clone(), "l.*"), old);
    }
}
