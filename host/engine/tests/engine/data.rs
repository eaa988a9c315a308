//! Data goes only by name, and nothing that is in use goes at all.

use isoform_engine::{Goal, Mode, PlanOptions};
use serde_json::{Value as Json, json};

use crate::program::{Declared, on_cluster, thing};
use crate::stack::{Ending, Errors, NONE, Stack, addresses};

fn disk(name: &str, properties: Json) -> Declared {
    thing(name, properties).kind("cloud:Disk")
}

fn allowing(names: &[&str]) -> PlanOptions {
    PlanOptions { allow_data_loss: addresses(names), ..<_>::default() }
}

/// Returns the errors of a run that must stop for data, before any write.
async fn stopped(stack: &Stack, program: &[Declared], options: PlanOptions) -> Errors {
    let errors = stack.fail(program, options).await;
    errors.says("data would be lost");
    assert_eq!(stack.writes(), NONE);
    errors
}

#[tokio::test]
async fn a_removed_disk_needs_its_own_name() {
    let stack = Stack::deployed(&[disk("db[a]", json!({})), disk("logs", json!({}))]).await;
    let rest = [thing("new", json!({}))];
    stopped(&stack, &rest, PlanOptions::default()).await;
    stopped(&stack, &rest, allowing(&["db", "log"])).await.says("logs").omits("db[a]");
    assert_eq!(stack.up_with(&rest, allowing(&["db", "logs"])).await.len(), 3);
}

#[tokio::test]
async fn either_order_of_replacement_needs_the_name() {
    for (name, delete_first) in [(None, None), (Some("fixed"), None), (None, Some(true))] {
        let db = |shape: u8| {
            let mut properties = json!({"shape": shape});
            name.iter().for_each(|name| properties["name"] = (*name).into());
            [disk("db", properties).with(|it| it.delete_before_replace = delete_first)]
        };
        let stack = Stack::deployed(&db(1)).await;
        stopped(&stack, &db(2), PlanOptions::default()).await;
        assert_eq!(stack.up_with(&db(2), allowing(&["db"])).await.len(), 2);
        let replace = PlanOptions { replace: addresses(&["db"]), ..<_>::default() };
        assert_eq!(stack.up_with(&db(3), replace).await.len(), 2);
    }
}

#[tokio::test]
async fn a_replacement_that_was_only_possible_stops_before_it_writes() {
    let program = |shape: u8| {
        [thing("net", json!({"shape": shape})), disk("db", json!({"shape": "@net.id"}))]
    };
    let stack = Stack::deployed(&program(1)).await;
    stack.fail(&program(2), PlanOptions::default()).await.says("data would be lost");
    assert_eq!(stack.writes(), ["create net"]);
}

#[tokio::test]
async fn what_is_retained_or_withheld_is_no_loss_and_destroy_is_consent() {
    let kept = disk("kept", json!({"keep": true})).with(|it| it.retain_on_delete = true);
    let stack = Stack::deployed(&[disk("db", json!({})), kept]).await;
    let no_delete = PlanOptions { mode: Mode::NoDelete, ..<_>::default() };
    assert_eq!(stack.up_with(&[], no_delete).await, NONE);
    assert_eq!(stack.up(&[disk("db", json!({}))]).await, NONE);

    let plan = stack.plan(Goal::Destroy(None), PlanOptions::default()).await.unwrap();
    assert_eq!(plan.steps[0].losses, ["what it holds goes with it"]);
    assert_eq!(stack.destroy().await, ["delete db"]);
}

#[tokio::test]
async fn a_member_is_guarded_unless_another_resource_takes_it_over() {
    let stack = Stack::new();
    stack.up(&[on_cluster("app", json!({"parts": ["data1", "data2", "web"]}))]).await;
    let app = on_cluster("app", json!({"parts": ["data2"]}));
    let errors = stopped(&stack, std::slice::from_ref(&app), PlanOptions::default()).await;
    errors.says("data1 goes").omits("data2");
    stopped(&stack, &[], PlanOptions::default()).await.says("data2 goes");

    let adopter = on_cluster("adopter", json!({"name": "part/data1", "parts": ["data1"]}));
    let writes = stack.up(&[app, adopter]).await;
    assert_eq!(writes.iter().filter(|it| it.starts_with("delete")).count(), 1, "{writes:?}");
}

#[tokio::test]
async fn a_container_is_a_loss_only_for_what_the_run_does_not_delete_itself() {
    let program = [
        on_cluster("space", json!({"name": "space"})),
        on_cluster("app", json!({"within": "space", "parts": ["web"]})).after("space"),
    ];
    let stack = Stack::deployed(&program).await;
    assert_eq!(stack.up(&[]).await.last().unwrap(), "delete space");

    // One that gains an object between the plan and the delete is found out then.
    stack.up(&program).await;
    let stranger = json!({"name": "theirs", "within": "space"});
    let moves_in = |_: &_| drop(stack.cloud.make_by_hand("a", stranger));
    let ending = stack.attempt(stack.goal(&[]), <_>::default(), moves_in).await;
    assert!(matches!(&ending, Ending::Failed(why) if why.contains("all in it goes")), "{ending:?}");
    stopped(&stack, &[], PlanOptions::default()).await;
    assert_eq!(stack.up_with(&[], allowing(&["space"])).await, ["delete space"]);
}

#[tokio::test]
async fn destroy_is_no_consent_to_lose_a_member_that_is_to_be_kept() {
    let app = on_cluster("app", json!({"within": "space", "parts": ["keep"]})).after("space");
    let stack = Stack::deployed(&[on_cluster("space", json!({"name": "space"})), app]).await;
    let ending = stack.attempt(Goal::Destroy(None), PlanOptions::default(), |_| {}).await;
    assert!(matches!(&ending, Ending::Failed(why) if why.contains("part/keep")), "{ending:?}");
    assert_eq!(stack.writes(), NONE);
    stack.reach(Goal::Destroy(None), allowing(&["space"])).await;
}

#[tokio::test]
async fn an_old_object_stays_with_all_that_it_uses_while_it_is_needed() {
    let settings = |shape: u8| on_cluster("settings", json!({"shape": shape}));
    let stack = Stack::deployed(&[on_cluster("base", json!({})), settings(1).after("base")]).await;
    let (old, _) = stack.cloud.only("settings");
    stack.cloud.lock().in_use.insert(old, "pod".into());
    assert_eq!(stack.up(&[settings(2)]).await, ["create settings"]);
    assert_eq!(stack.up(&[settings(2)]).await, NONE);

    stack.cloud.lock().in_use.clear();
    assert_eq!(stack.up(&[settings(2)]).await, ["delete settings", "delete base"]);
}

#[tokio::test]
async fn dropped_members_go_as_they_are_released() {
    let stack = Stack::deployed(&[on_cluster("app", json!({"parts": ["a", "b", "web"]}))]).await;
    let users = [("part/a".into(), "web".into()), ("part/b".into(), "pod".into())];
    stack.cloud.lock().in_use.extend(users);
    let app = [on_cluster("app", json!({"parts": []}))];
    assert_eq!(stack.up(&app).await, ["update app", "delete part/web", "delete part/a"]);
    assert_eq!(stack.preview(&app).await, ["Delete app (withheld)"]);
    assert_eq!(stack.destroy().await.iter().filter(|it| *it == "delete part/b").count(), 1);
}
