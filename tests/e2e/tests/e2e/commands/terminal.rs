//! On a terminal, which util-linux's `script` provides.

use isoform_e2e::{Invocation, Project, binary};

use super::settings_project;

fn on_a_terminal(project: &Project, arguments: &str, typed: &str) -> Invocation {
    let command = format!("stty cols 80 rows 24; \"$ISOFORM\" {arguments}");
    // Under a shell, since `script` waits for every child that it has, inherited ones too.
    let line = "script -qec \"$0\" /dev/null; exit $?";
    let script = project.program("/bin/sh", &["-c", line, &command]);
    script.env("ISOFORM", binary()).env("TERM", "xterm").stdin(typed)
}

#[test]
fn only_a_yes_applies_and_no_changes_need_none() {
    let project = settings_project();
    for answer in ["\n", "no\n"] {
        on_a_terminal(&project, "up", answer).run().fails().says("nothing was changed");
    }
    project.isoform(&["output", "replicas"]).exits(2);
    on_a_terminal(&project, "up", "y\n").run().succeeds().says("Apply this to stack dev?");
    assert_eq!(project.output("replicas"), "2");
    on_a_terminal(&project, "up", "").run().succeeds().never_says("[y/N]");
}

#[test]
fn there_is_colour_unless_no_color_is_set() {
    let project = settings_project();
    let preview = || on_a_terminal(&project, "preview", "");
    preview().run().succeeds().says("\x1b[32m");
    preview().env("NO_COLOR", "1").run().succeeds().never_says("\x1b[32m");
    preview().env("TERM", "dumb").run().succeeds().never_says("\x1b");
}
