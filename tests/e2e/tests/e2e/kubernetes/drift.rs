//! Edits by others: repaired, ignored on request, or left alone.

use super::*;

#[test]
fn edits_and_deletions_by_hand_show_and_are_repaired() {
    let (ns, project) = deployed(&[
        &deployment("api", "image: shop/api:v1", ""),
        &config_map("edited", "MODE: live, KEY: kept", ""),
        &config_map("deleted", "MODE: live", ""),
    ]);
    ns.kubectl("set image deployment/api app=shop/api:hotfix");
    let edit = json!({"data": {"MODE": "tampered", "KEY": null}});
    ns.patch("configmaps", "edited", "kubectl-edit", edit);
    ns.kubectl("delete configmap deleted");

    project.isoform("preview --no-refresh --expect-no-changes").succeeds();
    ns.assert_no_writes(|| {
        let preview = project.assert_changes().has_line(&["hotfix", "shop/api:v1"]);
        preview.has_line(&["tampered", "live"]).says("deleted");
        project.refresh().succeeds();
    });

    project.converge();
    assert_eq!(container(&ns, "deployments", "api")["image"], "shop/api:v1");
    assert_eq!(ns.data("edited"), json!({"MODE": "live", "KEY": "kept"}));
    assert_eq!(ns.names("configmaps"), ["deleted", "edited"]);
}

#[test]
fn fields_that_the_stack_does_not_declare_are_not_drift() {
    let (ns, project) = deployed(&[&deployment("api", "image: shop/api:v1", "")]);
    // First in the list, where a comparison by position would take it for the declared one.
    let sidecar = r#"{"metadata": {"labels": {"mesh": "on"}},
        "spec": {"template": {"spec": {"containers": [{"name": "proxy", "image": "proxy:1"}]}}}}"#;
    ns.kubectl(&["patch", "deployment", "api", "--field-manager=injector", "--patch", sidecar]);
    assert_eq!(container(&ns, "deployments", "api")["name"], "proxy");
    eventually("the rollout", || is_rolled_out(&ns, "api"));
    project.assert_no_changes();

    project.edit("api:v1", "api:v2").up().succeeds();
    let api = ns.get("deployments", "api");
    assert_eq!(api["metadata"]["labels"]["mesh"], "on");
    assert_eq!(api["spec"]["template"]["spec"]["containers"].as_array().unwrap().len(), 2);
}

fn scaled_by_an_autoscaler() -> Setup {
    let (ns, project) = declared(&[&deployment("api", "image: shop/api:v1", "")]);
    project.edit("replicas: 1", "replicas: 2").up().succeeds();
    ns.patch("deployments", "api/scale", "the-autoscaler", json!({"spec": {"replicas": 5}}));
    project.edit("api:v1", "api:v2");
    (ns, project)
}

/// pulumi-kubernetes#2491
#[test]
fn a_field_of_another_owner_is_an_error_until_it_is_ignored() {
    let (ns, project) = scaled_by_an_autoscaler();
    project.up().fails().says("spec.replicas").says("the-autoscaler");
    assert_eq!(container(&ns, "deployments", "api")["image"], "shop/api:v1");

    project.edit("options: {}", "options: {ignoreChanges: [spec.replicas]}").converge();
    assert_eq!(container(&ns, "deployments", "api")["image"], "shop/api:v2");
    assert_eq!(ns.get("deployments", "api")["spec"]["replicas"], 5);
}

#[test]
fn force_conflicts_takes_a_field_back() {
    let (ns, project) = scaled_by_an_autoscaler();
    project.edit("options: {}", "options: {forceConflicts: true}").up().succeeds();
    assert_eq!(ns.get("deployments", "api")["spec"]["replicas"], 2);
}

#[test]
fn an_ignored_path_is_set_on_create_and_keeps_its_live_value_afterwards() {
    let ignore =
        r#"ignoreChanges: [spec.replicas, "spec.template.spec.containers[name=app].image"]"#;
    let api = deployment("api", "image: shop/api:v1, args: [first]", ignore);
    let (ns, project) = declared(&[&api]);
    project.edit("replicas: 1", "replicas: 2").up().succeeds();

    ns.kubectl("set image deployment/api app=shop/api:from-ci");
    eventually("the rollout", || is_rolled_out(&ns, "api"));
    project.edit("replicas: 2", "replicas: 4").edit("api:v1", "api:v2").assert_no_changes();

    project.edit("[first]", "[second]").up().succeeds();
    let app = container(&ns, "deployments", "api");
    assert_eq!((&app["image"], &app["args"]), (&json!("shop/api:from-ci"), &json!(["second"])));
    assert_eq!(ns.get("deployments", "api")["spec"]["replicas"], 2);
}

#[test]
fn a_swapped_handler_volume_or_port_is_repaired() {
    let app = "image: shop/api:v1, livenessProbe: {httpGet: {port: 80}}, \
        env: [{name: A, value: b}], volumeMounts: [{name: work, mountPath: /work}]";
    let service = object("front", "v1/Service", "spec: {ports: [{name: http, port: 80}]}", "");
    let (ns, project) = declared(&[&deployment("api", app, ""), &service]);
    project.edit("terminationGracePeriodSeconds: 1", "volumes: [{name: work, emptyDir: {}}]");
    project.up().succeeds();
    let pod = || ns.get("deployments", "api")["spec"]["template"]["spec"].clone();
    let before = pod();

    let mut edited = before.clone();
    edited["volumes"][0] = json!({"name": "work", "hostPath": {"path": "/work"}});
    edited["containers"][0]["livenessProbe"] = json!({"tcpSocket": {"port": 80}});
    edited["containers"][0]["env"][0] =
        json!({"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}});
    ns.patch("deployments", "api", "kubectl-edit", json!({"spec": {"template": {"spec": edited}}}));
    let ports = json!([{"name": "http", "port": 99}, {"name": "debug", "port": 81}]);
    ns.patch("services", "front", "kubectl-edit", json!({"spec": {"ports": ports}}));

    project.converge();
    assert_eq!(pod(), before);
    let spec = ns.get("services", "front")["spec"].take();
    let ports = spec["ports"].as_array().unwrap().iter();
    let mut ports: Vec<_> = ports.map(|it| it["port"].as_u64()).collect();
    ports.sort();
    assert_eq!(ports, [Some(80), Some(81)]);
}

#[test]
fn what_was_added_by_hand_is_named_until_it_is_declared_or_ignored() {
    let (ns, project) = deployed(&[&deployment("api", "image: shop/api:v1", "")]);
    ns.kubectl("set env deployment/api SKIP_AUTH=yes");
    ns.kubectl("label deployment api team=red");
    ns.kubectl("rollout restart deployment/api");
    let both = ["undeclared", "env[name=SKIP_AUTH]", "metadata.labels.team"];
    project.edit("api:v1", "api:v2").up().succeeds().has_line(&both).never_says("restartedAt");
    project.preview().succeeds().has_line(&both);

    project.edit("options: {}", "options: {ignoreChanges: [metadata.labels]}");
    project.edit("api:v2", "api:v2, env: [{name: SKIP_AUTH, value: 'no'}]");
    project.up().succeeds().has_line(&["SKIP_AUTH", "yes", "no"]).never_says("undeclared");
}

#[test]
fn a_newly_declared_field_shows_the_live_value_that_it_replaces() {
    let (ns, project) = declared(&[&deployment("api", "image: shop/api:v1", "")]);
    project.edit("replicas: 1", "paused: true").up().succeeds();
    ns.kubectl("scale deployment/api --replicas=4");
    project.edit("paused: true", "replicas: 0").preview().succeeds().says("spec.replicas: 4 -> 0");
}

#[test]
fn an_empty_selector_that_was_narrowed_is_repaired() {
    let policy = object("all", "networking.k8s.io/v1/NetworkPolicy", "spec: {podSelector: {}}", "");
    let (ns, project) = deployed(&[&policy]);
    let narrowed = json!({"spec": {"podSelector": {"matchLabels": {"app": "none"}}}});
    ns.patch("networkpolicies", "all", "kubectl-patch", narrowed);
    project.up().succeeds().says("podSelector");
    assert_eq!(ns.get("networkpolicies", "all")["spec"]["podSelector"], json!({}));
}
