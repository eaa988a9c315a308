use std::time::Duration;

use isoform_capabilities::{CapabilityErrorKind, Command, Mode, Process, ProcessEvent};
use isoform_system::Result;
use rustix::process::{Pid, test_kill_process};
use serde_json::json;

use crate::support::{World, eventually, fails};

const PATIENCE: Duration = Duration::from_secs(60);

fn world() -> World {
    let grants = json!({"exec": {"commands": true, "programs": ["no-such-builder"]}});
    World::new(grants, json!({"run": {"x-command": true}}))
}

fn command(words: &[&str]) -> Command {
    Command { arguments: words.iter().map(|&word| word.into()).collect(), ..Command::default() }
}

fn shell(world: &World, script: &str) -> Result<Process> {
    let (environment, input) = (vec![("WORD".into(), "given".into())], b"input ".into());
    let command = Command { environment, input, ..command(&["sh", "-c", script]) };
    world.context(Mode::Write, json!({"run": script})).spawn(command)
}

async fn finish(mut process: Process) -> (String, i32) {
    let mut output = Vec::new();
    loop {
        match process.next(PATIENCE).await.unwrap() {
            ProcessEvent::Stdout(bytes) => output.extend(bytes),
            ProcessEvent::Exited(code) => return (String::from_utf8(output).unwrap(), code),
            other => assert_ne!(other, ProcessEvent::Quiet),
        }
    }
}

/// Starts a shell with a child of its own, and gives a test of whether that child is gone.
async fn family(world: &World, prelude: &str) -> (Process, impl Fn() -> bool + use<>) {
    let mut process = shell(world, &format!("{prelude} sleep 600 & echo $!; wait")).unwrap();
    let Ok(ProcessEvent::Stdout(id)) = process.next(PATIENCE).await else { unreachable!() };
    let id: i32 = String::from_utf8(id).unwrap().trim().parse().unwrap();
    let gone = move || {
        let stat = std::fs::read_to_string(format!("/proc/{id}/stat")).unwrap_or_default();
        stat.contains(") Z") || test_kill_process(Pid::from_raw(id).unwrap()).is_err()
    };
    assert!(!gone());
    (process, gone)
}

#[tokio::test]
async fn a_command_gets_its_input_and_variables_but_not_the_passphrase() {
    let mut world = world();
    world.set("OWN", "inherited");
    world.set("ISOFORM_PASSPHRASE", "private");
    world.write("here", "in the project");
    let process = shell(&world, "cat; echo $WORD $OWN $ISOFORM_PASSPHRASE $(cat here); exit 3");
    let (output, code) = finish(process.unwrap()).await;
    assert_eq!((&*output, code), ("input given inherited in the project\n", 3));
}

#[tokio::test]
async fn all_output_arrives_and_a_leftover_child_holds_nothing_up() {
    let world = world();
    let (output, code) = finish(shell(&world, "sleep 600 & yes | head -c 3000000").unwrap()).await;
    assert_eq!((output.len(), code), (3_000_000, 0));
}

#[tokio::test]
async fn only_what_is_spelt_out_or_granted_runs_and_never_in_a_preview() {
    let world = world();
    let spawn = |mode, words: &[&str]| {
        world.context(mode, json!({"run": ["echo", 1]})).spawn(command(words))
    };
    fails(spawn(Mode::Write, &["echo", "2"]), r#"`"exec": {"programs": ["echo"]}`"#);
    fails(spawn(Mode::Write, &["./no-such-builder"]), "provider `acme` may not run");
    fails(spawn(Mode::Read, &["echo", "1"]), "a preview");
    let missing = spawn(Mode::Write, &["no-such-builder", "x"]).err().unwrap();
    assert_eq!(missing.kind, CapabilityErrorKind::NotFound);
    assert_eq!(finish(spawn(Mode::Write, &["echo", "1"]).unwrap()).await.0, "1\n");
}

#[tokio::test]
async fn dropping_a_process_ends_its_group() {
    let world = world();
    let (process, gone) = family(&world, "").await;
    drop(process);
    eventually(gone).await;
}

#[tokio::test]
async fn an_interrupt_ends_even_a_group_that_ignores_it() {
    let world = world();
    let (process, gone) = family(&world, "trap '' TERM;").await;
    world.settings.interrupt.cancel();
    assert_eq!(finish(process).await.1, -9);
    eventually(gone).await;
    fails(shell(&world, "true"), "interrupted");
}
