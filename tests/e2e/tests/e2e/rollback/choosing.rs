//! Which revision a rollback returns to.

use super::*;

fn release(project: &Project, version: u8) {
    project.declare(&[&config_map("app", &format!("version: v{version}"), "")]).up().succeeds();
}

#[test]
fn each_rollback_goes_one_release_further_back() {
    let ns = Namespace::new("steps");
    let project = ns.project();
    (1..=3).for_each(|version| release(&project, version));
    ns.kubectl("label configmap app seen=yes");
    project.refresh().succeeds();
    ns.kubectl("label configmap app seen-");
    project.up().succeeds();
    for version in ["v2", "v1"] {
        roll_back(&project, "").succeeds();
        assert_eq!(ns.data("app")["version"], version);
    }
    roll_back(&project, "").fails().says("no successful `up` before").says("--to");
    roll_back(&project, "--to 3").succeeds();
    assert_eq!(ns.data("app")["version"], "v3");
    roll_back(&project, "--to 99").exits(2).says("no revision 99");
    project.isoform("preview --to 1").exits(2).says("--rollback");
}

#[test]
fn failed_runs_are_no_way_back() {
    let ns = Namespace::new("failed");
    let project = ns.project();
    (1..=2).for_each(|version| release(&project, version));
    let failing = resource("check", "local:Command", "create: 'exit 1'");
    project.edit("v2", "v3").add_resource(&failing).isoform("up --yes --continue-on-error").fails();
    roll_back(&project, "--to 3").fails().says("did not succeed");
    roll_back(&project, "").succeeds().says("revision 2").never_says("further back");
    assert_eq!(ns.data("app")["version"], "v2");
    roll_back(&project, "").succeeds().says("revision 2").says("further back");
    assert_eq!(ns.data("app")["version"], "v2");
}

#[test]
fn the_plan_names_its_revision_to_programs_and_reviewers() {
    let ns = Namespace::new("named");
    let project = ns.project();
    (1..=2).for_each(|version| release(&project, version));
    let events = project.isoform("preview --rollback --json").succeeds().events();
    let plan = events.iter().find(|event| event["event"] == "plan").unwrap();
    assert_eq!(plan["returnsTo"], 1);
    let markdown = project.isoform("preview --rollback --markdown").succeeds().stdout;
    assert!(markdown.contains("Rollback to revision 1"), "{markdown}");
}

#[test]
fn a_targeted_run_does_not_vouch_for_what_a_failed_one_changed() {
    let ns = Namespace::new("partial");
    let project = ns.project();
    project
        .declare(&[&config_map("app", "version: v1", ""), &config_map("other", "text: one", "")]);
    project.up().succeeds();
    let failing = resource_with("check", "local:Command", "create: 'exit 1'", "dependsOn: [app]");
    project.edit("version: v1", "version: v2").add_resource(&failing).up().fails();
    project.edit("text: one", "text: two").isoform("up --yes --target other").succeeds();
    project.isoform("preview --rollback").says("revision 1");
    project.isoform("up --yes --rollback-on-failure").fails().says("back to revision 1");
    assert_eq!(ns.data("app")["version"], "v1");
}
