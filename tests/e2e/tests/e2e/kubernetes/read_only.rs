//! Previews with an account that has only the built-in role `view`.

use super::*;

const GAPS: &str = "this preview cannot check everything";

/// Makes the project use such an account.
fn as_viewer(ns: &Namespace, project: &mut Project) {
    let user = ns.cluster().service_account(ns.name(), "viewer").unwrap();
    ns.kubectl(&format!("create rolebinding viewer --clusterrole=view --user={}", user.name));
    until_kubectl_can(ns, &format!("auth can-i list deployments --as {}", user.name));
    project.use_kubeconfig(&user.kubeconfig(ns.name()));
}

#[track_caller]
fn warns_once(output: Output) -> Output {
    assert_eq!(output.text.matches("warning:").count(), 1, "{}", output.text);
    output.says(GAPS).never_says("403")
}

#[test]
fn objects_and_manifests_show_what_changes_and_nothing_else() {
    let binding = "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: first}";
    let (ns, mut project) = declared(&[
        &deployment("api", "image: shop/api:v1, resources: {requests: {cpu: 0.25}}", ""),
        &object("login", "v1/Secret", "stringData: {token: first-token}", ""),
        &object("front", "v1/Service", "spec: {ports: [{port: 80}]}", ""),
        &config_map("edited", "MODE: live", ""),
        &manifests("app.yaml", ""),
    ]);
    let dropped = manifest("v1/Secret", "name: dropped", "type: Opaque");
    let bound = manifest("rbac.authorization.k8s.io/v1/RoleBinding", "name: bound", binding);
    ns.kubectl("create role first --verb=get --resource=pods");
    project.write("app.yaml", &format!("{dropped}{bound}"));
    project.up().succeeds();
    as_viewer(&ns, &mut project);
    let unchanged = project.isoform("preview --expect-no-changes").succeeds();
    warns_once(unchanged).has_line(&["Secret objects may not be read", "app, login"]);

    ns.patch("configmaps", "edited", "kubectl-edit", json!({"data": {"MODE": "tampered"}}));
    project.edit("api:v1", "api:v2").edit("first-token", "second-token");
    project.edit("spec: {ports", "spec: {clusterIP: None, ports");
    project.add_resource(&object("extra", "v1/Secret", "type: Opaque", ""));
    project.write("app.yaml", &bound.replace("first", "second"));
    let preview = warns_once(project.assert_changes()).says("dry runs are forbidden");
    let preview = preview.has_line(&["api:v1", "api:v2"]).has_line(&["tampered", "live"]);
    let preview = preview.has_line(&["update", "login"]).has_line(&["create", "extra"]);
    let preview = preview.has_line(&["replace", "front"]).says("Secret/dropped");
    preview.says("roleRef cannot be changed in place").never_says("second-token");
    project.isoform("preview --destroy").succeeds().says("5 to delete");

    for output in [project.up(), project.refresh(), project.destroy()] {
        output.fails().says("403 Forbidden").never_says(GAPS);
    }
    assert!(project.isoform("state ls").succeeds().has("login"));
}

#[test]
fn a_saved_plan_does_not_overwrite_what_its_account_could_not_see() {
    let (ns, mut project) = deployed(&[
        &object("login", "v1/Secret", "stringData: {token: first-token}", ""),
        &config_map("settings", "MODE: first-mode", ""),
    ]);
    as_viewer(&ns, &mut project);
    let token = |value| {
        ns.patch("secrets", "login", "kubectl-edit", json!({"stringData": {"token": value}}))
    };
    token("rotated-by-hand");
    project.edit("first-mode", "second-mode").isoform("preview --out a.plan").succeeds().says(GAPS);
    project.isoform("up --yes --plan a.plan").fails().says("403 Forbidden");

    project.env("KUBECONFIG", ns.kubeconfig());
    ns.assert_no_writes(|| {
        project.isoform("up --yes --plan a.plan").fails().has_line(&["login", "stale"])
    });
    token("first-token");
    project.isoform("up --yes --plan a.plan").succeeds();
    assert_eq!(ns.data("settings")["MODE"], "second-mode");
}

#[test]
fn a_release_is_previewed_without_its_records_and_secrets() {
    const SECRET: &str = r#"
        {{- $old := lookup "v1" "Secret" .Release.Namespace "db" }}
        apiVersion: v1
        kind: Secret
        metadata: {name: db}
        data:
          password: {{ if $old }}{{ $old.data.password }}{{ else }}{{ randAlphaNum 16 | b64enc }}{{ end }}
    "#;
    let (ns, mut project) = crate::helm::with_template("secret.yaml", SECRET);
    project.edit_file("chart/templates/objects.yaml", "  selector:", "  replicas: 1\n  selector:");
    project.template("hook.yaml", crate::helm::HOOK);
    let group = format!("{}.example.com", ns.name());
    project.write("chart/crds/gadget.json", &definition(&group, "Gadget", json!({})).to_string());
    project.add_options(r#"ignoreChanges: ["objects['Deployment/web'].spec.replicas"]"#);
    project.up().succeeds();
    ns.patch("deployments", "web/scale", "the-autoscaler", json!({"spec": {"replicas": 2}}));
    eventually("the second pod", || is_rolled_out(&ns, "web"));
    as_viewer(&ns, &mut project);
    warns_once(project.isoform("preview --expect-no-changes").succeeds()).says("Helm's records");

    ns.patch("configmaps", "settings", "kubectl-edit", json!({"data": {"color": "pink"}}));
    warns_once(project.assert_changes()).has_line(&["pink", "red"]);
    let preview = project.edit("color: red", "color: blue").isoform("preview --out a.plan");
    let preview = warns_once(preview.succeeds()).has_line(&["pink", "blue"]).says("Job/migrate");
    preview.never_says("Secret/db").never_says("CustomResourceDefinition/");
    project.isoform("preview --destroy").succeeds().says("pre-delete hook Job/migrate runs");

    project.env("KUBECONFIG", ns.kubeconfig()).isoform("up --yes --plan a.plan").succeeds();
    assert_eq!(ns.data("settings")["color"], "blue");
}

#[test]
fn what_up_would_stop_at_is_told_without_a_dry_run() {
    let (ns, mut project) = deployed(&[&deployment("api", "image: shop/api:v1", "")]);
    ns.patch("deployments", "api/scale", "the-autoscaler", json!({"spec": {"replicas": 2}}));
    ns.kubectl("create configmap taken");
    as_viewer(&ns, &mut project);
    project.append("lookups: {tls: {type: 'kubernetes:v1/Secret', properties: {name: tls}}}");
    let preview = project.preview().succeeds().has_line(&["`up` will stop", "the-autoscaler"]);
    preview.has_line(&["lookup is forbidden", "tls"]);
    project.declare(&[&config_map("taken", "a: b", "")]).preview().fails().says("already exists");
}

#[test]
fn an_account_that_reads_nothing_does_not_pass_a_drift_check() {
    let (ns, mut project) = deployed(&[&config_map("settings", "a: b", "")]);
    let user = ns.cluster().service_account(ns.name(), "powerless").unwrap();
    project.use_kubeconfig(&user.kubeconfig(ns.name()));
    project.isoform("preview --expect-no-changes").fails().says("no object could be read");
}
