//! `provider test`, on the bundled providers and on one that breaks the rules.

use isoform_e2e::{Namespace, Output, Project, Registry, checkout};
use isoform_test_clouds::{Cloudflare, DigitalOcean};
use serde_json::json;

use super::build;
use crate::images::fixtures::with_buildah;

/// Runs a bundled provider through the examples in its directory.
#[track_caller]
fn conforms(mut project: Project, name: &str, env: Vec<(&str, String)>) -> Output {
    for (name, value) in env {
        project.env(name, value);
    }
    let examples = checkout().join(format!("providers/{name}/conformance.yaml"));
    let command = project.command(&["provider", "test", name, "--examples"]).arg(examples);
    command.run().succeeds().says(" 0 failed")
}

#[test]
fn kubernetes_conforms() {
    let namespace = Namespace::new("conformance");
    conforms(namespace.project(), "kubernetes", vec![])
        .has_line(&["passed", "v1/Secret: secrets"])
        .has_line(&["passed", "apps/v1/Deployment: replace"]);
    assert!(namespace.names("secrets").is_empty() && namespace.names("deployments").is_empty());
}

#[test]
fn helm_conforms() {
    let namespace = Namespace::new("conformance");
    let project = namespace.project();
    project.write("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}");
    project.write(
        "chart/templates/settings.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\n\
         data:\n  colour: {{ .Values.colour }}",
    );
    conforms(project, "helm", vec![]).has_line(&["passed", "Release: update"]);
    assert!(namespace.names("secrets").is_empty());
}

#[test]
fn digitalocean_conforms() {
    let cloud = DigitalOcean::start("");
    conforms(Project::new(), "digitalocean", cloud.env()).has_line(&["passed", "Droplet: drift"]);
    assert!(cloud.objects("/v2/droplets").is_empty());
}

#[test]
fn cloudflare_conforms() {
    let cloud = Cloudflare::start();
    let (mut env, zone) = (cloud.env(), cloud.add_zone("example.com"));
    env.push(("CLOUDFLARE_ZONE_ID", zone.clone()));
    conforms(Project::new(), "cloudflare", env).has_line(&["passed", "DnsRecord: drift"]);
    assert!(cloud.objects(&format!("/zones/{zone}/dns_records")).is_empty());
}

#[test]
fn local_conforms() {
    conforms(Project::new(), "local", vec![]).has_line(&["passed", "File: update"]);
}

#[test]
fn oci_conforms() {
    let Some(registry) = Registry::open() else { return };
    let Some(project) = with_buildah(Project::new()) else { return };
    conforms(project, "oci", vec![("REGISTRY", registry.host().into())])
        .has_line(&["passed", "Image: update"]);
}

#[test]
fn a_failure_states_its_rule() {
    let project = Project::new();
    project.isoform(&["provider", "test"]).exits(2).says("cannot read conformance.yaml");
    project.write("conformance.yaml", "resources: [{type: Thing, inputs: {do: [echo]}}]");
    project.isoform(&["provider", "test"]).exits(2).says("isoform provider build");
    build(&project, "1", &json!({}));
    let output = project.isoform(&["provider", "test"]).exits(1);
    let output = output.has_line(&["failed", "Thing: find"]).says("The rule: after a lost reply");
    output.says("But it found `rogue` before anything was created");
}
