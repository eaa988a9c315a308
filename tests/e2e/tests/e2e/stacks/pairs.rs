//! An instance of a `forEach` depends on the instances of another that it uses, not on all.

use super::*;

/// What the second resource at `address` is recorded to depend on.
fn dependencies(second: &str, address: &str) -> Value {
    let project = Project::new();
    let part = "inputs: {text: {type: string}}\nresources: {id: {type: 'local:RandomId'}}";
    project.write("part.yaml", part);
    let first = "first: {type: 'local:RandomId', forEach: [a, b, c]}";
    project.declare(&[first, &format!("second: {{{second}}}")]).converge();
    let shown = project.isoform(&["state", "show", address, "--json"]).succeeds().json();
    let mut names = shown["resources"][0]["dependsOn"].as_array().cloned().unwrap_or_default();
    names.sort_by_key(ToString::to_string);
    names.into()
}

#[test]
fn a_use_by_key_depends_on_that_instance() {
    let only_b = json!(["first[b]"]);
    let by_name = "type: 'local:RandomId', properties: {keepers: '${first.b.hex}'}";
    assert_eq!(dependencies(by_name, "second"), only_b);
    for more in [
        "forEach: [a, b], properties: {keepers: '${first[each.key].hex}'}",
        "forEach: '${first}', properties: {keepers: '${each.value.hex}'}",
        "forEach: [a, b], options: {dependsOn: ['first[${each.key}]']}",
    ] {
        let second = format!("type: 'local:RandomId', {more}");
        assert_eq!(dependencies(&second, "second[b]"), only_b, "{more}");
    }
    let part = "type: ./part.yaml, forEach: [a, b], properties: {text: '${first[each.key].hex}'}";
    assert_eq!(dependencies(part, "second[b]/id"), only_b);
}

#[test]
fn any_other_use_depends_on_all() {
    for more in [
        "properties: {keepers: ['${first[each.key].hex}', '${size(first)}']}",
        "properties: {keepers: \"${['c'].map(key, first[key].hex)}\"}",
        "properties: {keepers: '${first[each.key].hex}'}, options: {dependsOn: [first]}",
    ] {
        let second = format!("type: 'local:RandomId', forEach: [a, b], {more}");
        let all = json!(["first[a]", "first[b]", "first[c]"]);
        assert_eq!(dependencies(&second, "second[b]"), all, "{more}");
    }
}
