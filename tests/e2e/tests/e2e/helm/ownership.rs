//! Whose a release is, and whose its objects are.

use super::*;

#[test]
fn a_release_passes_to_another_stack_only_by_name() {
    let Some((ns, first)) = installed_by_helm("color=red") else { return };
    let second = ns.project();
    declare_chart(&second);
    first.add_options("import: app").up().succeeds();
    // The mark outlasts the revisions that Helm writes.
    helm(&first, "upgrade app ./chart --set=color=red");
    first.assert_no_changes();

    ns.assert_no_writes(|| second.up().fails().says("belongs to another stack"));
    second.add_options("import: app");
    ns.assert_no_writes(|| second.up().fails().says("--take-over"));
    second.isoform("up --yes --take-over=app").succeeds();
    helm(&second, "rollback app 1");
    second.assert_no_changes();

    first.edit("red", "blue");
    ns.assert_no_writes(|| first.up().fails().says("now belongs to another stack"));
    ns.assert_no_writes(|| first.destroy().succeeds().says("is left in place"));
    second.edit("red", "green").up().succeeds();
    assert_eq!(color(&ns), "green");
    second.destroy().succeeds();
    assert!(statuses(&ns).is_empty());
}

#[test]
fn an_import_prints_and_stores_no_credential() {
    let values = "color=amqp://shop:marker-41d0@queue,token=marker-93aa,size=large";
    let Some((_ns, project)) = installed_by_helm(values) else { return };
    project.stack("name: shop");
    let printed = project.isoform("import helm:Release app app").succeeds();
    printed.says("size: large").says("${config.app_color}").never_says("marker-");
    project.assert_not_stored("marker-");
}

#[test]
fn a_release_of_a_tool_that_embeds_helm_is_upgraded() {
    let Some((ns, project)) = installed_by_helm("color=red") else { return };
    // One tool has installed it, and another has upgraded it.
    let rename =
        r#"[{"op": "replace", "path": "/metadata/managedFields/0/manager", "value": "deployer"}]"#;
    ns.kubectl(&["patch", "configmap", "settings", "--type=json", "--patch", rename]);
    ns.patch("configmaps", "settings", "helm-controller", json!({"data": {"color": "pink"}}));
    project.add_options("import: app");
    project.edit("color: red", "color: blue, token: new").up().succeeds();
    assert_eq!(ns.data("settings"), json!({"color": "blue", "token": "Bearer new"}));
}

#[test]
fn an_object_moves_between_releases_and_manifests() {
    let (ns, project) = in_namespace();
    let map = |name, key| {
        manifest("v1/ConfigMap", &format!("name: {name}"), &format!("data: {{ {key}: x}}"))
    };
    let theme = map("theme", "{{ .Release.Name }}");
    project.template("theme.yaml", &["{{ if .Values.has }}", &theme, "{{ end }}"].join("\n"));
    let declare = |holders: &[&str]| {
        let release = |name| {
            let properties =
                format!("chart: ./chart, values: {{has: {}}}", holders.contains(&name));
            resource(name, "helm:Release", &properties)
        };
        let theme = if holders.contains(&"plain") { map("theme", "plain") } else { String::new() };
        project.write("plain.yaml", &(map("other", "a") + &theme));
        let plain = resource("plain", "kubernetes:Manifests", "files: [plain.yaml]");
        project.declare(&[&release("front"), &release("back"), &plain])
    };
    declare(&["front"]).up().succeeds();
    let uid = ns.uid("configmaps", "theme");
    ns.assert_no_writes(|| declare(&["front", "back"]).up().exits(2).says("declared twice"));

    for holder in ["back", "plain", "front"] {
        declare(&[holder]).converge();
        let live = ns.get("configmaps", "theme");
        assert_eq!((&live["data"], &live["metadata"]["uid"]), (&json!({holder: "x"}), &json!(uid)));
        let release = live["metadata"]["annotations"]["meta.helm.sh/release-name"].as_str();
        assert_eq!(release.unwrap_or("plain"), holder);
        assert_eq!(live["metadata"]["labels"]["isoform/owner"].is_string(), holder == "plain");
    }
}

#[test]
fn an_object_that_is_taken_over_keeps_its_generated_values() {
    let metadata = "name: login, labels: {color: {{ .Values.color }} }, \
        annotations: {helm.sh/resource-policy: keep}";
    let data = "stringData: {password: {{ randAlpha 12 }} }";
    let (ns, project) = with_template("objects.yaml", &manifest("v1/Secret", metadata, data));
    project.up().succeeds().never_says("taken over");
    let password = || ns.get("secrets", "login")["data"]["password"].take();
    let first = password();

    project.destroy().succeeds();
    let reinstalled = project.edit("red", "blue").up().succeeds();
    reinstalled.says("update Secret/login").has_line(&["labels.color", "\"red\" -> \"blue\""]);
    assert_eq!(password(), first);
    project.edit("  app:", "  shop:").converge().says("exists, and is taken over");
    assert_eq!(password(), first);
}

#[test]
fn a_member_of_another_stacks_release_is_imported_only_by_name() {
    let (ns, _first) = installed();
    let other = ns.project();
    other.write("settings.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}");
    let all = resource_with("all", "kubernetes:Manifests", "files: [settings.yaml]", "import: all");
    other.declare(&[&all]).edit("name: shop", "name: other");
    ns.assert_no_writes(|| other.up().fails().says("is in the Helm release").says("--take-over"));
    let preview = other.isoform("preview --take-over=all");
    preview.succeeds().says("ConfigMap/settings is adopted");
}
