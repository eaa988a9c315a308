//! Changes that would lose more than they say.

use super::stateful_sets::SET;
use super::*;

#[track_caller]
fn refused(ns: &Namespace, project: &Project, args: &str, phrase: &str) {
    ns.assert_no_writes(|| project.isoform(&format!("{args} --yes")).fails().says(phrase));
}

#[test]
fn a_namespace_does_not_take_along_what_is_to_stay() {
    let name = unique("inner");
    let home = home(&name);
    let placed = format!("name: inside, namespace: {name}");
    let inside = |options| config_map("inside", "a: b", options).replace("name: inside", &placed);
    let (ns, project) = deployed(&[&home, &inside("")]);
    refused(&ns, &project, "up --replace=home", "deleted along with `home`");
    refused(&ns, project.declare(&[&inside("")]), "up", "deleted along with `home`");

    project.declare(&[&home, &inside("")]);
    project.isoform("up --yes --replace=home --replace=inside").succeeds();
    project.assert_no_changes();

    project.declare(&[&home, &inside("retainOnDelete: true")]).up().succeeds();
    refused(&ns, &project, "destroy", "along with `home`, in spite of `retainOnDelete`");
    project.isoform("state rm --force home").succeeds();
    ns.assert_no_writes(|| project.destroy().succeeds());
}

#[test]
fn protection_reaches_the_objects_of_manifests() {
    let (ns, project) = in_namespace();
    for name in ["a", "b"] {
        let object = format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}}}");
        project.write(format!("{name}.yaml"), &object);
    }
    project.declare(&[&manifests("a.yaml, b.yaml", "protect: true")]).up().succeeds();
    let phrase = "its ConfigMap/b would be deleted, but it is protected";
    refused(&ns, project.edit(", b.yaml", ""), "up", phrase);
}

#[test]
fn data_is_replaced_only_on_request() {
    let spec = "{accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}";
    let (kind, options) = ("kubernetes:v1/PersistentVolumeClaim", "deleteBeforeReplace: false");
    let claim = resource_with("data", kind, &format!("spec: {spec}"), options);
    let set = SET.replace("RETENTION", "").replace("{name: db}", "{}");
    let (ns, project) = deployed(&[&claim, &set]);
    project.edit("2Gi", "1Gi");
    refused(&ns, &project, "up --replace=db", "--replace 'data'");
    refused(&ns, &project, "up --replace=data", "--replace 'db'");
}

#[test]
fn an_object_that_is_being_deleted_is_awaited_and_made_anew() {
    let (ns, project) = deployed(&[&config_map("settings", "a: b", "")]);
    let uid = ns.uid("configmaps", "settings");
    let hold = |list| {
        ns.patch("configmaps", "settings", "operator", json!({"metadata": {"finalizers": list}}));
    };
    hold(json!(["example.com/hold"]));
    ns.kubectl("delete configmap settings --wait=false");
    let up = project.up_until_it_says("is still being deleted");
    hold(json!([]));
    up.wait().succeeds();
    assert_ne!(ns.uid("configmaps", "settings"), uid);
    project.assert_no_changes();
}

#[test]
fn the_gate_holds_in_the_first_run_that_waits() {
    let api = |options| deployment("api", "image: sim-crash:1", options);
    let (ns, project) = deployed(&[&api("wait: false")]);
    eventually("a pod", || pod_with(&ns, "sim-crash:1").is_some());
    project.declare(&[&api(""), &config_map("web", "", "dependsOn: [api]")]).up().fails();
    assert!(!ns.has("configmaps", "web"));
}

#[test]
fn an_ignored_path_that_leads_nowhere_is_pointed_out() {
    let path = "spec.template.spec.containers[name=app].image";
    let api = deployment("api", "image: api:1", &format!("ignoreChanges: ['{path}']"));
    let (_ns, project) = deployed(&[&api]);
    project.preview().succeeds().never_says("warning");
    project.edit("spec.template.spec.", "spec.").preview().succeeds().says("leads nowhere");
}
