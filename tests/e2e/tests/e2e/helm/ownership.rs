//! Whose a release is, and whose its objects are.

use isoform_e2e::{tool, tools};
use serde_json::json;

use super::*;

#[test]
fn a_release_passes_to_another_stack_only_by_name() {
    let Some(program) = tool(&tools::HELM) else { return };
    let ns = Namespace::new("helm-whose");
    let [first, second] = [project(&ns), project(&ns)];
    helm(&first, &program, &["install", "app", "./chart", "--set=color=red"]);
    append(&first, "    options: {import: app}");
    first.up().succeeds();
    // The mark outlasts the revisions that Helm writes.
    helm(&first, &program, &["upgrade", "app", "./chart", "--set=color=red"]);
    first.assert_no_changes();

    ns.assert_no_writes(|| second.up().fails().says("belongs to another stack"));
    append(&second, "    options: {import: app}");
    ns.assert_no_writes(|| second.up().fails().says("--take-over"));
    second.isoform(&["up", "--yes", "--take-over=app"]).succeeds();
    helm(&second, &program, &["rollback", "app", "1"]);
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
    let Some(program) = tool(&tools::HELM) else { return };
    let ns = Namespace::new("helm-credential");
    let project = project(&ns);
    let values = "--set=color=amqp://shop:marker-41d0@queue,token=marker-93aa,size=large";
    helm(&project, &program, &["install", "app", "./chart", values]);
    project.stack("name: demo");
    let printed = project.isoform(&["import", "helm:Release", "app", "app"]).succeeds();
    printed.says("size: large").says("${config.app_color}").never_says("marker-");
    assert!(project.files_with("marker-").is_empty());
}

#[test]
fn a_release_of_a_tool_that_embeds_helm_is_upgraded() {
    let Some(program) = tool(&tools::HELM) else { return };
    let ns = Namespace::new("helm-embedded");
    let project = project(&ns);
    helm(&project, &program, &["install", "app", "./chart", "--set=color=red"]);
    // One tool has installed it, and another has upgraded it.
    let rename =
        r#"[{"op": "replace", "path": "/metadata/managedFields/0/manager", "value": "deployer"}]"#;
    ns.kubectl(&["patch", "configmap", "settings", "--type=json", "--patch", rename]);
    ns.patch("configmaps", "settings", "helm-controller", &json!({"data": {"color": "pink"}}));
    append(&project, "    options: {import: app}");
    project.edit("color: red", "color: blue, token: new").up().succeeds();
    assert_eq!(
        ns.get("configmaps", "settings")["data"],
        json!({"color": "blue", "token": "Bearer new"})
    );
}

#[test]
fn an_object_moves_between_releases_and_manifests() {
    let ns = Namespace::new("helm-move");
    let project = ns.project();
    project.write("chart/Chart.yaml", "{apiVersion: v2, name: maps, version: 1.0.0}");
    let map = |name: &str, key: &str| {
        format!(
            "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\ndata:\n  {key}: x\n"
        )
    };
    let theme = map("theme", "{{ .Release.Name }}");
    project.write(
        "chart/templates/theme.yaml",
        &format!("{{{{ if .Values.has }}}}\n{theme}{{{{ end }}}}"),
    );
    let declare = |holders: &[&str]| {
        let release = |name| {
            let properties =
                format!("{{chart: ./chart, values: {{has: {}}}}}", holders.contains(&name));
            format!("  {name}: {{type: helm:Release, properties: {properties}}}\n")
        };
        let theme = if holders.contains(&"plain") { map("theme", "plain") } else { String::new() };
        project.write("plain.yaml", &(map("other", "a") + &theme));
        let plain = "  plain: {type: kubernetes:Manifests, properties: {files: [plain.yaml]}}";
        project.stack(&format!(
            "name: demo\nresources:\n{}{}{plain}",
            release("front"),
            release("back")
        ))
    };
    declare(&["front"]).up().succeeds();
    let uid = ns.uid("configmaps", "theme");
    ns.assert_no_writes(|| declare(&["front", "back"]).up().exits(2).says("declared twice"));

    for holder in ["back", "plain", "front"] {
        declare(&[holder]).up().succeeds();
        let live = ns.get("configmaps", "theme");
        assert_eq!((&live["data"], &live["metadata"]["uid"]), (&json!({holder: "x"}), &json!(uid)));
        let release = live["metadata"]["annotations"]["meta.helm.sh/release-name"].as_str();
        assert_eq!(release.unwrap_or("plain"), holder);
        assert_eq!(live["metadata"]["labels"]["isoform/owner"].is_string(), holder == "plain");
        project.assert_no_changes();
    }
}

#[test]
fn an_object_that_is_taken_over_keeps_its_generated_values() {
    let ns = Namespace::new("helm-inherit");
    let project = project(&ns);
    project.write(
        "chart/templates/objects.yaml",
        "{apiVersion: v1, kind: Secret, metadata: {name: login, labels: {color: {{ .Values.color }} }, \
         annotations: {helm.sh/resource-policy: keep}}, stringData: {password: {{ randAlpha 12 }} }}",
    );
    project.up().succeeds().never_says("taken over");
    let password = || ns.get("secrets", "login")["data"]["password"].take();
    let first = password();

    project.destroy().succeeds();
    let reinstalled = project.edit("red", "blue").up().succeeds();
    reinstalled.says("update Secret/login").has_line(&["labels.color", "\"red\" -> \"blue\""]);
    assert_eq!(password(), first);
    project.edit("  app:", "  shop:").up().succeeds().says("exists, and is taken over");
    assert_eq!(password(), first);
    project.assert_no_changes();
}

#[test]
fn a_member_of_another_stacks_release_is_imported_only_by_name() {
    let ns = Namespace::new("helm-member");
    project(&ns).up().succeeds();
    let other = ns.project();
    other.write("settings.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}");
    other.stack(
        "{name: other, resources: {all: {type: 'kubernetes:Manifests', \
         properties: {files: [settings.yaml]}, options: {import: all}}}}",
    );
    ns.assert_no_writes(|| other.up().fails().says("is in the Helm release").says("--take-over"));
    let preview = other.isoform(&["preview", "--take-over=all"]);
    preview.succeeds().says("ConfigMap/settings is adopted");
}
