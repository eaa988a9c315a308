//! Changes that repeat, and what the last line counts.

use super::*;

fn relabel(parent: &str) -> FieldChange {
    change(&format!("{parent}.labels.version"), "1", "2")
}

#[test]
fn a_change_that_repeats_is_shown_once_and_each_object_refers_to_it() {
    let plain = |name| member(name, Action::Update, vec![relabel("metadata")]);
    let both = || vec![relabel("metadata"), relabel("spec.template.metadata")];
    let workload = |name, own: Vec<_>| MemberStep {
        restarts: true,
        ..member(name, Action::Update, [both(), own].concat())
    };
    let members = vec![
        plain("Service/a"),
        member("Service/old", Action::Delete, vec![]),
        plain("ConfigMap/a"),
        plain("Service/b"),
        member("Service/c", Action::Update, vec![relabel("metadata"), change("port", 1, 2)]),
        member("Job/a", Action::Replace, both()),
        workload("Deployment/a", vec![]),
        workload("Deployment/b", vec![change("spec.replicas", 1, 2)]),
    ];
    let steps = [
        Step { members, ..step(Operation::Update, "release", vec![]) },
        Step { restarts: true, ..step(Operation::Update, "api", both()) },
        step(Operation::Import, "found", vec![relabel("metadata")]),
        step(Operation::Import, "same", vec![]),
        step(Operation::Replace, "db", vec![relabel("metadata")]),
    ];
    assert_snapshot!(text(&view(&steps), &Cleaner::default()), @r#"
    Stack dev

    Repeated changes:
      [1] in 5 objects
          ~ metadata.labels.version: "1" -> "2"
      [2] in 3 objects
          ~ {metadata, spec.template.metadata}.labels.version: "1" -> "2"

    ~ update release (acme:Thing)
        ~ update 3 members with [1]
            ConfigMap: a
            Service: a, b
        - delete Service/old
        ~ update Service/c with [1]
            ~ port: 1 -> 2
        +- replace Job/a
            ~ metadata.labels.version: "1" -> "2"
            ~ spec.template.metadata.labels.version: "1" -> "2"
        ~ update Deployment/a (restarts) with [2]
        ~ update Deployment/b (restarts) with [2]
            ~ spec.replicas: 1 -> 2

    ~ update api (acme:Thing) with [2]
    < import found (acme:Thing) with [1]
    < import same (acme:Thing)

    +- replace db (acme:Thing)
        ~ metadata.labels.version: "1" -> "2"

    Plan: 2 to import (1 with changes), 2 to update, 1 to replace. Members: 6 to update, 1 to replace, 1 to delete. Restarts: 3.
    "#);
    let full = text(&PlanView { full: true, ..view(&steps) }, &Cleaner::default());
    assert_eq!(full.matches("labels.version: ").count(), 14);
    let event = json::plan(&view(&steps), &Cleaner::default());
    assert_eq!(event["members"], json!({"update": 6, "replace": 1, "delete": 1}));
    assert_eq!((&event["restarts"], &event["changingImports"]), (&json!(3), &json!(1)));
}

#[test]
fn secrets_and_unknowns_never_pass_for_the_same() {
    let secret = |text: &str| Value::from(text).secret();
    let sides: [(Value, Value); 3] = [
        (secret("one"), secret("two")),
        ("one".into(), Value::Unknown),
        ("one".into(), "is hunter2".into()),
    ];
    for (before, after) in sides {
        let changes = ["a.key", "b.key"].map(|at| change(at, before.clone(), after.clone()));
        let steps = ["x", "y", "z"].map(|at| step(Operation::Update, at, changes.to_vec()));
        let shown = text(&view(&steps), &knowing("hunter2"));
        assert_eq!(shown.matches(".key: ").count(), 6, "{shown}");
    }
}
