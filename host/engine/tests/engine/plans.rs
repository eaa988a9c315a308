//! A plan is data, and a record keeps what was declared.

use isoform_engine::{Goal, Plan, PlanOptions, Step};
use isoform_model::program::Options;
use serde_json::json;

use crate::program::{SECRET, id, thing};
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
async fn a_stored_plan_does_nothing_that_it_does_not_show() {
    let (stack, program) = (Stack::new(), [thing("new", json!({}))]);
    stack.up(&[thing("old", json!({}))]).await;
    let plan = stack.plan(stack.goal(&program), PlanOptions::default()).await.unwrap();
    for (position, why) in ["it has no step for", "it did not delete"].into_iter().enumerate() {
        let mut edited = plan.clone();
        edited.steps.remove(position);
        let stale = stack.resume(&edited, &program).await.err().unwrap();
        assert!(stale.diagnostics[0].message.contains(why), "{stale:?}");
    }
}

#[tokio::test]
async fn a_stored_replacement_that_is_no_longer_due_is_stale() {
    let job = thing("job", json!({"name": "job", "keep": true}));
    let program = |size: u8, watched: &[&str]| {
        let watches = |it: &mut Options| it.replace_on = watched.iter().map(|it| id(it)).collect();
        [thing("key", json!({"size": size})), job.clone().with(watches)]
    };
    let stack = Stack::new();
    stack.up(&program(1, &["key"])).await;
    let plan = stack.plan(stack.goal(&program(2, &["key"])), <_>::default()).await.unwrap();
    let stale = stack.resume(&plan, &program(2, &[])).await.err().unwrap();
    assert!(stale.diagnostics[0].message.contains("no longer asked for"), "{stale:?}");
}

#[tokio::test]
async fn the_answer_of_what_a_key_ties_to_a_change_is_not_final() {
    let program =
        [thing("a", json!({"uses": "secret"})), thing("z", json!({"provides": "secret"}))];
    let stack = Stack::new();
    let plan = stack.plan(stack.goal(&program), PlanOptions::default()).await.unwrap();
    let is_final =
        |step: &Step| (step.address.to_string(), step.planned.as_ref().unwrap().is_final);
    assert_eq!(
        Vec::from_iter(plan.steps.iter().map(is_final)),
        [("z".into(), true), ("a".into(), false)]
    );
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
    let things = std::mem::take(&mut stack.cloud.lock().things);
    assert!(stack.resume(&plan, &program).await.is_err(), "it would forget what has vanished");
    stack.cloud.lock().things = things;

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

#[tokio::test]
async fn a_stored_update_does_not_undo_a_later_change_by_hand() {
    let app = |size: u8| [thing("app", json!({"size": size, "tier": "a"}))];
    for field in ["tier", "size"] {
        let stack = Stack::new();
        stack.up(&app(1)).await;
        let plan = stack.plan(stack.goal(&app(2)), PlanOptions::default()).await.unwrap();
        stack.edit("app", field, "hotfix");
        let stale = stack.resume(&plan, &app(2)).await.err().unwrap();
        assert!(stale.diagnostics[0].message.contains("a field that has drifted"), "{stale:?}");
    }
}

#[tokio::test]
async fn a_refresh_marks_a_secret_that_was_pasted_into_another_resource() {
    let stack = Stack::new();
    stack.up(&[thing("db", json!({"password": SECRET})), thing("app", json!({"note": "x"}))]).await;
    stack.edit("app", "note", SECRET);
    stack.reach(Goal::Refresh(None), PlanOptions::default()).await;
    let app = stack.state().records.into_values().find(|it| it.address.as_str() == "app").unwrap();
    assert!(app.object.inputs.field("note").unwrap().is_secret());
}
