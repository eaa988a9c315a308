use isoform_protocol::Action::{self, Create, Replace, Same, Update};
use isoform_protocol::defaults::{check, diff};
use isoform_protocol::{Subschema, Value};
use serde_json::{Value as Json, json};

fn schema() -> Json {
    let disk = json!({"$ref": "#/$defs/a%20disk"});
    json!({
        "properties": {
            "boot": disk,
            "disks": {"items": disk},
            "pair": {"prefixItems": [{}, disk]},
            "named": {"additionalProperties": disk},
            "chain": {"$ref": "#/$defs/link"},
            "count": {"x-replace": true},
        },
        "patternProperties": {"spare": disk},
        "$defs": {
            "size": {"default": 10},
            "a disk": {"properties": {"zone": {"x-replace": true}, "size": {"$ref": "#/$defs/size"}}},
            "link": {"allOf": [disk], "properties": {"next": {"$ref": "#/$defs/link"}}},
        },
    })
}

fn root(schema: &Json) -> Subschema<'_> {
    Subschema::root(schema).matching(|pattern, key| key.contains(pattern))
}

fn value(json: Json, unknown: &[&str]) -> Value {
    Value { unknown: unknown.iter().map(|&mark| mark.into()).collect(), ..json.into() }
}

/// The action, the path of the first reason, and the number of reasons.
fn compared(old: Json, new: &Value) -> (Action, String, usize) {
    let change = diff(&root(&schema()), Some(&old.into()), new);
    assert_eq!(change.uncertain, !new.unknown.is_empty());
    let path = change.reasons.first().and_then(|reason| reason.path.clone());
    (change.action, path.unwrap_or_default(), change.reasons.len())
}

#[test]
fn defaults_are_found_through_references_branches_and_patterns() {
    let disk = json!({"size": 10});
    for (given, filled) in [
        (Json::Null, json!({})),
        (json!({"boot": {"size": null}}), json!({"boot": {"size": null}})),
        (json!({"pair": [{}, {}]}), json!({"pair": [{}, disk]})),
        (json!({"named": {"a": {}}, "spare1": {}}), json!({"named": {"a": disk}, "spare1": disk})),
        (json!({"chain": {"next": {}}}), json!({"chain": {"next": disk, "size": 10}})),
    ] {
        assert_eq!(check(&root(&schema()), given.into()).json, filled);
    }
}

#[test]
fn defaults_stay_out_of_an_object_that_may_grow() {
    let checked = check(&root(&schema()), value(json!({"boot": {}, "disks": [{}]}), &["/boot"]));
    assert_eq!(checked, value(json!({"boot": {}, "disks": [{"size": 10}]}), &["/boot"]));
}

#[test]
fn only_marked_changes_replace() {
    assert_eq!(diff(&root(&schema()), None, &json!({}).into()).action, Create);
    for (old, new, action, path) in [
        (json!({"count": 1, "boot": {}}), json!({"boot": {}, "count": 1.0}), Same, ""),
        (Json::Null, json!({}), Same, ""),
        (json!({"boot": {}}), json!({"boot": []}), Update, ""),
        (json!({"count": null}), json!({}), Update, ""),
        (json!({"count": 1}), json!({"count": true}), Replace, "count"),
        (json!({"count": 1}), json!({}), Replace, "count"),
        (
            json!({"disks": [{"zone": "a", "size": 1}, {"zone": "a"}]}),
            json!({"disks": [{"zone": "a", "size": 2}, {"zone": "b"}]}),
            Replace,
            "disks[1].zone",
        ),
        (json!({}), json!({"chain": {"next": {"zone": "b"}}}), Replace, "chain.next.zone"),
        (json!({}), json!({"spare1": {"zone": "b"}}), Replace, "spare1.zone"),
        (json!({}), json!({"named": {"a.b": {"zone": "b"}}}), Replace, "named['a.b'].zone"),
    ] {
        let expected = (action, path.into(), usize::from(action == Replace));
        assert_eq!(compared(old, &new.clone().into()), expected, "{new}");
    }
}

#[test]
fn an_unknown_parent_may_replace() {
    let (old, new) = (json!({"boot": {"zone": "a"}}), value(json!({"boot": null}), &["/boot"]));
    assert_eq!(compared(old, &new), (Replace, "boot.zone".into(), 1));
    let size = value(json!({"boot": {"size": null}}), &["/boot/size"]);
    assert_eq!(compared(json!({}), &size).0, Update);
    for pointer in ["/chain", "/chain/next/next/next/next/next/next/next/next/next"] {
        let mut new = Value::default();
        new.set(pointer, Value::unknown());
        assert_eq!(compared(json!({}), &new).0, Replace, "{pointer}");
    }
}

#[test]
fn a_schema_that_unfolds_without_end_is_cut_off() {
    let property = |index: u8| (index.to_string(), json!({"$ref": "#"}));
    let schema = json!({"default": {}, "properties": (0..20).map(property).collect::<Json>()});
    let filled = check(&root(&schema), json!({}).into());
    assert!(filled.get("/0/0").is_object() && filled.get("/9").is_object());
    assert_eq!(diff(&root(&schema), Some(&json!({}).into()), &Value::unknown()).action, Update);
}
