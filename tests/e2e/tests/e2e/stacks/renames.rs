//! A rename never destroys the object, and never leaves two records of it.

use super::*;

fn assert_only_the_state_changes(ns: &Namespace, project: &Project, steps: &[&str]) {
    ns.assert_no_writes(|| project.up().succeeds().says("rename"));
    assert_eq!(planned(project), steps);
    project.assert_no_changes();
}

#[test]
fn moved_from_keeps_a_generated_name() {
    let (ns, project) = deployed(&[&generated("old", "a: one", "")]);
    project.declare(&[&generated("new", "a: one", "movedFrom: old")]);
    assert_only_the_state_changes(&ns, &project, &["same new"]);
    assert_destroy_removes(&ns, &project, "configmaps");
}

#[test]
fn an_object_with_a_fixed_name_moves_into_a_component_by_itself() {
    let data = config_map("data", "a: one", "");
    let (ns, project) = deployed(&[&data]);
    let uid = ns.uid("configmaps", "data");

    write_part(&project, &data);
    project.declare(&["part: {type: ./part.yaml}"]).up().succeeds();
    assert_eq!(planned(&project), ["same part/data"]);
    assert_eq!(ns.uid("configmaps", "data"), uid);
}

#[test]
fn renaming_a_component_or_a_for_each_takes_along_what_is_in_it() {
    let (ns, project) = in_namespace();
    write_part(&project, &generated("data", "a: one", ""));
    project.declare(&["old: {type: ./part.yaml, forEach: [eu, us]}"]).up().succeeds();
    project.declare(&["new: {type: ./part.yaml, forEach: [eu, us], options: {movedFrom: old}}"]);
    assert_only_the_state_changes(&ns, &project, &["same new[eu]/data", "same new[us]/data"]);
}

#[test]
fn a_renamed_password_or_command_stops_the_run_until_it_is_declared_as_moved() {
    for declaration in [
        "type: 'local:Password'",
        "type: 'local:Command', properties: {create: echo made >>log, delete: rm log}",
    ] {
        let project = Project::new();
        project.declare(&[&format!("old: {{{declaration}}}")]).up().succeeds();
        project.edit("old:", "new:").up().fails().says("movedFrom: old");
        project.edit("new: {", "new: {options: {movedFrom: old}, ").up().succeeds();
        assert_eq!(planned(&project), ["same new"]);
    }
}

#[test]
fn a_renamed_project_does_not_start_from_nothing() {
    for backend in ["local", "../shared-state"] {
        let mut project = Project::new();
        project.env("ISOFORM_BACKEND", backend);
        let order = "order: {type: 'local:Command', properties: {create: echo one >>orders}}";
        project.declare(&[order]).up().succeeds();
        project.edit("name: shop", "name: store");
        for args in ["up --yes", "destroy --yes", "stack select dev --create"] {
            project.isoform(args).fails().says("the project was called `shop`");
        }

        project.isoform("stack init dev").succeeds();
        let export = project.isoform("state export --project shop").succeeds().stdout;
        project.command("state import -").stdin(export).run().succeeds();
        project.up().succeeds();
        assert_eq!(project.read("orders"), "one\n");
    }
}
