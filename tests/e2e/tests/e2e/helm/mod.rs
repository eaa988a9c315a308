//! `helm:Release`, against a real API server, repository, registry and helm.

mod bad_input;
mod cli;
mod deletion;
mod dependencies;
mod drift;
mod hook_guards;
mod hooks;
mod lifecycle;
mod ownership;
mod repeats;
mod schemas;
mod secrets;
mod sources;

use std::path::PathBuf;

use isoform_e2e::{Namespace, Output, Project, bundled_provider};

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

const HOOK: &str = r#"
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
fn project(ns: &Namespace) -> Project {
    let project = ns.project();
    write_chart(&project);
    release(&project, "chart: ./chart, values: {color: red}");
    project
}

fn write_chart(project: &Project) {
    project.write("chart/Chart.yaml", "{apiVersion: v2, name: demo, version: 1.0.0}");
    let values =
        "{color: grey, token: none, image: 'local/busybox:1', hookImage: 'local/busybox:1'}";
    project.write("chart/values.yaml", values);
    project.write("chart/templates/objects.yaml", OBJECTS);
}

fn release(project: &Project, properties: &str) {
    let app = format!("  app:\n    type: helm:Release\n    properties: {{{properties}}}\n");
    project.stack(&format!("name: demo\nresources:\n{app}"));
}

fn append(project: &Project, text: &str) {
    project.stack(&(project.read("Isoform.yaml").trim_end().to_owned() + "\n" + text));
}

/// A definition of the kind `Gadget` in `group`, whose spec has these properties.
fn gadgets(group: &str, properties: &str) -> String {
    let spec = format!("{{type: object, properties: {{{properties}}}}}");
    format!(
        "
        apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata: {{name: gadgets.{group}}}
        spec:
          group: {group}
          scope: Namespaced
          names: {{kind: Gadget, plural: gadgets}}
          versions:
            - name: v1
              served: true
              storage: true
              schema: {{openAPIV3Schema: {{type: object, properties: {{spec: {spec}}}}}}}
        "
    )
}

/// Asserts that `action` does no more to the release `name` than label its first record.
#[track_caller]
fn assert_only_marks<T>(ns: &Namespace, name: &str, action: impl FnOnce() -> T) {
    let record = format!("sh.helm.release.v1.{name}.v1");
    let data = ns.get("secrets", &record)["data"].clone();
    let writes = ns.writes(action);
    assert!(matches!(&writes[..], [only] if only.name == record), "{writes:?}");
    let marked = ns.get("secrets", &record);
    assert!(marked["data"] == data && marked["metadata"]["labels"]["isoform/owner"].is_string());
}

/// The status of each revision, the oldest first.
fn statuses(ns: &Namespace) -> Vec<String> {
    let secrets = ns.list("secrets");
    let labels = secrets.iter().map(|secret| &secret["metadata"]["labels"]);
    labels.filter_map(|labels| labels["status"].as_str()).map(Into::into).collect()
}

fn color(ns: &Namespace) -> String {
    ns.get("configmaps", "settings")["data"]["color"].as_str().unwrap().into()
}

#[track_caller]
fn helm(project: &Project, program: &PathBuf, args: &[&str]) -> Output {
    project.program(program, args).quiet().run().succeeds()
}

#[test]
fn the_component_is_small() {
    let size = std::fs::metadata(bundled_provider("helm")).unwrap().len();
    assert!(size <= 2_500_000, "{size} bytes");
}
