//! Signals, timeouts and pipes.

use super::*;

/// A project whose program runs for as long as Isoform does.
fn hanging() -> Project {
    let project = Project::new();
    project.script("hang", "touch started; while kill -0 $PPID; do sleep 1; done");
    project.stack("name: shop\nprogram: [./hang]");
    project
}

#[test]
fn a_wait_is_named_and_a_signal_ends_it() {
    let project = hanging();
    let run = project.up_until_it_says("still reading the stack file");
    run.signal(Signal::TERM).wait().fails().says("interrupted while");
}

#[test]
fn the_timeout_covers_the_whole_run() {
    hanging().isoform("up --yes --timeout 1s").fails().says("timed out");
}

#[test]
fn a_closed_pipe_does_not_stop_an_apply() {
    let project = settings_project();
    // The pipe has no reader left before the command starts.
    let script = "mkfifo pipe; exec 3<>pipe 4>pipe 3<&-; \"$0\" up --yes >&4 2>&4";
    project.program("/bin/sh", &["-c", script]).arg(binary()).run().succeeds();
    assert_eq!(project.output("replicas"), "2");
}

#[cfg(target_os = "linux")]
#[test]
fn a_result_that_cannot_be_written_is_a_failure() {
    let shell = Project::new();
    let run = shell.program("/bin/sh", &["-c", "\"$0\" completions bash > /dev/full"]);
    run.arg(binary()).run().fails().says("standard output");
}

/// A project whose one command runs until the file `go` appears.
fn waiting() -> Project {
    let project = Project::new();
    project.script("wait", "touch started; until test -e go; do sleep 0.1; done");
    project.declare(&[&resource("it", "local:Command", "create: [./wait]")]);
    project
}

#[cfg(target_os = "linux")]
#[test]
fn a_lost_terminal_ends_a_run_in_good_order() {
    let Some(_) = program("script") else { return };
    let project = waiting();
    let terminal = on_a_terminal(&project, "exec env --default-signal=HUP \"$ISOFORM\" up --yes");
    // Killing what holds the terminal hangs up.
    terminal.env("TERM", "xterm").spawn().until("the command", || project.has("started")).kill();

    // Only a run that finishes is listed as failed, and leaves no doubt about its command.
    eventually("the run to finish", || project.isoform("history").has("failed"));
    project.write("go", "");
    project.isoform("up --yes --lock-timeout=1m").succeeds();
}

#[test]
fn under_nohup_a_hangup_is_ignored() {
    let project = waiting();
    let run = project.program("nohup", &[]).arg(binary()).arg("up").arg("--yes").spawn();
    let run = run.until("the command", || project.has("started")).signal(Signal::HUP);
    project.write("go", "");
    run.wait().succeeds().never_says("Stopping");
}
