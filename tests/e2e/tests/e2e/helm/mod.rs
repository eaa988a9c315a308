//! `helm:Release`, against a real API server, repository, registry and helm.

mod bad_input;
mod cli;
mod deletion;
mod dependencies;
mod hook_guards;
mod hooks;
mod lifecycle;
mod ownership;
mod repeats;
mod schemas;
mod secrets;
mod sources;

use crate::fixtures::*;

const OBJECTS: &str = r#"
    {apiVersion: v1, kind: ConfigMap, metadata: {name: settings},
     data: {color: "{{ .Values.color }}", token: "Bearer {{ .Values.token }}"}}
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          terminationGracePeriodSeconds: 0
          containers: [{name: web, image: "{{ .Values.image }}", command: [sleep, "9999"]}]
"#;

pub const HOOK: &str = r#"
    apiVersion: batch/v1
    kind: Job
    metadata:
      name: migrate
      annotations: {helm.sh/hook: "pre-install,pre-upgrade,pre-delete"}
    spec:
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          containers:
          - name: migrate
            image: "{{ .Values.hookImage }}"
            command: [sh, -c, "echo migrating to {{ .Values.color }}; [ {{ .Values.color }} != fatal ]"]
"#;

/// A project whose release `app` is of a small local chart.
pub fn with_chart() -> Setup {
    let (ns, project) = in_namespace();
    declare_chart(&project);
    (ns, project)
}

/// The same, with one more template in the chart.
pub fn with_template(file: &str, text: &str) -> Setup {
    let (ns, project) = with_chart();
    project.template(file, text);
    (ns, project)
}

/// As [`with_chart`], with the release up.
#[track_caller]
fn installed() -> Setup {
    let (ns, project) = with_chart();
    project.up().succeeds();
    (ns, project)
}

/// The same, but Helm has installed it with these settings. `None` if the test is skipped.
pub fn installed_by_helm(settings: &str) -> Option<Setup> {
    tools::HELM.require()?;
    let (ns, project) = with_chart();
    helm(&project, &format!("install app ./chart --set={settings}"));
    Some((ns, project))
}

fn declare_chart(project: &Project) {
    let values =
        "{color: grey, token: none, image: 'local/busybox:1', hookImage: 'local/busybox:1'}";
    project.template("objects.yaml", OBJECTS).write("chart/values.yaml", values);
    release(project, "chart: ./chart, values: {color: red}");
}

pub fn release(project: &Project, properties: &str) {
    project.declare(&[&format!("app:\n  type: helm:Release\n  properties: {{{properties}}}")]);
}

/// Passes a secret setting to the chart as `token`.
pub fn pass_token(project: &Project, token: &str) {
    project.edit("color: red", "color: red, token: '${config.token}'");
    project.edit("resources:", "config: {token: {type: string, secret: true}}\nresources:");
    project.set_secret("token", token);
}

/// A definition of the kind `Gadget` in `group`, whose spec has these properties.
pub fn gadgets(group: &str, properties: Value) -> String {
    let spec = json!({"type": "object", "properties": properties});
    format!("---\n{:#}", definition(group, "Gadget", json!({"spec": spec})))
}

/// Imports the release `name`, and asserts that this does no more than label its first record.
#[track_caller]
fn assert_import_only_marks(ns: &Namespace, project: &Project, name: &str) {
    let record = format!("sh.helm.release.v1.{name}.v1");
    let data = ns.get("secrets", &record)["data"].clone();
    let writes = ns.writes(|| project.add_options(&format!("import: {name}")).up().succeeds());
    assert!(matches!(&writes[..], [only] if only.name == record), "{writes:?}");
    let marked = ns.get("secrets", &record);
    assert!(marked["data"] == data && marked["metadata"]["labels"]["isoform/owner"].is_string());
}

/// The status of each revision, the oldest first.
pub fn statuses(ns: &Namespace) -> Vec<String> {
    let secrets = ns.list("secrets");
    let labels = secrets.iter().map(|secret| &secret["metadata"]["labels"]);
    labels.filter_map(|labels| labels["status"].as_str()).map(Into::into).collect()
}

pub fn color(ns: &Namespace) -> String {
    ns.data("settings")["color"].as_str().unwrap().into()
}

#[track_caller]
pub fn helm(project: &Project, args: &str) -> Output {
    project.program(tools::HELM.ensure().unwrap(), args).quiet().run().succeeds()
}

#[test]
fn the_component_is_small() {
    assert_size("helm", 2_500_000);
}
