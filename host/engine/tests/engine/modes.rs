//! Selections, modes and options that keep a run from doing all that it could.

use isoform_engine::{Goal, Mode, PlanOptions};
use serde_json::json;

use crate::program::thing;
use crate::stack::{Stack, addresses, summary};

#[tokio::test]
async fn no_delete_withholds_and_a_later_run_finishes() {
    let stack = Stack::new();
    let fixed = |shape: u8| thing("fixed", json!({"name": "fixed", "shape": shape}));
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
    assert_eq!(stack.reach(stack.goal(&next), options).await, ["create gen"]);
    let mut later = stack.up(&next).await;
    later.sort();
    assert_eq!(later, ["create fixed", "delete fixed", "delete gen", "delete old"]);
}

#[tokio::test]
async fn protection_outlasts_the_declaration() {
    let stack = Stack::new();
    let db = |shape: u8| thing("db", json!({"shape": shape}));
    stack.up(&[db(1).with(|options| options.protect = true)]).await;
    for goal in [stack.goal(&[]), stack.goal(&[db(2)]), Goal::Destroy(None)] {
        assert!(stack.refusal(goal, PlanOptions::default()).await.contains("it is protected"));
    }
    stack.up(&[db(1)]).await;
    assert_eq!(stack.destroy().await, ["delete db"]);
}

#[tokio::test]
async fn a_retained_object_stays() {
    let stack = Stack::new();
    stack
        .up(&[thing("db", json!({"keep": true})).with(|options| options.retain_on_delete = true)])
        .await;
    assert_eq!(stack.preview(&[]).await, ["Forget db"]);
    assert_eq!(stack.up(&[]).await, Vec::<String>::new());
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
    assert!(stack.refusal(stack.goal(&program(1)), only("b")).await.contains("it needs `a`"));
    assert!(
        stack.refusal(stack.goal(&program(1)), only("c")).await.contains("matches no resource")
    );
    stack.up(&program(1)).await;
    assert_eq!(stack.reach(stack.goal(&program(2)), only("b")).await, ["update b"]);
    assert!(stack.refusal(Goal::Destroy(None), only("a")).await.contains("those that use it: `b`"));
}

#[tokio::test]
async fn a_resource_cannot_come_to_follow_an_excluded_one_that_followed_it_through_another() {
    let (plain, stack) = (|name| thing(name, json!({})), Stack::new());
    stack.up(&[plain("a"), plain("b").after("a"), plain("c").after("b")]).await;
    let turned = [plain("c"), plain("b"), thing("a", json!({"refs": ["@c.id"]}))];
    let options = PlanOptions { excludes: addresses(&["c"]), ..<_>::default() };
    let refusal = stack.refusal(stack.goal(&turned), options).await;
    assert!(refusal.contains("it would follow `c`"), "{refusal}");
    assert_eq!(stack.up(&turned).await, ["update a"]);
}

#[tokio::test]
async fn a_plan_shows_no_delete_of_a_member_that_stays() {
    let set = |parts: &[&str]| thing("set", json!({"parts": parts})).kind("kube:Thing");
    let adopter = || thing("adopter", json!({"name": "part/y"})).kind("kube:Thing");
    let base = |shape| thing("base", json!({"name": "base", "shape": shape}));
    let stack = Stack::new();
    stack.up(&[base(1), set(&["x", "y"]).after("base")]).await;
    let shown = async |program: &[_], mode| {
        let plan = stack.plan(stack.goal(program), PlanOptions { mode, ..<_>::default() }).await;
        let step = plan
            .unwrap()
            .into_plan()
            .steps
            .into_iter()
            .find(|it| it.address.as_str() == "set")
            .unwrap();
        let deletes = step.members.iter().map(|it| format!("{:?} {}", it.action, it.name));
        deletes.chain(step.reasons).collect::<Vec<_>>()
    };

    assert_eq!(shown(&[base(1), set(&["x"])], Mode::Full).await, ["Delete y"]);
    assert_eq!(
        shown(&[base(1), set(&["x"]), adopter()], Mode::Full).await,
        ["`adopter` manages its y now"]
    );
    assert_eq!(
        shown(&[base(1), adopter()], Mode::Full).await,
        ["Delete x", "`adopter` manages its y now"]
    );
    assert_eq!(
        shown(&[base(1), set(&["x"])], Mode::NoDelete).await,
        ["a later run will delete its y"]
    );
    let retained = set(&["x"]).with(|options| options.retain_on_delete = true);
    assert_eq!(
        shown(&[base(1), retained], Mode::Full).await,
        ["`retainOnDelete` leaves its y in place"]
    );
    // The set must go before its base is replaced, which is before the adopter's turn.
    let early = shown(&[base(2), adopter().after("base")], Mode::Full).await;
    assert_eq!(early[..2], ["Delete x", "Delete y"]);
}
