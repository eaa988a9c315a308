//! The freeze on each backend, and what a run learns after it has waited for the lock.

use super::*;

const WAITING: &str = "waiting for the lock";

on_each_backend!(a_run_that_waited_names_the_newer_one_and_leaves_its_work);
fn a_run_that_waited_names_the_newer_one_and_leaves_its_work(site: Site) {
    site.isoform("up --yes --message before").succeeds();
    let pipeline = |id, time| [("CI_COMMIT_SHA", id), ("CI_COMMIT_TIMESTAMP", time)];
    let job = [("USER", "ana"), ("CI_JOB_URL", "https://ci.example/jobs/7")];
    site.declare(&[("gate", "wait: \"${self.metadata.labels.open == 'yes'}\"")]);
    let newer = site.project.command(&["up", "--yes", "--message", "Ship\nit"]);
    let newer = newer.envs(pipeline("2222222", "2026-01-02T10:00:00+01:00")).envs(job).spawn();
    let newer = newer.until("the gate", || site.ns.has("configmaps", "gate"));
    let older = site.declare(&[("old", "")]).command("up --yes --lock-timeout 10m");
    let older = older.envs(pipeline("1111111", "2026-01-02T08:59:59Z")).spawn();
    let older = older.until_it_says(WAITING);

    site.open_gate();
    newer.wait().succeeds();
    let said = ["revision 2: `up` by ana@", "commit 2222222", "jobs/7", "message: Ship it"];
    let refused = older.wait().fails().has_line(&said).never_says("revision 1");
    refused.says("older than the deployed one").says("--allow-older");
    assert_eq!(site.ns.names("configmaps"), ["gate"]);
}

on_each_backend!(a_freeze_holds_until_it_is_lifted_whatever_becomes_of_the_state);
fn a_freeze_holds_until_it_is_lifted_whatever_becomes_of_the_state(mut site: Site) {
    site.project.up().succeeds();
    site.declare(&[("settings", ""), ("new", "")]).up().succeeds();
    let export = site.isoform("state export").succeeds().stdout;
    site.isoform("preview --out a.plan").succeeds();
    let freeze = site.project.command("freeze --reason sale").env("USER", "ana");
    freeze.run().succeeds().says("Froze stack `dev`");

    let frozen = ["stack `dev` is frozen: sale", "frozen by ana@"];
    for refused in ["up", "up --plan a.plan", "destroy", "stack rm dev --force"] {
        site.isoform(&format!("{refused} --yes")).fails().says_each(frozen);
    }
    site.isoform("rollback --yes").succeeds().says_each(frozen);
    assert_eq!(site.ns.names("configmaps"), ["settings"]);
    site.isoform("history --restore 1 --yes").succeeds();
    site.project.command("state import - --yes").stdin(export).run().succeeds();
    site.isoform("state migrate ./elsewhere").succeeds();
    site.isoform("stack rm dev").succeeds();
    site.project.env("ISOFORM_BACKEND", "./elsewhere").refresh().succeeds();
    site.project.up().fails().says_each(frozen);

    site.isoform("unfreeze").succeeds().has_line(&["It was frozen by ana@", "sale"]);
    site.isoform("unfreeze").succeeds().says("is not frozen");
    site.project.converge().never_says("frozen");
}

#[test]
fn a_freeze_stops_a_run_that_was_already_waiting() {
    let site = Site::new(Backend::Local);
    let holder = site.start_gated(&[]);
    let waiter = site.declare(&[("late", "")]).command("up --yes --lock-timeout 10m").spawn();
    let waiter = waiter.until_it_says(WAITING).signal(Signal::STOP);
    site.open_gate();
    holder.wait().succeeds();
    site.isoform("freeze --reason incident --lock-timeout 1m").succeeds();
    let refused = waiter.signal(Signal::CONT).wait().fails().says("is frozen: incident");
    refused.says("revision 1: `up`").says("revision 2: `freeze`");
    assert_eq!(site.ns.names("configmaps"), ["after", "gate"]);
}

#[test]
fn a_reason_is_shown_as_text_without_secrets_and_needs_no_checkout() {
    let project = Project::new();
    project.stack("name: shop\nconfig: {pin: {secret: true}}\noutputs: {pin: '${config.pin}'}");
    project.set_secret("pin", "planted-pin");
    project.isoform("freeze --reason early").exits(2).says("there is no stack `dev`");
    project.up().succeeds();
    project.isoform(&["freeze", "--reason", " "]).exits(2).says("needs a reason");

    let stack_file = project.read("Isoform.yaml");
    project.remove("Isoform.yaml");
    project.isoform("freeze --reason first").succeeds();
    let reason = "planted-pin\nerror: has\x1b[2J leaked";
    project.isoform(&["freeze", "--reason", reason]).succeeds().has_line(&["replaces", "first"]);
    project.assert_not_stored("planted-pin");
    for shows in ["status", "history"] {
        let shown = project.isoform(shows).succeeds().says("is frozen: [secret] error: has");
        shown.never_says("\x1b");
        let events = project.isoform(&[shows, "--json"]).succeeds().events();
        assert_eq!(events.last().unwrap()["frozen"], 3);
    }
    project.stack(&stack_file);
    assert!(project.isoform("preview --markdown").succeeds().stdout.contains("is frozen"));
}
