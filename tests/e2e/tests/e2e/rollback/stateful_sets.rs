//! A StatefulSet does not replace a broken pod by itself: kubernetes#67250.

use super::*;

const DELETES: &str = "deleting pod db-";

/// The StatefulSet `db`. A `spec` ends with a comma.
fn database(image: &str, spec: &str) -> String {
    let pods = workload_spec("db", &format!("name: a, image: '{image}'"))
        .replace("spec: {containers", "spec: {terminationGracePeriodSeconds: 0, containers");
    format!("spec: {{{spec} {pods} }}")
}

fn declare(project: &Project, image: &str, spec: &str, options: &str) {
    project.declare(&[&object("db", "apps/v1/StatefulSet", &database(image, spec), options)]);
}

#[test]
fn a_rollback_deletes_only_the_broken_pod_of_a_member() {
    let (ns, project) = in_namespace();
    let set = manifest("apps/v1/StatefulSet", "name: db", &database("db:v1", "replicas: 2,"));
    project.template("db.yaml", &set);
    project.declare(&[&resource("app", "helm:Release", "chart: ./chart")]).up().succeeds();
    let healthy = ns.uid("pods", "db-0");
    project.edit_file("chart/templates/db.yaml", "db:v1", "db:sim-crash");
    project.up().fails().never_says(DELETES);

    roll_back(&project, "").succeeds().says("deleting pod db-1");
    assert_eq!((ns.uid("pods", "db-0"), pod_with(&ns, "db:sim-crash")), (healthy, None));
}

#[test]
fn an_up_mends_a_set_that_never_worked() {
    let (ns, project) = in_namespace();
    declare(&project, "db:sim-crash", "", "");
    project.up().fails();
    project.edit("db:sim-crash", "db:v1").up().succeeds().says("deleting pod db-0");
    assert_eq!(pod_with(&ns, "db:v1").unwrap(), "db-0");
}

fn keeps_its_broken_pod(strategy: &str) {
    let (ns, project) = in_namespace();
    declare(&project, "db:sim-crash", &format!("updateStrategy: {strategy},"), "wait: false");
    project.up().succeeds();
    wait_for("the pod", || pod_with(&ns, "db:sim-crash"));
    project.edit("db:sim-crash", "db:v1").edit("wait: false", "timeout: 4s");
    project.up().fails().never_says(DELETES);
    assert_eq!(pod_with(&ns, "db:sim-crash").unwrap(), "db-0");
}

cases! {
    on_delete_protects_a_pod => keeps_its_broken_pod("{type: OnDelete}"),
    a_partition_protects_a_pod => keeps_its_broken_pod("{rollingUpdate: {partition: 1}}"),
}
