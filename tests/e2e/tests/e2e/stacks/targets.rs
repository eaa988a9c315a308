//! `--target`, `--exclude` and `--replace`.

use super::*;

fn three() -> Setup {
    deployed(&[&["left", "right", "spare"].map(|name| config_map(name, "a: one", "")).concat()])
}

#[test]
fn what_is_outside_the_selection_is_neither_changed_nor_deleted() {
    let (ns, project) = three();
    project.declare(&[&config_map("left", "a: two", ""), &config_map("right", "a: two", "")]);
    let values = || ["left", "right", "spare"].map(|name| a_of(&ns, name));

    project.isoform("up --yes --target left").succeeds();
    assert_eq!(values(), ["two", "one", "one"]);
    project.isoform("up --yes --exclude spare").succeeds();
    assert_eq!(values(), ["two", "two", "one"]);
    project.up().succeeds();
    assert_eq!(ns.names("configmaps"), ["left", "right"]);
}

#[test]
fn replace_makes_a_new_object_of_only_what_it_names() {
    let (ns, project) = three();
    let uids = || ["left", "right"].map(|name| ns.uid("configmaps", name));
    let before = uids();
    project.isoform("up --yes --replace left").succeeds();
    assert!(uids()[0] != before[0] && uids()[1] == before[1]);
    project.assert_no_changes();
}

#[test]
fn a_targeted_destroy_does_not_pull_the_ground_from_under_a_dependent() {
    let user = config_map("user", "a: '${base.data.a}'", "");
    let (ns, project) = deployed(&[&config_map("base", "a: one", ""), &user]);
    let refused = || project.isoform("destroy --yes --target base").says("user");
    ns.assert_no_writes(|| refused().does_not_succeed());
    project.isoform("destroy --yes --target user").succeeds();
    assert_eq!(ns.names("configmaps"), ["base"]);
}

#[test]
fn a_targeted_destroy_only_forgets_an_object_that_another_record_holds() {
    let (ns, project) = deployed(&[&config_map("old", "a: one", "")]);
    project.edit("  old:", "  new:").isoform("up --yes --target new").succeeds();
    let output = project.isoform("destroy --yes --target old").succeeds();
    output.says("`new` manages its object too").never_says("delete");
    assert_eq!(ns.names("configmaps"), ["old"]);
    project.assert_no_changes();
}
