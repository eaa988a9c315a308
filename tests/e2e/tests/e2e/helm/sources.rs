//! Charts from repositories and registries.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use isoform_e2e::{Cluster, Parts, Registry, shared_data, tool, tools};
use serde_json::json;

use super::*;

/// Serves the project's `repo` directory to `user:pass` until the tests end.
fn serve(project: &Project) -> String {
    let (listener, dir) = (TcpListener::bind("127.0.0.1:0").unwrap(), project.dir().join("repo"));
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else { continue };
            let (status, body) = match std::fs::read(dir.join(&path[1..])) {
                _ if !head.iter().any(|line| line.ends_with("dXNlcjpwYXNz")) => (401, vec![]),
                Ok(body) => (200, body),
                Err(_) => (404, vec![]),
            };
            let length = body.len();
            let head = format!(
                "HTTP/1.1 {status} -\r\ncontent-length: {length}\r\nconnection: close\r\n\r\n"
            );
            let _ = stream.write_all(&[head.into_bytes(), body].concat());
        }
    });
    format!("'{url}', username: user, password: pass")
}

fn real_chart(chart: &str, range: &str, values: &str, from_registry: bool) {
    let Some(archive) = shared_data(&format!("charts/{chart}/chart.tgz")) else { return };
    let (Some(program), Some(registry)) = (tool(&tools::HELM), Registry::with_password()) else {
        return;
    };
    // Webhooks and cluster roles would reach into other tests.
    let cluster = Cluster::start(Parts::All).unwrap();
    let ns = Namespace::named(&cluster, "charts");
    let mut project = ns.project();
    project.write_bytes("repo/chart.tgz", std::fs::read(archive).unwrap());
    let source = if from_registry {
        project.write("docker/config.json", &registry.docker_config().to_string());
        project.env("DOCKER_CONFIG", project.dir().join("docker"));
        let prefix = format!("oci://{}/charts", registry.host());
        let config = "--registry-config=docker/config.json";
        helm(&project, &program, &["push", "repo/chart.tgz", &prefix, "--plain-http", config]);
        format!("chart: '{prefix}/{chart}'")
    } else {
        helm(&project, &program, &["repo", "index", "repo"]);
        format!("chart: {chart}, repo: {}", serve(&project))
    };
    let place = "namespace: made, createNamespace: true";
    release(&project, &format!("{source}, version: '{range}', {place}, values: {{{values}}}"));
    let get =
        |resource| ns.kubectl(&["get", resource, "-n=made", "-o=json"]).json()["items"].take();
    project.up().succeeds();
    project.assert_no_changes();
    project.edit(": 1 ", ": 2 ").up().succeeds().has_line(&["replicas", "1", "2"]);
    ns.kubectl(&["scale", "deployment", "--all", "--replicas=3", "-n=made"]);
    project.up().succeeds().has_line(&["replicas", "3", "2"]);
    assert_eq!(get("deployments")[0]["status"]["readyReplicas"], 2);
    project.destroy().succeeds();
    assert_eq!(
        [get("deployments"), get("secrets"), get("roles")],
        [json!([]), json!([]), json!([])]
    );
}

const INGRESS: &str = "controller: {replicaCount: 1 }";
const RUNNER: &str =
    "replicas: 1 , gitlabUrl: 'https://gitlab.example', runnerToken: glrt-0123456789";

#[test]
fn ingress_nginx_from_a_repository() {
    real_chart("ingress-nginx", "4.x", INGRESS, false);
}

#[test]
fn ingress_nginx_from_a_registry() {
    real_chart("ingress-nginx", "4.15.1", INGRESS, true);
}

#[test]
fn gitlab_runner_from_a_repository() {
    real_chart("gitlab-runner", "0.86.0", RUNNER, false);
}

#[test]
fn gitlab_runner_from_a_registry() {
    real_chart("gitlab-runner", "~0.86", RUNNER, true);
}

#[test]
fn versions_are_pinned_checked_and_cached() {
    let Some(program) = tool(&tools::HELM) else { return };
    let ns = Namespace::new("helm-pin");
    let project = project(&ns);
    let publish = |version| {
        helm(&project, &program, &["package", "chart", "-d=repo", "--version", version]);
        helm(&project, &program, &["repo", "index", "repo"]);
    };
    let repo = serve(&project);
    release(&project, &format!("chart: demo, version: ^1, repo: {repo}, values: {{color: red}}"));
    append(&project, "outputs:\n  version: ${app.version}");
    publish("1.0.0");
    project.up().succeeds();
    publish("1.1.0");
    project.write("repo/demo-1.0.0.tgz", "the cache has it");
    project.edit("red", "blue").up().succeeds();
    assert_eq!(project.output("version"), "1.0.0");
    project.isoform(&["up", "--yes", "--upgrade"]).succeeds().has_line(&["1.0.0", "1.1.0"]);

    project.edit("^1", "^2").preview().fails().says("it has 1.1.0, 1.0.0");
    std::fs::remove_file(project.dir().join("repo/demo-1.0.0.tgz")).unwrap();
    publish("2.0.0");
    project.write("repo/demo-2.0.0.tgz", "tampered");
    project.preview().fails().says("does not match its digest");
    project.edit("chart: demo", "chart: dome").preview().fails().says("it has demo");

    let dependency =
        format!("{{name: demo, version: ~1.1, repository: {}}}", repo.split(',').next().unwrap());
    project.write(
        "top/Chart.yaml",
        &format!("{{apiVersion: v2, name: top, version: 1.0.0, dependencies: [{dependency}]}}"),
    );
    release(&project, &format!("chart: ./top, repositories: [{{url: {repo}}}]"));
    project.isoform(&["render", "app"]).succeeds().says("top/charts/demo/templates/objects.yaml");
}

#[test]
fn crds_are_created_and_upgraded_only_on_request() {
    let cluster = Cluster::start(Parts::All).unwrap();
    let ns = Namespace::on(&cluster, "helm-crds");
    let project = project(&ns);
    project.write(
        "chart/crds/widget.yaml",
        "
        apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata: {name: widgets.acme.example, labels: {edition: first}}
        spec:
          group: acme.example
          scope: Namespaced
          names: {kind: Widget, plural: widgets}
          versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
        ",
    );
    let widget = r#"{{ if .Capabilities.APIVersions.Has "acme.example/v1/Widget" }}
        {apiVersion: acme.example/v1, kind: Widget, metadata: {name: one}}{{ end }}"#;
    project.write_bytes("chart/templates/widget.yaml", widget);
    let edition = || ns.kubectl(&["get", "crd", "--show-labels"]);
    project.up().succeeds();
    ns.kubectl(&["get", "widget", "one"]);
    project.edit_file("chart/crds/widget.yaml", "first", "second").up().succeeds();
    edition().says("edition=first");
    project
        .edit("values:", "crds: upgrade, values:")
        .up()
        .succeeds()
        .has_line(&["first", "second"]);
    project.destroy().succeeds();
    edition().says("edition=second");
}
