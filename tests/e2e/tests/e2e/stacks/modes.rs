//! `--no-delete` and `--only-create`.

use super::*;

/// A stack that is up, and then edited so that it needs one step of each sort.
fn edited() -> Setup {
    let changed = config_map("changed", "a: one", "");
    let replaced = generated("replaced", "a: one", "");
    let (ns, project) = deployed(&[&changed, &replaced, &config_map("removed", "", "")]);
    project.declare(&[&changed, &replaced, &config_map("added", "", "")]).edit("a: one", "a: two");
    (ns, project)
}

fn assert_a_plain_up_does_the_rest(ns: &Namespace, project: &Project) {
    project.assert_changes();
    project.converge();
    let names = ns.names("configmaps");
    assert_eq!(names[..2], ["added", "changed"]);
    assert_eq!(names.len(), 3);
    assert_eq!([a_of(ns, "changed"), a_of(ns, &names[2])], ["two"; 2]);
}

#[test]
fn no_delete_keeps_removed_and_replaced_objects_and_remembers_them() {
    let (ns, project) = edited();
    let up = || project.isoform("up --yes --no-delete").succeeds().says("Withheld");
    let writes = ns.writes(|| up().has_line(&["delete removed"]).has_line(&["delete replaced"]));
    assert!(writes.iter().all(|write| write.verb != "delete"), "{writes:?}");
    assert_eq!((ns.list("configmaps").len(), a_of(&ns, "changed")), (5, "two".into()));

    ns.assert_no_writes(up);
    let left = ["delete removed", "delete replaced", "same added", "same changed", "same replaced"];
    assert_eq!(planned(&project), left);
    assert_a_plain_up_does_the_rest(&ns, &project);
}

#[test]
fn only_create_withholds_updates_too() {
    let (ns, project) = edited();
    let up = project.isoform("up --yes --only-create").succeeds();
    up.says("Withheld").has_line(&["update changed"]).has_line(&["delete removed"]);
    assert_eq!(a_of(&ns, "changed"), "one");
    assert!(["added", "removed"].iter().all(|name| ns.has("configmaps", name)));
    assert_a_plain_up_does_the_rest(&ns, &project);
}

#[test]
fn no_delete_withholds_a_replacement_that_must_delete_first() {
    let (ns, project) = deployed(&[&config_map("fixed", "a: one", "")]);
    let flags = ["up", "--yes", "--no-delete", "--replace", "fixed"];
    ns.assert_no_writes(|| project.isoform(&flags).succeeds().says("Withheld"));
}
