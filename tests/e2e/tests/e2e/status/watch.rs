//! `status --watch`

use super::*;

#[test]
fn a_watch_tells_of_each_change_and_of_a_newer_state_and_exits_as_the_last_status() {
    let (ns, project) =
        deployed(&[&config_map("first", "a: b", ""), &config_map("calm", "a: b", "")]);
    let text = project.command("status --watch").spawn().until_it_says("Status: 2 ready.");
    let json =
        project.command("status --watch --json").spawn().until_it_says(r#""event":"status""#);

    project.edit("first", "second").up().succeeds();
    ns.patch("configmaps", "second", "hotfix", json!({"data": {"a": "c"}}));
    let settled = |run: Running, phrases: [&str; 2]| {
        phrases.into_iter().fold(run, Running::until_it_says).signal(Signal::INT).wait().exits(3)
    };
    let text = settled(text, ["- first has left the stack", "by hotfix"]);
    assert_eq!(text.stdout.matches("calm").count(), 1);
    let events = settled(json, [r#""removed":["first"]"#, "hotfix"]).events();
    let last = events.iter().rfind(|event| event["event"] == "status").unwrap();
    assert_eq!((&last["condition"], &last["resources"]["ready"]), (&json!("drifted"), &json!(1)));
}

#[test]
fn a_timeout_ends_a_watch_with_no_error() {
    let project = Project::new();
    project
        .declare(&[&resource("note", "local:File", "path: note.txt, content: a")])
        .up()
        .succeeds();
    let output = project.isoform("status --watch --timeout 5s").succeeds().never_says("error");
    assert_eq!(output.stdout.matches("Status: 1 ready.").count(), 1);
}
