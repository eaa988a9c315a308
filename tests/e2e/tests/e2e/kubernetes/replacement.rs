//! Changes to immutable fields, in both orders.

use super::*;

fn with_a_new_selector_pending(metadata: &str, options: &str) -> Setup {
    let api = deployment("api", "image: shop/api:v1", options).replace("{name: api}", metadata);
    let pointer = config_map("pointer", r#"target: "${api.metadata.name}""#, "");
    let (ns, project) = deployed(&[&api, &pointer]);
    project.edit("app: api", "app: renamed");
    (ns, project)
}

#[test]
fn with_a_generated_name_the_successor_comes_first() {
    let (ns, project) = with_a_new_selector_pending("{}", "");
    let old = name_of(&only(&ns, "deployments"));
    ns.assert_no_writes(|| project.preview().succeeds().says("replace").says("spec.selector"));

    let writes = writes_of_up(&ns, &project);
    assert_eq!(writes, ["put deployments", "put configmaps", "delete deployments"]);
    let new = name_of(&only(&ns, "deployments"));
    assert_ne!(new, old);
    assert_eq!(ns.data("pointer")["target"], new);
    project.assert_no_changes();
}

#[test]
fn a_successor_that_fails_leaves_the_old_object_in_use() {
    let (ns, project) = with_a_new_selector_pending("{}", "");
    let old = name_of(&only(&ns, "deployments"));
    project.edit("api:v1", "api:sim-crash");
    for _ in 0..2 {
        project.up().fails();
        assert!(is_rolled_out(&ns, &old));
        assert_eq!(ns.data("pointer")["target"], old);
        assert_eq!(ns.list("deployments").len(), 2);
    }
    assert_destroy_removes(&ns, &project, "deployments");
}

#[test]
fn with_a_fixed_name_the_old_one_goes_first_and_dependents_survive() {
    let (ns, project) = with_a_new_selector_pending("{name: api}", "");
    let (api, pointer) = (ns.uid("deployments", "api"), ns.uid("configmaps", "pointer"));
    ns.assert_no_writes(|| project.preview().succeeds().says("replace").says("spec.selector"));

    assert_eq!(writes_of_up(&ns, &project), ["delete deployments", "put deployments"]);
    assert_ne!(ns.uid("deployments", "api"), api);
    assert_eq!(ns.uid("configmaps", "pointer"), pointer);
    project.assert_no_changes();
}

#[test]
fn delete_before_replace_turns_the_order_round() {
    let (ns, project) = with_a_new_selector_pending("{}", "deleteBeforeReplace: true");
    let writes = writes_of_up(&ns, &project);
    assert_eq!(writes, ["delete deployments", "put deployments", "put configmaps"]);
}

#[test]
fn a_new_fixed_name_is_created_before_the_old_one_goes() {
    let (ns, project) = deployed(&[&config_map("settings", "MODE: live", "")]);
    project.edit("{name: settings}", "{name: other}");
    assert_eq!(writes_of_up(&ns, &project), ["put configmaps", "delete configmaps"]);
    assert_eq!(ns.names("configmaps"), ["other"]);
}

#[test]
fn an_invalid_successor_does_not_cost_the_old_object() {
    let (ns, project) = with_a_new_selector_pending("{name: api}", "");
    let uid = ns.uid("deployments", "api");
    project.edit("replicas: 1", "replicas: -1").up().says("spec.replicas").does_not_succeed();
    assert_eq!(ns.uid("deployments", "api"), uid);
}

#[test]
fn a_changed_job_runs_again() {
    let (ns, project) = declared(&[&job("name: migrate", "", "")]);
    project.converge();

    project.edit("db:v1", "db:v2").up().succeeds();
    assert_eq!(ns.get("jobs", "migrate")["status"]["succeeded"], 1);
    assert_eq!(container(&ns, "jobs", "migrate")["image"], "db:v2");
    eventually("the old pod to go", || pod_with(&ns, "db:v1").is_none());
}
