//! Objects that do not quite fit their kind's schema, and charts that change a schema.

use super::*;

#[test]
fn a_field_that_was_left_out_is_sent_once_the_schema_has_it() {
    let ((ns, project), group) = (with_chart(), unique("unstored") + ".example.com");
    let kind = format!("gadgets.{group}");
    ns.apply(&gadgets(&group, json!({"size": {"type": "integer"}})));
    ns.kubectl(&["wait", "--for=condition=Established", "crd", &kind]);
    let spec = "spec: {size: 1, shared: false}";
    let gadget = manifest(&format!("{group}/v1/Gadget"), "name: one", spec);
    project.template("gadget.yaml", &gadget).converge().says("spec.shared: unknown field");

    ns.apply(&gadgets(&group, json!({"size": {"type": "integer"}, "shared": {"type": "boolean"}})));
    eventually("the new schema", || project.preview().succeeds().has("+ spec.shared: false"));
    project.converge();
    assert_eq!(ns.kubectl(&["get", &kind, "one", "-o=json"]).json()["spec"]["shared"], false);
    ns.kubectl(&["delete", "crd", &kind, "--wait=false"]);
}

#[test]
fn a_definition_shows_what_its_upgrade_removes() {
    let ((ns, project), group) = (with_chart(), unique("crds") + ".example.com");
    let ship = |fields| project.write("chart/crds/gadgets.yaml", &gadgets(&group, fields));
    ship(json!({"size": {"type": "integer"}, "weight": {"type": "integer"}}));
    project.edit("chart: ./chart", "chart: ./chart, crds: upgrade");
    project.up().succeeds().says("create CustomResourceDefinition/gadgets");
    project.edit("red", "blue").preview().succeeds().never_says("CustomResourceDefinition");

    ship(json!({"size": {"type": "integer"}}));
    project.up().succeeds().says("update CustomResourceDefinition/gadgets").says("weight");
    ns.kubectl(&["delete", "crd", &format!("gadgets.{group}"), "--wait=false"]);
}

#[test]
fn string_data_that_is_no_text_is_refused_as_by_helm() {
    let (ns, project) = with_chart();
    for metadata in ["{name: login}", "{name: login, annotations: {helm.sh/hook: post-install}}"] {
        let secret = "apiVersion: v1\nkind: Secret\nstringData: {pin: 0123}\nmetadata: ";
        project.template("login.yaml", &format!("{secret}{metadata}"));
        ns.assert_no_writes(|| project.up().fails().says("stringData.pin must be a string"));
    }
}
