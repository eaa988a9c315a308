//! The order of writes, and what a failure holds back.

use isoform_engine::PlanOptions;
use serde_json::json;

use crate::program::{Declared, id, on_cluster, thing};
use crate::stack::{NONE, Stack, addresses};

fn app(version: u8) -> Vec<Declared> {
    vec![
        thing("config", json!({"shape": version})),
        thing("api", json!({"name": "api", "refs": ["@config.id"]})),
        thing("web", json!({"name": "web", "size": version})).after("api"),
    ]
}

#[tokio::test]
async fn the_old_object_goes_after_its_users_have_moved_on() {
    let stack = Stack::new();
    assert_eq!(stack.up(&app(1)).await, ["create config", "create api", "create web"]);
    assert_eq!(stack.preview(&app(2)).await, ["Replace config", "Update api", "Update web"]);
    assert_eq!(
        stack.up(&app(2)).await,
        ["create config", "update api", "update web", "delete config"]
    );
    assert_eq!(stack.destroy().await, ["delete web", "delete api", "delete config"]);
}

#[tokio::test]
async fn a_failed_rollout_holds_back_dependents_and_deletes_in_every_run() {
    for continue_on_error in [false, true] {
        let stack = Stack::deployed(&app(1)).await;
        stack.cloud.lock().sick.push("api".into());
        for _ in 0..3 {
            let errors =
                stack.fail(&app(2), PlanOptions { continue_on_error, ..<_>::default() }).await;
            assert_eq!(errors.0, "api: api never got ready\n");
            assert_eq!(stack.cloud.only("web").1.inputs["size"], 1);
            assert_eq!(stack.cloud.named("config").len(), 2);
        }
        stack.cloud.lock().sick.clear();
        assert_eq!(stack.preview(&app(2)).await, ["Wait api", "Update web", "Delete config"]);
        assert_eq!(stack.up(&app(2)).await, ["update api", "update web", "delete config"]);
    }
}

#[tokio::test]
async fn deleting_first_takes_along_only_what_is_made_from_it() {
    let program = |shape: u8| {
        [
            thing("net", json!({"name": "net", "shape": shape})),
            thing("host", json!({"anchor": "@net.id"})),
            thing("rule", json!({"name": "rule", "refs": ["@net.id"]})).after("host"),
            thing("later", json!({"shape": shape})).after("rule").after("net"),
        ]
    };
    let stack = Stack::deployed(&program(1)).await;
    assert_eq!(
        stack.preview(&program(2)).await,
        ["DeleteThenCreate net", "DeleteThenCreate host", "Update rule", "Replace later"]
    );
    assert_eq!(
        stack.up(&program(2)).await,
        [
            "delete host",
            "delete net",
            "create net",
            "create host",
            "update rule",
            "create later",
            "delete later"
        ]
    );
}

#[tokio::test]
async fn deleting_first_spares_a_removed_user_that_is_still_needed_and_can_stay() {
    let net = |shape: u8| thing("net", json!({"name": "net", "shape": shape}));
    let late = ["delete net", "create net", "update app", "delete disk"];
    let early = ["delete disk", "delete net", "create net", "update app"];
    for (disk, expected) in [
        (thing("disk", json!({})).after("net"), late),
        (thing("disk", json!({"refs": ["@net.id"]})), late),
        (thing("disk", json!({"anchor": "@net.id"})), early),
    ] {
        let stack = Stack::new();
        stack.up(&[net(1), disk, thing("app", json!({"refs": ["@disk.id"]}))]).await;
        assert_eq!(stack.up(&[net(2), thing("app", json!({})).after("net")]).await, expected);
    }
}

#[tokio::test]
async fn deleting_first_spares_a_replaced_user_that_is_still_needed_and_can_stay() {
    let program = |shape: u8| {
        [
            thing("net", json!({"name": "net", "shape": shape})),
            thing("disk", json!({"shape": shape, "refs": ["@net.id"]})),
            thing("app", json!({"refs": ["@disk.id"]})),
        ]
    };
    let stack = Stack::deployed(&program(1)).await;
    assert_eq!(
        stack.up(&program(2)).await,
        ["delete net", "create net", "create disk", "update app", "delete disk"]
    );
}

#[tokio::test]
async fn keys_order_what_the_program_does_not() {
    let program = [thing("a", json!({"uses": "ns"})), thing("z", json!({"provides": "ns"}))];
    let stack = Stack { parallelism: 1, ..Stack::new() };
    assert_eq!(stack.up(&program).await, ["create z", "create a"]);
    assert_eq!(stack.destroy().await, ["delete a", "delete z"]);
}

#[tokio::test]
async fn a_key_never_closes_a_cycle() {
    let program =
        [thing("a", json!({"uses": "ns"})), thing("z", json!({"provides": "ns"})).after("a")];
    assert_eq!(Stack::new().up(&program).await, ["create a", "create z"]);
}

#[tokio::test]
async fn restart_on_restarts_and_depends_on_does_not() {
    let program = |size: u8| {
        [
            thing("config", json!({"name": "config", "size": size})),
            thing("api", json!({})).with(|options| options.restart_on = vec![id("config")]),
            thing("web", json!({})).after("config"),
        ]
    };
    let stack = Stack::deployed(&program(1)).await;
    assert_eq!(stack.up(&program(2)).await, ["update config", "update api"]);

    stack.edit("config", "size", 9);
    assert_eq!(stack.up(&program(2)).await, ["update config"], "a repair restarts nothing");
}

#[tokio::test]
async fn replace_on_follows_a_change_and_a_forced_replacement() {
    let program = |size: u8| {
        [
            thing("key", json!({"name": "key", "size": size})),
            thing("job", json!({})).with(|options| options.replace_on = vec![id("key")]),
        ]
    };
    let stack = Stack::deployed(&program(1)).await;
    assert_eq!(stack.up(&program(2)).await, ["update key", "create job", "delete job"]);
    let forced = PlanOptions { replace: addresses(&["key"]), ..<_>::default() };
    assert_eq!(
        stack.up_with(&program(2), forced).await,
        ["delete job", "delete key", "create key", "create job"]
    );
}

#[tokio::test]
async fn ignored_paths_keep_their_live_values() {
    let program = |other: u8| {
        let api = thing("api", json!({"size": 2, "other": other}));
        [api.with(|options| options.ignore_changes = vec!["size".parse().unwrap()])]
    };
    let stack = Stack::deployed(&program(1)).await;
    stack.edit("api", "size", 5);
    assert_eq!(stack.up(&program(1)).await, NONE);
    let plan = stack.plan(stack.goal(&program(2)), PlanOptions::default()).await.unwrap();
    assert_eq!(plan.steps[0].drift, NONE);
    assert_eq!(stack.up(&program(2)).await, ["update api"]);
    assert_eq!(stack.cloud.only("api").1.inputs["size"], 5);
}

#[tokio::test]
async fn dropped_members_go_late_and_not_if_another_has_them() {
    let set = |name: &str, parts: &[&str]| on_cluster(name, json!({"parts": parts}));
    let stack = Stack::deployed(&[set("a", &["x", "y", "z"])]).await;
    assert_eq!(
        stack.up(&[set("a", &["x"]), set("b", &["y"]).after("a")]).await,
        ["update a", "create b", "delete part/z"]
    );
}

#[tokio::test]
async fn an_unknown_set_of_resources_shows_no_deletes_and_is_made_at_apply() {
    let program = |shape: u8| {
        let group = Declared { when: Some("@gate.id".into()), ..thing("group", json!({})) };
        [thing("gate", json!({"shape": shape})), group]
    };
    let stack = Stack::new();
    assert_eq!(stack.up(&program(1)).await, ["create gate", "create group/inner"]);
    let plan = stack.plan(stack.goal(&program(2)), PlanOptions::default()).await.unwrap();
    assert_eq!(plan.incomplete, addresses(&["group"]));
    assert_eq!(crate::stack::summary(&plan), ["Replace gate"]);
    assert_eq!(stack.up(&program(2)).await, ["create gate", "delete gate"]);
}

#[tokio::test]
async fn steps_that_share_a_lock_do_not_overlap() {
    let part =
        |n: u8| on_cluster(&format!("t{n}"), json!({"mutex": "m", "parts": [format!("t{n}")]}));
    let writes = Stack::new().up(&(0..6).map(part).collect::<Vec<_>>()).await;
    assert_eq!(writes.len(), 12);
    assert!(writes.chunks(2).all(|pair| pair[1] == pair[0].replace(' ', " part/")), "{writes:?}");
}
