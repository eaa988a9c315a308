//! Objects that need one another, in one run.

use super::*;

/// The resource `definition`, of the kind `Widget` with any fields.
fn widgets(group: &str) -> String {
    let mut widgets = definition(group, "Widget", json!({}));
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    widgets["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = schema;
    let properties = format!("metadata: {}, spec: {}", widgets["metadata"], widgets["spec"]);
    resource("definition", DEFINITION, &properties)
}

/// terraform-provider-kubernetes#1367. No reference or `dependsOn` tells the order.
#[test]
fn a_namespace_a_crd_and_its_resource_need_one_run() {
    let (space, group) = (unique("made"), unique("g") + ".example.com");
    let properties = format!("metadata: {{name: one, namespace: {space}}}, spec: {{size: 3}}");
    let widget = resource("widget", &format!("kubernetes:{group}/v1/Widget"), &properties);
    let (ns, project) = declared(&[&widget, &widgets(&group), &home(&space)]);
    ns.assert_no_writes(|| project.preview().succeeds().says("3 to create"));

    project.converge();
    let path = format!("/apis/{group}/v1/namespaces/{space}/widgets/one");
    assert_eq!(ns.cluster().api().get(&path).unwrap().unwrap()["spec"]["size"], 3);

    let writes = ns.writes(|| project.destroy().succeeds().says("everything"));
    assert_eq!(summary(&writes)[0], "delete widgets");
    assert_eq!(ns.find("namespaces", &space), None);
    assert_eq!(ns.find("customresourcedefinitions", &format!("widgets.{group}")), None);
}

#[test]
fn a_custom_resource_is_awaited_by_its_conditions() {
    let group = unique("g") + ".example.com";
    let kind = format!("kubernetes:{group}/v1/Widget");
    let widget = resource("widget", &kind, "metadata: {name: one}, size: 1");
    let after = config_map("after", r#"size: "size ${widget.size}""#, "");
    let (ns, project) = deployed(&[&widgets(&group), &widget, &after]);

    let widgets = format!("{group}/v1/widgets");
    let report = |condition| {
        ns.patch(&widgets, "one", "operator", json!({"status": {"conditions": [condition]}}))
    };
    report(json!({"type": "Ready", "status": "False", "message": "still growing"}));
    let up = project.edit("size: 1", "size: 2").up_until_it_says("still growing");
    report(json!({"type": "Stalled", "status": "True", "message": "out of room"}));
    up.wait().fails().says("out of room");
    assert_eq!(ns.data("after")["size"], "size 1");

    report(json!({"type": "Ready", "status": "True"}));
    project.up().succeeds();
    assert_eq!(ns.data("after")["size"], "size 2");
    project.destroy().succeeds();
}

/// pulumi-kubernetes#861
#[test]
fn depending_on_manifests_waits_for_all_their_objects() {
    let (ns, project) = with_manifests(super::manifests::DEPLOYMENT, "");
    project.add_resource(&config_map("after", "a: b", "dependsOn: [app]"));
    ns.behave("shop/web", Behaviour::Starting);
    let up = project.up_until_it_says("ContainerCreating");
    ns.assert_none("configmaps");
    ns.behave("shop/web", Behaviour::Healthy);
    up.wait().succeeds();

    let writes = ns.writes(|| project.destroy().succeeds());
    assert_eq!(summary(&writes), ["delete configmaps", "delete deployments"]);
}

#[test]
fn a_cluster_whose_kubeconfig_is_unknown_until_apply_needs_one_run() {
    let (first, project) = in_namespace();
    let second = Namespace::on(Cluster::second().unwrap(), "inner");
    // The uid of an object that does not exist yet makes the whole kubeconfig unknown.
    let mut kubeconfig = second.kubeconfig_json();
    kubeconfig["contexts"][0]["name"] = json!("${seed.metadata.uid}");
    kubeconfig["current-context"] = json!("${seed.metadata.uid}");
    let clusters =
        format!("clusters:\n  outer: {{ambient: true}}\n  inner: {{kubeconfig: '{kubeconfig}'}}");
    let seed = config_map("seed", "a: b", "cluster: outer");
    project.declare_with(&clusters, &[&seed, &config_map("guest", "a: b", "cluster: inner")]);

    project.preview().succeeds().says("2 to create");
    assert!(second.requests().is_empty());
    project.converge();
    assert_eq!([first.names("configmaps"), second.names("configmaps")], [["seed"], ["guest"]]);
    project.destroy().succeeds();
    assert!(first.list("configmaps").is_empty() && second.list("configmaps").is_empty());
}

#[test]
fn independent_resources_do_not_wait_for_each_other() {
    let [a, b, c] = ["a", "b", "c"].map(|name| deployment(name, "image: slow:v1", ""));
    let (ns, project) = declared(&[&a, &b, &c]);
    ns.behave("slow", Behaviour::Starting);
    let up =
        project.up_until("all three, none of them ready", || ns.list("deployments").len() == 3);
    ns.behave("slow", Behaviour::Healthy);
    up.wait().succeeds();
}
