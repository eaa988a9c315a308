//! `isoform import`

use super::*;

/// A ConfigMap with values that are easy to print wrongly.
const SETTINGS: &str = r#"
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: api}
    data:
      a: one
      run.sh: "echo ${HOME} $${x}\n  indented\n\n"
      "on": "yes"
      version: "1.10"
      mode: "0755"
      empty: ""
      pasted: "“hi”"
      long: "a line that goes on for well over eighty columns,  with two spaces in it, and on and on "
    "#;

fn made_by_hand() -> Setup {
    let (ns, project) = in_namespace();
    let api = |kind, body: &str| manifest(kind, "name: api", body);
    let pods = workload_spec("api", "name: app, image: 'shop/api:v1'");
    let objects = [
        dedent(SETTINGS),
        api("v1/Secret", "stringData: {password: planted-password}"),
        api("v1/Service", "spec: {selector: {app: api}, ports: [{port: 80}]}"),
        api("apps/v1/Deployment", &format!("spec: {{{pods}}}")),
    ];
    ns.apply(&objects.concat());
    eventually("the rollout", || is_rolled_out(&ns, "api"));
    project.stack("name: shop");
    (ns, project)
}

#[test]
fn the_printed_yaml_previews_as_no_change_and_manages_the_object() {
    let (ns, project) = made_by_hand();
    let (id, before) = (format!("{}/api", ns.name()), ns.get("configmaps", "api"));
    let import = |name| project.isoform(&["import", "kubernetes:v1/ConfigMap", name, &id]);
    let yaml = import("settings").succeeds().stdout;
    project.write_bytes("Isoform.yaml", format!("name: shop\n{yaml}"));
    project.assert_no_changes();
    import("again").says("already").does_not_succeed();

    project.edit("a: one", "a: two").up().succeeds();
    let mut expected = before["data"].clone();
    expected["a"] = "two".into();
    assert_eq!(only(&ns, "configmaps")["data"], expected);
    assert_eq!(ns.uid("configmaps", "api"), before["metadata"]["uid"]);
    assert_destroy_removes(&ns, &project, "configmaps");
}

#[test]
fn a_namespace_is_adopted_without_what_controllers_own_and_without_showing_secrets() {
    let (ns, project) = made_by_hand();
    let pods = ns.names("pods");
    let import = || project.isoform(&["import", "--namespace", ns.name()]).succeeds();
    let yaml = import().never_says("planted").never_says("cGxhbnRlZC").stdout;
    project.write_bytes("Isoform.yaml", format!("name: shop\n{yaml}"));

    let kinds = ["configmap", "deployment", "secret", "service"];
    let mut steps = kinds.map(|kind| format!("same api-{kind}")).to_vec();
    steps.push(format!("same {}-namespace", ns.name()));
    assert_eq!(planned(&project), steps);
    project.assert_not_stored("cGxhbnRlZC");
    assert_eq!(import().says("nothing to import").stdout, "");
    project.up().succeeds();
    assert_eq!(ns.get("secrets", "api")["data"]["password"], "cGxhbnRlZC1wYXNzd29yZA==");
    assert_eq!(ns.names("pods"), pods);
}

#[test]
fn imports_that_are_appended_to_the_stack_file_join_its_sections() {
    let (ns, project) = made_by_hand();
    ns.apply(&manifest("v1/Secret", "name: db", "stringData: {password: planted-again}"));
    project.write_bytes("Isoform.yaml", "name: shop\r\n# Results.\r\noutputs:\r\n  a: 1");
    let script = r#"
        "$0" import kubernetes:v1/ConfigMap settings "$1/api" >> Isoform.yaml &&
        for name in api db; do
          "$0" import kubernetes:v1/Secret "$name" "$1/$name" || exit
        done >> Isoform.yaml"#;
    let imports = project.program("/bin/sh", &["-c", script]).arg(binary()).arg(ns.name());
    imports.run().succeeds().never_says("planted");
    let id = format!("{}/api", ns.name());
    let written = project.isoform(&["import", "kubernetes:v1/Service", "web", &id, "--write"]);
    assert_eq!(written.succeeds().stdout, "");

    let text = project.read("Isoform.yaml");
    assert!(text.starts_with("name: shop\r\n# Results.\r\noutputs:\r\n  a: 1\r\nconfig:\r\n"));
    assert_eq!(text.matches('\n').count(), text.matches("\r\n").count());
    assert_eq!(planned(&project), ["same api", "same db", "same settings", "same web"]);
}

#[test]
fn a_missing_object_is_not_recorded() {
    let (ns, project) = in_namespace();
    project.stack("name: shop");
    let id = format!("{}/ghost", ns.name());
    let import = project.isoform(&["import", "kubernetes:v1/ConfigMap", "ghost", &id]);
    import.says("ghost").does_not_succeed();
    assert!(planned(&project).is_empty());
}

#[test]
fn a_property_that_is_never_interpolated_is_not_escaped() {
    let cloud = Cloudflare::start();
    let [maker, adopter] = [cloud.env(), cloud.env()].map(Project::with);
    let code = "export default {fetch: (r) => new Response(`${r.url}`)}";
    let worker =
        resource("api", "cloudflare:WorkerScript", &format!("name: api, content: '{code}'"));
    maker.declare(&[&worker]).up().succeeds();

    adopter.stack("name: shop");
    let import = adopter.isoform("import cloudflare:WorkerScript api api");
    let yaml = import.succeeds().says(code).stdout;
    adopter.write_bytes("Isoform.yaml", format!("name: shop\n{yaml}"));
    adopter.assert_no_changes();
}

#[test]
fn the_object_of_another_stack_is_imported_only_by_its_own_name() {
    let settings = config_map("settings", "a: one", "");
    let (ns, first) = deployed(&[&settings]);
    let second = ns.project();
    let all = second.stack("name: shop\n").isoform(&["import", "--namespace", ns.name()]);
    let all = all.succeeds().says("settings is left out, since it belongs to another stack");
    assert!(!all.stdout.contains("ConfigMap"));

    let id = format!("{}/settings", ns.name());
    second.isoform(&["import", "kubernetes:v1/ConfigMap", "settings", &id]).succeeds();
    second.declare(&[&settings]).up().succeeds();
    first.destroy().succeeds();
    assert_eq!(a_of(&ns, "settings"), "one");
    second.assert_no_changes();
}
