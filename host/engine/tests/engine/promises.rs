//! A run does what its plan showed: no more, and no less.

use isoform_engine::PlanOptions;
use serde_json::json;

use crate::program::{on_cluster, thing};
use crate::stack::{Ending, Stack};

#[tokio::test]
async fn an_update_that_leaves_a_field_as_it_was_fails_and_holds_back_its_dependents() {
    let stack = Stack::deployed(&[thing("api", json!({"size": 1, "tier": "a"}))]).await;
    stack.cloud.lock().frozen = Some("size");
    let program =
        [thing("api", json!({"size": 2, "tier": "b"})), thing("dns", json!({})).after("api")];
    let errors = stack.fail(&program, PlanOptions::default()).await;
    errors.says("`size` still has its old value").omits("tier");
    assert_eq!(stack.writes(), ["update api"]);

    stack.cloud.lock().frozen = None;
    assert_eq!(stack.up(&program).await, ["update api", "create dns"]);
}

#[tokio::test]
async fn a_member_that_the_plan_did_not_show_is_not_made() {
    for saved in [false, true] {
        let app = |parts| on_cluster("app", json!({"extraWith": "crd", "parts": parts}));
        let stack = Stack::deployed(&[app(json!([]))]).await;
        let program = [thing("crd", json!({})), app(json!(["web"])).after("crd")];
        let mut plan = stack.plan(stack.goal(&program), PlanOptions::default()).await.unwrap();
        if saved {
            plan = stack.resume(&plan, &program).await.unwrap();
        }
        let error = stack.apply(plan).await;
        assert!(error.contains("more than the plan showed\nits extra would be created"), "{error}");
        assert!(stack.cloud.lock().parts.is_empty());
    }
}

#[tokio::test]
async fn a_value_that_the_plan_showed_is_the_one_that_is_written() {
    let api = |size: u8| thing("api", json!({"size": size, "tier": "a"}));
    let stack = Stack::deployed(&[api(1)]).await;
    let program = [api(2), thing("dns", json!({"tier": "@api.tier"}))];
    let ending = stack.attempt(stack.goal(&program), <_>::default(), |plan| {
        assert!(plan.to_string().contains("Create dns (cloud:Thing)\n  name: "), "{plan}");
        // The update will return a tier that the plan took to be unchanged.
        stack.cloud.lock().frozen = Some("tier");
        stack.edit("api", "tier", "b");
    });
    let Ending::Failed(error) = ending.await else { panic!() };
    assert!(error.contains("dns: it would now be created") && error.contains("\n`tier` would get"));
    assert_eq!(stack.writes(), ["update api"]);
}

#[tokio::test]
async fn what_follows_a_replacement_that_does_not_come_about_gets_the_old_values() {
    let base = |size: u8| thing("base", json!({"size": size}));
    let db = || thing("db", json!({"shape": "@base.label"}));
    let stack = Stack::deployed(&[base(1), db()]).await;
    let program = [base(2), db(), thing("app", json!({"db": "@db.name"}))];
    assert_eq!(stack.preview(&program).await, ["Update base", "Replace db", "Create app"]);
    assert_eq!(stack.up(&program).await, ["update base", "create app"]);
    assert_eq!(stack.cloud.only("app").1.inputs["db"], stack.cloud.only("db").1.name());
}

#[tokio::test]
async fn parallelism_bounds_the_calls_that_carry_a_write_on() {
    let stack = Stack { parallelism: 2, ..Stack::new() };
    let program: Vec<_> = (0..200).map(|n| thing(&format!("r{n}"), json!({}))).collect();
    stack.up(&program).await;
    assert_eq!(stack.cloud.lock().busy.1, 2);
}
