//! A run does what its plan showed: no more, and no less.

use std::sync::Arc;

use isoform_engine::{Goal, PlanOptions};
use serde_json::json;

use crate::program::thing;
use crate::stack::Stack;

#[tokio::test]
async fn an_update_that_leaves_a_field_as_it_was_fails_and_holds_back_its_dependents() {
    let stack = Stack::new();
    stack.up(&[thing("api", json!({"size": 1, "tier": "a"}))]).await;
    stack.cloud.lock().frozen = Some("size");
    let program =
        [thing("api", json!({"size": 2, "tier": "b"})), thing("dns", json!({})).after("api")];
    let errors = stack.fail(&program, PlanOptions::default()).await;
    assert!(
        errors.contains("`size` still has its old value") && !errors.contains("tier"),
        "{errors}"
    );
    assert_eq!(stack.writes(), ["update api"]);

    stack.cloud.lock().frozen = None;
    assert_eq!(stack.up(&program).await, ["update api", "create dns"]);
}

#[tokio::test]
async fn a_member_that_the_plan_did_not_show_is_not_made() {
    for saved in [false, true] {
        let stack = Stack::new();
        let app =
            |parts| thing("app", json!({"extraWith": "crd", "parts": parts})).kind("kube:Thing");
        stack.up(&[app(json!([]))]).await;
        let goal = stack.goal(&[thing("crd", json!({})), app(json!(["web"])).after("crd")]);
        let mut plan = stack.plan(goal.clone(), PlanOptions::default()).await.unwrap();
        if let (true, Goal::Up(program)) = (saved, goal) {
            plan = stack.engine().resume(program, stack.state(), &plan.save()).await.unwrap();
        }
        let applied = stack.engine().apply(plan, Arc::new(stack.clone())).await;
        let error = &applied.diagnostics[0].message;
        assert!(error.contains("more than the plan showed\nits extra would be created"), "{error}");
        assert!(stack.cloud.lock().parts.is_empty());
    }
}

#[tokio::test]
async fn parallelism_bounds_the_calls_that_carry_a_write_on() {
    let stack = Stack { parallelism: 2, ..Stack::new() };
    let program: Vec<_> = (0..200).map(|n| thing(&format!("r{n}"), json!({}))).collect();
    stack.up(&program).await;
    assert_eq!(stack.cloud.lock().busy.1, 2);
}
