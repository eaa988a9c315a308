//! A plan is data, and a record keeps what was declared.

use isoform_engine::{Goal, Plan, PlanOptions};
use serde_json::json;

use crate::program::{SECRET, thing};
use crate::stack::Stack;

#[tokio::test]
async fn a_stored_plan_keeps_its_names_and_refuses_to_do_more() {
    let (stack, program) = (Stack::new(), |size: u8| [thing("a", json!({"size": size}))]);
    let plan =
        stack.plan(stack.goal(&program(1)), PlanOptions::default()).await.unwrap().into_plan();
    let name = plan.steps[0].changes.iter().find(|c| c.path.to_string() == "name").unwrap();

    let edited = stack.resume(&plan, &program(2)).await.err().unwrap();
    assert!(edited.diagnostics[0].message.contains("other changes would be made"));
    assert_eq!(stack.apply(stack.resume(&plan, &program(1)).await.unwrap()).await, "");
    assert_eq!(Some(stack.cloud.only("a").1.name().into()), name.after);
    let again = stack.resume(&plan, &program(1)).await.err().unwrap();
    assert!(again.diagnostics[0].message.contains("the state has changed"));
}

#[tokio::test]
async fn a_plan_reads_back_as_it_was_and_prints_without_its_secrets() {
    let db = |size: u8| thing("db", json!({"name": "db", "size": size}));
    let stack = Stack::new();
    stack.up(&[db(1), thing("old", json!({}))]).await;
    let copy = format!("x:{SECRET}");
    let api = json!({"name": "api", "password": SECRET, "url": copy, "ip": "@db.label"});
    let plan = stack.plan(stack.goal(&[db(2), thing("api", api)]), <_>::default()).await.unwrap();
    let stored: Plan = serde_json::from_str(&serde_json::to_string(&*plan).unwrap()).unwrap();
    assert!(stored == *plan);
    assert_eq!(
        stored.to_string(),
        "Update db (cloud:Thing)\n  size: 1 -> 2\n\
         Create api (cloud:Thing)\n  ip: (known after apply)\n  name: \"api\"\n  \
         password: [secret]\n  url: \"x:[secret]\"\n\
         Delete old (cloud:Thing)\n"
    );
}

#[tokio::test]
async fn a_step_that_is_taken_out_of_a_plan_is_not_taken() {
    let (stack, program) = (Stack::new(), [thing("a", json!({}))]);
    let mut plan = stack.plan(stack.goal(&program), PlanOptions::default()).await.unwrap();
    plan.steps.clear();
    assert!(stack.apply(plan).await.contains("more than the plan showed"));
    assert!(stack.cloud.lock().things.is_empty());
}

#[tokio::test]
async fn plans_of_a_refresh_and_a_destroy_can_be_stored_too() {
    let (stack, program) = (Stack::new(), [thing("a", json!({"size": 1}))]);
    stack.up(&program).await;
    stack.edit("a", "size", 2);
    let plan = stack.plan(Goal::Refresh(None), PlanOptions::default()).await.unwrap();
    assert!(stack.resume(&plan, &program).await.is_ok());
    stack.edit("a", "size", 3);
    let stale = stack.resume(&plan, &program).await.err().unwrap();
    assert!(stale.diagnostics[0].message.contains("other drift"));

    let plan = stack.plan(Goal::Destroy(None), PlanOptions::default()).await.unwrap();
    assert_eq!(stack.apply(stack.resume(&plan, &program).await.unwrap()).await, "");
    assert!(stack.cloud.lock().things.is_empty());
}

#[tokio::test]
async fn a_record_keeps_what_was_declared_for_as_long_as_the_object_differs() {
    let app = json!({"size": 1, "password": SECRET, "parts": ["x", "y"]});
    let (stack, program) = (Stack::new(), [thing("app", app).kind("kube:Thing")]);
    let record = || stack.state().records.into_values().next().unwrap();
    stack.up(&program).await;
    let written = record();
    assert_eq!(written.declared, None);

    stack.cloud.lock().parts.remove(&("a".into(), "y".into()));
    for size in [2_i64, 3] {
        stack.edit("app", "size", size);
        stack.reach(Goal::Refresh(None), PlanOptions::default()).await;
        let (seen, declared) = (record().object.clone(), record().as_declared());
        assert_eq!((seen.inputs.field("size"), seen.members.len()), (Some(&size.into()), 1));
        assert_eq!(
            (&declared.inputs, &declared.members),
            (&written.object.inputs, &written.object.members)
        );
    }
    stack.up(&program).await;
    assert_eq!(record().declared, None);
}
