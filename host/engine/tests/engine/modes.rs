//! Selections, modes and options that keep a run from doing all that it could.

use isoform_engine::{Goal, Mode, PlanOptions};
use serde_json::json;

use crate::program::{on_cluster, thing};
use crate::stack::{NONE, Stack, addresses, summary};

#[tokio::test]
async fn no_delete_withholds_and_a_later_run_finishes() {
    let fixed = |shape: u8| thing("fixed", json!({"name": "fixed", "shape": shape}));
    let stack = Stack::new();
    stack.up(&[thing("old", json!({})), thing("gen", json!({"shape": 1})), fixed(1)]).await;
    let next = [thing("gen", json!({"shape": 2})), fixed(2)];
    let options = PlanOptions { mode: Mode::NoDelete, ..<_>::default() };
    assert_eq!(
        summary(&stack.plan(stack.goal(&next), options.clone()).await.unwrap()),
        [
            "DeleteThenCreate fixed (withheld)",
            "Replace gen",
            "Delete old (withheld)",
            "Delete gen (withheld)"
        ]
    );
    assert_eq!(stack.up_with(&next, options).await, ["create gen"]);
    let mut later = stack.up(&next).await;
    later.sort();
    assert_eq!(later, ["create fixed", "delete fixed", "delete gen", "delete old"]);
}

#[tokio::test]
async fn protection_outlasts_the_declaration() {
    let db = |shape: u8| thing("db", json!({"shape": shape}));
    let stack = Stack::deployed(&[db(1).with(|options| options.protect = true)]).await;
    for goal in [stack.goal(&[]), stack.goal(&[db(2)]), Goal::Destroy(None)] {
        stack.refusal_of(goal, PlanOptions::default()).await.says("it is protected");
    }
    stack.up(&[db(1)]).await;
    assert_eq!(stack.destroy().await, ["delete db"]);
}

#[tokio::test]
async fn a_retained_object_stays() {
    let db = thing("db", json!({"keep": true})).with(|options| options.retain_on_delete = true);
    let stack = Stack::deployed(&[db]).await;
    assert_eq!(stack.preview(&[]).await, ["Forget db"]);
    assert_eq!(stack.up(&[]).await, NONE);
    assert!(stack.state().records.is_empty());
    stack.cloud.only("db");
}

#[tokio::test]
async fn a_target_uses_the_old_outputs_of_others_and_needs_them_to_exist() {
    let program = |size: u8| {
        [thing("a", json!({"size": size})), thing("b", json!({"size": size, "refs": ["@a.id"]}))]
    };
    let only = |name| PlanOptions { targets: addresses(&[name]), ..<_>::default() };
    let stack = Stack::new();
    stack.refusal(&program(1), only("b")).await.says("it needs `a`");
    stack.refusal(&program(1), only("c")).await.says("matches no resource");
    stack.up(&program(1)).await;
    assert_eq!(stack.up_with(&program(2), only("b")).await, ["update b"]);
    stack.refusal_of(Goal::Destroy(None), only("a")).await.says("those that use it: `b`");
}

#[tokio::test]
async fn a_resource_cannot_come_to_follow_an_excluded_one_that_followed_it_through_another() {
    let (plain, stack) = (|name| thing(name, json!({})), Stack::new());
    stack.up(&[plain("a"), plain("b").after("a"), plain("c").after("b")]).await;
    let turned = [plain("c"), plain("b"), thing("a", json!({"refs": ["@c.id"]}))];
    let options = PlanOptions { excludes: addresses(&["c"]), ..<_>::default() };
    stack.refusal(&turned, options).await.says("it would follow `c`");
    assert_eq!(stack.up(&turned).await, ["update a"]);
}

#[tokio::test]
async fn a_plan_shows_no_delete_of_a_member_that_stays() {
    let set = |parts: &[&str]| on_cluster("set", json!({"parts": parts}));
    let adopter = || on_cluster("adopter", json!({"name": "part/y"}));
    let base = |shape| thing("base", json!({"name": "base", "shape": shape}));
    let stack = Stack::deployed(&[base(1), set(&["x", "y"]).after("base")]).await;
    let shown = async |program: &[_], mode| {
        let plan = stack.plan(stack.goal(program), PlanOptions { mode, ..<_>::default() }).await;
        let mut steps = plan.unwrap().into_plan().steps.into_iter();
        let step = steps.find(|it| it.address.as_str() == "set").unwrap();
        let deletes = step.members.iter().map(|it| format!("{:?} {}", it.action, it.name));
        deletes.chain(step.reasons).collect::<Vec<_>>()
    };

    let retained = set(&["x"]).with(|options| options.retain_on_delete = true);
    let adopted = "`adopter` manages its y now";
    for (others, mode, expected) in [
        (vec![set(&["x"])], Mode::Full, vec!["Delete y"]),
        (vec![set(&["x"]), adopter()], Mode::Full, vec![adopted]),
        (vec![adopter()], Mode::Full, vec!["Delete x", adopted]),
        (vec![set(&["x"])], Mode::NoDelete, vec!["a later run will delete its y"]),
        (vec![retained], Mode::Full, vec!["`retainOnDelete` leaves its y in place"]),
    ] {
        assert_eq!(shown(&[vec![base(1)], others].concat(), mode).await, expected);
    }
    // The set must go before its base is replaced, which is before the adopter's turn.
    let early = shown(&[base(2), adopter().after("base")], Mode::Full).await;
    assert_eq!(early[..2], ["Delete x", "Delete y"]);
}
