//! An update changes what was edited and nothing else.

use super::*;

#[test]
fn changing_replicas_changes_only_that() {
    let env = r#"envFrom: [{configMapRef: {name: "${settings.metadata.name}"}}]"#;
    let (ns, project) = declared(&[
        &resource("settings", "kubernetes:v1/ConfigMap", "data: {MODE: live}"),
        &deployment("api", &format!("image: shop/api:v1, {env}"), "restartOn: [settings]"),
        &config_map("after", r#"api: "${api.metadata.name}""#, ""),
    ]);
    ns.assert_no_writes(|| project.preview().succeeds());
    project.up().succeeds();
    ns.assert_no_writes(|| project.up().succeeds());
    let mut spec = ns.get("deployments", "api")["spec"].clone();

    project.edit("replicas: 1", "replicas: 3");
    let preview = project.assert_changes();
    preview.has_line(&["replicas", "1", "3"]).never_says("image").never_says("after");
    let writes = ns.writes(|| project.up().succeeds());

    assert_eq!(writes.len(), 1, "{writes:#?}");
    spec["replicas"] = json!(3);
    assert_eq!(ns.get("deployments", "api")["spec"], spec);
    assert_eq!(only(&ns, "replicasets")["status"]["readyReplicas"], 3);
    ns.assert_no_writes(|| (project.refresh().succeeds(), project.up().succeeds()));
}

/// pulumi-kubernetes#640
#[test]
fn an_annotation_starts_no_rollout_and_waits_for_none() {
    let (ns, project) = deployed(&[&deployment("api", "image: shop/api:v1", "timeout: 1h")]);
    project.edit("metadata: {name: api}", "metadata: {name: api, annotations: {team: red}}");
    project.up().succeeds();
    assert_eq!(ns.get("deployments", "api")["metadata"]["annotations"]["team"], "red");
    assert_eq!(ns.list("replicasets").len(), 1);
}

/// terraform-provider-kubernetes-alpha#248
#[test]
fn a_quantity_that_the_server_respells_is_no_change() {
    let resources =
        r#"{requests: {cpu: "0.25", memory: 1.1Gi}, limits: {cpu: "1.0", memory: 1024Gi}}"#;
    let api = deployment("api", &format!("image: shop/api:v1, resources: {resources}"), "");
    let (ns, project) = deployed(&[&api]);
    assert_eq!(container(&ns, "deployments", "api")["resources"]["requests"]["cpu"], "250m");

    project.assert_no_changes();
    project.refresh().succeeds();
    project.assert_no_changes();
    ns.assert_no_writes(|| project.up().succeeds());
}

#[test]
fn what_leaves_the_stack_file_leaves_the_cluster() {
    let extra = config_map("extra", "a: b", "");
    let (ns, project) = deployed(&[&config_map("kept", "one: x, two: x", ""), &extra]);

    project.declare(&[&config_map("kept", "one: x", "")]);
    project.preview().succeeds().says("two").has_line(&["extra"]);
    project.up().succeeds();
    assert_eq!(only(&ns, "configmaps")["data"], json!({"one": "x"}));
}

/// pulumi-kubernetes#2843
#[test]
fn switching_to_recreate_clears_the_default_that_would_forbid_it() {
    let (ns, project) = deployed(&[&deployment("api", "image: shop/api:v1", "")]);
    let uid = ns.uid("deployments", "api");

    project.edit("replicas: 1", "strategy: {type: Recreate}").converge();
    assert_eq!(ns.get("deployments", "api")["spec"]["strategy"], json!({"type": "Recreate"}));
    assert_eq!(ns.uid("deployments", "api"), uid);
}

/// pulumi-kubernetes#546
#[test]
fn another_api_version_is_the_same_object() {
    let spec =
        "spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: x}}";
    let (ns, project) =
        deployed(&[&object("scaler", "autoscaling/v1/HorizontalPodAutoscaler", spec, "")]);
    let uid = || ns.uid("autoscaling/v2/horizontalpodautoscalers", "scaler");
    let before = uid();
    project.edit("autoscaling/v1", "autoscaling/v2").converge();
    assert_eq!(uid(), before);
}

/// One core gets another runtime than several.
#[test]
fn a_rollout_works_on_one_core() {
    let Some(_) = isoform_e2e::program("taskset") else { return };
    let (ns, project) = declared(&[&deployment("api", "image: shop/api:v1", "")]);
    let pinned = r#"exec taskset -c "$(taskset -pc $$ | grep -o '[0-9]*$')" "$0" up --yes"#;
    project.program("/bin/sh", &["-c", pinned]).arg(binary()).run().succeeds();
    assert!(is_rolled_out(&ns, "api"));
}
