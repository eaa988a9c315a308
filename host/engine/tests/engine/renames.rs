//! Addresses and names that change hands, and objects that are adopted.

use isoform_engine::PlanOptions;
use serde_json::json;

use crate::cloud::Thing;
use crate::program::thing;
use crate::stack::{Stack, addresses};

const NONE: [&str; 0] = [];

#[tokio::test]
async fn a_rename_writes_nothing_whether_or_not_it_is_declared() {
    let stack = Stack::new();
    stack.up(&[thing("a", json!({})), thing("b", json!({"name": "fixed"}))]).await;
    let next = [
        thing("c", json!({})).with(|options| options.moved_from = addresses(&["a"])),
        thing("d", json!({"name": "fixed"})),
    ];
    assert_eq!(stack.up(&next).await, NONE);
    let mut names: Vec<_> = stack.state().records.values().map(|r| r.address.clone()).collect();
    names.sort();
    assert_eq!(names, addresses(&["c", "d"]));
    assert_eq!(stack.up(&next).await, NONE);
}

#[tokio::test]
async fn ambiguous_renames_and_names_are_refused() {
    let stack = Stack::new();
    stack.up(&[thing("a", json!({}))]).await;
    let moved =
        |name| thing(name, json!({})).with(|options| options.moved_from = addresses(&["a"]));
    let named = |name| thing(name, json!({"name": "x"}));
    for (program, error) in [
        ([moved("b"), moved("c")], "both claim to have been `a`"),
        ([moved("b"), thing("a", json!({}))], "still declared"),
        ([named("b"), named("c")], "`x` is declared twice"),
    ] {
        assert!(stack.refusal(stack.goal(&program), PlanOptions::default()).await.contains(error));
    }
}

#[tokio::test]
async fn two_resources_can_swap_names() {
    let program = |a: &str, b: &str| {
        [thing("a", json!({"name": a})), thing("b", json!({"name": b, "size": 2}))]
    };
    let stack = Stack::new();
    stack.up(&program("x", "y")).await;
    stack.up(&program("y", "x")).await;
    assert_eq!(stack.cloud.only("x").1.inputs["size"], 2);
    assert_eq!(stack.cloud.lock().things.len(), 2);
}

#[tokio::test]
async fn an_import_adopts_once_and_never_replaces() {
    let stack = Stack::new();
    let theirs = Thing {
        place: String::new(),
        token: String::new(),
        inputs: json!({"name": "x", "shape": 1}),
    };
    let id = stack.cloud.lock().create(theirs).unwrap();
    let importing = |name: &str, shape: u8, id: &str| {
        thing(name, json!({"name": "x", "shape": shape}))
            .with(|options| options.import = Some(id.into()))
    };
    let refusal =
        async |program: &[_]| stack.refusal(stack.goal(program), PlanOptions::default()).await;
    assert!(refusal(&[importing("a", 2, &id)]).await.contains("would replace it"));
    assert!(refusal(&[importing("a", 1, "nope")]).await.contains("there is no cloud:Thing `nope`"));

    let program = [importing("a", 1, &id)];
    assert_eq!(stack.preview(&program).await, ["Import a"]);
    assert_eq!(stack.up(&program).await, NONE);
    assert_eq!(stack.preview(&program).await, NONE);
    assert!(refusal(&[importing("b", 1, &id)]).await.contains("already managed as `a`"));
    assert_eq!(stack.destroy().await, ["delete x"]);
}
