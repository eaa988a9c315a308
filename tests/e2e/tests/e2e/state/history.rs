//! `history`: the log, one revision's diff, and one resource's revisions.

use super::*;
use crate::commands::on_a_terminal;

/// The revisions that `history` lists with these arguments, newest first.
fn revisions(project: &Project, arguments: &str) -> Vec<Value> {
    let listed = project.command(&format!("history --json {arguments}")).quiet().run().succeeds();
    listed.events().pop().unwrap()["revisions"].as_array().unwrap().clone()
}

fn each(revisions: &[Value], field: &str) -> Value {
    revisions.iter().map(|revision| revision[field].clone()).collect()
}

fn file(name: &str, content: &str) -> String {
    resource(name, "local:File", &format!("path: {name}.txt, content: '{content}'"))
}

on_each_backend!(a_run_is_listed_while_it_runs_and_once_it_is_killed);
fn a_run_is_listed_while_it_runs_and_once_it_is_killed(site: Site) {
    let variables = [("USER", "ana"), ("GITHUB_SHA", "0123abcd0123"), ("ISOFORM_LOCK_LEASE", "4")];
    let run = site.start_gated(&variables);
    site.isoform("history").succeeds().has_line(&["1", "up", "running", "ana@"]);
    run.kill();
    let killed = ["1", "up", "unfinished", "ana@", "0123abc", "1 incomplete"];
    site.isoform("history").succeeds().has_line(&killed);

    site.open_gate();
    site.isoform(&["up", "--yes", "--message", "try again"]).succeeds();
    let retried = ["2", "up", "succeeded", "try again"];
    site.isoform("history").succeeds().has_line(&killed).has_line(&retried);
    site.isoform("history 1").succeeds().says("+ create gate").never_says("after");
    site.isoform("history 2").succeeds().says("+ create after").says("gate updated");
}

on_each_backend!(a_long_log_is_paged_and_goes_with_its_stack);
fn a_long_log_is_paged_and_goes_with_its_stack(site: Site) {
    let keys = json!(Vec::from_iter((0..12).map(|n| format!("{n}{}", "x".repeat(3_000)))));
    let ids = format!("ids: {{type: 'local:RandomId', forEach: {keys}}}");
    site.project.declare(&[&ids]).command("up --yes").quiet().run().succeeds();
    site.project.command("destroy --yes").quiet().run().succeeds();
    let listed = revisions(&site.project, "");
    assert_eq!(each(&listed, "summary"), json!(["12 deleted", "12 created"]));
    assert!(listed.iter().all(|revision| revision["touched"].as_array().unwrap().len() == 12));
    if site.backend == Backend::Local {
        assert_eq!(site.files("history").len(), 2);
    }
    site.isoform("stack rm dev").succeeds();
    site.ns.assert_none("secrets");
    assert!(!site.project.has(".isoform/shop/dev"));
}

#[test]
fn an_entry_has_the_commit_and_the_message_without_its_secrets() {
    let Some(git) = program("git") else { return };
    let project = Project::new();
    let git = |arguments: &str| {
        let arguments = format!("-c user.name=test -c user.email=test@example.com {arguments}");
        project.program(&git, &arguments).run().succeeds().stdout.trim().to_owned()
    };
    project.declare_with("config: {pin: {secret: true}}", &[&file("note", "one")]);
    project.set_secret("pin", "planted-pin");
    git("init");
    project.up().succeeds();
    git("add Isoform.yaml");
    git("commit --message first");
    project.isoform(&["state", "rm", "note", "-m", "was planted-pin\x1b[2J\nsee above"]).succeeds();
    project.remove("note.txt");
    let long = "a message that is far too long to have room beside all the other columns";
    project.edit("one", "two").isoform(&["up", "--yes", "--message", long]).succeeds();

    let (listed, head) = (revisions(&project, ""), git("rev-parse HEAD"));
    assert_eq!(each(&listed, "commit"), json!([head, head, null]));
    assert_eq!(each(&listed, "dirty"), json!([true, false, false]));
    project.assert_not_stored("planted-pin");
    let shown = project.isoform("history 2").succeeds().says("was [secret]").says("see above");
    shown.says(&head).says("/ forget note").never_says("\x1b");

    // Git cannot compare the files without its index, but still knows the commit.
    project.write(".git/index", "damaged");
    project.edit("two", "three").up().succeeds();
    let last = revisions(&project, "").remove(0);
    assert_eq!((&last["commit"], &last["dirty"]), (&json!(head), &json!(true)));

    let Some(_) = program("script") else { return };
    let table = on_a_terminal(&project, "stty cols 80 rows 24; \"$ISOFORM\" history --color never");
    let table = table.run().succeeds().has_line(&["3", "up", "succeeded", "-dirty"]).says(long);
    assert!(table.text.lines().all(|line| line.trim_end().len() <= 80), "{}", table.text);
}

#[test]
fn a_revision_shows_its_fields_members_and_outputs_without_a_checkout() {
    let (ns, project) = in_namespace();
    let data = "data: {mode: {{ .Values.mode }}, pin: {{ .Values.pin }}}";
    project.template("settings.yaml", &manifest("v1/ConfigMap", "name: app", data));
    let values = "values: {mode: slow, pin: \"${secret('planted-one')}\"}";
    let app = resource("app", "helm:Release", &format!("chart: ./chart, {values}"));
    project.declare_with("outputs: {mode: slow}", &[&app, &file("old", "")]).up().succeeds();
    ns.patch("configmaps", "app", "test", json!({"data": {"mode": "by-hand"}}));
    project.refresh().succeeds();
    let app = app.replace("slow", "fast").replace("-one", "-two");
    let app = app.replace("properties:", "options: {forceConflicts: true}, properties:");
    project.declare_with("outputs: {mode: fast}", &[&app]).up().succeeds();

    project.remove("Isoform.yaml");
    project.remove("chart");
    project.isoform("history 2").succeeds().says("declares the same").says("app refreshed");
    let shown = project.isoform("history 3").succeeds().never_says("planted").never_says("by-hand");
    shown.says_each([
        "~ update app (helm:Release)",
        "~ values.mode: \"slow\" -> \"fast\"",
        "~ data.mode: \"slow\" -> \"fast\"",
        "~ data.pin: [secret] -> [secret]",
        "- delete old (local:File)",
        "Outputs:\n  ~ mode: \"slow\" -> \"fast\"",
    ]);
    let event =
        project.isoform("history 3 --json").succeeds().never_says("planted").events().remove(0);
    assert_eq!(each(event["diff"]["steps"].as_array().unwrap(), "address"), json!(["app", "old"]));
    project.isoform("history 4").exits(2).says("no revision 4");
    project.isoform("history 0").exits(2).says("no revision 0");
}

#[test]
fn a_resource_is_followed_through_renames_after_its_snapshots_are_pruned() {
    let project = Project::new();
    project.declare(&[&file("a0", "one"), &file("other", "one")]).up().succeeds();
    for n in 0..22 {
        project.command(&format!("state mv a{n} a{}", n + 1)).quiet().run().succeeds();
    }
    project.isoform("state mv other a1").succeeds();

    project.isoform("history").succeeds().says("--all").never_says("2 created");
    assert_eq!(revisions(&project, "--all").len(), 24);
    let touching = |address| revisions(&project, &format!("--all --resource {address}"));
    assert_eq!(each(&touching("a22"), "revision"), json!(Vec::from_iter((1..=23).rev())));
    assert_eq!(each(&touching("a0"), "revision"), each(&touching("a22"), "revision"));
    assert_eq!(each(&touching("other"), "revision"), json!([24, 1]));
    project.isoform("history --resource other").succeeds().says("a1 renamed from other");

    project.isoform("history 1").succeeds().says("+ create a0");
    project.isoform("history 3").succeeds().says("3 was pruned").says("a2 renamed from a1");
    project.isoform("history 5").succeeds().says("4 was pruned");
    project.isoform("history --restore 3").exits(2).says("was pruned").says("1, 5 to 24");
}
