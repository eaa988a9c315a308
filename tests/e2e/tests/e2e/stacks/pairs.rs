//! An instance of a `forEach` depends on the instances of another that it uses, not on all.

use super::*;

/// What the second resource at `address` is recorded to depend on.
fn dependencies(second: &str, address: &str) -> serde_json::Value {
    let project = Project::new();
    let part = "inputs: {text: {type: string}}\nresources: {id: {type: 'local:RandomId'}}";
    project.write("part.yaml", part);
    let first = "first: {type: 'local:RandomId', forEach: [a, b, c]}";
    project.stack(&stack(&[first, &format!("second: {{{second}}}")])).up().succeeds();
    project.assert_no_changes();
    let shown = project.isoform(&["state", "show", address, "--json"]).succeeds().json();
    let mut names = shown["resources"][0]["dependsOn"].as_array().cloned().unwrap_or_default();
    names.sort_by_key(ToString::to_string);
    names.into()
}

#[test]
fn a_use_by_key_depends_on_that_instance() {
    let id = "type: 'local:RandomId'";
    for (second, address) in [
        (format!("{id}, properties: {{keepers: '${{first.b.hex}}'}}"), "second"),
        (
            format!("{id}, forEach: [a, b], properties: {{keepers: '${{first[each.key].hex}}'}}"),
            "second[b]",
        ),
        (
            format!("{id}, forEach: '${{first}}', properties: {{keepers: '${{each.value.hex}}'}}"),
            "second[b]",
        ),
        (
            format!("{id}, forEach: [a, b], options: {{dependsOn: ['first[${{each.key}}]']}}"),
            "second[b]",
        ),
        (
            "type: ./part.yaml, forEach: [a, b], properties: {text: '${first[each.key].hex}'}"
                .into(),
            "second[b]/id",
        ),
    ] {
        assert_eq!(dependencies(&second, address), serde_json::json!(["first[b]"]), "{second}");
    }
}

#[test]
fn any_other_use_depends_on_all() {
    for more in [
        "properties: {keepers: ['${first[each.key].hex}', '${size(first)}']}",
        "properties: {keepers: \"${['c'].map(key, first[key].hex)}\"}",
        "properties: {keepers: '${first[each.key].hex}'}, options: {dependsOn: [first]}",
    ] {
        let second = format!("type: 'local:RandomId', forEach: [a, b], {more}");
        let all = serde_json::json!(["first[a]", "first[b]", "first[c]"]);
        assert_eq!(dependencies(&second, "second[b]"), all, "{more}");
    }
}
