//! The `check`, `diff` and defaults that the host supplies. The guest's own `diff` always says
//! `create`, and its `check` fails where the inputs tell it to.

use isoform_model::Value;
use isoform_model::provider::{Action, Problem};
use isoform_runtime::Limits;
use serde_json::json;

use crate::support::{Rogue, described, object, says, words};

async fn rogue(host_plans: bool) -> Rogue {
    let thing = json!({"inputs": {
        "properties": {
            "size": {"default": 1},
            "password": {"x-credential": true, "x-replace": true},
            "copies": {"items": {"properties": {"from": {"x-path": true, "default": "private"}}}},
        },
        "patternProperties": {"^zone(?!0)\\d$": {"x-replace": true}},
    }});
    let description = json!({
        "name": "rogue", "version": "1", "hostPlans": host_plans, "grants": {"files": "read"},
        "config": {"properties": {"region": {"default": "south"}}},
        "resources": {"Thing": thing},
        "lookups": {"Thing": {"inputs": {"properties": {"limit": {"default": 5}}}}},
    });
    Rogue::with(described(&description.to_string()), Limits::default()).await
}

#[tokio::test]
async fn defaults_are_filled_in_only_for_a_provider_that_asks() {
    for (asks, expected) in [
        (true, json!({"inputs": {"do": ["echo"], "limit": 5}, "config": {"region": "south"}})),
        (false, json!({"inputs": {"do": ["echo"]}, "config": {}})),
    ] {
        assert_eq!(rogue(asks).await.preview(json!({"do": ["echo"]})).await, Ok(expected));
    }
}

#[tokio::test]
async fn check_keeps_credentials_and_refuses_a_default_that_nobody_accepted() {
    let Rogue { instance, call, .. } = &rogue(true).await;
    let inputs = json!({"do": ["fail", "the guest ran"], "password": "the-password"});
    let checked = instance.check(call, &inputs.into(), None).await.unwrap().inputs;
    assert_eq!(checked.field("size"), Some(&1.into()));
    assert_eq!(checked.field("password"), Some(&Value::from("the-password").secret()));

    let refused = instance.check(call, &json!({"copies": [{}]}).into(), None).await.unwrap_err();
    says(words(refused), &["it set `copies[0].from` to a file"]);
}

#[tokio::test]
async fn diff_follows_the_schema_and_does_not_see_credentials() {
    let Rogue { instance, call, .. } = &rogue(true).await;
    let old = object(json!({"zone1": "a", "password": "one"}));
    for (inputs, action, reasons) in [
        (json!({"zone1": "a", "password": "two"}), Action::Same, vec![]),
        (json!({"zone1": "a", "size": 2}), Action::Update, vec![]),
        (json!({"zone1": "b"}), Action::Replace, vec![Problem::immutable("zone1")]),
    ] {
        let difference = instance.diff(call, Some(&old), &inputs.into()).await.unwrap();
        assert_eq!((difference.action, difference.details.reasons), (action, reasons));
    }
}
