//! Objects that need one another, in one run.

use isoform_e2e::{Behaviour, Cluster, Namespace, unique};
use serde_json::json;

use super::fixtures::*;

fn definition(group: &str) -> String {
    format!(
        "
        definition:
          type: kubernetes:apiextensions.k8s.io/v1/CustomResourceDefinition
          properties:
            metadata: {{name: widgets.{group}}}
            spec:
              group: {group}
              scope: Namespaced
              names: {{plural: widgets, kind: Widget}}
              versions:
                - name: v1
                  served: true
                  storage: true
                  schema:
                    openAPIV3Schema: {{type: object, x-kubernetes-preserve-unknown-fields: true}}
        "
    )
}

/// terraform-provider-kubernetes#1367. No reference or `dependsOn` tells the order.
#[test]
fn a_namespace_a_crd_and_its_resource_need_one_run() {
    let ns = Namespace::new("crd");
    let (project, space, group) = (ns.project(), unique("made"), unique("g") + ".example.com");
    let widget = format!(
        "
        widget:
          type: kubernetes:{group}/v1/Widget
          properties: {{metadata: {{name: one, namespace: {space}}}, spec: {{size: 3}}}}
        "
    );
    let namespace = format!(
        "space: {{type: kubernetes:v1/Namespace, properties: {{metadata: {{name: {space}}}}}}}"
    );
    project.stack(&stack(&[&widget, &definition(&group), &namespace]));
    ns.assert_no_writes(|| project.preview().succeeds().says("3 to create"));

    project.up().succeeds();
    let path = format!("/apis/{group}/v1/namespaces/{space}/widgets/one");
    assert_eq!(ns.cluster().api().get(&path).unwrap().unwrap()["spec"]["size"], 3);
    project.assert_no_changes();

    let writes = ns.writes(|| project.destroy().succeeds().says("everything"));
    assert_eq!(summary(&writes)[0], "delete widgets");
    assert_eq!(ns.find("namespaces", &space), None);
    assert_eq!(ns.find("customresourcedefinitions", &format!("widgets.{group}")), None);
}

#[test]
fn a_custom_resource_is_awaited_by_its_conditions() {
    let ns = Namespace::new("conditions");
    let (project, group) = (ns.project(), unique("g") + ".example.com");
    let widget = format!(
        "widget: {{type: kubernetes:{group}/v1/Widget, properties: {{metadata: {{name: one}}, size: 1}}}}"
    );
    let after = config_map("after", r#"size: "size ${widget.size}""#, "");
    project.stack(&stack(&[&definition(&group), &widget, &after])).up().succeeds();

    let widgets = format!("{group}/v1/widgets");
    let report = |condition| {
        ns.patch(&widgets, "one", "operator", &json!({"status": {"conditions": [condition]}}))
    };
    report(json!({"type": "Ready", "status": "False", "message": "still growing"}));
    let mut up = project.edit("size: 1", "size: 2").command(&["up", "--yes"]).spawn();
    up.until_it_says("still growing");
    report(json!({"type": "Stalled", "status": "True", "message": "out of room"}));
    up.wait().fails().says("out of room");
    assert_eq!(ns.get("configmaps", "after")["data"]["size"], "size 1");

    report(json!({"type": "Ready", "status": "True"}));
    project.up().succeeds();
    assert_eq!(ns.get("configmaps", "after")["data"]["size"], "size 2");
    project.destroy().succeeds();
}

/// pulumi-kubernetes#861
#[test]
fn depending_on_manifests_waits_for_all_their_objects() {
    let ns = Namespace::new("group");
    let project = ns.project();
    project.write("app.yaml", super::manifests::DEPLOYMENT);
    project.stack(&stack(&[
        "app: {type: kubernetes:Manifests, properties: {files: [app.yaml]}}",
        &config_map("after", "a: b", "dependsOn: [app]"),
    ]));
    ns.behave("shop/web", Behaviour::Starting);
    let mut up = project.command(&["up", "--yes"]).spawn();
    up.until_it_says("ContainerCreating");
    assert!(ns.list("configmaps").is_empty());
    ns.behave("shop/web", Behaviour::Healthy);
    up.wait().succeeds();

    let writes = ns.writes(|| project.destroy().succeeds());
    assert_eq!(summary(&writes), ["delete configmaps", "delete deployments"]);
}

#[test]
fn a_cluster_whose_kubeconfig_is_unknown_until_apply_needs_one_run() {
    let first = Namespace::new("outer");
    let second = Namespace::on(Cluster::second().unwrap(), "inner");
    let project = first.project();
    // The uid of an object that does not exist yet makes the whole kubeconfig unknown.
    let mut kubeconfig = second.user().kubeconfig(second.name());
    kubeconfig["contexts"][0]["name"] = json!("${seed.metadata.uid}");
    kubeconfig["current-context"] = json!("${seed.metadata.uid}");
    let clusters = format!(
        "
        clusters:
          outer: {{ambient: true}}
          inner: {{kubeconfig: '{kubeconfig}'}}
        "
    );
    let seed = config_map("seed", "a: b", "cluster: outer");
    project.stack(&stack_with(&clusters, &[&seed, &config_map("guest", "a: b", "cluster: inner")]));

    project.preview().succeeds().says("2 to create");
    assert!(second.requests().is_empty());
    project.up().succeeds();
    assert_eq!(
        (first.names("configmaps"), second.names("configmaps")),
        (vec!["seed".into()], vec!["guest".into()])
    );
    project.assert_no_changes();
    project.destroy().succeeds();
    assert!(first.list("configmaps").is_empty() && second.list("configmaps").is_empty());
}

#[test]
fn independent_resources_do_not_wait_for_each_other() {
    let ns = Namespace::new("parallel");
    let project = ns.project();
    let [a, b, c] = ["a", "b", "c"].map(|name| deployment(name, "image: slow:v1", ""));
    ns.behave("slow", Behaviour::Starting);
    let mut up = project.stack(&stack(&[&a, &b, &c])).command(&["up", "--yes"]).spawn();
    up.until("all three, while none is ready", |_| ns.list("deployments").len() == 3);
    ns.behave("slow", Behaviour::Healthy);
    up.wait().succeeds();
}
