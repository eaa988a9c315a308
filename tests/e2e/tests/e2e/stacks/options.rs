//! `protect`, `retainOnDelete` and `replaceOn`.

use super::*;

#[test]
fn protect_outlasts_the_declaration_and_blocks_before_any_write() {
    let ns = Namespace::new("protect");
    let project = ns.project();
    let (data, other) =
        (config_map("data", "a: one", "protect: true"), config_map("other", "", ""));
    project.stack(&stack(&[&data, &other])).up().succeeds();

    ns.assert_no_writes(|| {
        project.destroy().fails().has_line(&["data", "protect"]);
        project.isoform(&["up", "--yes", "--replace", "data"]).fails().says("protect");
        project.stack(&stack(&[&config_map("other", "a: new", "")])).up().fails().says("protect");
    });

    project.stack(&stack(&[&data])).edit("protect: true", "protect: false").up().succeeds();
    project.destroy().succeeds();
    assert!(ns.list("configmaps").is_empty());
}

#[test]
fn a_retained_object_stays_when_it_is_replaced_or_removed() {
    let ns = Namespace::new("retain");
    let project = ns.project();
    project.stack(&stack(&[&generated("data", "a: one", "retainOnDelete: true")])).up().succeeds();
    project.edit("a: one", "a: two").up().succeeds();
    assert_eq!(ns.list("configmaps").len(), 2);

    project.stack(&stack(&[&config_map("other", "", "")]));
    assert_eq!(planned(&project, &[]), ["create other", "forget data"]);
    project.up().succeeds();
    project.destroy().succeeds();
    assert_eq!(ns.list("configmaps").len(), 2);
}

#[test]
fn replace_on_replaces_only_when_what_it_lists_changes() {
    let ns = Namespace::new("replace-on");
    let project = ns.project();
    let follower = config_map("follower", "b: one", "replaceOn: [leader]");
    project.stack(&stack(&[&config_map("leader", "a: one", ""), &follower])).up().succeeds();
    let uid = ns.uid("configmaps", "follower");

    project.edit("b: one", "b: two").up().succeeds();
    assert_eq!(ns.uid("configmaps", "follower"), uid);
    project.edit("a: one", "a: two").up().succeeds().has_line(&["why:", "leader"]);
    assert_ne!(ns.uid("configmaps", "follower"), uid);
    project.assert_no_changes();
}

#[test]
fn delete_before_replace_shows_in_the_plan() {
    let ns = Namespace::new("order");
    let project = ns.project();
    let first = generated("first", "a: one", "deleteBeforeReplace: true");
    project.stack(&stack(&[&first, &generated("last", "a: one", "")])).up().succeeds();
    project.edit("a: one", "a: two");
    assert_eq!(planned(&project, &[]), ["deleteThenCreate first", "replace last"]);
    project.up().succeeds().says(": 2 replaced.");
    assert_eq!(ns.list("configmaps").len(), 2);
}

#[test]
fn an_unrecorded_guard_stops_destroy_after_a_rename_and_beside_a_mistake() {
    let ns = Namespace::new("unrecorded");
    let project = ns.project();
    project.stack(&stack(&[&config_map("kept", "a: one", "")])).up().succeeds();
    let guarded = config_map("kept", "a: one", "protect: true");
    let follower = config_map("kept", "a: '${first.data.a}'", "protect: true");
    for file in [
        stack(&[&guarded.replace("kept:", "renamed:")]),
        stack(&[&guarded, &config_map("other", "a: '${nope.x}'", "")]),
        stack(&[&follower, &config_map("first", "a: one", "")]),
        stack_with("config: {tag: {type: string}}", &[&guarded]),
    ] {
        project.stack(&file).destroy().fails().says("`protect`, which is not recorded");
    }
    assert_eq!(ns.names("configmaps"), ["kept"]);
}
