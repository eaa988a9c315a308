//! Addresses and names that change hands, and objects that are adopted.

use std::sync::Arc;

use isoform_engine::{Import, PlanOptions, Through};
use isoform_model::{Address, ResourceType};
use serde_json::{Value as Json, json};

use crate::program::{Declared, thing};
use crate::stack::{NONE, Stack, addresses};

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
    let stack = Stack::deployed(&[thing("a", json!({}))]).await;
    let moved =
        |name| thing(name, json!({})).with(|options| options.moved_from = addresses(&["a"]));
    let named = |name| thing(name, json!({"name": "x"}));
    for (program, error) in [
        ([moved("b"), moved("c")], "both claim to have been `a`"),
        ([moved("b"), thing("a", json!({}))], "still declared"),
        ([named("b"), named("c")], "`x` is declared twice"),
    ] {
        stack.refusal(&program, PlanOptions::default()).await.says(error);
    }
}

#[tokio::test]
async fn two_resources_can_swap_names() {
    let program = |a: &str, b: &str| {
        [thing("a", json!({"name": a})), thing("b", json!({"name": b, "size": 2}))]
    };
    let stack = Stack::deployed(&program("x", "y")).await;
    stack.up(&program("y", "x")).await;
    assert_eq!(stack.cloud.only("x").1.inputs["size"], 2);
    assert_eq!(stack.cloud.lock().things.len(), 2);
}

#[tokio::test]
async fn an_import_adopts_once_and_never_replaces() {
    let stack = Stack::new();
    let id = stack.cloud.make_by_hand("", json!({"name": "x", "shape": 1}));
    let importing = |name: &str, shape: u8, id: &str| {
        thing(name, json!({"name": "x", "shape": shape}))
            .with(|options| options.import = Some(id.into()))
    };
    let refusal = async |program: &[_]| stack.refusal(program, PlanOptions::default()).await;
    refusal(&[importing("a", 2, &id)]).await.says("would replace it");
    refusal(&[importing("a", 1, "nope")]).await.says("there is no cloud:Thing `nope`");

    let program = [importing("a", 1, &id)];
    assert_eq!(stack.preview(&program).await, ["Import a"]);
    assert_eq!(stack.up(&program).await, NONE);
    assert_eq!(stack.preview(&program).await, NONE);
    refusal(&[importing("b", 1, &id)]).await.says("already managed as `a`");
    assert_eq!(stack.destroy().await, ["delete x"]);
}

#[tokio::test]
async fn the_object_of_another_stack_is_imported_only_by_name() {
    let stack = Stack::new();
    let id = stack.cloud.make_by_hand("", json!({"name": "x"}));
    stack.cloud.lock().owners.insert(id.clone(), "production has it".into());
    let program = [thing("a", json!({"name": "x"})).with(|options| options.import = Some(id))];
    let refusal = stack.refusal(&program, PlanOptions::default()).await;
    refusal.says("belongs to another stack\nproduction has it");
    let options = PlanOptions { take_over: addresses(&["a"]), ..<_>::default() };
    stack.up_with(&program, options).await;
    assert_eq!(stack.preview(&program).await, NONE);
}

#[tokio::test]
async fn an_import_stays_until_it_has_been_declared_and_removed() {
    let stack = Stack::new();
    let import = Import {
        address: Address::new("a"),
        resource_type: ResourceType::parse("cloud:Thing").unwrap(),
        id: stack.cloud.make_by_hand("", json!({"name": "x"})),
    };
    let empty = stack.program(&[]);
    let (through, journal) = (Through::default(), Arc::new(stack.clone()));
    stack.engine().import(&empty, stack.state(), &through, &[import], journal).await.unwrap();
    assert_eq!(stack.up(&[thing("other", json!({}))]).await, ["create other"]);
    // It has its claims, so declaring it under another address is a rename.
    assert_eq!(stack.up(&[thing("b", json!({"name": "x"}))]).await, ["delete other"]);
    assert_eq!(stack.up(&[]).await, ["delete x"]);
}

fn password(name: &str, properties: Json) -> Declared {
    thing(name, properties).kind("cloud:Password")
}

#[tokio::test]
async fn what_looks_like_a_renamed_password_needs_a_word() {
    let alike = || json!({"length": 32, "special": true});
    let stack = Stack::deployed(&[password("old", alike())]).await;
    let renamed = [password("new", alike())];
    stack.refusal(&renamed, PlanOptions::default()).await.says("much like `old`");
    let moved = [password("new", alike()).with(|it| it.moved_from = addresses(&["old"]))];
    assert_eq!(stack.up(&moved).await, NONE);

    let options = PlanOptions { allow_data_loss: addresses(&["new"]), ..<_>::default() };
    assert_eq!(stack.up_with(&[password("u[ann]", alike())], options).await.len(), 2);
    // Another key is another user, and what is unlike is no rename.
    assert_eq!(stack.up(&[password("u[bob]", alike())]).await.len(), 2);
    assert_eq!(stack.up(&[password("pin", json!({"length": 4}))]).await.len(), 2);
}

#[tokio::test]
async fn the_instances_of_a_renamed_for_each_are_paired_by_key() {
    let passwords = |name: &str| {
        ["cache", "db"].map(|key| password(&format!("{name}[{key}]"), json!({"length": 9})))
    };
    let stack = Stack::deployed(&passwords("old")).await;
    let refusal = stack.refusal(&passwords("new"), PlanOptions::default()).await;
    for key in ["cache", "db"] {
        let pair = format!("new[{key}]: it is new, and much like `old[{key}]`");
        refusal.says(&pair).says("{movedFrom: old}");
    }
    let single = [password("one", json!({"length": 9}))];
    stack.refusal(&single, PlanOptions::default()).await.says("{movedFrom: 'old[db]'}");
}
