//! `protect`, `retainOnDelete` and `replaceOn`.

use super::*;

#[test]
fn protect_outlasts_the_declaration_and_blocks_before_any_write() {
    let (data, other) =
        (config_map("data", "a: one", "protect: true"), config_map("other", "", ""));
    let (ns, project) = deployed(&[&data, &other]);

    ns.assert_no_writes(|| {
        project.destroy().fails().has_line(&["data", "protect"]);
        project.isoform("up --yes --replace data").fails().says("protect");
        project.declare(&[&config_map("other", "a: new", "")]).up().fails().says("protect");
    });

    project.declare(&[&data]).edit("protect: true", "protect: false").up().succeeds();
    assert_destroy_removes(&ns, &project, "configmaps");
}

#[test]
fn a_retained_object_stays_when_it_is_replaced_or_removed() {
    let (ns, project) = deployed(&[&generated("data", "a: one", "retainOnDelete: true")]);
    project.edit("a: one", "a: two").up().succeeds();
    assert_eq!(ns.list("configmaps").len(), 2);

    project.declare(&[&config_map("other", "", "")]);
    assert_eq!(planned(&project), ["create other", "forget data"]);
    project.up().succeeds();
    project.destroy().succeeds();
    assert_eq!(ns.list("configmaps").len(), 2);
}

#[test]
fn replace_on_replaces_only_when_what_it_lists_changes() {
    let follower = config_map("follower", "b: one", "replaceOn: [leader]");
    let (ns, project) = deployed(&[&config_map("leader", "a: one", ""), &follower]);
    let uid = ns.uid("configmaps", "follower");

    project.edit("b: one", "b: two").up().succeeds();
    assert_eq!(ns.uid("configmaps", "follower"), uid);
    project.edit("a: one", "a: two").converge().has_line(&["why:", "leader"]);
    assert_ne!(ns.uid("configmaps", "follower"), uid);
}

#[test]
fn delete_before_replace_shows_in_the_plan() {
    let first = generated("first", "a: one", "deleteBeforeReplace: true");
    let (ns, project) = deployed(&[&first, &generated("last", "a: one", "")]);
    project.edit("a: one", "a: two");
    assert_eq!(planned(&project), ["deleteThenCreate first", "replace last"]);
    project.up().succeeds().says(": 2 replaced.");
    assert_eq!(ns.list("configmaps").len(), 2);
}

#[test]
fn an_unrecorded_guard_stops_destroy_after_a_rename_and_beside_a_mistake() {
    let (ns, project) = deployed(&[&config_map("kept", "a: one", "")]);
    let guarded = config_map("kept", "a: one", "protect: true");
    let follower = config_map("kept", "a: '${first.data.a}'", "protect: true");
    let refused =
        |project: &Project| project.destroy().fails().says("`protect`, which is not recorded");
    refused(project.declare(&[&guarded.replace("kept:", "renamed:")]));
    refused(project.declare(&[&guarded, &config_map("other", "a: '${nope.x}'", "")]));
    refused(project.declare(&[&follower, &config_map("first", "a: one", "")]));
    refused(project.declare_with("config: {tag: {type: string}}", &[&guarded]));
    assert_eq!(ns.names("configmaps"), ["kept"]);
}

#[test]
fn a_preview_does_not_say_that_a_retained_object_is_deleted() {
    let project = Project::new();
    project
        .declare(&["job: {type: local:Command, properties: {create: echo a, delete: touch gone},
        options: {retainOnDelete: true, deleteBeforeReplace: true}}"]);
    project.up().succeeds();
    let replaced = project.isoform("up --yes --replace job").succeeds();
    replaced.says("leaves the old object in place").never_says("is deleted");
    assert!(!project.has("gone"));
}
