//! Clusters and accounts that change under a stack.

use isoform_engine::{Goal, Mode, PlanOptions};
use serde_json::json;

use crate::program::{Declared, on_cluster, thing};
use crate::stack::{NONE, Stack};

fn app() -> Vec<Declared> {
    vec![
        thing("tunnel", json!({})).with(|options| options.per_cluster = Some("main".into())),
        on_cluster("agent", json!({"name": "agent", "refs": ["@tunnel.id"]})),
        thing("dns", json!({"name": "dns", "refs": ["@tunnel.id"]})).after("agent"),
    ]
}

#[tokio::test]
async fn a_stack_moves_to_another_cluster_with_a_way_back() {
    let mut stack = Stack::deployed(&app()).await;
    let tunnel_a = stack.cloud.only("tunnel").0;
    stack.kubeconfig = "a:another-token".into();
    assert_eq!(stack.preview(&app()).await, NONE);

    stack.kubeconfig = "b".into();
    stack.refusal(&app(), PlanOptions::default()).await.says("cluster-a").says("cluster-b");
    let only_create = PlanOptions { mode: Mode::OnlyCreate, ..<_>::default() };
    assert_eq!(stack.up_with(&app(), only_create).await, ["create tunnel", "create agent"]);
    assert_eq!(stack.cloud.only("dns").1.inputs["refs"], json!([tunnel_a]));

    let cautious = PlanOptions { mode: Mode::NoDelete, allow_move: true, ..<_>::default() };
    stack.kubeconfig = "a".into();
    assert_eq!(stack.up_with(&app(), cautious.clone()).await, NONE);
    stack.kubeconfig = "b".into();
    assert_eq!(stack.up_with(&app(), cautious).await, ["update dns"]);

    stack.cloud.lock().unreachable.push("a".into());
    stack.refusal(&app(), PlanOptions::default()).await.says("state rm --cluster a");
    stack.cloud.lock().unreachable.clear();
    assert_eq!(stack.up(&app()).await, ["delete agent", "delete tunnel"]);
    assert_eq!(stack.cloud.only("agent").1.place, "b");
}

#[tokio::test]
async fn replacing_its_twin_on_another_cluster_does_not_lift_protection() {
    let db = |shape: u8, protect| {
        let db = on_cluster("db", json!({"shape": shape}));
        [db.with(|options| options.protect = protect)]
    };
    let moving = |mode| PlanOptions { mode, allow_move: true, ..<_>::default() };
    let mut stack = Stack::deployed(&db(1, false)).await;
    stack.kubeconfig = "b".into();
    stack.up_with(&db(1, true), moving(Mode::NoDelete)).await;

    stack.kubeconfig = "a".into();
    for shape in [1, 2] {
        let refusal = stack.refusal(&db(shape, false), moving(Mode::Full)).await;
        refusal.says("it would be deleted, but it is protected");
    }
}

#[tokio::test]
async fn destroy_stops_at_a_switched_cluster_too() {
    let mut stack = Stack::deployed(&app()).await;
    stack.kubeconfig = "b".into();
    let destroy = Goal::Destroy(Some(stack.program(&app())));
    stack.refusal_of(destroy, PlanOptions::default()).await.says("leads to another cluster");
}

#[tokio::test]
async fn another_account_stops_the_run() {
    let mut stack = Stack { account: "ours".into(), ..Stack::new() };
    stack.up(&[thing("a", json!({}))]).await;
    stack.account = "theirs".into();
    let refusal = stack.refusal(&[thing("a", json!({}))], PlanOptions::default()).await;
    refusal.says("before: ours").says("now:    theirs");
}

fn hosted(shape: u8) -> [Declared; 2] {
    [thing("doks", json!({"shape": shape})).kind("cloud:Cluster"), on_cluster("api", json!({}))]
}

#[tokio::test]
async fn a_stack_makes_and_replaces_its_own_cluster() {
    let stack = Stack { kubeconfig: "@doks.kubeconfig".into(), ..Stack::new() };
    assert_eq!(stack.up(&hosted(1)).await, ["create doks", "create api"]);
    assert_eq!(stack.preview(&hosted(1)).await, NONE);
    assert_eq!(stack.preview(&hosted(2)).await, ["Replace doks", "Create api", "Delete api"]);
    assert_eq!(
        stack.up(&hosted(2)).await,
        ["create doks", "create api", "delete api", "delete doks"]
    );
}

#[tokio::test]
async fn an_ephemeral_kubeconfig_is_fetched_anew_for_destroy() {
    let stack = Stack { kubeconfig: "@doks.kubeconfig".into(), ..Stack::new() };
    stack.up(&hosted(1)).await;
    assert!(!serde_json::to_string(&stack.state().records).unwrap().contains("token-"));
    let (doks, minted) = (stack.cloud.only("doks").0, stack.cloud.lock().serial);
    stack.cloud.lock().unreachable.extend((0..=minted).map(|n| format!("{doks}:token-{n}")));
    assert_eq!(stack.destroy().await, ["delete api", "delete doks"]);
}

#[tokio::test]
async fn an_ephemeral_output_is_no_difference_in_what_uses_it() {
    let program = [hosted(1)[0].clone(), thing("copy", json!({"text": "@doks.kubeconfig"}))];
    let stack = Stack::deployed(&program).await;
    assert_eq!(stack.preview(&program).await, NONE);
}
