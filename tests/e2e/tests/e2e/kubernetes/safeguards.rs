//! Changes that would lose more than they say.

use isoform_e2e::{Namespace, Project, eventually, unique};
use serde_json::json;

use super::fixtures::*;

fn refused(ns: &Namespace, project: &Project, args: &[&str], phrase: &str) {
    ns.assert_no_writes(|| project.isoform(&[args, &["--yes"]].concat()).fails().says(phrase));
}

#[test]
fn a_namespace_does_not_take_along_what_is_to_stay() {
    let (ns, name) = (Namespace::new("contains"), unique("inner"));
    let home = format!(
        "home: {{type: kubernetes:v1/Namespace, properties: {{metadata: {{name: {name}}}}}}}"
    );
    let inside = |options: &str| {
        config_map("inside", "a: b", options)
            .replace("name: inside", &format!("name: inside, namespace: {name}"))
    };
    let project = ns.project();
    project.stack(&stack(&[&home, &inside("")])).up().succeeds();
    refused(&ns, &project, &["up", "--replace=home"], "deleted along with `home`");
    refused(&ns, project.stack(&stack(&[&inside("")])), &["up"], "deleted along with `home`");

    project.stack(&stack(&[&home, &inside("")]));
    project.isoform(&["up", "--yes", "--replace=home", "--replace=inside"]).succeeds();
    project.assert_no_changes();

    project.stack(&stack(&[&home, &inside("retainOnDelete: true")])).up().succeeds();
    refused(&ns, &project, &["destroy"], "along with `home`, in spite of `retainOnDelete`");
    project.isoform(&["state", "rm", "--force", "home"]).succeeds();
    ns.assert_no_writes(|| project.destroy().succeeds());
}

#[test]
fn protection_reaches_the_objects_of_manifests() {
    let ns = Namespace::new("members");
    let project = ns.project();
    for name in ["a", "b"] {
        let object = format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}}}");
        project.write(format!("{name}.yaml"), &object);
    }
    let set = "set: {type: kubernetes:Manifests, properties: {files: [a.yaml, b.yaml]}, \
        options: {protect: true}}";
    project.stack(&stack(&[set])).up().succeeds();
    let phrase = "its ConfigMap/b would be deleted, but it is protected";
    refused(&ns, project.edit(", b.yaml", ""), &["up"], phrase);
}

#[test]
fn data_is_replaced_only_on_request() {
    let ns = Namespace::new("consent");
    let project = ns.project();
    let spec = "{accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}";
    let claim = format!(
        "data: {{type: kubernetes:v1/PersistentVolumeClaim, properties: {{spec: {spec}}}, \
         options: {{deleteBeforeReplace: false}}}}"
    );
    let set = format!(
        "
        db:
          type: kubernetes:apps/v1/StatefulSet
          properties:
            spec:
              replicas: 1
              selector: {{matchLabels: {{app: db}}}}
              template: {{metadata: {{labels: {{app: db}}}}, spec: {{containers: [{{name: db, image: db}}]}}}}
              volumeClaimTemplates: [{{metadata: {{name: data}}, spec: {spec}}}]
        "
    );
    project.stack(&stack(&[&claim, &set])).up().succeeds();
    project.edit("2Gi", "1Gi");
    refused(&ns, &project, &["up", "--replace=db"], "--replace 'data'");
    refused(&ns, &project, &["up", "--replace=data"], "--replace 'db'");
}

#[test]
fn an_object_that_is_being_deleted_is_awaited_and_made_anew() {
    let ns = Namespace::new("going");
    let project = ns.project();
    project.stack(&stack(&[&config_map("settings", "a: b", "")])).up().succeeds();
    let uid = ns.uid("configmaps", "settings");
    let hold = |finalizers| {
        ns.patch(
            "configmaps",
            "settings",
            "operator",
            &json!({"metadata": {"finalizers": finalizers}}),
        )
    };
    hold(json!(["example.com/hold"]));
    ns.kubectl(&["delete", "configmap", "settings", "--wait=false"]);
    let mut up = project.command(&["up", "--yes"]).spawn();
    up.until_it_says("is still being deleted");
    hold(json!([]));
    up.wait().succeeds();
    assert_ne!(ns.uid("configmaps", "settings"), uid);
    project.assert_no_changes();
}

#[test]
fn the_gate_holds_in_the_first_run_that_waits() {
    let ns = Namespace::new("gate");
    let project = ns.project();
    let api = |options| deployment("api", "image: sim-crash:1", options);
    project.stack(&stack(&[&api("wait: false")])).up().succeeds();
    eventually("a pod", || pod_with(&ns, "sim-crash:1").is_some());
    project.stack(&stack(&[&api(""), &config_map("web", "", "dependsOn: [api]")])).up().fails();
    assert!(ns.find("configmaps", "web").is_none());
}

#[test]
fn an_ignored_path_that_leads_nowhere_is_pointed_out() {
    let ns = Namespace::new("astray");
    let project = ns.project();
    let path = "spec.template.spec.containers[name=app].image";
    project.stack(&stack(&[&deployment(
        "api",
        "image: api:1",
        &format!("ignoreChanges: ['{path}']"),
    )]));
    project.up().succeeds();
    project.preview().succeeds().never_says("warning");
    project.edit("spec.template.spec.", "spec.").preview().succeeds().says("leads nowhere");
}
