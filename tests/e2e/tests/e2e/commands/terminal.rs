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
