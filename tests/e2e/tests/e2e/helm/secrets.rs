//! What a chart computes from secrets, and the values that it generates.

use super::*;

const TOKEN: &str = "it's: marker\"5f1d";

const COMPUTED: &str = r#"
    {{- $password := randAlphaNum 20 }}
    apiVersion: v1
    kind: Secret
    metadata: {name: login}
    stringData: {password: {{ quote $password }}, user: administrator}
    ---
    apiVersion: v1
    kind: List
    items:
    - apiVersion: v1
      kind: ConfigMap
      metadata: {name: computed}
      data:
        public: readable-{{ .Values.color }}
        hash: {{ sha256sum .Values.token | quote }}
        header: Basic {{ printf "shop:%s" $password | b64enc }}
        reversed: {{ splitList "" .Values.token | reverse | join "" | b32enc }}
"#;

/// A project whose chart has `COMPUTED`, and whose value `token` is secret.
fn with_token() -> Setup {
    let (ns, project) = with_chart();
    project.edit_file("chart/templates/objects.yaml", "Bearer {{ .Values.token }}", "none");
    pass_token(project.template("computed.yaml", COMPUTED), TOKEN);
    (ns, project)
}

#[track_caller]
fn assert_hidden(ns: &Namespace, project: &Project, said: &str) {
    let data = &ns.data("computed");
    for field in ["hash", "header", "reversed"] {
        let part = &data[field].as_str().unwrap()[14..30];
        assert!(!said.contains(part) && project.files_with(part).is_empty(), "{field}: {said}");
    }
}

#[test]
fn what_is_computed_from_a_secret_is_neither_shown_nor_stored() {
    let (ns, project) = with_token();
    project.template("NOTES.txt", "{{ sha256sum .Values.token }}");
    project.append("outputs:\n  notes: ${app.notes}\n  all: ${app.objects['ConfigMap/computed']}");
    let mut said = project.isoform("up --yes --full").succeeds().says("readable-red").text;
    said += &project.isoform("state export").succeeds().text;
    project.assert_no_changes();

    let rendered = project.isoform("render app").succeeds().says("public: readable-red");
    said += &rendered.says(r#"hash: "[secret]""#).never_says("administrator").text;
    assert_hidden(&ns, &project, &said);
    let hash = &ns.data("computed")["hash"];
    project.isoform("render app --show-secrets").succeeds().says(hash.as_str().unwrap());
}

#[test]
fn a_release_of_helm_keeps_and_hides_what_was_generated() {
    let Some(program) = tools::HELM.require() else { return };
    let (ns, project) = with_token();
    let token = format!("--set-literal=token={TOKEN}");
    let install = ["install", "app", "./chart", "--set=color=red", &token];
    project.program(program, &install).quiet().run().succeeds();
    let generated =
        || (ns.get("secrets", "login")["data"].take(), ns.data("computed")["header"].take());
    let helms = generated();
    let mut said = project.add_options("import: app").up().succeeds().text;
    assert_hidden(&ns, &project, &said);

    said += &project.edit("red", "blue").preview().succeeds().never_says("Secret/login").text;
    said += &project.up().succeeds().text;
    assert_eq!((generated(), color(&ns)), (helms.clone(), "blue".into()));

    project.template("computed.yaml", "");
    project.template("moved.yaml", &COMPUTED.replace("$password", "$word"));
    said += &project.up().succeeds().text;
    assert_eq!(generated(), helms);
    assert_hidden(&ns, &project, &said);

    project.edit_file("chart/templates/moved.yaml", "randAlphaNum 20", "randAlphaNum 32");
    project.up().succeeds().says("Secret/login: stringData.password gets a new generated value");
    assert_ne!(generated(), helms);
}
