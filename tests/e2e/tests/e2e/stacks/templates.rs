//! What `init` writes works as it is.

use super::*;

#[test]
fn hello() {
    let project = Project::new();
    project.isoform("init shop --template hello").succeeds();
    project.up().succeeds();
    let file = project.output("file");
    assert_eq!(project.read(&file), "Hello from shop\n");
    project.destroy().succeeds();
    assert!(!project.has(&file));
}

#[test]
fn kubernetes() {
    let ((ns, project), name) = (in_namespace(), unique("site"));
    project.isoform(&["init", &name]).succeeds();
    project.converge().says("4 created").never_says("warning");
    assert!(project.output("visit").contains(&format!("-n {name}-dev ")));
    project.destroy().succeeds();
    assert_eq!(ns.find("namespaces", &format!("{name}-dev")), None);
}

/// With a copy of the chart in the place of its public repository.
#[test]
fn helm() {
    let Some(chart) = public_chart("ingress-nginx") else { return };
    let project = Project::new();
    project.isoform("init shop --template helm").succeeds();
    project.write_bytes("chart.tgz", chart);
    let source = "ingress-nginx\n      repo: https://kubernetes.github.io/ingress-nginx";
    project.edit(source, "./chart.tgz").isoform("validate").succeeds();
    let render = project.isoform("render ingress --config replicas=3").succeeds();
    render.says("replicas: 3").says("namespace: shop-dev").never_says("type: LoadBalancer");
}

#[test]
fn doks() {
    let ns = Namespace::new("template");
    let cloud = DigitalOcean::start(&ns.kubeconfig_json().to_string());
    let project = Project::with(cloud.env());
    project.isoform("init --template doks").succeeds();
    project.up().succeeds().says("3 created");
    let address = &only(&ns, "services")["status"]["loadBalancer"]["ingress"][0]["ip"];
    assert_eq!(project.output("url"), format!("http://{}", address.as_str().unwrap()));
    project.destroy().succeeds();
    assert!(cloud.objects("/v2/kubernetes/clusters").is_empty());
}
