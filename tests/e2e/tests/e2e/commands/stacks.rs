//! `stack`, and how a command finds its project and its stack.

use super::*;

#[test]
fn the_flag_overrules_the_variable_which_overrules_the_selection() {
    let mut project = settings_project();
    for name in ["flag", "variable", "feature/é x"] {
        project.isoform(&["stack", "init", name]).succeeds();
        project.up().succeeds();
    }
    assert_eq!(project.output("stack"), "feature/é x");
    assert_eq!(project.isoform("stack ls").succeeds().stdout, "feature/é x\nflag\nvariable\n");
    project.env("ISOFORM_STACK", "variable");
    assert_eq!(project.output("stack"), "variable");
    assert_eq!(project.isoform("output stack --stack flag").succeeds().stdout, "flag\n");
}

#[test]
fn only_the_default_stack_is_made_implicitly() {
    let project = settings_project();
    project.isoform("stack init production").succeeds();
    project.isoform("stack init production").fails().says("exists already");
    project.isoform("stack select production --create").succeeds();
    for command in ["up --yes", "destroy --yes", "config set replicas 1"] {
        let run = project.command(command).arg("--stack=prodution").run();
        run.exits(2).says("did you mean `production`");
    }
    project.isoform("stack select prodution").exits(2);
    assert_eq!(project.isoform("stack ls").succeeds().stdout, "production\n");
}

#[test]
fn an_empty_name_never_means_the_default_stack() {
    let project = settings_project();
    project.isoform(&["destroy", "--yes", "--stack", ""]).exits(2).says("empty");
    project.command("destroy --yes").env("ISOFORM_STACK", "").run().exits(2).says("empty");
}

#[test]
fn config_is_copied_with_its_secrets() {
    let project = settings_project();
    project.isoform("config set replicas 7").succeeds();
    project.isoform("config set token planted").succeeds();
    project.isoform("stack init a --copy-config-from nowhere").exits(2);
    project.isoform("stack init a --copy-config-from dev").succeeds();
    project.up().succeeds();
    assert_eq!((project.output("stack"), project.output("replicas")), ("a".into(), "7".into()));
    assert_eq!(project.isoform("output token --show-secrets").stdout, "planted\n");
}

#[test]
fn removing_the_selected_stack_goes_back_to_the_default() {
    let project = settings_project();
    project.isoform("stack init old").succeeds();
    project.isoform("stack rm old --force").exits(2).says("--yes");
    project.isoform("stack rm old").succeeds();
    project.up().succeeds();
    assert_eq!(project.output("stack"), "dev");
}

#[test]
fn the_state_is_found_without_a_stack_file() {
    let project = settings_project();
    project.up().succeeds();
    project.stack("name: [broken");
    assert_eq!(project.output("replicas"), "2");
    project.remove("Isoform.yaml");
    project.up().exits(2).says("isoform init");
    project.destroy().succeeds().says("alone");
    project.isoform("output replicas").exits(2);
}

#[test]
fn in_a_backend_that_may_be_shared_the_project_is_never_guessed() {
    let mut project = settings_project();
    let backend = project.home().join("state");
    project.env("ISOFORM_BACKEND", backend).up().succeeds();
    project.isoform("destroy --yes --project other").exits(2);
    project.remove("Isoform.yaml");
    project.destroy().exits(2).has_line(&["--project", "shop"]);
    project.isoform("destroy --yes --project shop").succeeds();
}

#[test]
fn a_markdown_preview_says_that_the_stack_file_is_missing() {
    let preview = Project::new().isoform(&["preview", "--markdown"]);
    preview.exits(2).says("**The preview failed.**").says("there is no Isoform.yaml");
}

#[test]
fn up_names_the_project_that_the_stack_file_is_of() {
    let up = Project::new().stack("name: shop").isoform(&["up", "--yes", "--project", "blog"]);
    up.exits(2).says("the stack file is of project `shop`, not `blog`");
}
