//! Releases that need what the same run makes, and whose namespace others need.

use super::*;

const LOGIN: &str = "login: {type: kubernetes:v1/Secret, \
                     properties: {metadata: {name: login}, stringData: {user: shop}}}";

#[test]
fn a_lookup_finds_what_a_dependency_makes() {
    let template = r#"
        {{ $login := lookup "v1" "Secret" .Release.Namespace "login" }}
        {apiVersion: v1, kind: ConfigMap, metadata: {name: copy}, data: {uid: {{ $login.metadata.uid | quote }} }}
    "#;
    let (ns, project) = with_template("copy.yaml", template);
    project.add_resource(LOGIN);
    ns.assert_no_writes(|| project.up().fails().says("copy.yaml"));

    project.edit("helm:Release", "helm:Release\n    options: {dependsOn: [login]}");
    project.preview().succeeds().says("may create app").says("cannot be shown");
    project.converge();
    assert_eq!(ns.data("copy")["uid"], ns.uid("secrets", "login"));
}

#[test]
fn a_mistake_that_no_dependency_can_mend_stops_the_plan() {
    let (ns, project) = with_template("bad.yaml", r#"{{ required "give a size" .Values.size }}"#);
    project.add_options("dependsOn: [login]").add_resource(LOGIN);
    ns.assert_no_writes(|| project.up().fails().says("give a size"));
}

#[test]
fn capabilities_have_the_kinds_that_a_dependency_defines() {
    let ((ns, project), group) = (with_chart(), unique("capable") + ".example.com");
    project.write("crd.yaml", &gadgets(&group, json!({})));
    let template = r#"
        {{ if .Capabilities.APIVersions.Has "GROUP/v1/Gadget" }}
        {apiVersion: GROUP/v1, kind: Gadget, metadata: {name: one}}
        {{ end }}
    "#;
    project.template("gadget.yaml", &template.replace("GROUP", &group));
    let crd = resource("crd", "kubernetes:Manifests", "files: [crd.yaml]");
    project.add_options("dependsOn: [crd]").add_resource(&crd);
    project.converge().has_line(&["rendered again", &group]);
    ns.kubectl(&["get", &format!("gadgets.{group}"), "one"]);
    project.destroy().succeeds();
}

/// A release with `createNamespace` whose pods read a Secret that the stack declares there.
fn shares_its_namespace(secret_name: &str, values: &str) {
    let ((ns, project), made) = (with_chart(), unique("helm-made"));
    let reads = r#"envFrom: [{secretRef: {name: "{{ .Values.secret }}"}}], command:"#;
    project.edit_file("chart/templates/objects.yaml", "command:", reads);
    let place = format!("namespace: {made}");
    release(&project, &format!("chart: ./chart, {place}, createNamespace: true, values: {values}"));
    project.add_resource(&LOGIN.replace("name: login", &format!("{secret_name}{place}")));
    let print = r#"create: 'echo {\"secret\": \"login\"}'"#;
    project.add_resource(&resource("tuning", "local:Command", print));
    ns.assert_no_writes(|| project.preview().succeeds());
    project.converge();
    let found = ns.kubectl(&["get", "secrets,deployments", "-o=name", "--namespace", &made]);
    found.says("secret/login").says("deployment.apps/web");
    project.destroy().succeeds();
    ns.kubectl(&["delete", "namespace", &made, "--wait=false"]);
}

cases! {
    a_secret_that_the_pods_read_can_be_in_the_created_namespace =>
        shares_its_namespace("name: login, ", "{secret: login}"),
    a_secret_that_the_values_name_can_be_in_the_created_namespace =>
        shares_its_namespace("", "{secret: '${login.metadata.name}'}"),
    the_namespace_is_created_even_if_the_values_are_unknown =>
        shares_its_namespace("name: login, ", "'${json.decode(tuning.stdout)}'"),
}

#[test]
fn a_second_render_deletes_nothing_that_the_plan_did_not_show() {
    let (ns, project) = with_chart();
    let template = r#"
        {{ if not (lookup "v1" "Secret" .Release.Namespace "login") }}
        {apiVersion: v1, kind: ConfigMap, metadata: {name: fallback}}
        {{ end }}
    "#;
    project.template("fallback.yaml", template).up().succeeds();
    project.edit("red", "blue").add_options("dependsOn: [login]").add_resource(LOGIN);
    project.up().fails().says("its ConfigMap/fallback would be deleted");
    assert!(ns.has("configmaps", "fallback"));
    project.up().succeeds().says("delete ConfigMap/fallback");
}
