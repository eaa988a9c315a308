//! Runs that die, and the runs after them.

use std::sync::Arc;

use isoform_engine::{Goal, PlanOptions};
use isoform_model::Address;
use serde_json::json;

use crate::cloud::Fault;
use crate::program::{Declared, thing};
use crate::stack::{Ending, Stack};

fn app(version: u8) -> Vec<Declared> {
    vec![
        thing("net", json!({"name": "net", "shape": version})),
        thing("host", json!({"anchor": "@net.id"})),
        thing("config", json!({"shape": version})),
        thing("api", json!({"refs": ["@config.id"], "parts": [format!("v{version}")]}))
            .kind("kube:Thing"),
    ]
}

#[tokio::test]
async fn a_crash_at_any_boundary_is_finished_by_the_next_run() {
    for destroying in [false, true] {
        for boundary in 1.. {
            let stack = Stack::new();
            stack.up(&app(1)).await;
            let goal = || if destroying { Goal::Destroy(None) } else { stack.goal(&app(2)) };
            stack.cloud.lock().crash_at = Some(boundary);
            let ending = stack.attempt(goal(), PlanOptions::default(), |_| {}).await;
            stack.reach(goal(), PlanOptions::default()).await;
            let (things, parts) = {
                let inner = stack.cloud.lock();
                (inner.things.len(), inner.parts.len())
            };
            assert_eq!((things, parts), if destroying { (0, 0) } else { (4, 1) }, "at {boundary}");
            assert!(destroying || stack.preview(&app(2)).await.is_empty());
            if !matches!(ending, Ending::Crashed) {
                assert!(boundary > 20, "only {boundary} boundaries");
                break;
            }
        }
    }
}

#[tokio::test]
async fn what_a_crashed_write_may_be_using_is_not_deleted_by_a_targeted_run() {
    let (net, user) = (|| thing("net", json!({})), |refs| thing("user", json!({"refs": refs})));
    for exists in [false, true] {
        for boundary in 1.. {
            let stack = Stack::new();
            let before: Vec<_> = [net()].into_iter().chain(exists.then(|| user(vec![]))).collect();
            stack.up(&before).await;
            stack.cloud.lock().crash_at = Some(boundary);
            let goal = stack.goal(&[net(), user(vec!["@net.id"])]);
            let first = stack.attempt(goal, PlanOptions::default(), |_| {}).await;
            let options = PlanOptions { targets: vec![Address::new("net")], ..<_>::default() };
            let second = stack.attempt(Goal::Destroy(None), options, |_| {}).await;
            assert!(!matches!(second, Ending::Failed(_)), "at {boundary}: {second:?}");
            if !matches!(first, Ending::Crashed) {
                assert!(boundary > 4 && matches!(second, Ending::Refused(_)), "{second:?}");
                break;
            }
        }
    }
}

#[tokio::test]
async fn a_create_whose_reply_is_lost_leaves_one_object() {
    let (stack, program) = (Stack::new(), [thing("a", json!({}))]);
    stack.cloud.lock().faults.insert(1, Fault::ReplyLost);
    stack.fail(&program, PlanOptions::default()).await;
    assert_eq!(stack.up(&program).await, ["update a"]);
    stack.cloud.only("a");
}

#[tokio::test]
async fn what_find_cannot_decide_is_settled_by_the_user() {
    for (fault, expected) in [(Fault::ReplyLost, "update a"), (Fault::RequestLost, "create a")] {
        let (stack, program) = (Stack::new(), [thing("a", json!({}))]);
        stack.cloud.lock().faults.insert(1, fault);
        stack.cloud.lock().undecided = true;
        stack.fail(&program, PlanOptions::default()).await;
        let refusal = stack.refusal(stack.goal(&program), PlanOptions::default()).await;
        assert!(
            refusal.contains("settle 'a' --id ID") && refusal.contains("--not-created"),
            "{refusal}"
        );

        let id = stack.cloud.named("a").pop().map(|(id, _)| id);
        let (engine, journal) = (stack.engine(), Arc::new(stack.clone()));
        engine
            .settle(None, stack.state(), &Address::new("a"), id.as_deref(), journal)
            .await
            .unwrap();
        assert_eq!(stack.up(&program).await, [expected]);
    }
}

#[tokio::test]
async fn a_record_from_a_newer_provider_is_refused() {
    let stack = Stack::new();
    stack.up(&[thing("a", json!({}))]).await;
    for record in stack.state.lock().unwrap().records.values_mut() {
        Arc::make_mut(record).object.schema_version = 7;
    }
    assert!(
        stack.refusal(Goal::Destroy(None), PlanOptions::default()).await.contains("newer version")
    );
}

#[tokio::test]
async fn a_refused_write_leaves_nothing_to_finish() {
    let (stack, program) = (Stack::new(), [thing("a", json!({}))]);
    stack.up(&program).await;
    for next in
        [vec![], vec![thing("a", json!({"size": 2}))], vec![thing("a", json!({"shape": 2}))]]
    {
        stack.cloud.lock().faults.insert(1, Fault::Refused);
        assert_eq!(stack.fail(&next, PlanOptions::default()).await, "a: refused\n");
        assert_eq!(stack.preview(&program).await, Vec::<String>::new());
    }
}
