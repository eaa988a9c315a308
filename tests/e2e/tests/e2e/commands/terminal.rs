//! On a terminal.

use super::*;

fn typing(project: &Project, arguments: &str, typed: &str) -> Invocation {
    let command = format!("stty cols 80 rows 24; \"$ISOFORM\" {arguments}");
    on_a_terminal(project, &command).env("TERM", "xterm").stdin(typed)
}

#[test]
fn only_a_yes_applies_and_no_changes_need_none() {
    let Some(_) = program("script") else { return };
    let project = settings_project();
    for answer in ["\n", "no\n"] {
        typing(&project, "up", answer).run().fails().says("nothing was changed");
    }
    project.isoform("output replicas").exits(2);
    typing(&project, "up", "y\n").run().succeeds().says("Apply this to stack dev?");
    assert_eq!(project.output("replicas"), "2");
    typing(&project, "up", "").run().succeeds().never_says("[y/N]");
}

#[test]
fn there_is_colour_unless_no_color_is_set() {
    let Some(_) = program("script") else { return };
    let project = settings_project();
    let preview = || typing(&project, "preview", "");
    preview().run().succeeds().says("\x1b[32m");
    preview().env("NO_COLOR", "1").run().succeeds().never_says("\x1b[32m");
    preview().env("TERM", "dumb").run().succeeds().never_says("\x1b");
}

#[test]
fn tables_fit_80_columns_on_a_terminal_and_in_a_pipe() {
    let Some(_) = program("script") else { return };
    let (project, address) = (Project::new(), "storefront-".repeat(6) + "eu");
    let path = "pages/".repeat(10) + "index.html";
    project.declare(&[&resource(&address, "local:File", &format!("path: {path}, content: a"))]);
    project.command("up --yes --message").arg("Open the shop. ".repeat(9)).run().succeeds();
    for command in ["state ls", "history", "status", "stack ls", "provider inspect helm"] {
        let piped = project.isoform(command).succeeds();
        let shown = typing(&project, command, "").env("TERM", "dumb").run().succeeds();
        for line in piped.stdout.lines().chain(shown.stdout.lines()) {
            assert!(line.trim_end().len() <= 80, "{command}: {line}");
        }
    }
    project.isoform("state ls").succeeds().says(&address).says(&path);
    let wide = project.command("state ls").env("COLUMNS", "200").run().succeeds();
    wide.has_line(&[&address, "ready", &path]);
}
