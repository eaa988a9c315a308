//! Changes to immutable fields, in both orders.

use isoform_e2e::{Namespace, Project};

use super::fixtures::*;

fn with_a_new_selector_pending(ns: &Namespace, metadata: &str, options: &str) -> Project {
    let project = ns.project();
    project.stack(&stack(&[
        &deployment("api", "image: shop/api:v1", options).replace("{name: api}", metadata),
        &config_map("pointer", r#"target: "${api.metadata.name}""#, ""),
    ]));
    project.up().succeeds();
    project.edit("app: api", "app: renamed");
    project
}

#[test]
fn with_a_generated_name_the_successor_comes_first() {
    let ns = Namespace::new("create-first");
    let project = with_a_new_selector_pending(&ns, "{}", "");
    let old = name_of(&only(&ns, "deployments"));
    ns.assert_no_writes(|| project.preview().succeeds().says("replace").says("spec.selector"));

    let writes = ns.writes(|| project.up().succeeds());
    assert_eq!(summary(&writes), ["put deployments", "put configmaps", "delete deployments"]);
    let new = name_of(&only(&ns, "deployments"));
    assert_ne!(new, old);
    assert_eq!(ns.get("configmaps", "pointer")["data"]["target"], new);
    project.assert_no_changes();
}

#[test]
fn a_successor_that_fails_leaves_the_old_object_in_use() {
    let ns = Namespace::new("bad-successor");
    let project = with_a_new_selector_pending(&ns, "{}", "");
    let old = name_of(&only(&ns, "deployments"));
    project.edit("api:v1", "api:sim-crash");
    for _ in 0..2 {
        project.up().fails();
        assert!(is_rolled_out(&ns, &old));
        assert_eq!(ns.get("configmaps", "pointer")["data"]["target"], old);
        assert_eq!(ns.list("deployments").len(), 2);
    }
    project.destroy().succeeds();
    assert!(ns.list("deployments").is_empty());
}

#[test]
fn with_a_fixed_name_the_old_one_goes_first_and_dependents_survive() {
    let ns = Namespace::new("delete-first");
    let project = with_a_new_selector_pending(&ns, "{name: api}", "");
    let (api, pointer) = (ns.uid("deployments", "api"), ns.uid("configmaps", "pointer"));
    ns.assert_no_writes(|| project.preview().succeeds().says("replace").says("spec.selector"));

    let writes = ns.writes(|| project.up().succeeds());
    assert_eq!(summary(&writes), ["delete deployments", "put deployments"]);
    assert_ne!(ns.uid("deployments", "api"), api);
    assert_eq!(ns.uid("configmaps", "pointer"), pointer);
    project.assert_no_changes();
}

#[test]
fn delete_before_replace_turns_the_order_round() {
    let ns = Namespace::new("asked");
    let project = with_a_new_selector_pending(&ns, "{}", "deleteBeforeReplace: true");
    let writes = ns.writes(|| project.up().succeeds());
    assert_eq!(summary(&writes), ["delete deployments", "put deployments", "put configmaps"]);
}

#[test]
fn a_new_fixed_name_is_created_before_the_old_one_goes() {
    let ns = Namespace::new("renamed");
    let project = ns.project();
    project.stack(&stack(&[&config_map("settings", "MODE: live", "")])).up().succeeds();
    project.edit("{name: settings}", "{name: other}");
    let writes = ns.writes(|| project.up().succeeds());
    assert_eq!(summary(&writes), ["put configmaps", "delete configmaps"]);
    assert_eq!(ns.names("configmaps"), ["other"]);
}

#[test]
fn an_invalid_successor_does_not_cost_the_old_object() {
    let ns = Namespace::new("invalid");
    let project = with_a_new_selector_pending(&ns, "{name: api}", "");
    let uid = ns.uid("deployments", "api");
    project.edit("replicas: 1", "replicas: -1");
    assert!(!project.up().says("spec.replicas").status.success());
    assert_eq!(ns.uid("deployments", "api"), uid);
}

#[test]
fn a_changed_job_runs_again() {
    let ns = Namespace::new("job");
    let project = ns.project();
    project.stack(&stack(&["
        migrate:
          type: kubernetes:batch/v1/Job
          properties:
            metadata: {name: migrate}
            spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: db:v1}]}}}
        "]));
    project.up().succeeds();
    project.assert_no_changes();

    project.edit("db:v1", "db:v2").up().succeeds();
    assert_eq!(ns.get("jobs", "migrate")["status"]["succeeded"], 1);
    assert_eq!(container(&ns, "jobs", "migrate")["image"], "db:v2");
    isoform_e2e::eventually("the old pod to go", || pod_with(&ns, "db:v1").is_none());
}
