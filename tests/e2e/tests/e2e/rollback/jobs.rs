//! Jobs and Pods that have run are recorded, and not run again.

use super::*;
use crate::fixtures::container;

/// Rolls back to revision 1, and asserts that this starts no Job and no Pod.
#[track_caller]
fn assert_starts_nothing(ns: &Namespace, project: &Project) {
    let writes = ns.writes(|| {
        roll_back(project, "--to 1").succeeds().says("is not run again").says("--rerun")
    });
    let starts =
        |write: &&Request| matches!(&*write.resource, "jobs" | "pods") && write.verb != "delete";
    assert_eq!(writes.iter().filter(starts).count(), 0, "{writes:#?}");
    assert_eq!(ns.names("jobs"), [""; 0]);
    project.isoform("status").succeeds();
}

fn a_job_returns_without_running(metadata: &str, newer: &str) {
    let (ns, project) = declared_with(
        "outputs: {uid: '${migrate.metadata.uid}'}",
        &[&job(metadata, "backoffLimit: 0,", "")],
    );
    project.up().succeeds();
    let uid = project.output("uid");
    assert_eq!(project.edit("db:v1", newer).up().status.success(), newer != "sim-crash");

    assert_starts_nothing(&ns, &project);
    assert_eq!(project.output("uid"), uid);
    project.edit(newer, "db:v1").assert_no_changes();
    project.isoform("state ls").succeeds().has_line(&["migrate", "ready"]).never_says("unready");

    roll_back(&project, "--to 1 --rerun migrate").succeeds();
    assert_eq!(only(&ns, "jobs")["status"]["succeeded"], 1);
    project.assert_no_changes();
    assert_destroy_removes(&ns, &project, "jobs");
}

cases! {
    a_named_job_after_a_newer_one => a_job_returns_without_running("name: migrate", "db:v2"),
    a_named_job_after_a_failed_one => a_job_returns_without_running("name: migrate", "sim-crash"),
    an_unnamed_job_after_a_newer_one => a_job_returns_without_running("", "db:v2"),
}

fn members_return_without_running(app: &str) {
    let pod = |image: &str| {
        format!("spec: {{restartPolicy: Never, containers: [{{name: a, image: '{image}'}}]}}")
    };
    let objects = |version: &str| {
        let (pod, name) = (pod(&format!("db:{version}")), format!("name: seed-{version}"));
        let job = format!("spec: {{template: {{{pod} }} }}");
        manifest("batch/v1/Job", "name: migrate", &job)
            + &manifest("batch/v1/Job", &name, &job)
            + &manifest("v1/Pod", &name, &pod)
            + &manifest("v1/ConfigMap", "name: settings", &format!("data: {{version: {version}}}"))
    };
    let (ns, project) = declared(&[app]);
    project.template("all.yaml", &objects("v1")).up().succeeds();
    project.template("all.yaml", &objects("v2")).up().succeeds();

    assert_starts_nothing(&ns, &project);
    assert!(ns.data("settings")["version"] == "v1" && !ns.has("pods", "seed-v1"));
    project.template("all.yaml", &objects("v1")).assert_no_changes();
    project.template("all.yaml", &objects("v2")).converge();
    assert_eq!(ns.names("jobs"), ["migrate", "seed-v2"]);

    roll_back(&project, "--to 1 --rerun app").succeeds().says("has done is not undone");
    assert_eq!(ns.names("jobs"), ["migrate", "seed-v1"]);
    assert_eq!(container(&ns, "jobs", "migrate")["image"], "db:v1");
}

cases! {
    members_of_manifests => members_return_without_running(&manifests("chart/templates", "")),
    members_of_a_release => members_return_without_running(&resource("app", "helm:Release", "chart: ./chart")),
}
