//! What is running is neither deprived of what it needs, nor doubled.

use super::*;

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
    let up = project.up_until_it_says("is still running");
    assert_eq!(ns.names("jobs"), [running]);
    assert_eq!(container(ns, "jobs", running)["image"], "db:v1");
    ns.behave("db:v1", Behaviour::Healthy);
    up.wait().succeeds();
    assert_eq!(container(ns, "jobs", &name_of(&only(ns, "jobs")))["image"], "db:v2");
}

#[test]
fn a_running_job_is_awaited_whatever_its_successor_is_called() {
    for metadata in ["", "name: migrate"] {
        let (ns, project) = declared(&[&job(metadata, "", "wait: false")]);
        let running = start_job(&ns, &project);
        assert_awaits(&ns, project.edit("db:v1", "db:v2"), &running);
    }
}

#[test]
fn a_running_member_job_is_awaited_too() {
    let metadata = "name: migrate-v1, annotations: {isoform/wait: 'false'}";
    let spec =
        "spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: 'db:v1'}]}}}";
    let (ns, project) = with_manifests(&manifest("batch/v1/Job", metadata, spec), "");
    let running = start_job(&ns, &project);
    project.edit_file("app.yaml", "db:v1", "db:v2").edit_file("app.yaml", "-v1", "-v2");
    assert_awaits(&ns, &project, &running);
}

#[test]
fn a_job_that_cannot_start_is_not_awaited_and_a_removed_one_finishes_first() {
    let (ns, project) = declared(&[&job("name: migrate", "", "wait: false")]);
    project.edit("db:v1", "db:sim-starting").up().succeeds();
    eventually("its pod", || pod_with(&ns, "db:sim-starting").is_some());
    start_job(&ns, project.edit("db:sim-starting", "db:v1"));

    project.stack("name: shop").up().succeeds().says("is still running");
    assert_eq!(ns.names("jobs"), ["migrate"]);
    ns.behave("db:v1", Behaviour::Healthy);
    eventually("its end", || only(&ns, "jobs")["status"]["succeeded"] == 1);
    project.up().succeeds();
    ns.assert_none("jobs");
}

#[test]
fn a_job_that_nobody_waits_for_is_not_run_again_after_its_ttl() {
    let (ns, project) =
        declared(&[&job("name: migrate", "ttlSecondsAfterFinished: 0,", "wait: false")]);
    start_job(&ns, &project);
    ns.behave("db:v1", Behaviour::Healthy);
    eventually("its removal", || ns.list("jobs").is_empty());
    ns.assert_no_writes(|| project.up().succeeds());
}

fn workload(kind: &str, container: &str) -> String {
    let spec = workload_spec(kind, &format!("name: a, image: 'edge:1', {container}"));
    format!("{{apiVersion: apps/v1, kind: {kind}, metadata: {{name: edge}}, spec: {{{spec}}}}}")
}

#[test]
fn the_holder_of_a_host_port_goes_before_its_successor_comes() {
    let port = "ports: [{containerPort: 80, hostPort: 8080}]";
    let single = |kind| {
        format!("edge: {{type: kubernetes:apps/v1/{kind}, properties: {}}}", workload(kind, port))
    };
    for is_member in [false, true] {
        let (ns, project) = in_namespace();
        let declare = |kind| {
            project.write("app.yaml", &workload(kind, port));
            project.declare(&[&if is_member { manifests("app.yaml", "") } else { single(kind) }])
        };
        declare("Deployment").up().succeeds();
        let writes = ns.writes(|| declare("DaemonSet").up().succeeds().says("hostPort 8080"));
        assert_eq!(summary(&writes)[..2], ["delete deployments", "put daemonsets"]);
        project.assert_no_changes();
    }
}

#[test]
fn a_removed_resource_gives_up_its_host_port_before_a_new_one_needs_it() {
    let edge = |name| deployment(name, "image: a, ports: [{containerPort: 80, hostPort: 81}]", "");
    let (ns, project) = deployed(&[&edge("old")]);
    let writes = ns.writes(|| project.declare(&[&edge("new")]).up().succeeds());
    assert_eq!(summary(&writes), ["delete deployments", "put deployments"]);
}

#[test]
fn the_config_map_of_a_paused_rollout_goes_in_a_later_run() {
    let env = r#"image: api:1, envFrom: [{configMapRef: {name: "${settings.metadata.name}"}}]"#;
    let settings = "settings: {type: kubernetes:v1/ConfigMap, properties: {data: {MODE: first}}}";
    let (ns, project) = deployed(&[settings, &deployment("api", env, "")]);
    let old = name_of(&only(&ns, "configmaps"));
    let pause = |paused: bool| {
        ns.patch("deployments", "api", "kubectl-rollout", json!({"spec": {"paused": paused}}));
    };

    pause(true);
    project.edit("first", "second").up().succeeds().says("still in use");
    assert!(ns.has("configmaps", &old));
    pause(false);
    eventually("the rollout", || is_rolled_out(&ns, "api"));
    project.up().succeeds();
    assert_eq!(only(&ns, "configmaps")["data"]["MODE"], "second");
}

#[test]
fn a_dropped_member_stays_for_a_pod_that_stays_and_needs_it() {
    let secret = |name| manifest("v1/Secret", &format!("name: {name}"), "");
    let user = workload("Deployment", "envFrom: [{secretRef: {name: own}}]");
    let all = ["kept", "own", "required", "optional"].map(secret).concat();
    let (ns, project) = with_manifests(&(all + "---\n" + &user), "");
    project.up().succeeds();
    let uses = "[{secretRef: {name: required}}, {secretRef: {name: optional, optional: true}}]";
    let spec = format!("spec: {{containers: [{{name: a, image: a, envFrom: {uses}}}]}}");
    ns.apply(&manifest("v1/Pod", "name: theirs", &spec));

    project.write("app.yaml", &secret("kept"));
    project.up().succeeds().says("theirs uses it");
    assert_eq!(ns.names("secrets"), ["kept", "required"]);
    ns.kubectl("delete pod theirs --wait=false");
    project.up().succeeds();
    assert_eq!(ns.names("secrets"), ["kept"]);
}
