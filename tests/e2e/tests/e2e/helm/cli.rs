//! Working beside the real helm.

use super::*;

fn helm_manages_ours(program: Option<PathBuf>) {
    let Some(program) = program else { return };
    let (ns, project) = with_template("hook.yaml", HOOK);
    let helm = |args: &str| project.program(&program, args).quiet().run().succeeds();
    project.up().succeeds();
    helm("list").has_line(&["app", "deployed", "demo-1.0.0"]);
    helm("get all app").says("color: red").says("name: migrate");
    helm("upgrade app ./chart --set=color=blue");
    assert_eq!(color(&ns), "blue");
    helm("rollback app 1");
    project.assert_no_changes();
    helm("upgrade app ./chart --set=color=green");
    project.up().succeeds().has_line(&["color", "green", "red"]);
    helm("history app").has_line(&["5", "deployed", "Upgrade complete"]);
    helm("uninstall app");
    assert!(statuses(&ns).is_empty() && !ns.has("configmaps", "settings"));
    project.up().succeeds();
    assert_eq!(statuses(&ns), ["deployed"]);
}

cases! {
    helm_3_manages_our_release => helm_manages_ours(tools::HELM.require()),
    helm_4_manages_our_release => helm_manages_ours(tools::HELM4.require()),
}

#[test]
fn an_import_only_marks_the_release() {
    let Some(_) = tools::HELM.require() else { return };
    let (ns, project) = with_chart();
    let random = "labels: {app: web}, annotations: {roll: x{{ randAlpha 9 }} }}\n    spec";
    project.edit_file("chart/templates/objects.yaml", "labels: {app: web}}\n    spec", random);
    helm(&project, "install app ./chart --set=color=red --wait");
    project.up().fails().says("already exists").says("import");

    let other = ns.project();
    other.stack("name: other").isoform("import helm:Release app app").succeeds().says("color: red");

    assert_import_only_marks(&ns, &project, "app");
    project.assert_no_changes();
    project.edit("red", "blue").up().succeeds();
    assert!(statuses(&ns) == ["superseded", "deployed"] && color(&ns) == "blue");
}

#[test]
fn public_charts_that_helm_installed_are_imported_as_they_are() {
    let Some(_) = tools::HELM.require() else { return };
    for chart in ["grafana", "bitnami-redis", "oauth2-proxy"] {
        let Some(archive) = public_chart(chart) else { return };
        let (ns, project) = in_namespace();
        project.write_bytes("chart.tgz", archive);
        // Cluster-wide objects are named after the release.
        let name = ns.name();
        helm(&project, &format!("install {name} chart.tgz"));
        release(&project, &format!("chart: chart.tgz, name: {name}"));
        assert_import_only_marks(&ns, &project, name);
        project.destroy().succeeds();
    }
}

#[test]
fn what_helm_lets_pass_is_installed_as_helm_installs_it() {
    const LAX: &str = r#"
        {apiVersion: v1, kind: Service, metadata: {name: web},
         spec: {clusterIP: "", enabled: true, ports: [{name: http, port: {{ .Values.port }} }]}}
        ---
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: script}
        data:
          run: |
            true
    "#;
    let Some(_) = tools::HELM.require() else { return };
    let (ours, project) = with_template("lax.yaml", LAX);
    project.edit("color: red", "port: 80");
    let dotted = "labels: {app: web}, example.com/team: shop}\n    spec";
    project.edit_file("chart/templates/objects.yaml", "labels: {app: web}}\n    spec", dotted);
    let installed = project.converge().says("spec.enabled: unknown field; it is left out");
    installed.says("metadata.example.com/team: unknown field");

    let (theirs, project) = with_template("lax.yaml", &LAX.replace(" enabled: true,", ""));
    project.edit("color: red", "port: 80");
    helm(&project, "install app ./chart --set=port=80");
    assert_eq!(ours.data("script"), theirs.data("script"));
    assert_import_only_marks(&theirs, &project, "app");
    project.edit("port: 80", "port: 81").up().succeeds();
    assert_eq!(theirs.get("services", "web")["spec"]["ports"][0]["port"], 81);
}

#[test]
fn render_prints_what_helm_template_prints() {
    let Some(_) = tools::HELM.require() else { return };
    for chart in ["ingress-nginx", "cert-manager", "kube-prometheus-stack"] {
        let Some(archive) = public_chart(chart) else { return };
        let project = Project::new();
        project.write_bytes("chart.tgz", archive);
        project.write("values.yaml", "grafana: {adminPassword: fixed}");
        let files = if chart == "cert-manager" { "" } else { "values.yaml" };
        release(&project, &format!("chart: chart.tgz, namespace: web, valuesFiles: [{files}]"));
        let args = "app --kube-version=1.34.3";
        // Only this one has Secrets.
        let show = if chart == "kube-prometheus-stack" { "--show-secrets" } else { "" };
        let ours = project.command(&format!("render {args} {show}")).quiet().run().succeeds();
        let flag = if files.is_empty() { "" } else { "-f" };
        let template = format!("template {args} chart.tgz -n=web {flag} {files}");
        assert!(ours.stdout == helm(&project, &template).stdout, "{chart}");
    }
}
