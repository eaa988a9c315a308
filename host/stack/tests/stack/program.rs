use insta::assert_snapshot;

use crate::support::{Project, project};

fn script(text: &str) -> Project {
    project("\nprogram: [sh, stack.sh]").with("stack.sh", text)
}

#[test]
fn a_program_gets_the_plain_config_and_no_secret() {
    let stack = project(
        "
program: {command: [sh, stack.sh], env: [ASKED]}
config:
  size: {default: 2}
  token: {secret: true, env: TOKEN}
resources: {base: {type: cloud:Thing}}",
    )
    .with(
        "stack.sh",
        r#"printf '{"resources": {"a": {"type": "cloud:Thing", "properties":
            {"config": %s, "seen": "%s", "base": "${base.id}"}}}}' "$ISOFORM_CONFIG" \
            "$ISOFORM_PROJECT $ISOFORM_STACK $ASKED $TOKEN$ISOFORM_PASSPHRASE.""#,
    )
    .with_env("TOKEN", "hunter2")
    .with_env("ISOFORM_PASSPHRASE", "hunter2")
    .with_env("ASKED", "for");
    assert_snapshot!(stack.apply().listing(), @r#"
    a {"base": "id-base", "config": {"size": 2}, "seen": "test dev for ."}
    base {}
    "#);
}

#[test]
fn a_program_that_gives_no_stack_is_an_error() {
    assert_snapshot!(script(r#"echo '{"resources": {}}'; echo oops >&2; exit 3"#).problems(), @r"
    2:1: the program `sh stack.sh` failed (exit status: 3)
      oops
      help: it sees only the variables listed in `program.env`
    ");
    assert_snapshot!(script("true").problems(), @r"
    2:1: the program `sh stack.sh` printed nothing
      help: it must print the stack, as JSON
    ");
    assert_snapshot!(script("echo '{}'").problems(), @r#"
    2:1: the program printed no `resources`
      help: print one JSON object, {"resources": {...}}, and log to standard error
    "#);
    assert_snapshot!(script("yes").problems(), @r"
    2:1: the program `sh stack.sh` printed too much: it is larger than 16 MiB
      help: use `forEach` for what repeats
    ");
    assert_snapshot!(project("\nprogram: [./nothing]").problems(), @r"
    2:1: cannot run `./nothing`: there is no such file
      help: the first word of `program` must be on PATH, or be a path to run
    ");
    assert_snapshot!(project("\nprogram: node stack.mjs").problems(), @r"
    2:10: `program` must be a list of words, but is a string
      help: write [node, stack.mjs]
    ");
    assert!(script(r#"echo '{"resources": {"a": '"#).compile().is_err());
    assert!(project("\nprogram:").compile().is_err());
    assert!(script(r#"echo '{"resources": {}}'"#).compile().is_ok());
}

#[test]
fn a_program_that_hangs_is_ended() {
    for text in ["sleep 600", "echo '{\"resources\": {}}'; exec >&-; sleep 600"] {
        let stack =
            project("\nprogram: {command: [sh, stack.sh], timeout: 200ms}").with("stack.sh", text);
        assert!(stack.problems().contains("did not finish in 200ms"));
    }
}

#[test]
fn mistakes_in_the_output_have_lines() {
    let stack = project("\nprogram: [sh, stack.sh]\nvariables: {v: 1}").with(
        "stack.sh",
        r#"printf %s '{"backend": "x", "variables": {"v": "{,\",}"}, "resources": {"a": {"type": "cloud:Thng"}}}'"#,
    );
    assert_snapshot!(stack.problems(), @r"
    program-output.json:2:2: a program cannot set `backend`
      help: it is needed before the program runs; keep it in the stack file alone
    program-output.json:4:2: `v` is under `variables` in the stack file too
      help: keep one, or rename one
    program-output.json:7:10: the provider `cloud` has no resource type `Thng`
      help: did you mean `Thing`?
    ");
}

#[test]
fn an_interrupt_ends_the_program() {
    let stack = script("echo $$ > pid; touch interrupt; exec sleep 600");
    assert_snapshot!(stack.problems(), @"2:1: the program was interrupted");
    let pid = std::fs::read_to_string(stack.path().join("pid")).unwrap();
    let pid = rustix::process::Pid::from_raw(pid.trim().parse().unwrap()).unwrap();
    assert!(rustix::process::test_kill_process(pid).is_err());
}
