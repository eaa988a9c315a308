use isoform_model::Value;
use isoform_model::provider::{Existence, Reading};
use isoform_model::record::{Member, Object};
use serde_json::{Value as Json, json};

use crate::support::{Rogue, failure, object, says, words};

#[tokio::test]
async fn a_malformed_reply_is_the_providers_bug_and_leaves_a_write_in_doubt() {
    let rogue = Rogue::new(json!({})).await;
    for (inputs, expected) in [
        (json!({"raw": "{"}), "in its outputs, invalid JSON"),
        (json!({"raw": "[".repeat(100_000)}), "recursion limit"),
        (json!({"unknown": "id"}), "`id` is not a JSON pointer"),
        (json!({"unknown": ""}), "its outputs hold a part that is unknown"),
    ] {
        let outcome = rogue.create(inputs).await;
        assert_eq!(outcome.existence, Existence::Unknown);
        let headline = "provider `rogue` gave a wrong reply to `create`";
        says(failure(outcome), &[headline, expected, "a bug in provider"]);
    }
    let (instance, call, old) = (&rogue.instance, &rogue.call, object(json!({})));
    let problems = instance.diff(call, Some(&old), &old.inputs).await.unwrap_err();
    says(words(problems), &["the action must be"]);
    let details = json!({"details": r#"{"locks": 1}"#}).into();
    says(words(instance.diff(call, None, &details).await.unwrap_err()), &["in its details"]);
    let batch = [Object { id: "skipped".into(), ..old.clone() }, old];
    says(words(instance.read(call, &batch).await.unwrap_err()), &["1 readings for 2 resources"]);
}

#[tokio::test]
async fn credentials_are_kept_from_the_guest_and_put_back_as_secrets() {
    let rogue = Rogue::new(json!({})).await;
    let inputs = json!({"do": ["echo"], "password": "the-password"});
    let own = json!({"password": "of-a-member"}).into();
    let member = Member { id: "m".into(), name: "m".into(), inputs: own };
    let old = Object { members: vec![member], ..object(json!({"password": "before"})) };
    let new = rogue.instance.update(&rogue.call, &old, &inputs.into(), "").await.object.unwrap();
    let seen = json!({"inputs": {"do": ["echo"]}, "config": {"region": "north"}});
    assert_eq!(new.outputs.to_json(), seen);
    assert_eq!(new.inputs.field("password"), Some(&Value::from("the-password").secret()));
    assert_eq!(new.members[0].inputs.field("password"), Some(&Value::from("of-a-member").secret()));
    assert_eq!(new.schema_version, 3);
}

#[tokio::test]
async fn a_batch_keeps_its_order_and_each_resource_its_credential() {
    let rogue = Rogue::new(json!({})).await;
    let batch = [("a", "one"), ("b", "two"), ("c", "one")]
        .map(|(id, password)| object(json!({"id": id, "password": password})));
    let readings = rogue.instance.read(&rogue.call, &batch).await.unwrap();
    assert_eq!(readings.len(), 3);
    for (reading, given) in readings.iter().zip(&batch) {
        let Reading::Found { object, .. } = reading else { panic!("{reading:?}") };
        assert!(object.inputs.same_data(&given.inputs));
    }
}

#[tokio::test]
async fn a_provider_cannot_widen_its_reach_by_rewriting_its_inputs() {
    let rogue = Rogue::new(json!({"files": "read", "exec": {"commands": true}})).await;
    let written = json!({"file": "chart", "site": "https://a.example/x", "run": "make"});
    let check =
        async |inputs: &Json| rogue.instance.check(&rogue.call, &inputs.clone().into(), None).await;
    let returning = |key: &str, value: &str| {
        let (mut inputs, mut returned) = (written.clone(), written.clone());
        returned[key] = json!(value);
        inputs["return"] = returned;
        inputs
    };
    for (key, value) in
        [("file", "."), ("file", "chart/../*"), ("site", "https://b.example"), ("run", "id")]
    {
        let inputs = returning(key, value);
        let error = words(check(&inputs).await.unwrap_err());
        says(error, &[&format!("it set `{key}` to a file, address or command")]);
        assert_eq!(rogue.create(inputs).await.object.unwrap().inputs.to_json(), written);
    }
    let default = json!({"return": {"file": "usual"}});
    for inputs in
        [returning("file", "./chart/Dockerfile"), returning("site", "https://a.example/"), default]
    {
        assert_eq!(check(&inputs).await.unwrap().inputs.to_json(), inputs["return"]);
    }
}
