//! Lists with repeated items, which kubectl and Helm 3 accept and a server-side apply does not.

use super::*;

/// The pod specs that one Deployment has in turn.
fn versions() -> [Value; 5] {
    let pod = |mut pod: Value, mut container: Value| {
        (container["name"], container["image"]) = ("web".into(), "web:1".into());
        pod["containers"] = json!([container]);
        pod
    };
    let env = |last| json!([{"name": "A", "value": "1"}, {"name": "B", "value": "$(A)"}, {"name": "A", "value": last}]);
    let ports =
        json!([{"name": "http", "containerPort": 80}, {"name": "stats", "containerPort": 80}]);
    let (port, probe) = (json!({"containerPort": 80}), json!({"httpGet": {"port": "stats"}}));
    let lists = json!({
        "imagePullSecrets": [{"name": "a"}, {"name": "b"}, {"name": "a"}],
        "hostAliases": [{"ip": "10.0.0.1", "hostnames": ["a"]}, {"ip": "10.0.0.1", "hostnames": ["b"]}],
    });
    [
        pod(lists.clone(), json!({"env": env("2"), "ports": ports, "livenessProbe": probe})),
        pod(lists, json!({"env": env("3"), "ports": ports})),
        pod(json!({}), json!({"env": [{"name": "A", "value": "1"}]})),
        pod(json!({}), json!({"env": env("2"), "ports": [port, port]})),
        pod(json!({}), json!({"ports": [port]})),
    ]
}

fn deployment(name: &str, pod: &Value) -> String {
    let labels = json!({"app": name});
    let template = json!({"metadata": {"labels": labels}, "spec": pod});
    let spec = json!({"replicas": 0, "selector": {"matchLabels": labels}, "template": template});
    let manifest = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec});
    format!("{manifest:#}")
}

/// Writes each version to `file`, and compares what `up` leaves with what kubectl creates of it.
fn ends_as_if_created(ns: &Namespace, project: &Project, file: &str) {
    for (index, pod) in versions().iter().enumerate() {
        project.write(file, &deployment("web", pod));
        project.converge();
        let control = format!("control-{index}");
        ns.apply(&deployment(&control, pod));
        let [ours, theirs] = ["web", &control].map(|name| ns.get("deployments", name));
        assert_eq!(ours["spec"]["template"]["spec"], theirs["spec"]["template"]["spec"], "{pod}");
        assert_eq!(ours["metadata"]["generation"], index + 1, "the pods would roll twice");
    }
}

#[test]
fn a_chart_keeps_all_of_them() {
    let (ns, project) = with_chart();
    ends_as_if_created(&ns, &project, "chart/templates/objects.yaml");
}

#[test]
fn manifests_keep_all_of_them() {
    let (ns, project) = declared(&[&manifests("web.yaml", "")]);
    ends_as_if_created(&ns, &project, "web.yaml");
}

#[test]
fn they_are_no_drift_after_an_import_but_an_edit_of_one_is() {
    let Some(_) = tools::HELM.require() else { return };
    let mut pod = versions()[0].clone();
    pod["imagePullSecrets"][1] = Value::Null;
    let (ns, project) = with_template("objects.yaml", &deployment("web", &pod));
    helm(&project, "install app ./chart --set=color=red");
    assert_import_only_marks(&ns, &project, "app");

    let env = || container(&ns, "deployments", "web")["env"].take();
    let (declared, place) = (env(), "/spec/template/spec/containers/0/env/0/value");
    let edit = json!([{"op": "replace", "path": place, "value": "edited"}]).to_string();
    ns.kubectl(&["patch", "deployment", "web", "--type=json", "--patch", &edit]);
    project.converge().says("edited");
    assert_eq!(env(), declared);
}
