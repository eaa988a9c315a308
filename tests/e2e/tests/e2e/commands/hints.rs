//! A command that Isoform suggests goes to the stack that it was talking about.

use super::*;

#[test]
fn the_hint_for_a_saved_plan_can_be_pasted_into_a_shell() {
    let (project, stack) = (settings_project(), "ana's $branch");
    project.isoform(&["stack", "init", stack]).succeeds();
    let saved = project.isoform(&["preview", "--out", "my plan"]).succeeds();
    project.isoform("stack select dev").succeeds();

    let hint = saved.stderr.split('`').find_map(|part| part.strip_prefix("isoform ")).unwrap();
    let script = format!("\"$0\" {hint} --yes");
    project.program("/bin/sh", &["-c", &script]).arg(binary()).run().succeeds();
    project.isoform(&["output", "replicas", "--stack", stack]).succeeds().says("2");
}

#[test]
fn other_hints_get_the_stack_and_the_flags_that_led_to_the_project() {
    let project = Project::new();
    project.declare(&[&resource("note", "local:File", "path: note.txt, content: a")]);
    project.isoform("stack init eu/prod").succeeds();
    project.up().succeeds();
    project.isoform("history 9").exits(2).says("`isoform history --stack eu/prod`");
    project.isoform("stack select dev").succeeds();
    project.isoform("history 9").exits(2).says("`isoform history`");
    project.isoform("stack rm eu/prod").fails().says("`isoform destroy --stack eu/prod`");
    let far = project.isoform("-C . --project shop --stack eu/prod history 9").exits(2);
    far.says("`isoform history -C . --project shop --stack eu/prod`");
}
