//! Reading live objects that the stack does not own.

use isoform_e2e::Namespace;
use serde_json::json;

use super::fixtures::*;

const LOOKUP: &str = "
    lookups:
      shared:
        type: kubernetes:v1/ConfigMap
        properties: {metadata: {name: shared}}
    ";

#[test]
fn a_lookup_follows_the_live_object_and_never_touches_it() {
    let ns = Namespace::new("lookup");
    ns.kubectl(&["create", "configmap", "shared", "--from-literal=region=north"]);
    let project = ns.project();
    let copy = config_map("copy", r#"region: "${shared.data.region}""#, "");
    project.stack(&stack_with(LOOKUP, &[&copy])).preview().succeeds().says("north");
    project.up().succeeds();
    project.assert_no_changes();

    ns.patch("configmaps", "shared", "owner", &json!({"data": {"region": "south"}}));
    project.up().succeeds();
    assert_eq!(ns.get("configmaps", "copy")["data"]["region"], "south");
    project.destroy().succeeds();
    assert_eq!(ns.names("configmaps"), ["shared"]);
}

#[test]
fn a_missing_object_is_an_error_unless_the_lookup_is_optional() {
    let ns = Namespace::new("optional");
    let project = ns.project();
    let copy =
        config_map("copy", r#"region: "${shared == null ? 'none' : shared.data.region}""#, "");
    project.stack(&stack_with(LOOKUP, &[&copy]));
    ns.assert_no_writes(|| project.up().fails().says("shared").says("optional"));

    project.edit("  shared:\n", "  shared:\n    optional: true\n").up().succeeds();
    assert_eq!(ns.get("configmaps", "copy")["data"]["region"], "none");
}

#[test]
fn a_lookup_waits_for_what_it_refers_to() {
    let ns = Namespace::new("deferred");
    let project = ns.project();
    let lookup = LOOKUP.replace("{name: shared}", "{name: '${source.metadata.name}'}");
    let copy = config_map("copy", r#"region: "${shared.data.region}""#, "");
    project.stack(&stack_with(&lookup, &[&config_map("source", "region: north", ""), &copy]));
    project.preview().succeeds();
    project.up().succeeds();

    project.edit("north", "south").up().succeeds();
    assert_eq!(ns.get("configmaps", "copy")["data"]["region"], "south");
}

#[test]
fn the_data_of_a_secret_that_was_looked_up_stays_secret() {
    let ns = Namespace::new("secret");
    ns.kubectl(&["create", "secret", "generic", "shared", "--from-literal=key=planted-value"]);
    let encoded = ns.get("secrets", "shared")["data"]["key"].as_str().unwrap().to_owned();
    let project = ns.project();
    let copy = config_map("copy", r#"key: "${shared.data.key}""#, "");
    project.stack(&stack_with(&LOOKUP.replace("ConfigMap", "Secret"), &[&copy]));

    project.up().succeeds().never_says(&encoded).never_says("planted-value");
    assert_eq!(ns.get("configmaps", "copy")["data"]["key"], encoded);
    assert!(project.files_with(&encoded).is_empty());
}

#[test]
fn a_label_is_never_read_as_a_selector() {
    let ns = Namespace::new("selector");
    let project = ns.project();
    let lookup = LOOKUP.replace("{name: shared}", "{labels: {tier: 'web,owner!=me'}}");
    project.stack(&stack_with(&lookup, &[]));
    assert!(!project.preview().says("no object can have this label `tier`").status.success());
}
