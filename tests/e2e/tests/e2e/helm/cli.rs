//! Working beside the real helm.

use isoform_e2e::{shared_data, tool, tools};

use super::*;

fn helm_manages_ours(program: Option<PathBuf>) {
    let Some(program) = program else { return };
    let ns = Namespace::new("helm-cli");
    let project = project(&ns);
    project.write("chart/templates/hook.yaml", HOOK);
    let helm = |args: &[&str]| helm(&project, &program, args);
    project.up().succeeds();
    helm(&["list"]).has_line(&["app", "deployed", "demo-1.0.0"]);
    helm(&["get", "all", "app"]).says("color: red").says("name: migrate");
    helm(&["upgrade", "app", "./chart", "--set=color=blue"]);
    assert_eq!(color(&ns), "blue");
    helm(&["rollback", "app", "1"]);
    project.assert_no_changes();
    helm(&["upgrade", "app", "./chart", "--set=color=green"]);
    project.up().succeeds().has_line(&["color", "green", "red"]);
    helm(&["history", "app"]).has_line(&["5", "deployed", "Upgrade complete"]);
    helm(&["uninstall", "app"]);
    assert!(statuses(&ns).is_empty() && ns.find("configmaps", "settings").is_none());
    project.up().succeeds();
    assert_eq!(statuses(&ns), ["deployed"]);
}

#[test]
fn helm_3_manages_our_release() {
    helm_manages_ours(tool(&tools::HELM));
}

#[test]
fn helm_4_manages_our_release() {
    helm_manages_ours(tool(&tools::HELM4));
}

#[test]
fn an_import_only_marks_the_release() {
    let Some(program) = tool(&tools::HELM) else { return };
    let ns = Namespace::new("helm-import");
    let project = project(&ns);
    let random = "labels: {app: web}, annotations: {roll: x{{ randAlpha 9 }} }}\n    spec";
    project.edit_file("chart/templates/objects.yaml", "labels: {app: web}}\n    spec", random);
    helm(&project, &program, &["install", "app", "./chart", "--set=color=red", "--wait"]);
    project.up().fails().says("already exists").says("import");

    let other = ns.project();
    other.stack("name: other");
    other.isoform(&["import", "helm:Release", "app", "app"]).succeeds().says("color: red");

    append(&project, "    options: {import: app}");
    assert_only_marks(&ns, "app", || project.up().succeeds());
    project.assert_no_changes();
    project.edit("red", "blue").up().succeeds();
    assert!(statuses(&ns) == ["superseded", "deployed"] && color(&ns) == "blue");
}

#[test]
fn public_charts_that_helm_installed_are_imported_as_they_are() {
    let Some(program) = tool(&tools::HELM) else { return };
    for chart in ["grafana", "bitnami-redis", "oauth2-proxy"] {
        let Some(archive) = shared_data(&format!("charts/{chart}/chart.tgz")) else { return };
        let ns = Namespace::new("helm-adopt");
        let project = ns.project();
        project.write_bytes("chart.tgz", std::fs::read(archive).unwrap());
        // Cluster-wide objects are named after the release.
        let name = ns.name();
        helm(&project, &program, &["install", name, "chart.tgz"]);
        release(&project, &format!("chart: chart.tgz, name: {name}"));
        append(&project, &format!("    options: {{import: {name}}}"));
        assert_only_marks(&ns, name, || project.up().succeeds());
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
    let Some(program) = tool(&tools::HELM) else { return };
    let (ours, theirs) = (Namespace::new("helm-lax"), Namespace::new("helm-lax"));
    let prepare = |ns| {
        let project = project(ns);
        project.write("chart/templates/lax.yaml", LAX);
        project.edit("color: red", "port: 80");
        project
    };
    let project = prepare(&ours);
    let dotted = "labels: {app: web}, example.com/team: shop}\n    spec";
    project.edit_file("chart/templates/objects.yaml", "labels: {app: web}}\n    spec", dotted);
    let installed = project.up().succeeds().says("spec.enabled: unknown field; it is left out");
    installed.says("metadata.example.com/team: unknown field");
    project.assert_no_changes();

    let project = prepare(&theirs);
    project.edit_file("chart/templates/lax.yaml", " enabled: true,", "");
    helm(&project, &program, &["install", "app", "./chart", "--set=port=80"]);
    let script = |ns: &Namespace| ns.get("configmaps", "script")["data"].clone();
    assert_eq!(script(&ours), script(&theirs));
    append(&project, "    options: {import: app}");
    assert_only_marks(&theirs, "app", || project.up().succeeds());
    project.edit("port: 80", "port: 81").up().succeeds();
    assert_eq!(theirs.get("services", "web")["spec"]["ports"][0]["port"], 81);
}

#[test]
fn render_prints_what_helm_template_prints() {
    let Some(program) = tool(&tools::HELM) else { return };
    for chart in ["ingress-nginx", "cert-manager", "kube-prometheus-stack"] {
        let Some(archive) = shared_data(&format!("charts/{chart}/chart.tgz")) else { return };
        let project = Project::new();
        project.write_bytes("chart.tgz", std::fs::read(archive).unwrap());
        project.write("values.yaml", "grafana: {adminPassword: fixed}");
        let files = if chart == "cert-manager" { "" } else { "values.yaml" };
        release(&project, &format!("chart: chart.tgz, namespace: web, valuesFiles: [{files}]"));
        let mut args = vec!["template", "app", "chart.tgz", "-n=web", "--kube-version=1.34.3"];
        args.extend(["-f", files].into_iter().filter(|_| !files.is_empty()));
        // Only this one has Secrets.
        let show = (chart == "kube-prometheus-stack").then_some("--show-secrets");
        let render = ["render", "app", "--kube-version=1.34.3"].into_iter().chain(show);
        let ours = project.command(&render.collect::<Vec<_>>()).quiet().run();
        assert!(ours.succeeds().stdout == helm(&project, &program, &args).stdout, "{chart}");
    }
}
