//! Reading live objects that the stack does not own.

use super::*;

const LOOKUP: &str = "
    lookups:
      shared:
        type: kubernetes:v1/ConfigMap
        properties: {metadata: {name: shared}}
    ";

#[test]
fn a_lookup_follows_the_live_object_and_never_touches_it() {
    let (ns, project) = in_namespace();
    ns.kubectl("create configmap shared --from-literal=region=north");
    let copy = config_map("copy", r#"region: "${shared.data.region}""#, "");
    project.declare_with(LOOKUP, &[&copy]).preview().succeeds().says("north");
    project.converge();

    ns.patch("configmaps", "shared", "owner", json!({"data": {"region": "south"}}));
    project.up().succeeds();
    assert_eq!(ns.data("copy")["region"], "south");
    project.destroy().succeeds();
    assert_eq!(ns.names("configmaps"), ["shared"]);
}

#[test]
fn a_missing_object_is_an_error_unless_the_lookup_is_optional() {
    let region = r#"region: "${shared == null ? 'none' : shared.data.region}""#;
    let (ns, project) = declared_with(LOOKUP, &[&config_map("copy", region, "")]);
    ns.assert_no_writes(|| project.up().fails().says("shared").says("optional"));

    project.edit("  shared:\n", "  shared:\n    optional: true\n").up().succeeds();
    assert_eq!(ns.data("copy")["region"], "none");
}

#[test]
fn a_lookup_waits_for_what_it_refers_to() {
    let (ns, project) = in_namespace();
    let lookup = LOOKUP.replace("{name: shared}", "{name: '${source.metadata.name}'}");
    let copy = config_map("copy", r#"region: "${shared.data.region}""#, "");
    project.declare_with(&lookup, &[&config_map("source", "region: north", ""), &copy]);
    project.preview().succeeds();
    project.up().succeeds();

    project.edit("north", "south").up().succeeds();
    assert_eq!(ns.data("copy")["region"], "south");
}

#[test]
fn the_data_of_a_secret_that_was_looked_up_stays_secret() {
    let copy = config_map("copy", r#"key: "${shared.data.key}""#, "");
    let (ns, project) = declared_with(&LOOKUP.replace("ConfigMap", "Secret"), &[&copy]);
    ns.kubectl("create secret generic shared --from-literal=key=planted-value");
    let encoded = ns.get("secrets", "shared")["data"]["key"].as_str().unwrap().to_owned();

    project.up().succeeds().never_says(&encoded).never_says("planted-value");
    assert_eq!(ns.data("copy")["key"], encoded);
    project.assert_not_stored(&encoded);
}

#[test]
fn a_label_is_never_read_as_a_selector() {
    let lookup = LOOKUP.replace("{name: shared}", "{labels: {tier: 'web,owner!=me'}}");
    let (_ns, project) = declared_with(&lookup, &[]);
    project.preview().says("no object can have this label `tier`").does_not_succeed();
}
