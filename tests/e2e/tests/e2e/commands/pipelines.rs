//! The flags that pipelines use.

use super::*;

fn names(output: &Output) -> Vec<String> {
    output.events().iter().map(|event| event["event"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn expect_no_changes_has_an_exit_code_of_its_own() {
    let project = settings_project();
    project.assert_changes();
    project.converge();
}

#[test]
fn a_saved_plan_applies_once_and_takes_no_other_selection() {
    let project = settings_project();
    project.isoform("preview --out a.plan").succeeds();
    project.isoform("up --yes --plan a.plan --target x").exits(2);
    project.isoform("up --yes --plan none.plan").exits(2).says("none.plan");
    project.isoform("up --yes --plan a.plan").succeeds();
    assert_eq!(project.output("replicas"), "2");
    project.isoform("up --yes --plan a.plan").fails().says("stale");
}

#[test]
fn markdown_is_alone_on_standard_output_and_tells_of_failure_too() {
    let project = settings_project();
    let page = project.isoform("preview --markdown").succeeds().stdout;
    assert!(page.starts_with("### Isoform") && page.contains("```diff") && page.ends_with("```\n"));
    project.append("variables: {answer: yes}");
    let page = project.isoform("preview --markdown").succeeds().stdout;
    assert!(page.contains("#### Warnings") && page.contains("YAML reads `yes`"), "{page}");
    project.edit("config.replicas", "config.replcas");
    let page = project.isoform("preview --markdown").exits(2).stdout;
    assert!(page.contains("The preview failed") && page.contains("replcas"));
}

#[test]
fn json_carries_results_mistakes_and_bad_usage() {
    let project = settings_project();
    let up = project.isoform("up --yes --json").succeeds();
    assert_eq!((names(&up), &*up.stderr), (vec!["plan".into(), "summary".into()], ""));
    assert_eq!(up.events()[1]["outputs"]["replicas"], 2);

    project.edit("config.replicas", "config.replcas");
    let error = project.isoform("validate --json").exits(2).json();
    assert_eq!((&error["version"], &error["severity"]), (&json!(1), &json!("error")));
    assert_eq!(error["location"]["line"], 6);
    assert_eq!(names(&project.isoform("up --json --nonsense").exits(2)), ["diagnostic"]);
}

#[test]
fn local_state_in_ci_gets_a_warning() {
    let project = settings_project();
    project.up().succeeds().never_says("CI=true");
    project.command("up --yes").env("CI", "true").run().succeeds().says("CI=true");
}
