//! What `helm template` prints for real charts goes through `kubernetes:Manifests`.

use isoform_e2e::{Cluster, Namespace, Parts, shared_data, tool, tools};
use serde_json::json;

use super::fixtures::*;

fn lifecycle(chart: &str, values: &[&str]) {
    let Some(archive) = shared_data(&format!("charts/{chart}/chart.tgz")) else { return };
    let Some(helm) = tool(&tools::HELM) else { return };
    // Their CRDs and webhooks have fixed names, and would reach into other tests.
    let cluster = Cluster::start(Parts::All).unwrap();
    let ns = Namespace::on(&cluster, chart);
    let project = ns.project();
    let template = ["template", "rel", "--include-crds", "--kube-version=1.34.3", "-n", ns.name()];
    let template = project.program(helm, &[&template, values].concat()).arg(archive);
    let rendered = template.quiet().run().succeeds().stdout;
    let count =
        |kind: &str| rendered.lines().filter(|line| *line == format!("kind: {kind}")).count();
    project.write_bytes("rendered.yaml", &rendered);
    project.stack(&stack(&[
        "app: {type: kubernetes:Manifests, properties: {files: [rendered.yaml]}}",
    ]));
    let roles_before = ns.names("clusterroles");

    ns.assert_no_writes(|| project.preview().succeeds());
    project.up().succeeds();
    let deployments = ns.names("deployments");
    assert_eq!(deployments.len(), count("Deployment"));
    assert!(deployments.iter().all(|name| is_rolled_out(&ns, name)));
    assert_eq!(ns.list("services").len(), count("Service"));
    let definitions = ns.kubectl(&["get", "crd", "--no-headers"]).stdout.lines().count();
    assert!(definitions > 0 && definitions == count("CustomResourceDefinition"));
    project.assert_no_changes();

    let edited = &deployments[0];
    let replicas = ns.get("deployments", edited)["spec"]["replicas"].clone();
    ns.patch("deployments", edited, "kubectl-edit", &json!({"spec": {"replicas": 7}}));
    project.isoform(&["preview", "--expect-no-changes"]).exits(3).has_line(&["replicas", "7"]);
    assert_eq!(summary(&ns.writes(|| project.up().succeeds())), ["put deployments"]);
    assert_eq!(ns.get("deployments", edited)["spec"]["replicas"], replicas);

    project.destroy().succeeds();
    assert_eq!(ns.names("clusterroles"), roles_before);
    for resource in [
        "deployments",
        "statefulsets",
        "jobs",
        "services",
        "configmaps",
        "secrets",
        "roles",
        "customresourcedefinitions",
        "validatingwebhookconfigurations",
    ] {
        assert_eq!(ns.names(resource), [""; 0], "{resource}");
    }
}

#[test]
fn cert_manager() {
    lifecycle("cert-manager", &["--set=crds.enabled=true"]);
}

#[test]
fn argo_cd() {
    lifecycle("argo-cd", &[]);
}

#[test]
fn traefik() {
    lifecycle("traefik", &[]);
}
