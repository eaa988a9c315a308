//! A field that leaves the manifest leaves the object, or the run says why not.

use super::*;

const SCALER: &str = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, \
    metadata: {name: api}, spec: {minReplicas: 2, maxReplicas: 5, \
    scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}}}";

/// A Deployment that starts no pod, as a manifest.
fn paused(spec: &str, container: &str) -> String {
    let pods = workload_spec("api", &format!("name: app, image: 'api:1', {container}"));
    manifest("apps/v1/Deployment", "name: api", &format!("spec: {{paused: true, {spec} {pods}}}"))
}

fn declare<'a>(project: &'a Project, documents: &[&str], options: &str) -> &'a Project {
    project.write("app.yaml", &format!("---\n{}", documents.join("\n---\n")));
    project.declare(&[&manifests("app.yaml", options)])
}

fn replicas(ns: &Namespace) -> Value {
    ns.get("deployments", "api")["spec"]["replicas"].clone()
}

#[test]
fn replicas_stay_for_an_autoscaler_and_fall_in_plain_sight_without_one() {
    let (ns, project) = in_namespace();
    let (three, unset) = (paused("replicas: 3,", ""), paused("", ""));
    declare(&project, &[&three], "").up().succeeds();
    declare(&project, &[&unset], "").up().succeeds().has_line(&["spec.replicas", "3 -> 1"]);
    assert_eq!(replicas(&ns), 1);

    declare(&project, &[&three], "").up().succeeds();
    declare(&project, &[&unset, SCALER], "").up().succeeds().says("left to its autoscaler");
    assert_eq!(replicas(&ns), 3);
    declare(&project, &[&paused("", "args: [new]"), SCALER], "").up().succeeds();
    assert_eq!(replicas(&ns), 3);
}

#[test]
fn replicas_stay_for_an_autoscaler_that_is_there_already() {
    let (ns, project) = in_namespace();
    declare(&project, &[&paused("replicas: 3,", "")], "").up().succeeds();
    ns.apply(SCALER);
    declare(&project, &[&paused("", "")], "").converge();
    assert_eq!(replicas(&ns), 3);
}

#[test]
fn a_field_that_another_manager_sets_too_is_named_until_it_is_forced() {
    let (ns, project) = deployed(&[&config_map("settings", "a: b, MODE: live", "")]);
    let same = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {MODE: live}}";
    ns.send("apply --server-side --field-manager=operator", same);

    project.edit(", MODE: live", "");
    ns.assert_no_writes(|| project.up().fails().says("data.MODE").says("operator"));
    project.edit("options: {}", "options: {forceConflicts: true}").up().succeeds();
    assert_eq!(ns.data("settings"), json!({"a": "b"}));
}

#[test]
fn a_field_that_another_manager_has_changed_is_left_to_it() {
    let (ns, project) = deployed(&[&config_map("settings", "a: b, MODE: live", "")]);
    ns.patch("configmaps", "settings", "operator", json!({"data": {"MODE": "tuned"}}));

    let up = project.edit(", MODE: live", "").converge();
    up.has_line(&["data.MODE stays", "operator"]).never_says("- data.MODE");
    assert_eq!(ns.data("settings")["MODE"], "tuned");
}

#[test]
fn an_import_shows_and_removes_what_the_last_manifest_had() {
    let (ns, project) = in_namespace();
    ns.apply(&paused("", "env: [{name: DEBUG, value: 'on'}], args: [old]"));
    ns.kubectl("label deployment api team=red");
    let up = declare(&project, &[&paused("", "args: [old]")], "import: all").converge();
    up.says("DEBUG").has_line(&["undeclared", "metadata.labels.team"]).never_says("dnsPolicy");
    assert_eq!(container(&ns, "deployments", "api")["env"], Value::Null);
    assert_eq!(ns.get("deployments", "api")["metadata"]["labels"]["team"], "red");
}

#[test]
fn the_tool_that_made_an_object_contests_none_of_its_defaults() {
    let (ns, project) = in_namespace();
    let probed = paused("", "tty: true, livenessProbe: {httpGet: {port: 80}}");
    ns.send("create --field-manager=script", &probed);
    let up = declare(&project, &[&probed.replace("tty: true,", "")], "import: all").up();
    up.succeeds().has_line(&["undeclared", "tty", "script"]).never_says("dnsPolicy");

    declare(&project, &[&paused("revisionHistoryLimit: 2,", "")], "import: all").up().succeeds();
    assert_eq!(ns.get("deployments", "api")["spec"]["revisionHistoryLimit"], 2);
    assert_eq!(container(&ns, "deployments", "api")["livenessProbe"], Value::Null);
}

#[test]
fn an_import_shows_and_sends_a_false_that_the_object_lacks() {
    let (ns, project) = in_namespace();
    ns.kubectl("create serviceaccount mailer");
    let body = "automountServiceAccountToken: false";
    project.declare(&[&object("mailer", "v1/ServiceAccount", body, "import: mailer")]);
    project.converge().says("+ automountServiceAccountToken: false");
    assert_eq!(ns.get("serviceaccounts", "mailer")["automountServiceAccountToken"], false);
}

#[test]
fn a_headless_service_is_replaced_to_get_an_address() {
    let spec = "spec: {clusterIP: None, ports: [{port: 80}]}";
    let (ns, project) = deployed(&[&object("web", "v1/Service", spec, "")]);
    project.edit("clusterIP: None", "type: NodePort").up().succeeds().says("spec.clusterIP");
    assert_ne!(ns.get("services", "web")["spec"]["clusterIP"], "None");
}

#[test]
fn a_pod_template_loses_its_account() {
    let (ns, project) = in_namespace();
    let plain = paused("", "");
    let admin = plain.replace("containers:", "serviceAccountName: admin, containers:");
    declare(&project, &[&admin], "").up().succeeds();
    declare(&project, &[&plain], "").up().succeeds();
    assert!(!ns.get("deployments", "api")["spec"].to_string().contains("admin"));
}

#[test]
fn an_assigned_port_is_said_to_stay_and_a_policy_returns_to_its_default() {
    let (ns, project) = in_namespace();
    let service = |policy: &str, port: &str| {
        let spec = format!("spec: {{type: NodePort, {policy} ports: [{{port: 80, {port}}}]}}");
        manifest("v1/Service", "name: web", &spec)
    };
    let spec = || ns.get("services", "web")["spec"].clone();
    declare(&project, &[&service("", "")], "").up().succeeds();
    let before = spec();
    let port = format!("nodePort: {}", before["ports"][0]["nodePort"]);
    declare(&project, &[&service("ipFamilyPolicy: PreferDualStack,", &port)], "").up().succeeds();

    declare(&project, &[&service("", "")], "").up().succeeds().says("nodePort stays as it is");
    assert_eq!(spec(), before);
}

#[test]
fn an_import_removes_a_key_that_was_applied_as_string_data() {
    for data in ["", "data: {},"] {
        let (ns, project) = in_namespace();
        let secret =
            |keys| manifest("v1/Secret", "name: login", &format!("{data} stringData: {{{keys}}}"));
        ns.send("apply --server-side", &secret("user: ada, old: hunter2"));
        let up = declare(&project, &[&secret("user: ada")], "import: all").up().succeeds();
        up.says("- data.old: [secret]").never_says("undeclared fields");
        assert_eq!(ns.get("secrets", "login")["data"], json!({"user": "YWRh"}));
    }
}

#[test]
fn a_map_that_is_emptied_gets_its_defaults_back() {
    let (ns, project) = in_namespace();
    let scaler =
        |rules| SCALER.replace("minReplicas", &format!("behavior: {{{rules}}}, minReplicas"));
    let behavior =
        || ns.get("autoscaling/v2/horizontalpodautoscalers", "api")["spec"]["behavior"].clone();
    declare(&project, &[&scaler("")], "").up().succeeds();
    let defaults = behavior();
    let rules = "scaleUp: {}, scaleDown: {stabilizationWindowSeconds: 60}";
    declare(&project, &[&scaler(rules)], "").up().succeeds();
    declare(&project, &[&scaler("")], "").up().succeeds();
    assert_eq!(behavior(), defaults);
}

#[test]
fn an_import_removes_an_empty_map_that_the_server_has_filled() {
    let (ns, project) = in_namespace();
    let spec =
        "maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: none}";
    let kind = "autoscaling/v2/HorizontalPodAutoscaler";
    ns.apply(&manifest(kind, "name: web", &format!("spec: {{behavior: {{}}, {spec}}}")));
    project.declare(&[&object("web", kind, &format!("spec: {{{spec}}}"), "import: web")]);
    project.up().succeeds().says("- spec.behavior");
    let live = ns.get("autoscaling/v2/horizontalpodautoscalers", "web");
    assert!(live["spec"]["behavior"].is_null());
}
