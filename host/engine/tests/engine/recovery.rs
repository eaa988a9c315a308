//! Runs that die, and the runs after them.

use std::sync::Arc;

use isoform_engine::{Goal, PlanOptions};
use isoform_model::Address;
use serde_json::json;

use crate::cloud::Fault;
use crate::program::{Declared, on_cluster, thing};
use crate::stack::{Ending, NONE, Stack};

fn app(version: u8) -> Vec<Declared> {
    vec![
        thing("net", json!({"name": "net", "shape": version})),
        thing("host", json!({"anchor": "@net.id"})),
        thing("config", json!({"shape": version})),
        on_cluster("api", json!({"refs": ["@config.id"], "parts": [format!("v{version}")]})),
    ]
}

#[tokio::test]
async fn a_crash_at_any_boundary_is_finished_by_the_next_run() {
    for destroying in [false, true] {
        for boundary in 1.. {
            let stack = Stack::deployed(&app(1)).await;
            let goal = || if destroying { Goal::Destroy(None) } else { stack.goal(&app(2)) };
            stack.cloud.lock().crash_at = Some(boundary);
            let ending = stack.attempt(goal(), PlanOptions::default(), |_| {}).await;
            stack.reach(goal(), PlanOptions::default()).await;
            let things = stack.cloud.lock().things.len();
            let parts = stack.cloud.lock().parts.len();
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
            let before: Vec<_> = [net()].into_iter().chain(exists.then(|| user(vec![]))).collect();
            let stack = Stack::deployed(&before).await;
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
        let refusal = stack.refusal(&program, PlanOptions::default()).await;
        refusal.says("settle 'a' --id ID").says("--not-created");

        let id = stack.cloud.named("a").pop().map(|(id, _)| id);
        let (address, journal) = (Address::new("a"), Arc::new(stack.clone()));
        stack.engine().settle(None, stack.state(), &address, id.as_deref(), journal).await.unwrap();
        assert_eq!(stack.up(&program).await, [expected]);
    }
}

#[tokio::test]
async fn a_record_from_a_newer_provider_is_refused() {
    let stack = Stack::deployed(&[thing("a", json!({}))]).await;
    for record in stack.state.lock().records.values_mut() {
        Arc::make_mut(record).object.schema_version = 7;
    }
    stack.refusal_of(Goal::Destroy(None), PlanOptions::default()).await.says("newer version");
}

#[tokio::test]
async fn a_refused_write_leaves_nothing_to_finish() {
    let (stack, program) = (Stack::new(), [thing("a", json!({}))]);
    stack.up(&program).await;
    let [updated, replaced] = ["size", "shape"].map(|key| vec![thing("a", json!({key: 2}))]);
    for next in [vec![], updated, replaced] {
        stack.cloud.lock().faults.insert(1, Fault::Refused);
        assert_eq!(stack.fail(&next, PlanOptions::default()).await.0, "a: refused\n");
        assert_eq!(stack.preview(&program).await, NONE);
    }
}
