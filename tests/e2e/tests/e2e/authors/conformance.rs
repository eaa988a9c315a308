//! `provider test`, on the bundled providers and on one that breaks the rules.

use super::*;
use crate::images::fixtures::with_buildah;

/// Runs a bundled provider through the examples in its directory.
#[track_caller]
fn conforms(project: Project, name: &str) -> Output {
    let examples = checkout().join(format!("providers/{name}/conformance.yaml"));
    let command = project.command(&["provider", "test", name, "--examples"]).arg(examples);
    command.run().succeeds().says(" 0 failed")
}

#[test]
fn kubernetes_conforms() {
    let (ns, project) = in_namespace();
    let output = conforms(project, "kubernetes").has_line(&["passed", "v1/Secret: secrets"]);
    output.has_line(&["passed", "apps/v1/Deployment: replace"]);
    ns.assert_none("secrets deployments");
}

#[test]
fn helm_conforms() {
    let (ns, project) = in_namespace();
    let data = "data: {colour: {{ .Values.colour }} }";
    project
        .template("settings.yaml", &manifest("v1/ConfigMap", "name: {{ .Release.Name }} ", data));
    conforms(project, "helm").has_line(&["passed", "Release: update"]);
    ns.assert_none("secrets");
}

#[test]
fn digitalocean_conforms() {
    let cloud = DigitalOcean::start("");
    conforms(Project::with(cloud.env()), "digitalocean").has_line(&["passed", "Droplet: drift"]);
    assert!(cloud.objects("/v2/droplets").is_empty());
}

#[test]
fn cloudflare_conforms() {
    let cloud = Cloudflare::start();
    let (mut env, zone) = (cloud.env(), cloud.add_zone("example.com"));
    env.push(("CLOUDFLARE_ZONE_ID", zone.clone()));
    conforms(Project::with(env), "cloudflare").has_line(&["passed", "DnsRecord: drift"]);
    assert!(cloud.objects(&format!("/zones/{zone}/dns_records")).is_empty());
}

#[test]
fn local_conforms() {
    conforms(Project::new(), "local").has_line(&["passed", "File: update"]);
}

#[test]
fn oci_conforms() {
    let Some(registry) = Registry::open() else { return };
    let project = Project::with([("REGISTRY", registry.host().into())]);
    let Some(project) = with_buildah(project) else { return };
    conforms(project, "oci").has_line(&["passed", "Image: update"]);
}

#[test]
fn terraform_conforms() {
    let project = Project::new();
    let state = json!({"version": 4, "outputs": {"vpc_id": {"value": "vpc-0a1b"}}});
    project.write("terraform.tfstate", &state.to_string());
    conforms(project, "terraform").has_line(&["passed", "State"]);
}

#[test]
fn a_failure_states_its_rule() {
    let project = Project::new();
    project.isoform("provider test").exits(2).says("cannot read conformance.yaml");
    project.write("conformance.yaml", "resources: [{type: Thing, inputs: {do: [echo]}}]");
    project.isoform("provider test").exits(2).says("isoform provider build");
    build(&project, "1", &json!({}));
    let output = project.isoform("provider test").exits(1);
    let output = output.has_line(&["failed", "Thing: find"]).says("The rule: after a lost reply");
    output.says("But it found `rogue` before anything was created");
}
