//! A run that is killed while a command runs.

use super::*;

/// Each command notes its name, and then stays for as long as the file `hold` does.
fn project(more: &str) -> Project {
    let project = Project::new();
    project.write_bytes("log", "");
    project.script("step", "printf '%s ' $1 >> log; while test -e hold; do sleep 0.1; done");
    let commands = ["create", "update", "delete"].map(|verb| format!("{verb}: [./step, {verb}]"));
    let properties = format!("{}, triggers: 1, {more}", commands.join(", "));
    let command = resource("it", "local:Command", &properties);
    project.declare_with("outputs: {out: '${it.stdout}'}", &[&command]);
    project
}

fn crash(project: &Project, verb: &str) {
    let (hold, before) = (project.write("hold", ""), project.read("log"));
    let run = project.command(&[verb, "--yes"]).spawn();
    run.until("the command", || project.read("log") != before).kill();
    fs::remove_file(hold).unwrap();
}

#[test]
fn no_command_is_silently_repeated() {
    let project = project("");
    crash(&project, "up");
    project.up().fails().says("state settle").says("idempotent");
    project.isoform("state settle it --id printed").succeeds();
    project.up().succeeds();
    assert_eq!((project.read("log"), project.output("out")), ("create ".into(), "printed".into()));

    project.edit("triggers: 1", "triggers: 2");
    crash(&project, "up");
    for _ in 0..2 {
        project.up().fails().says("cut off and may have run");
    }
    assert_eq!(project.read("log"), "create update ");
    project.isoform("state rm it --yes").succeeds();
    project.edit("}}\n", "}, options: {import: vouched}}\n").up().succeeds();
    assert_eq!(project.output("out"), "vouched");

    crash(&project, "destroy");
    project.destroy().fails().says("`delete` command was cut off");
    assert_eq!(project.read("log"), "create update delete ");
    project.destroy().succeeds();
    assert_eq!(project.read("log"), "create update delete delete ");
}

#[test]
fn an_idempotent_command_is_repeated() {
    let project = project("idempotent: true");
    crash(&project, "up");
    project.up().succeeds();
    crash(project.edit("triggers: 1", "triggers: 2"), "up");
    project.up().succeeds();
    crash(&project, "destroy");
    project.destroy().succeeds();
    assert_eq!(project.read("log"), "create create update update delete delete ");
}

#[cfg(target_os = "linux")]
#[test]
fn what_a_run_started_does_not_outlive_it() {
    let command = "resources: {it: {type: 'local:Command', properties: {create: [./start]}}}";
    for body in [command, "program: [./start]"] {
        let project = Project::new();
        project.script("start", "trap '' TERM HUP; sleep 600 & echo $! > new; mv new child; wait");
        project.stack(&format!("name: shop\n{body}"));
        project.up_until("the child", || project.has("child")).kill();
        assert_child_ends(&project);
    }
}
