//! What is running is neither deprived of what it needs, nor doubled.

use isoform_e2e::{Behaviour, Namespace, Project, eventually};
use serde_json::json;

use super::fixtures::*;

const MANIFESTS: &str = "app: {type: kubernetes:Manifests, properties: {files: [app.yaml]}}";

fn job(metadata: &str, spec: &str, options: &str) -> String {
    format!(
        "migrate: {{type: kubernetes:batch/v1/Job, options: {{{options}}}, properties: {{\
         metadata: {{{metadata}}}, spec: {{{spec} template: {{spec: \
         {{restartPolicy: Never, containers: [{{name: a, image: 'db:v1'}}]}}}}}}}}}}"
    )
}

/// Leaves the stack's Job running, and returns its name.
fn start_job(ns: &Namespace, project: &Project) -> String {
    ns.behave("db:v1", Behaviour::Unready);
    project.up().succeeds();
    let is_running = || ns.list("pods").iter().any(|pod| pod["status"]["phase"] == "Running");
    eventually("its pod", is_running);
    name_of(&only(ns, "jobs"))
}

/// Asserts that `up` makes the next Job only once the running one has finished.
fn assert_awaits(ns: &Namespace, project: &Project, running: &str) {
    let mut up = project.command(&["up", "--yes"]).spawn();
    up.until_it_says("is still running");
    assert_eq!(ns.names("jobs"), [running]);
    assert_eq!(container(ns, "jobs", running)["image"], "db:v1");
    ns.behave("db:v1", Behaviour::Healthy);
    up.wait().succeeds();
    assert_eq!(container(ns, "jobs", &name_of(&only(ns, "jobs")))["image"], "db:v2");
}

#[test]
fn a_running_job_is_awaited_whatever_its_successor_is_called() {
    for metadata in ["", "name: migrate"] {
        let ns = Namespace::new("awaited");
        let project = ns.project();
        let running = start_job(&ns, project.stack(&stack(&[&job(metadata, "", "wait: false")])));
        assert_awaits(&ns, project.edit("db:v1", "db:v2"), &running);
    }
}

#[test]
fn a_running_member_job_is_awaited_too() {
    let ns = Namespace::new("awaited");
    let project = ns.project();
    project.write(
        "app.yaml",
        "{apiVersion: batch/v1, kind: Job, metadata: {name: migrate-v1, annotations: \
         {isoform/wait: 'false'}}, spec: {template: {spec: {restartPolicy: Never, \
         containers: [{name: a, image: 'db:v1'}]}}}}",
    );
    let running = start_job(&ns, project.stack(&stack(&[MANIFESTS])));
    project.edit_file("app.yaml", "db:v1", "db:v2").edit_file("app.yaml", "-v1", "-v2");
    assert_awaits(&ns, &project, &running);
}

#[test]
fn a_job_that_cannot_start_is_not_awaited_and_a_removed_one_finishes_first() {
    let ns = Namespace::new("stuck");
    let project = ns.project();
    project.stack(&stack(&[&job("name: migrate", "", "wait: false")]));
    project.edit("db:v1", "db:sim-starting").up().succeeds();
    eventually("its pod", || pod_with(&ns, "db:sim-starting").is_some());
    start_job(&ns, project.edit("db:sim-starting", "db:v1"));

    project.stack("name: shop").up().succeeds().says("is still running");
    assert_eq!(ns.names("jobs"), ["migrate"]);
    ns.behave("db:v1", Behaviour::Healthy);
    eventually("its end", || only(&ns, "jobs")["status"]["succeeded"] == 1);
    project.up().succeeds();
    assert!(ns.list("jobs").is_empty());
}

#[test]
fn a_job_that_nobody_waits_for_is_not_run_again_after_its_ttl() {
    let ns = Namespace::new("expired");
    let project = ns.project();
    project.stack(&stack(&[&job("name: migrate", "ttlSecondsAfterFinished: 0,", "wait: false")]));
    start_job(&ns, &project);
    ns.behave("db:v1", Behaviour::Healthy);
    eventually("its removal", || ns.list("jobs").is_empty());
    ns.assert_no_writes(|| project.up().succeeds());
}

fn workload(kind: &str, container: &str) -> String {
    format!(
        "{{apiVersion: apps/v1, kind: {kind}, metadata: {{name: edge}}, spec: {{selector: \
         {{matchLabels: {{app: {kind}}}}}, template: {{metadata: {{labels: {{app: {kind}}}}}, \
         spec: {{containers: [{{name: a, image: 'edge:1', {container}}}]}}}}}}}}"
    )
}

#[test]
fn the_holder_of_a_host_port_goes_before_its_successor_comes() {
    let port = "ports: [{containerPort: 80, hostPort: 8080}]";
    let single = |kind| {
        format!("edge: {{type: kubernetes:apps/v1/{kind}, properties: {}}}", workload(kind, port))
    };
    for is_member in [false, true] {
        let ns = Namespace::new("host-port");
        let project = ns.project();
        let declare = |kind| {
            project.write("app.yaml", &workload(kind, port));
            project.stack(&stack(&[&if is_member { MANIFESTS.into() } else { single(kind) }]))
        };
        declare("Deployment").up().succeeds();
        let writes = ns.writes(|| declare("DaemonSet").up().succeeds().says("hostPort 8080"));
        assert_eq!(summary(&writes)[..2], ["delete deployments", "put daemonsets"]);
        project.assert_no_changes();
    }
}

#[test]
fn a_removed_resource_gives_up_its_host_port_before_a_new_one_needs_it() {
    let ns = Namespace::new("host-port");
    let project = ns.project();
    let edge = |name| deployment(name, "image: a, ports: [{containerPort: 80, hostPort: 81}]", "");
    project.stack(&stack(&[&edge("old")])).up().succeeds();
    let writes = ns.writes(|| project.stack(&stack(&[&edge("new")])).up().succeeds());
    assert_eq!(summary(&writes), ["delete deployments", "put deployments"]);
}

#[test]
fn the_config_map_of_a_paused_rollout_goes_in_a_later_run() {
    let ns = Namespace::new("paused");
    let project = ns.project();
    let env = r#"image: api:1, envFrom: [{configMapRef: {name: "${settings.metadata.name}"}}]"#;
    let settings = "settings: {type: kubernetes:v1/ConfigMap, properties: {data: {MODE: first}}}";
    project.stack(&stack(&[settings, &deployment("api", env, "")])).up().succeeds();
    let old = name_of(&only(&ns, "configmaps"));
    let pause = |paused: bool| {
        ns.patch("deployments", "api", "kubectl-rollout", &json!({"spec": {"paused": paused}}));
    };

    pause(true);
    project.edit("first", "second").up().succeeds().says("still in use");
    assert!(ns.find("configmaps", &old).is_some());
    pause(false);
    eventually("the rollout", || is_rolled_out(&ns, "api"));
    project.up().succeeds();
    assert_eq!(only(&ns, "configmaps")["data"]["MODE"], "second");
}

#[test]
fn a_dropped_member_stays_for_a_pod_that_stays_and_needs_it() {
    let ns = Namespace::new("needed");
    let project = ns.project();
    let secret =
        |name| format!("{{apiVersion: v1, kind: Secret, metadata: {{name: {name}}}}}\n---\n");
    let user = workload("Deployment", "envFrom: [{secretRef: {name: own}}]");
    let all = ["kept", "own", "required", "optional"].map(secret).concat();
    project.write("app.yaml", &(all + &user));
    project.stack(&stack(&[MANIFESTS])).up().succeeds();
    ns.apply(
        "{apiVersion: v1, kind: Pod, metadata: {name: theirs}, spec: {containers: [{name: a, \
         image: a, envFrom: [{secretRef: {name: required}}, \
         {secretRef: {name: optional, optional: true}}]}]}}",
    );

    project.write("app.yaml", &secret("kept"));
    project.up().succeeds().says("theirs uses it");
    assert_eq!(ns.names("secrets"), ["kept", "required"]);
    ns.kubectl(&["delete", "pod", "theirs", "--wait=false"]);
    project.up().succeeds();
    assert_eq!(ns.names("secrets"), ["kept"]);
}
