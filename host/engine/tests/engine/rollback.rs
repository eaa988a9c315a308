//! Returning to an earlier revision, and the old objects that `keepPrevious` keeps for that.

use std::sync::Arc;

use isoform_engine::{Import, PlanOptions};
use isoform_model::state::State;
use isoform_model::{Address, ResourceType, Value};
use serde_json::json;

use crate::program::{Declared, on_cluster, rollback, thing};
use crate::stack::{NONE, Stack, addresses};

async fn back_to(stack: &Stack, revision: &State) -> Vec<String> {
    stack.reach(rollback(revision), PlanOptions::default()).await
}

fn app(version: u8, keep_previous: usize) -> [Declared; 2] {
    [
        thing("config", json!({"shape": version})).with(|it| it.keep_previous = keep_previous),
        thing("api", json!({"name": "api", "refs": ["@config.id"]})),
    ]
}

#[tokio::test]
async fn an_object_that_is_made_anew_gives_its_users_its_new_id() {
    let stack = Stack::deployed(&app(1, 0)).await;
    let revision = stack.state();
    stack.up(&app(2, 0)).await;
    assert_eq!(back_to(&stack, &revision).await, ["create config", "update api", "delete config"]);
    assert_eq!(stack.cloud.only("api").1.inputs["refs"], json!([stack.cloud.only("config").0]));
    assert_eq!(stack.preview(&app(1, 0)).await, NONE);
}

#[tokio::test]
async fn an_object_that_a_failed_run_deposed_is_used_again() {
    let stack = Stack::deployed(&app(1, 0)).await;
    let (revision, config) = (stack.state(), stack.cloud.only("config").0);
    stack.cloud.lock().sick.push("api".into());
    stack.fail(&app(2, 0), PlanOptions::default()).await;
    stack.cloud.lock().sick.clear();
    assert_eq!(back_to(&stack, &revision).await, ["update config", "update api", "delete config"]);
    assert_eq!(stack.cloud.only("config").0, config);
}

#[tokio::test]
async fn a_rename_is_undone_even_if_its_old_address_has_been_taken() {
    let stack = Stack::deployed(&[thing("a", json!({})).kind("cloud:Disk")]).await;
    let (revision, disk) = (stack.state(), stack.cloud.only("a").0);
    let b = || thing("b", json!({})).kind("cloud:Disk");
    stack.up(&[b().with(|it| it.moved_from = addresses(&["a"]))]).await;
    stack.up(&[b(), thing("a", json!({"name": "other"}))]).await;
    assert_eq!(back_to(&stack, &revision).await, ["delete other"]);
    assert_eq!(stack.cloud.only("a").0, disk);
}

#[tokio::test]
async fn a_rollback_lifts_no_protection() {
    let db =
        |shape: u8, protect| [thing("db", json!({"shape": shape})).with(|it| it.protect = protect)];
    let stack = Stack::deployed(&db(1, false)).await;
    let revision = stack.state();
    stack.up(&db(1, true)).await;
    back_to(&stack, &revision).await;
    stack.refusal(&[], PlanOptions::default()).await.says("it is protected");

    stack.up(&db(1, false)).await;
    stack.up(&db(2, false)).await;
    stack.up(&db(2, true)).await;
    stack.refusal_of(rollback(&revision), PlanOptions::default()).await.says("it is protected");
}

#[tokio::test]
async fn a_cluster_that_is_gone_stops_the_rollback_before_any_write() {
    let program = [thing("dns", json!({})), on_cluster("api", json!({}))];
    let mut stack = Stack::deployed(&program).await;
    let revision = stack.state();
    stack.kubeconfig = "b".into();
    stack.up_with(&program, PlanOptions { allow_move: true, ..<_>::default() }).await;
    stack.cloud.lock().unreachable.push("a".into());
    stack.refusal_of(rollback(&revision), PlanOptions::default()).await.says("has left since");
}

#[tokio::test]
async fn a_revision_without_declarations_is_refused_where_it_would_need_them() {
    let stack = Stack::deployed(&app(1, 0)).await;
    let mut revision = stack.state();
    for record in revision.records.values_mut() {
        Arc::make_mut(record).declaration = Value::Null;
    }
    stack.up(&[app(1, 0).to_vec(), vec![thing("new", json!({}))]].concat()).await;
    assert_eq!(back_to(&stack, &revision).await, ["delete new"]);
    stack.up(&app(2, 0)).await;
    let refusal = stack.refusal_of(rollback(&revision), PlanOptions::default()).await;
    refusal.says("an older version of Isoform wrote it").says("`api` and 1 more");
}

#[tokio::test]
async fn a_replacement_that_does_not_come_about_costs_no_generation() {
    let program = |size: u8, shape: u8| {
        let config = thing("config", json!({"shape": [shape, "@base.label"]}));
        [thing("base", json!({"size": size})), config.with(|it| it.keep_previous = 1)]
    };
    let stack = Stack::deployed(&program(1, 1)).await;
    assert_eq!(stack.up(&program(1, 2)).await, ["create config"]);
    assert_eq!(stack.up(&program(2, 2)).await, ["update base"]);
    assert_eq!(stack.up(&program(3, 3)).await, ["update base", "create config", "delete config"]);
    assert_eq!(stack.preview(&program(3, 3)).await, NONE);
}

#[tokio::test]
async fn a_generation_outlasts_what_it_followed_but_not_what_it_names() {
    let program = |shape: u8, config: Declared| {
        [thing("base", json!({"shape": shape})), config.with(|it| it.keep_previous = 1)]
    };
    let follower = |shape: u8| thing("config", json!({"shape": shape})).after("base");
    let stack = Stack::deployed(&program(1, follower(1))).await;
    assert_eq!(
        stack.up(&program(2, follower(2))).await,
        ["create base", "create config", "delete base"]
    );

    let anchored = || thing("config", json!({"anchor": "@base.id"}));
    let stack = Stack::deployed(&program(1, anchored())).await;
    assert_eq!(stack.up(&program(2, anchored())).await[2..], ["delete config", "delete base"]);
}

#[tokio::test]
async fn selecting_either_address_of_a_rename_selects_both() {
    for (targets, excludes, size) in
        [(&["b"][..], &[][..], 1), (&["a"], &[], 1), (&[], &["a"], 2), (&[], &["b"], 2)]
    {
        let stack = Stack::deployed(&[thing("a", json!({"size": 1}))]).await;
        let (revision, id) = (stack.state(), stack.cloud.only("a").0);
        stack
            .up(&[thing("b", json!({"size": 2})).with(|it| it.moved_from = addresses(&["a"]))])
            .await;
        let (targets, excludes) = (addresses(targets), addresses(excludes));
        stack.reach(rollback(&revision), PlanOptions { targets, excludes, ..<_>::default() }).await;
        let (now, thing) = stack.cloud.only("a");
        assert_eq!((now, &thing.inputs["size"]), (id, &json!(size)));
    }
}

#[tokio::test]
async fn an_import_outlasts_the_return_of_its_address_to_another_object() {
    let stack = Stack::deployed(&[thing("a", json!({}))]).await;
    let (revision, b) = (stack.state(), || thing("b", json!({})));
    stack.up(&[b().with(|it| it.moved_from = addresses(&["a"]))]).await;
    let id = stack.cloud.make_by_hand("", json!({"name": "theirs"}));
    stack.up(&[b(), thing("a", json!({"name": "theirs"})).with(|it| it.import = Some(id))]).await;
    assert_eq!(back_to(&stack, &revision).await, NONE);
    assert_eq!(stack.state().records.len(), 1);
}

#[tokio::test]
async fn what_the_import_command_has_added_waits_to_be_declared_again() {
    let stack = Stack::deployed(&[]).await;
    let (revision, db) = (stack.state(), [thing("db", json!({"name": "db"}))]);
    let import = Import {
        address: Address::new("db"),
        resource_type: ResourceType::parse("cloud:Thing").unwrap(),
        id: stack.cloud.make_by_hand("", json!({"name": "db"})),
    };
    let (program, journal) = (stack.program(&[]), Arc::new(stack.clone()));
    stack
        .engine()
        .import(&program, stack.state(), &<_>::default(), &[import], journal)
        .await
        .unwrap();
    stack.up(&db).await;
    assert_eq!(back_to(&stack, &revision).await, NONE);
    assert_eq!(stack.up(&[]).await, NONE);
    assert_eq!(stack.up(&db).await, NONE);
}

#[tokio::test]
async fn a_revision_in_which_an_old_object_was_still_used_is_refused() {
    let stack = Stack::deployed(&app(1, 0)).await;
    stack
        .up_with(&app(2, 0), PlanOptions { targets: addresses(&["config"]), ..<_>::default() })
        .await;
    let revision = stack.state();
    stack.up(&app(2, 0)).await;
    let refusal = stack.refusal_of(rollback(&revision), PlanOptions::default()).await;
    refusal.says("api: in that revision it still used an old object of `config`");
}
