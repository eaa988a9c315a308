//! Mistakes get a clear error with the line, before any write.

use super::*;

/// Asserts that `up` refuses the stack and writes not even the sound resource beside these.
#[track_caller]
fn refused(ns: &Namespace, project: &Project, resources: &[&str], words: &[&str]) {
    let sound = config_map("sound", "", "");
    project.declare(&[resources, &[&sound]].concat());
    ns.assert_no_writes(|| project.up().exits(2).has_line(&["-->", ".yaml:"]).says_each(words));
}

#[test]
fn a_component_that_includes_itself() {
    let (ns, project) = in_namespace();
    project.write("a.yaml", "resources:\n  b: {type: ./b.yaml}");
    project.write("b.yaml", "resources:\n  a: {type: ./a.yaml}");
    refused(&ns, &project, &["a: {type: ./a.yaml}"], &["itself", "b.yaml:2"]);
}

#[test]
fn a_for_each_over_a_secret_or_with_duplicate_keys() {
    let (ns, mut project) = in_namespace();
    project.env("WORD", "planted-word");
    let each = |over| format!("each1: {{type: 'kubernetes:v1/ConfigMap', forEach: {over}}}");
    refused(&ns, &project, &[&each("['${env.WORD}']")], &["secret", "Isoform.yaml:3"]);
    project.up().exits(2).never_says("planted");
    refused(&ns, &project, &[&each("[eu, us, eu]")], &["`eu`", "Isoform.yaml:3"]);
}

#[test]
fn two_resources_with_one_moved_from() {
    let (ns, project) = deployed(&[&generated("old", "", "")]);
    let [left, right] = ["left", "right"].map(|name| generated(name, "", "movedFrom: old"));
    refused(&ns, &project, &[&left, &right], &["left", "right", "`old`"]);
    let validate = project.isoform("validate").exits(2).says("both claim to have been `old`");
    validate.has_line(&["-->", "Isoform.yaml:"]).has_line(&["|", "movedFrom: old"]);
}

#[test]
fn a_selector_that_matches_nothing() {
    let (ns, project) = declared(&[&config_map("settings", "", "")]);
    for flag in ["--target", "--exclude", "--replace"] {
        let up = || project.isoform(&["up", "--yes", flag, "setings"]);
        ns.assert_no_writes(|| up().exits(2).says("setings").says("`settings`"));
    }
}

#[test]
fn an_import_that_would_replace_its_object() {
    let ns = Namespace::new("import-replace");
    ns.kubectl("create deployment api --image=shop/api:v1");
    // A Deployment's selector cannot change in place.
    let api = deployment("api", "image: shop/api:v1", &format!("import: {}/api", ns.name()));
    let api = api.replace("app: api", "app: other");
    refused(&ns, &ns.project(), &[&api], &["import", "replace"]);
}
