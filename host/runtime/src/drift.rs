//! Telling drift from what a service leaves out or fills in, for types that return the live
//! object as their inputs. No I/O.
//!
//! A repository is declared as `{name: a, autoInit: true}` and read as `{name: a, branch: main}`.
//! Nothing has drifted: `autoInit` is write-only, and `branch` is the server's default.

use std::collections::BTreeSet;

use isoform_model::description::Schema;
use isoform_model::{Map, Path, Step, Value};
use isoform_protocol::Subschema;
use isoform_protocol::names::keyword;

/// The `declared` inputs, with the changes that the `live` ones show.
pub(crate) fn fold(schema: &Schema, declared: &Value, live: &Value) -> Value {
    let root = Subschema::root(schema.json());
    if !declared.is_null() {
        return fold_value(&root, declared, live, Within::Object);
    }
    // An import declares nothing. The next `check` adds the defaults, which must be no change.
    let defaults = root.properties().filter_map(|key| {
        let default = root.property(key)?.keyword("default").next()?;
        Some((key, Value::from(default.clone())))
    });
    let defaults = defaults.collect::<Map>().into();
    merge_maps(live, &defaults, |_, live, default| live.or(default)).unwrap_or_else(|| live.clone())
}

/// `old`, less the `x-server-default` inputs that are no longer `declared`: the service keeps them.
pub(crate) fn without_server_defaults(schema: &Schema, old: &Value, declared: &Value) -> Value {
    drop_server_defaults(&Subschema::root(schema.json()), old, declared)
}

/// `base`, with those inputs of `other` that it lacks and that have the same value in `live`.
pub(crate) fn with_confirmed(base: &Value, other: &Value, live: &Value) -> Value {
    merge_maps(base, other, |key, own, theirs| match (own, theirs, entry(live, key)) {
        (Some(own), Some(theirs), Some(live)) => Some(with_confirmed(&own, &theirs, &live)),
        (None, Some(theirs), Some(live)) if !live.is_null() && theirs.same_data(&live) => {
            Some(theirs)
        }
        (own, ..) => own,
    })
    .unwrap_or_else(|| base.clone())
}

/// What surrounds a property.
#[derive(Clone, Copy, PartialEq)]
enum Within {
    Object,
    /// Items are paired by position, which may be wrong, so nothing is presumed of their fields.
    List,
    /// An `x-replace` property, in which no field can have been added or removed.
    Immutable,
}

fn fold_value(schema: &Subschema, declared: &Value, live: &Value, within: Within) -> Value {
    let item_within = if within == Within::Immutable { within } else { Within::List };
    let items = schema.child("items");
    let fold_entry =
        |key: &str, live: Option<Value>, declared: Option<Value>| match schema.property(key) {
            Some(property) => fold_property(&property, declared, live, within),
            // A key of a map, such as a label, that comes or goes is always a change.
            None => {
                let others = schema.child("additionalProperties");
                Some(fold_value(&others, &declared.unwrap_or_default(), &live?, within))
            }
        };
    merge_lists(live, declared, |live, declared| fold_value(&items, declared, live, item_within))
        .or_else(|| merge_maps(live, declared, fold_entry))
        .unwrap_or_else(|| live.clone())
}

fn fold_property(
    schema: &Subschema,
    declared: Option<Value>,
    live: Option<Value>,
    within: Within,
) -> Option<Value> {
    let within =
        if schema.flag(keyword::REPLACE) == Some(true) { Within::Immutable } else { within };
    let presumed = within != Within::List;
    let write_only = schema.flag(keyword::WRITE_ONLY).or(schema.flag("writeOnly"));
    let server_default = schema.flag(keyword::SERVER_DEFAULT).unwrap_or(presumed);
    match (declared, live.filter(|live| !live.is_null() || within != Within::Immutable)) {
        (declared, _) if write_only == Some(true) => declared,
        (Some(declared), Some(live)) => Some(fold_value(schema, &declared, &live, within)),
        (declared, None) => declared.filter(|_| write_only.unwrap_or(presumed)),
        (None, live) => live.filter(|live| !server_default && !live.is_null()),
    }
}

fn drop_server_defaults(schema: &Subschema, old: &Value, declared: &Value) -> Value {
    let items = schema.child("items");
    let kept = |key: &str, old: Option<Value>, declared| match (schema.property(key), declared) {
        (None, _) => old,
        (Some(property), Some(declared)) => Some(drop_server_defaults(&property, &old?, &declared)),
        (Some(property), None) => {
            old.filter(|_| property.flag(keyword::SERVER_DEFAULT) != Some(true))
        }
    };
    merge_lists(old, declared, |old, declared| drop_server_defaults(&items, old, declared))
        .or_else(|| merge_maps(old, declared, kept))
        .unwrap_or_else(|| old.clone())
}

/// Unlike [`Value::field`], an entry of a secret map is secret.
fn entry(map: &Value, key: &str) -> Option<Value> {
    map.get(&Path(vec![Step::Key(key.into())]))
}

/// What `merge` makes of the entries under each key. None unless both are maps.
fn merge_maps(
    first: &Value,
    second: &Value,
    merge: impl Fn(&str, Option<Value>, Option<Value>) -> Option<Value>,
) -> Option<Value> {
    let entries = first.as_map()?.iter().chain(second.as_map()?.iter());
    let keys: BTreeSet<_> = entries.map(|(key, _)| key).collect();
    let merged = |key| Some((key, merge(key, entry(first, key), entry(second, key))?));
    Some(marked_like(first, keys.into_iter().filter_map(merged).collect::<Map>().into()))
}

/// What `merge` makes of each pair of items. None unless both are lists of one length.
fn merge_lists(
    first: &Value,
    second: &Value,
    merge: impl Fn(&Value, &Value) -> Value,
) -> Option<Value> {
    let (own, other) = (first.as_list()?, second.as_list()?);
    let merged = own.iter().zip(other).map(|(own, other)| merge(own, other));
    (own.len() == other.len()).then(|| marked_like(first, Value::List(merged.collect())))
}

fn marked_like(model: &Value, value: Value) -> Value {
    if model.is_secret() { value.secret() } else { value }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;

    fn schema() -> Schema {
        let user = json!({"properties": {
            "name": {}, "role": {}, "password": {"writeOnly": true}, "id": {"x-server-default": true},
        }});
        Schema::from(json!({
            "properties": {
                "plain": {},
                "fixed": {"x-replace": true},
                "masked": {"x-write-only": true, "default": "none"},
                "exact": {"x-write-only": false, "x-server-default": false},
                "branch": {"x-server-default": true},
                "labels": {"additionalProperties": {}},
                "owner": {"$ref": "#/$defs/user"},
                "users": {"items": {"$ref": "#/$defs/user"}},
                "founders": {"items": {"$ref": "#/$defs/user"}, "x-replace": true},
            },
            "$defs": {"user": user},
        }))
    }

    fn folded(declared: &Json, live: &Json) -> Json {
        fold(&schema(), &declared.clone().into(), &live.clone().into()).to_json()
    }

    #[test]
    fn what_a_service_leaves_out_or_fills_in_is_no_drift() {
        for (declared, live) in [
            (json!({"plain": 1, "fixed": 2}), json!({})),
            (json!({}), json!({"plain": 1, "fixed": 2})),
            (json!({"fixed": 2}), json!({"fixed": null})),
            (json!({"masked": "a"}), json!({"masked": "****"})),
            (json!({"owner": {"name": "a"}}), json!({"owner": {"role": "admin"}})),
            (json!({"users": [{"password": "a"}]}), json!({"users": [{"id": 7}]})),
            (json!({"founders": [{"name": "a"}]}), json!({"founders": [{"role": "admin"}]})),
        ] {
            assert_eq!(folded(&declared, &live), declared, "live: {live}");
        }
    }

    #[test]
    fn a_change_is_drift() {
        for (declared, live) in [
            (json!({"plain": 1, "fixed": 2}), json!({"plain": 3, "fixed": 4})),
            (json!({"plain": 1}), json!({"plain": null})),
            (json!({"exact": 1}), json!({})),
            (json!({}), json!({"exact": 1})),
            (json!({"labels": {"a": "1"}}), json!({"labels": {"b": "2"}})),
            (json!({"users": [{"role": "admin"}]}), json!({"users": [{"name": "b"}]})),
            (json!({"users": [{"name": "a"}]}), json!({"users": []})),
        ] {
            assert_eq!(folded(&declared, &live), live, "declared: {declared}");
        }
    }

    #[test]
    fn an_import_takes_all_that_is_live_and_defaults_for_the_rest() {
        let imported = folded(&Json::Null, &json!({"plain": 1}));
        assert_eq!(imported, json!({"plain": 1, "masked": "none"}));
    }

    #[test]
    fn a_value_that_is_kept_stays_secret() {
        let declared = Value::from(json!({"plain": "a"})).secret();
        let kept = fold(&schema(), &declared, &json!({}).into());
        assert_eq!(kept.field("plain"), Some(&Value::from("a").secret()));
    }

    #[test]
    fn only_a_server_default_can_be_left_to_the_service() {
        let old = json!({"branch": "main", "plain": 1, "users": [{"id": 7}]}).into();
        let kept = without_server_defaults(&schema(), &old, &json!({"users": [{}]}).into());
        assert_eq!(kept.to_json(), json!({"plain": 1, "users": [{}]}));
    }

    #[test]
    fn only_what_the_service_shows_is_confirmed() {
        let other = json!({"a": 1, "b": 2, "c": 3, "d": {"e": 4}}).into();
        let live = json!({"a": 1, "b": 0, "d": {"e": 4}}).into();
        let confirmed = with_confirmed(&json!({"d": {}}).into(), &other, &live);
        assert_eq!(confirmed.to_json(), json!({"a": 1, "d": {"e": 4}}));
    }
}
