//! Charts from repositories and registries.

use super::*;

/// Serves the project's `repo` directory to `user:pass` until the tests end.
fn repository(project: &Project) -> String {
    let dir = project.dir().join("repo");
    let host = serve(move |head| match fs::read(dir.join(&head.target[1..])) {
        _ if head.header("authorization") != "Basic dXNlcjpwYXNz" => reply(401, ""),
        Ok(body) => reply(200, body),
        Err(_) => reply(404, ""),
    });
    format!("'http://{host}', username: user, password: pass")
}

fn real_chart(chart: &str, range: &str, values: &str, from_registry: bool) {
    let Some(archive) = public_chart(chart) else { return };
    let Some(_) = tools::HELM.require() else { return };
    let Some(registry) = Registry::with_password() else { return };
    // This chart's webhooks and cluster roles would reach into other tests.
    let own = (chart == "ingress-nginx").then(|| Cluster::start(Parts::All).unwrap());
    let ns = Namespace::on(own.as_ref().unwrap_or_else(|| Cluster::shared().unwrap()), "charts");
    let (mut project, made) = (ns.project(), unique("made"));
    project.write_bytes("repo/chart.tgz", archive);
    let source = if from_registry {
        project.write("docker/config.json", &registry.docker_config().to_string());
        project.env("DOCKER_CONFIG", project.dir().join("docker"));
        let prefix = format!("oci://{}/charts", registry.host());
        let flags = "--plain-http --registry-config=docker/config.json";
        helm(&project, &format!("push repo/chart.tgz {prefix} {flags}"));
        format!("chart: '{prefix}/{chart}'")
    } else {
        helm(&project, "repo index repo");
        format!("chart: {chart}, repo: {}", repository(&project))
    };
    let place = format!("namespace: {made}, createNamespace: true");
    release(&project, &format!("{source}, version: '{range}', {place}, values: {{{values}}}"));
    let get = |kinds| ns.kubectl(&format!("get {kinds} -n={made} -o=json")).json()["items"].take();
    project.converge();
    project.edit(": 1 ", ": 2 ").up().succeeds().has_line(&["replicas", "1", "2"]);
    ns.kubectl(&format!("scale deployment --all --replicas=3 -n={made}"));
    project.up().succeeds().has_line(&["replicas", "3", "2"]);
    assert_eq!(get("deployments")[0]["status"]["readyReplicas"], 2);
    project.destroy().succeeds();
    assert_eq!(get("deployments,secrets,roles"), json!([]));
}

const INGRESS: &str = "controller: {replicaCount: 1 }";
const RUNNER: &str =
    "replicas: 1 , gitlabUrl: 'https://gitlab.example', runnerToken: glrt-0123456789";

cases! {
    ingress_nginx_from_a_repository => real_chart("ingress-nginx", "4.x", INGRESS, false),
    ingress_nginx_from_a_registry => real_chart("ingress-nginx", "4.15.1", INGRESS, true),
    gitlab_runner_from_a_repository => real_chart("gitlab-runner", "0.86.0", RUNNER, false),
    gitlab_runner_from_a_registry => real_chart("gitlab-runner", "~0.86", RUNNER, true),
}

#[test]
fn versions_are_pinned_checked_and_cached() {
    let Some(_) = tools::HELM.require() else { return };
    let (_ns, project) = with_chart();
    let publish = |version| {
        helm(&project, &format!("package chart -d=repo --version {version}"));
        helm(&project, "repo index repo");
    };
    let repo = repository(&project);
    release(&project, &format!("chart: demo, version: ^1, repo: {repo}, values: {{color: red}}"));
    project.append("outputs:\n  version: ${app.version}");
    publish("1.0.0");
    project.up().succeeds();
    publish("1.1.0");
    project.write("repo/demo-1.0.0.tgz", "the cache has it");
    project.edit("red", "blue").up().succeeds();
    assert_eq!(project.output("version"), "1.0.0");
    project.isoform("up --yes --upgrade").succeeds().has_line(&["1.0.0", "1.1.0"]);

    project.edit("^1", "^2").preview().fails().says("it has 1.1.0, 1.0.0");
    project.remove("repo/demo-1.0.0.tgz");
    publish("2.0.0");
    project.write("repo/demo-2.0.0.tgz", "tampered");
    project.preview().fails().says("does not match its digest");
    project.edit("chart: demo", "chart: dome").preview().fails().says("it has demo");

    let url = repo.split(',').next().unwrap();
    let dependencies = format!("dependencies: [{{name: demo, version: ~1.1, repository: {url}}}]");
    let top = format!("{{apiVersion: v2, name: top, version: 1.0.0, {dependencies}}}");
    project.write("top/Chart.yaml", &top);
    release(&project, &format!("chart: ./top, repositories: [{{url: {repo}}}]"));
    project.isoform("render app").succeeds().says("top/charts/demo/templates/objects.yaml");
}

#[test]
fn crds_are_created_and_upgraded_only_on_request() {
    let ((ns, project), group) = (with_chart(), unique("acme") + ".example");
    let mut widgets = definition(&group, "Widget", json!({}));
    widgets["metadata"]["labels"] = json!({"edition": "first"});
    project.write("chart/crds/widget.yaml", &format!("---\n{widgets:#}"));
    let widget = r#"{{ if .Capabilities.APIVersions.Has "GROUP/v1/Widget" }}
        {apiVersion: GROUP/v1, kind: Widget, metadata: {name: one}}{{ end }}"#;
    project.template("widget.yaml", &widget.replace("GROUP", &group)).up().succeeds();
    let edition = || ns.kubectl(&format!("get crd widgets.{group} --show-labels"));
    ns.kubectl(&format!("get widgets.{group} one"));
    project.edit_file("chart/crds/widget.yaml", "first", "second").up().succeeds();
    edition().says("edition=first");
    project.edit("values:", "crds: upgrade, values:");
    project.up().succeeds().has_line(&["first", "second"]);
    project.destroy().succeeds();
    edition().says("edition=second");
    ns.kubectl(&format!("delete crd widgets.{group} --wait=false"));
}
