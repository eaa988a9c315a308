mod folding;
mod pages;
mod strings;

use std::sync::Arc;

use insta::assert_snapshot;
use isoform_model::provider::Action;
use isoform_model::{Address, Diagnostic, ResourceType, SourceFile, Span, Value};
use isoform_project::{FieldChange, MemberStep, Operation, Step, TargetUse};
use serde_json::{Value as Json, json};

use super::graph::Graph;
use super::markdown::Remarks;
use super::plan::PlanView;
use super::{Cleaner, diagnostic, json, markdown, paint};

fn step(operation: Operation, address: &str, changes: Vec<FieldChange>) -> Step {
    let resource_type = ResourceType::parse("acme:Thing").unwrap();
    Step { changes, ..Step::new(Address::new(address), resource_type, operation) }
}

/// Null stands for a side that is not there.
fn change(path: &str, before: impl Into<Value>, after: impl Into<Value>) -> FieldChange {
    let side = |value: Value| Some(value).filter(|value| !value.is_null());
    let (before, after) = (side(before.into()), side(after.into()));
    FieldChange { path: path.parse().unwrap(), before, after }
}

fn member(name: &str, action: Action, changes: Vec<FieldChange>) -> MemberStep {
    MemberStep::new(name, action, changes)
}

fn knowing(secret: &str) -> Cleaner {
    let cleaner = Cleaner::default();
    cleaner.0.add(secret);
    cleaner
}

fn view(steps: &[Step]) -> PlanView<'_> {
    PlanView { stack: "dev", steps, ..PlanView::default() }
}

fn text(view: &PlanView<'_>, cleaner: &Cleaner) -> String {
    paint(&view.lines(cleaner), false) + &view.summary()
}

fn span(text: &str, marked: &str) -> Span {
    let start = text.find(marked).unwrap();
    let file = Arc::new(SourceFile { name: "Isoform.yaml".into(), text: text.into() });
    Span { file, range: start..start + marked.len() }
}

#[test]
fn a_plan_shows_fields_reasons_members_and_what_is_withheld() {
    let steps = [
        step(
            Operation::Create,
            "new",
            vec![
                change("data", Value::Null, json!({"motd": "one\ntwo\n", "size": 3})),
                change("metadata", Value::Null, json!({"labels": {"app": "api"}})),
            ],
        ),
        Step {
            reasons: vec!["`spec.zone` cannot change".into()],
            drift: vec!["spec.replicas was changed outside".into()],
            ..step(
                Operation::DeleteThenCreate,
                "db",
                vec![
                    change("spec.replicas", 7, 2),
                    change("spec.zone", "a", Value::Unknown),
                    change("spec.old", true, Value::Null),
                    change("spec.token", Value::from("one").secret(), Value::from("two").secret()),
                    change("spec.file", "a\nb\nc\nd\ne\nf\n", "a\nb\nc\nd\nE\nf\n"),
                    change("spec.ends", "a\nb\n", "a\r\nb\r\n"),
                ],
            )
        },
        Step {
            members: vec![
                member("Service/web", Action::Create, vec![change("spec", Value::Null, 1)]),
                member("Deployment/web", Action::Update, vec![change("spec.replicas", 1, 2)]),
            ],
            ..step(Operation::Update, "web", vec![])
        },
        Step { moved_from: Some(Address::new("was")), ..step(Operation::Same, "is", vec![]) },
        step(Operation::Same, "quiet", vec![]),
        Step {
            withheld: true,
            id: Some("shop/old".into()),
            target: Some("a1".into()),
            ..step(Operation::Delete, "old", vec![])
        },
    ];
    let targets = [
        TargetUse { name: Some("main".into()), id: Some("b2".into()), label: "green".into() },
        TargetUse { name: None, id: Some("a1".into()), label: "blue".into() },
    ];
    let outputs = [change("url", Value::Null, "http://shop")];
    let view = PlanView { targets: &targets, outputs: &outputs, ..view(&steps) };
    assert_snapshot!(text(&view, &Cleaner::default()), @r#"
    Stack dev
    Cluster main: green
    Former cluster a1: blue

    + create new (acme:Thing)
        metadata.labels.app: "api"
        data:
          motd: |
            one
            two
          size: 3

    -+ replace db (acme:Thing)
        drift: spec.replicas was changed outside
        why: `spec.zone` cannot change
        the old object is deleted before the new one is created
        ~ spec.replicas: 7 -> 2
        ~ spec.zone: "a" -> (known after apply)
        - spec.old: true
        ~ spec.token: [secret] -> [secret]
        ~ spec.file:
            @ line 3
              c
              d
            - e
            + E
              f
        ~ spec.ends: ... "a\n" -> ... "a\r\n"

    ~ update web (acme:Thing)
        + create Service/web
        ~ update Deployment/web
            ~ spec.replicas: 1 -> 2

    > rename is (acme:Thing)
        renamed from was

    Withheld for a later run:
      - delete old (acme:Thing) shop/old on a1

    Outputs:
      + url: "http://shop"

    Plan: 1 to create, 1 to update, 1 to replace, 1 to rename, 1 withheld, 1 unchanged. Members: 1 to create, 1 to update.
    "#);
}

#[test]
fn a_create_is_brief_unless_all_is_asked_for() {
    let data: Json = (0..40).map(|n| (format!("key{n:02}"), json!("value"))).collect();
    let steps = [step(Operation::Create, "big", vec![change("data", Value::Null, data)])];
    let brief = text(&view(&steps), &Cleaner::default());
    assert!(brief.contains("... 25 more lines") && !brief.contains("key39"), "{brief}");
    assert!(text(&PlanView { full: true, ..view(&steps) }, &Cleaner::default()).contains("key39"));
}

#[test]
fn no_format_shows_a_known_secret_or_a_terminal_code() {
    let nasty = "x hunter\"2 \x1b[2J \u{9b}\u{202e}";
    let changes = vec![
        change("short", "a", nasty),
        change("long", "a\nb\n", format!("a\n{nasty}\n")),
        change("nested", Value::Null, json!({"a": [nasty], "b\x1b": 1})),
    ];
    let steps = [Step {
        reasons: vec![nasty.into()],
        drift: vec![nasty.into()],
        members: vec![member(nasty, Action::Update, changes.clone())],
        ..step(Operation::Update, "a\x1b[1m", changes)
    }];
    let cleaner = knowing("hunter\"2");
    let problem =
        Diagnostic::error(nasty).with_help(nasty).at(span(&format!("a: {nasty}"), "hunt"));
    for shown in [
        text(&view(&steps), &cleaner),
        markdown::plan(&view(&steps), &Remarks::default(), &cleaner),
        json::line("step", &json::step(&steps[0], &cleaner)),
        json::line("diagnostic", &json::diagnostic(&problem, &cleaner)),
        diagnostic::all(&[problem], false, None, &cleaner),
    ] {
        assert!(shown.contains("[secret]") && !shown.contains("hunt"), "{shown}");
        assert!(!shown.contains(['\x1b', '\u{9b}', '\u{202e}']), "{shown:?}");
    }
}

#[test]
fn a_secret_that_reads_like_a_name_garbles_neither_addresses_nor_json() {
    let steps = [step(Operation::Update, "address", vec![change("address", "a", "address")])];
    let cleaner = knowing("address");
    let shown = text(&view(&steps), &cleaner);
    assert!(shown.contains("~ update address (acme:Thing)\n    ~ address: \"a\" -> \"[secret]\""));
    let event: Json =
        serde_json::from_str(&json::line("step", &json::step(&steps[0], &cleaner))).unwrap();
    assert_eq!((&event["version"], &event["address"]), (&json!(1), &json!("address")));
    let expected = json!({"path": "address", "before": "a", "after": "[secret]", "secret": false, "unknown": []});
    assert_eq!(event["changes"], json!([expected]));
}

#[test]
fn a_diagnostic_has_its_place_its_details_and_its_fix() {
    let at = span("name: shop\r\nresources:\r\n  api: {tpye: é}\r\n", "tpye");
    let error = Diagnostic::mistake("unknown key `tpye`\nfirst detail\nsecond detail").at(at);
    let error = error.with_help("did you mean `type`?");
    let all = [
        error.clone().about(&Address::new("api[a]")),
        error.about(&Address::new("api[b]")),
        Diagnostic::warning("mind this"),
    ];
    assert_snapshot!(diagnostic::all(&all, false, None, &Cleaner::default()), @r"
    warning: mind this

    error: api[a] and 1 more: unknown key `tpye`
     --> Isoform.yaml:3:9
      |
    3 |   api: {tpye: é}
      |         ^^^^
      |
      = first detail
        second detail
      = help: did you mean `type`?
    ");
}

#[test]
fn any_span_can_be_shown() {
    let file = span("é\r\n\n\ta: 日本\n", "a").file;
    for (start, end) in (0..20).flat_map(|start| (0..20).map(move |end| (start, end))) {
        let error = Diagnostic::error("wrong").at(Span { file: file.clone(), range: start..end });
        assert!(diagnostic::all(&[error], false, Some(1), &Cleaner::default()).contains("wrong"));
    }
}

#[test]
fn graphs_keep_text_as_text() {
    let first = step(Operation::Same, r#"a["<b>&\"]"#, vec![]);
    let second =
        Step { dependencies: vec![first.address.clone()], ..step(Operation::Create, "b", vec![]) };
    let graph = Graph::new(&[second, first]);
    assert_snapshot!(graph.mermaid(), @r#"
    flowchart LR
      n0["a#91;#34;#60;b#62;#38;#92;#34;#93;<br>acme#58;Thing<br>unchanged"]:::same
      n1["b<br>acme#58;Thing<br>create"]:::create
      n0 --> n1
      classDef create fill:#dafbe1,stroke:#1a7f37,color:#1f2328
      classDef same fill:#f6f8fa,stroke:#8c959f,color:#1f2328
    "#);
    let dot = graph.dot();
    assert!(dot.contains(r#"n0 [label="a[\"<b>&amp;\\\"]\nacme:Thing\nunchanged""#), "{dot}");
    assert!(dot.contains("n0 -> n1"));
}
