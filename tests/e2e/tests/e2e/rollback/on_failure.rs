//! `up --rollback-on-failure`

use super::*;

const UP: &str = "up --yes --rollback-on-failure";

fn disk() -> String {
    object("disk", "v1/PersistentVolumeClaim", &format!("spec: {CLAIM_SPEC}"), "")
}

#[test]
fn it_reports_both_runs_and_keeps_the_data_that_the_failed_one_made() {
    let ns = Namespace::new("undo");
    let project = ns.project();
    app(&project, "slow", "app:1", "");
    project.isoform(UP).succeeds();
    app(&project, "fast", "app:sim-crash", "");
    project.add_resource(&disk()).add_resource(&config_map("extra", "a: b", ""));
    let events =
        project.isoform(&format!("{UP} --json")).exits(1).says("not rolled back in full").events();
    let summaries = events.iter().filter(|event| event["event"] == "summary");
    let outcomes: Vec<_> = summaries.map(|it| json!([it["command"], it["succeeded"]])).collect();
    assert_eq!(outcomes, [json!(["up", false]), json!(["rollback", true])]);
    assert_eq!((&container(&ns)["image"], modes(&ns)), (&json!("app:1"), vec!["slow".into()]));
    assert!(ns.has("persistentvolumeclaims", "disk") && !ns.has("configmaps", "extra"));
}

#[test]
fn a_first_deploy_deletes_nothing() {
    let ns = Namespace::new("first");
    let project = ns.project();
    app(&project, "slow", "app:sim-crash", "");
    let output = project.add_resource(&disk()).isoform(UP).exits(1);
    output.says("no earlier `up` has succeeded").says("is not rolled back");
    assert!(ns.has("persistentvolumeclaims", "disk"));
}

#[test]
fn a_timeout_is_a_failure_and_an_interrupt_is_none() {
    let ns = Namespace::new("late");
    let project = ns.project();
    app(&project, "slow", "app:1", "");
    project.up().succeeds();
    app(&project, "slow", "app:sim-unready", "");
    project
        .isoform(&format!("{UP} --timeout 10s"))
        .exits(1)
        .says("timed out")
        .says("is rolled back");
    assert_eq!(container(&ns)["image"], "app:1");

    let running = project.command(UP).spawn();
    let running = running.until("the new image", || container(&ns)["image"] != "app:1");
    running.signal(Signal::INT).wait().fails().never_says("revision");
    assert_eq!(container(&ns)["image"], "app:sim-unready");
}
