//! An object that someone else made is never taken over unasked.

use isoform_e2e::Namespace;
use serde_json::json;

use super::fixtures::*;

const THEIRS: &str =
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {MODE: theirs}}";

#[test]
fn an_existing_object_is_neither_changed_nor_destroyed() {
    let ns = Namespace::new("takeover");
    ns.apply(THEIRS);
    let before = ns.get("configmaps", "settings");
    let project = ns.project();
    project.stack(&stack(&[&config_map("settings", "MODE: ours", "")]));

    for _ in 0..2 {
        project.up().fails().says("already exists").says("import");
    }
    project.destroy().succeeds();
    assert_eq!(ns.get("configmaps", "settings"), before);
}

#[test]
fn another_stack_of_the_same_project_is_someone_else() {
    let ns = Namespace::new("stacks");
    let project = ns.project();
    project.stack(&stack(&[&config_map("settings", r#"owner: "${stack.name}""#, "")]));
    project.up().succeeds();

    project.isoform(&["stack", "init", "staging"]).succeeds();
    project.isoform(&["up", "--yes", "--stack", "staging"]).fails().says("already exists");
    project.isoform(&["destroy", "--yes", "--stack", "staging"]).succeeds();
    assert_eq!(ns.get("configmaps", "settings")["data"]["owner"], "dev");
}

#[test]
fn manifests_take_nothing_over_either() {
    let ns = Namespace::new("takeover");
    ns.apply(THEIRS);
    let project = ns.project();
    project.write("app.yaml", &THEIRS.replace("theirs", "ours"));
    project.stack(&stack(&["app: {type: kubernetes:Manifests, properties: {files: [app.yaml]}}"]));

    project.up().fails().says("already exists");
    project.destroy().succeeds();
    assert_eq!(ns.get("configmaps", "settings")["data"]["MODE"], "theirs");
}

#[test]
fn an_imported_object_keeps_its_uid_and_is_managed_from_then_on() {
    let ns = Namespace::new("import");
    ns.apply(THEIRS);
    let uid = ns.uid("configmaps", "settings");
    let project = ns.project();
    let import = format!("import: {}/settings", ns.name());
    project.stack(&stack(&[&config_map("settings", "MODE: theirs", &import)]));

    ns.assert_no_writes(|| project.preview().succeeds().says("import"));
    project.up().succeeds();
    project.assert_no_changes();

    project.edit("MODE: theirs", "OTHER: ours").up().succeeds();
    assert_eq!(ns.get("configmaps", "settings")["data"], json!({"OTHER": "ours"}));
    assert_eq!(ns.uid("configmaps", "settings"), uid);
    project.destroy().succeeds();
    assert!(ns.list("configmaps").is_empty());
}

#[test]
fn importing_what_does_not_exist_creates_nothing() {
    let ns = Namespace::new("import");
    let project = ns.project();
    let import = format!("import: {}/settings", ns.name());
    project.stack(&stack(&[&config_map("settings", "MODE: ours", &import)]));
    ns.assert_no_writes(|| project.up().fails().says("import").says("settings"));
}

#[test]
fn an_object_that_someone_made_in_place_of_ours_is_left_alone() {
    let ns = Namespace::new("successor");
    let project = ns.project();
    project.stack(&stack(&[&config_map("settings", "MODE: ours", "")])).up().succeeds();
    ns.kubectl(&["delete", "configmap", "settings"]);
    ns.apply(THEIRS);

    project.up().fails().says("already exists");
    project.destroy().succeeds();
    assert_eq!(ns.get("configmaps", "settings")["data"]["MODE"], "theirs");
}

/// pulumi-kubernetes#2948
#[test]
fn renaming_a_resource_does_not_delete_the_object_that_it_still_names() {
    let ns = Namespace::new("rename");
    let project = ns.project();
    project.stack(&stack(&[&config_map("settings", "MODE: ours", "")])).up().succeeds();
    let uid = ns.uid("configmaps", "settings");

    project.edit("  settings:", "  renamed:").up().succeeds();
    assert_eq!(ns.uid("configmaps", "settings"), uid);
    project.assert_no_changes();
}

#[test]
fn the_default_account_is_ours_only_in_a_namespace_of_ours() {
    let ns = Namespace::new("account");
    let (project, ours) = (ns.project(), format!("{}-ours", ns.name()));
    let space = format!(
        "space: {{type: kubernetes:v1/Namespace, properties: {{metadata: {{name: {ours}}}}}}}"
    );
    project.stack(&stack(&[&space])).up().succeeds();
    let account_in = |namespace: &str| {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/default");
        ns.cluster().api().get(&path).unwrap()
    };
    let declare_in = |namespace: &str| {
        isoform_e2e::eventually("the account", || account_in(namespace).is_some());
        let account = format!(
            "account: {{type: kubernetes:v1/ServiceAccount, properties: \
             {{metadata: {{name: default, namespace: {namespace}}}, imagePullSecrets: [{{name: a}}]}}}}"
        );
        project.stack(&stack(&[&space, &account])).up()
    };
    declare_in(ns.name()).fails().says("already exists");
    declare_in(&ours).succeeds();
    assert_eq!(account_in(&ours).unwrap()["imagePullSecrets"], json!([{"name": "a"}]));
    project.assert_no_changes();
    ns.cluster().api().delete(&format!("/api/v1/namespaces/{ours}")).unwrap();
}

#[test]
fn an_import_marks_the_object_so_that_the_next_stack_must_take_it_over() {
    let single = config_map("settings", "MODE: theirs", "import: settings");
    let set = "settings: {type: kubernetes:Manifests, properties: {files: [app.yaml]}, \
        options: {import: all}}";
    for resource in [&single, set] {
        let ns = Namespace::new("take-over");
        ns.apply(THEIRS);
        let [first, second] = [ns.project(), ns.project()];
        for project in [&first, &second] {
            project.write("app.yaml", THEIRS);
            project.stack(&stack(&[resource]));
        }
        first.up().succeeds();
        ns.assert_no_writes(|| second.up().fails().says("--take-over"));
        second.isoform(&["up", "--yes", "--take-over", "settings"]).succeeds();

        first.write("app.yaml", &THEIRS.replace("theirs", "mine"));
        first.stack(&stack(&[&resource.replace("theirs", "mine")]));
        ns.assert_no_writes(|| first.up().fails().says("now belongs to another stack"));
        first.destroy().succeeds().says("is left in place");
        assert_eq!(ns.get("configmaps", "settings")["data"]["MODE"], "theirs");
        second.destroy().succeeds();
        assert!(ns.list("configmaps").is_empty());
    }
}

#[test]
fn helms_annotations_count_only_if_they_came_after_the_import() {
    let ns = Namespace::new("annotated");
    let project = ns.project();
    let map = |name| THEIRS.replace("settings", name) + "\n---\n";
    let annotate = |name| {
        let annotations = json!({
            "meta.helm.sh/release-name": "app", "meta.helm.sh/release-namespace": ns.name(),
        });
        ns.patch("configmaps", name, "helm", &json!({"metadata": {"annotations": annotations}}));
    };
    let all = ["kept", "before", "after"].map(map).concat();
    ns.apply(&all);
    annotate("before");
    project.write("app.yaml", &all);
    let set = "app: {type: kubernetes:Manifests, properties: {files: [app.yaml]}, \
        options: {import: all}}";
    project.stack(&stack(&[set])).up().succeeds();

    annotate("after");
    project.write("app.yaml", &map("kept"));
    project.up().succeeds().says("left in place: it belongs to the Helm release");
    assert_eq!(ns.names("configmaps"), ["after", "kept"]);
}
