//! A field that leaves the manifest leaves the object, or the run says why not.

use isoform_e2e::{Namespace, Project};
use serde_json::{Value, json};

use super::fixtures::*;

const SCALER: &str = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, \
    metadata: {name: api}, spec: {minReplicas: 2, maxReplicas: 5, \
    scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}}}";

/// A Deployment that starts no pod, as a manifest.
fn paused(spec: &str, container: &str) -> String {
    format!(
        "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: api}}, spec: {{paused: true, \
         {spec} selector: {{matchLabels: {{app: api}}}}, template: {{metadata: {{labels: \
         {{app: api}}}}, spec: {{containers: [{{name: app, image: 'api:1', {container}}}]}}}}}}}}"
    )
}

fn declare<'a>(project: &'a Project, manifests: &[&str], options: &str) -> &'a Project {
    project.write("app.yaml", &format!("---\n{}", manifests.join("\n---\n")));
    let app = "app: {type: kubernetes:Manifests, properties: {files: [app.yaml]}";
    project.stack(&stack(&[&format!("{app}, options: {{{options}}}}}")]))
}

fn replicas(ns: &Namespace) -> Value {
    ns.get("deployments", "api")["spec"]["replicas"].clone()
}

#[test]
fn replicas_stay_for_an_autoscaler_and_fall_in_plain_sight_without_one() {
    let ns = Namespace::new("replicas");
    let project = ns.project();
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
    let ns = Namespace::new("replicas");
    let project = ns.project();
    declare(&project, &[&paused("replicas: 3,", "")], "").up().succeeds();
    ns.apply(SCALER);
    declare(&project, &[&paused("", "")], "").up().succeeds();
    assert_eq!(replicas(&ns), 3);
    project.assert_no_changes();
}

#[test]
fn a_field_that_another_manager_sets_too_is_named_until_it_is_forced() {
    let ns = Namespace::new("shared");
    let project = ns.project();
    project.stack(&stack(&[&config_map("settings", "a: b, MODE: live", "")])).up().succeeds();
    let same = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {MODE: live}}";
    let apply = ["apply", "--server-side", "--field-manager=operator", "--filename=-"];
    ns.kubectl_command(&apply).stdin(format!("---\n{same}")).run().succeeds();

    project.edit(", MODE: live", "");
    ns.assert_no_writes(|| project.up().fails().says("data.MODE").says("operator"));
    project.edit("options: {}", "options: {forceConflicts: true}").up().succeeds();
    assert_eq!(ns.get("configmaps", "settings")["data"], json!({"a": "b"}));
}

#[test]
fn a_field_that_another_manager_has_changed_is_left_to_it() {
    let ns = Namespace::new("ceded");
    let project = ns.project();
    project.stack(&stack(&[&config_map("settings", "a: b, MODE: live", "")])).up().succeeds();
    ns.patch("configmaps", "settings", "operator", &json!({"data": {"MODE": "tuned"}}));

    let up = project.edit(", MODE: live", "").up().succeeds();
    up.has_line(&["data.MODE stays", "operator"]).never_says("- data.MODE");
    assert_eq!(ns.get("configmaps", "settings")["data"]["MODE"], "tuned");
    project.assert_no_changes();
}

#[test]
fn an_import_shows_and_removes_what_the_last_manifest_had() {
    let ns = Namespace::new("import");
    ns.apply(&paused("", "env: [{name: DEBUG, value: 'on'}], args: [old]"));
    ns.kubectl(&["label", "deployment", "api", "team=red"]);
    let project = ns.project();
    let up = declare(&project, &[&paused("", "args: [old]")], "import: all").up().succeeds();
    up.says("DEBUG").has_line(&["undeclared", "metadata.labels.team"]).never_says("dnsPolicy");
    assert_eq!(container(&ns, "deployments", "api")["env"], Value::Null);
    assert_eq!(ns.get("deployments", "api")["metadata"]["labels"]["team"], "red");
    project.assert_no_changes();
}

#[test]
fn the_tool_that_made_an_object_contests_none_of_its_defaults() {
    let ns = Namespace::new("creator");
    let probed = paused("", "tty: true, livenessProbe: {httpGet: {port: 80}}");
    let create = ns.kubectl_command(&["create", "--field-manager=script", "--filename=-"]);
    create.stdin(format!("---\n{probed}")).run().succeeds();
    let project = ns.project();
    let up = declare(&project, &[&probed.replace("tty: true,", "")], "import: all").up();
    up.succeeds().has_line(&["undeclared", "tty", "script"]).never_says("dnsPolicy");

    declare(&project, &[&paused("revisionHistoryLimit: 2,", "")], "import: all").up().succeeds();
    assert_eq!(ns.get("deployments", "api")["spec"]["revisionHistoryLimit"], 2);
    assert_eq!(container(&ns, "deployments", "api")["livenessProbe"], Value::Null);
}

#[test]
fn an_import_shows_and_sends_a_false_that_the_object_lacks() {
    let ns = Namespace::new("import");
    ns.kubectl(&["create", "serviceaccount", "mailer"]);
    let project = ns.project();
    project.stack(&stack(&[
        "mailer: {type: kubernetes:v1/ServiceAccount, options: {import: mailer}, \
        properties: {metadata: {name: mailer}, automountServiceAccountToken: false}}",
    ]));
    project.up().succeeds().says("+ automountServiceAccountToken: false");
    assert_eq!(ns.get("serviceaccounts", "mailer")["automountServiceAccountToken"], false);
    project.assert_no_changes();
}

#[test]
fn a_headless_service_is_replaced_to_get_an_address() {
    let ns = Namespace::new("headless");
    let project = ns.project();
    project.stack(&stack(&["web: {type: kubernetes:v1/Service, properties: \
        {metadata: {name: web}, spec: {clusterIP: None, ports: [{port: 80}]}}}"]));
    project.up().succeeds();
    project.edit("clusterIP: None", "type: NodePort").up().succeeds().says("spec.clusterIP");
    assert_ne!(ns.get("services", "web")["spec"]["clusterIP"], "None");
}

#[test]
fn a_pod_template_loses_its_account() {
    let ns = Namespace::new("account");
    let project = ns.project();
    let plain = paused("", "");
    let admin = plain.replace("containers:", "serviceAccountName: admin, containers:");
    declare(&project, &[&admin], "").up().succeeds();
    declare(&project, &[&plain], "").up().succeeds();
    assert!(!ns.get("deployments", "api")["spec"].to_string().contains("admin"));
}

#[test]
fn an_assigned_port_is_said_to_stay_and_a_policy_returns_to_its_default() {
    let ns = Namespace::new("assigned");
    let project = ns.project();
    let service = |policy: &str, port: &str| {
        format!(
            "{{apiVersion: v1, kind: Service, metadata: {{name: web}}, \
             spec: {{type: NodePort, {policy} ports: [{{port: 80, {port}}}]}}}}"
        )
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
        let ns = Namespace::new("import");
        let secret = |keys| {
            format!(
                "{{apiVersion: v1, kind: Secret, metadata: {{name: login}}, {data} \
                 stringData: {{{keys}}}}}"
            )
        };
        let apply = ns.kubectl_command(&["apply", "--server-side", "--filename=-"]);
        apply.stdin(format!("---\n{}", secret("user: ada, old: hunter2"))).run().succeeds();
        let project = ns.project();
        let up = declare(&project, &[&secret("user: ada")], "import: all").up().succeeds();
        up.says("- data.old: [secret]").never_says("undeclared fields");
        assert_eq!(ns.get("secrets", "login")["data"], json!({"user": "YWRh"}));
    }
}

#[test]
fn a_map_that_is_emptied_gets_its_defaults_back() {
    let ns = Namespace::new("emptied");
    let project = ns.project();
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
    let ns = Namespace::new("filled");
    let spec =
        "maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: none}";
    ns.apply(&format!(
        "{{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {{name: web}}, \
         spec: {{behavior: {{}}, {spec}}}}}"
    ));
    let project = ns.project();
    project.stack(&stack(&[&format!(
        "web: {{type: kubernetes:autoscaling/v2/HorizontalPodAutoscaler, \
         properties: {{metadata: {{name: web}}, spec: {{{spec}}}}}, options: {{import: web}}}}"
    )]));
    project.up().succeeds().says("- spec.behavior");
    let live = ns.get("autoscaling/v2/horizontalpodautoscalers", "web");
    assert!(live["spec"]["behavior"].is_null());
}
