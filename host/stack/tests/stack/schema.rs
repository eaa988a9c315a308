use serde_json::{Value as Json, json};

use crate::support::descriptions;

fn accepts(mut document: Json) -> bool {
    document["name"] = "test".into();
    jsonschema::draft7::new(&isoform_stack::schema(&descriptions())).unwrap().is_valid(&document)
}

fn bucket(properties: Json) -> Json {
    json!({"resources": {"a": {"type": "cloud:Bucket", "properties": properties}}})
}

#[test]
fn properties_follow_their_type_or_are_expressions() {
    assert!(accepts(bucket(json!({"size": 1, "rule": {"days": "${config.days}"}}))));
    assert!(accepts(bucket("${vars.all}".into())));
    assert!(!accepts(bucket(json!({"size": "big"}))));
    assert!(!accepts(bucket(json!({"sise": 1}))));
    assert!(!accepts(bucket(json!({"rule": {"days": true}}))));
}

#[test]
fn the_file_s_own_keys_are_checked() {
    let options = json!({"dependsOn": ["b"], "timeout": "5m", "wait": "${self.ready}"});
    assert!(accepts(json!({"x-mine": 1, "resources": {
        "a": {"type": "kubernetes:v1/Pod", "forEach": ["x"], "options": options},
        "b": {"type": "./app.yaml", "when": "${config.live}"},
    }})));
    assert!(!accepts(json!({"resorces": {}})));
    let policy = |severity| json!({"for": ["cloud:*"], "require": "${true}", "severity": severity});
    assert!(accepts(json!({"policies": {"a": policy("warning")}})));
    assert!(!accepts(json!({"policies": {"a": policy("warn")}})));
    assert!(!accepts(
        json!({"resources": {"a": {"type": "cloud:Thing", "options": {"protekt": true}}}})
    ));
    assert!(!accepts(json!({"providers": {"eu": {"source": "cloud", "config": {"tokn": "x"}}}})));
}
