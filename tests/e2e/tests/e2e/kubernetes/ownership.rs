//! An object that someone else made is never taken over unasked.

use super::*;

const THEIRS: &str =
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {MODE: theirs}}";

/// Has someone else make `settings`, and asserts that no run changes or deletes it.
#[track_caller]
fn assert_theirs_is_left_alone(ns: &Namespace, project: &Project, remedy: &str) {
    ns.apply(THEIRS);
    let before = ns.get("configmaps", "settings");
    for _ in 0..2 {
        project.up().fails().says("already exists").says(remedy);
    }
    project.destroy().succeeds();
    assert_eq!(ns.get("configmaps", "settings"), before);
}

#[test]
fn an_existing_object_is_neither_changed_nor_destroyed() {
    let (ns, project) = declared(&[&config_map("settings", "MODE: ours", "")]);
    assert_theirs_is_left_alone(&ns, &project, "import");
}

#[test]
fn another_stack_of_the_same_project_is_someone_else() {
    let (ns, project) = deployed(&[&config_map("settings", r#"owner: "${stack.name}""#, "")]);

    project.isoform("stack init staging").succeeds();
    project.isoform("up --yes --stack staging").fails().says("already exists");
    project.isoform("destroy --yes --stack staging").succeeds();
    assert_eq!(ns.data("settings")["owner"], "dev");
}

#[test]
fn manifests_take_nothing_over_either() {
    let (ns, project) = with_manifests(&THEIRS.replace("theirs", "ours"), "");
    assert_theirs_is_left_alone(&ns, &project, "adopt it");
}

#[test]
fn an_imported_object_keeps_its_uid_and_is_managed_from_then_on() {
    let (ns, project) = in_namespace();
    ns.apply(THEIRS);
    let uid = ns.uid("configmaps", "settings");
    let import = format!("import: {}/settings", ns.name());
    project.declare(&[&config_map("settings", "MODE: theirs", &import)]);

    ns.assert_no_writes(|| project.preview().succeeds().says("import"));
    project.converge();

    project.edit("MODE: theirs", "OTHER: ours").up().succeeds();
    assert_eq!(ns.data("settings"), json!({"OTHER": "ours"}));
    assert_eq!(ns.uid("configmaps", "settings"), uid);
    assert_destroy_removes(&ns, &project, "configmaps");
}

#[test]
fn importing_what_does_not_exist_creates_nothing() {
    let (ns, project) = in_namespace();
    let import = format!("import: {}/settings", ns.name());
    project.declare(&[&config_map("settings", "MODE: ours", &import)]);
    ns.assert_no_writes(|| project.up().fails().says("import").says("settings"));
}

#[test]
fn an_object_that_someone_made_in_place_of_ours_is_left_alone() {
    let (ns, project) = deployed(&[&config_map("settings", "MODE: ours", "")]);
    ns.kubectl("delete configmap settings");
    assert_theirs_is_left_alone(&ns, &project, "import");
}

/// pulumi-kubernetes#2948
#[test]
fn renaming_a_resource_does_not_delete_the_object_that_it_still_names() {
    let (ns, project) = deployed(&[&config_map("settings", "MODE: ours", "")]);
    let uid = ns.uid("configmaps", "settings");

    project.edit("  settings:", "  renamed:").converge();
    assert_eq!(ns.uid("configmaps", "settings"), uid);
}

#[test]
fn the_default_account_is_ours_only_in_a_namespace_of_ours() {
    let ours = unique("ours");
    let (ns, project) = deployed(&[&home(&ours)]);
    let account_in = |namespace: &str| {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/default");
        ns.cluster().api().get(&path).unwrap()
    };
    let declare_in = |namespace: &str| {
        eventually("the account", || account_in(namespace).is_some());
        let metadata = format!("metadata: {{name: default, namespace: {namespace}}}");
        let properties = format!("{metadata}, imagePullSecrets: [{{name: a}}]");
        let account = resource("account", "kubernetes:v1/ServiceAccount", &properties);
        project.declare(&[&home(&ours), &account]).up()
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
    let set = manifests("app.yaml", "import: all").replace("app:", "settings:");
    for resource in [&single, &set] {
        let ns = Namespace::new("take-over");
        ns.apply(THEIRS);
        let [first, second] = [ns.project(), ns.project()];
        for project in [&first, &second] {
            project.write("app.yaml", THEIRS);
            project.declare(&[resource]);
        }
        first.up().succeeds();
        ns.assert_no_writes(|| second.up().fails().says("--take-over"));
        second.isoform("up --yes --take-over settings").succeeds();

        first.write("app.yaml", &THEIRS.replace("theirs", "mine"));
        first.declare(&[&resource.replace("theirs", "mine")]);
        ns.assert_no_writes(|| first.up().fails().says("now belongs to another stack"));
        first.destroy().succeeds().says("is left in place");
        assert_eq!(ns.data("settings")["MODE"], "theirs");
        assert_destroy_removes(&ns, &second, "configmaps");
    }
}

#[test]
fn helms_annotations_count_only_if_they_came_after_the_import() {
    let map = |name| THEIRS.replace("settings", name) + "\n---\n";
    let all = ["kept", "before", "after"].map(map).concat();
    let (ns, project) = with_manifests(&all, "import: all");
    let annotate = |name| {
        let annotations = json!({
            "meta.helm.sh/release-name": "app", "meta.helm.sh/release-namespace": ns.name(),
        });
        ns.patch("configmaps", name, "helm", json!({"metadata": {"annotations": annotations}}));
    };
    ns.apply(&all);
    annotate("before");
    project.up().succeeds();

    annotate("after");
    project.write("app.yaml", &map("kept"));
    project.up().succeeds().says("left in place: it belongs to the Helm release");
    assert_eq!(ns.names("configmaps"), ["after", "kept"]);
}
