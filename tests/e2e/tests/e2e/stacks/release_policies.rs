//! Policies see all that a release writes and deletes, and refuse nothing on a guess.

use super::policies::{NO_DELETES, PINNED, findings, origins_of, workload};
use super::*;
use crate::helm::gadgets;

/// The release `shop`, of a chart that has one template, after the command `first`.
fn release(rules: &str, template: &str, properties: &str) -> Setup {
    let shop = resource("shop", "helm:Release", &format!("chart: ./chart, {properties}"));
    let first = resource("first", "local:Command", "create: 'echo {}'");
    let (ns, project) = declared(&[&first, &shop]);
    project.template("all.yaml", template).write("org.yaml", rules);
    (ns, project)
}

fn checked(project: &Project, command: &str) -> Output {
    project.isoform(&format!("{command} --policy org.yaml --json"))
}

fn hook(name: &str, event: &str, image: &str) -> String {
    workload("batch/v1/Job", &format!("{name}, annotations: {{helm.sh/hook: {event}}}"), image)
}

/// With this in its properties, the chart cannot be rendered before `first` has run.
const UNKNOWN_VALUES: &str = "values: '${json.decode(first.stdout)}'";

#[test]
fn a_hook_does_not_hide_behind_its_namesake() {
    for name in ["name: migrate", "generateName: migrate"] {
        let (_ns, project) = release(PINNED, &hook(name, "pre-install", "db:1"), "");
        project.template("delete.yaml", &hook(name, "pre-delete", "db:latest"));
        project.template("upgrade.yaml", &hook(name, "pre-upgrade", "db:2"));
        let refused = checked(&project, "validate").fails();
        assert_eq!(findings(&refused), ["error violated same shop hook Job/migrate"]);
        assert_eq!(origins_of(&refused, "shop"), ["demo/templates/delete.yaml"]);
    }
}

#[test]
fn a_member_that_a_hook_displaces_is_deleted() {
    let map = manifest("v1/ConfigMap", "name: early, annotations: {a: b}", "");
    let (_ns, project) = release(NO_DELETES, &map, "");
    project.up().succeeds();
    project.edit_file("chart/templates/all.yaml", "a: b", "helm.sh/hook: pre-upgrade");
    let refused = checked(&project, "preview").fails();
    assert_eq!(findings(&refused), ["error violated delete shop ConfigMap/early"]);
}

#[test]
fn definitions_that_the_preview_could_not_see_are_checked_before_their_upgrade() {
    let rules = "policies: {frozen: {for: '*Definition', require: \"${action != 'update'}\"}}";
    let (ns, project) = release(rules, &manifest("v1/ConfigMap", "name: a", ""), "crds: upgrade");
    let group = unique("policy") + ".example.com";
    let ship = |fields| project.write("chart/crds/gadgets.yaml", &gadgets(&group, fields));
    ship(json!({"size": {"type": "integer"}}));
    project.up().succeeds();
    ship(json!({"weight": {"type": "integer"}}));
    project.edit("echo {}", "echo  {}").edit("crds:", &format!("{UNKNOWN_VALUES}, crds:"));
    let found = findings(&checked(&project, "up --yes").fails());
    let refusal = format!("error violated update shop CustomResourceDefinition/gadgets.{group}");
    assert_eq!(found, [&refusal, "warning pending update shop"]);
    ns.kubectl(&["delete", "crd", &format!("gadgets.{group}"), "--wait=false"]);
}

#[test]
fn a_namespace_that_an_earlier_step_may_create_does_not_wait_for_the_chart() {
    let rules = "policies: {known: {for: '*:v1/Namespace', require: \"${action != 'create'}\"}}";
    let made = unique("policy-made");
    let properties = format!("namespace: {made}, createNamespace: true, {UNKNOWN_VALUES}");
    let (_ns, project) = release(rules, &manifest("v1/ConfigMap", "name: a", ""), &properties);
    let refusal = format!("error violated create shop Namespace/{made}");
    let found = findings(&checked(&project, "preview").fails());
    assert_eq!(found, [&refusal, "warning pending create shop"]);
}

#[test]
fn validate_does_not_take_the_default_namespace_to_be_default() {
    let rules = "
        policies:
          placed: {for: '*/ConfigMap', require: \"${self.metadata.namespace != 'default'}\"}
          named: {for: '*/ConfigMap', require: \"${self.?data.home != 'default'}\"}";
    let own = "'{{ .Release.Namespace }}'";
    let maps = [
        manifest("v1/ConfigMap", &format!("name: a, namespace: {own}"), ""),
        manifest("v1/ConfigMap", "name: b, namespace: x", &format!("data: {{home: {own}}}")),
        manifest("v1/ConfigMap", "name: c, namespace: default", ""),
    ];
    let (_ns, project) = release(rules, &maps.concat(), "");
    let expected = [
        "error violated create shop ConfigMap/c",
        "warning pending create shop ConfigMap/a",
        "warning pending create shop ConfigMap/b",
    ];
    assert_eq!(findings(&checked(&project, "validate").fails()), expected);
}

#[test]
fn a_branch_on_an_unknown_value_is_judged_by_the_apply() {
    let image = "web:{{ if .Values.debug }}latest{{ else }}1{{ end }}";
    let values = "values: {debug: \"${first.stdout.contains('on')}\"}";
    let (ns, project) =
        release(PINNED, &workload("apps/v1/Deployment", "name: web", image), values);
    let pending = |action| format!("warning pending {action} shop Deployment/web");
    project.isoform("preview --policy org.yaml").succeeds().says_each([
        "it fails unless what is not known yet changes it: Pin the image.",
        "is \"web:latest\"",
    ]);
    assert_eq!(findings(&checked(&project, "up --yes").succeeds()), [pending("create")]);

    let refused = checked(project.edit("echo {}", "echo on"), "up --yes").fails();
    let refusal = "error violated update shop Deployment/web".to_owned();
    assert_eq!(findings(&refused), [refusal, pending("update")]);
    assert_eq!(container(&ns, "deployments", "web")["image"], "web:1");
}

#[test]
fn a_rollback_brings_back_no_member_or_hook_that_violates_a_rule() {
    let objects = [
        workload("apps/v1/Deployment", "name: web", "web:TAG"),
        hook("name: undo", "pre-rollback", "db:TAG"),
        hook("name: clean", "pre-delete", "db:TAG"),
        hook("name: steady", "post-delete", "db:latest"),
    ];
    let template = objects.concat().replace("TAG", "{{ .Values.tag }}");
    let (ns, project) = release(PINNED, &template, "values: {tag: latest}");
    project.up().succeeds();
    project.edit("tag: latest", "tag: pinned").up().succeeds();
    let expected = [
        "error violated same shop hook Job/clean",
        "error violated update shop Deployment/web",
        "error violated update shop pre-rollback hook Job/undo",
        "warning violated same shop hook Job/steady",
    ];
    ns.assert_no_writes(|| {
        let refused = checked(&project, "rollback --yes --to 1").fails();
        assert_eq!(findings(&refused), expected);
        assert_eq!(origins_of(&refused, "shop"), ["demo/templates/all.yaml"; 4]);
    });
}
