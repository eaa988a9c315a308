//! Policies hold in a rollback too.

use super::*;

const RULES: &str = r#"
    policies:
      no-drafts: {for: "kubernetes:v1/ConfigMap", require: "${self.data.text != 'draft'}"}
      no-deletes: {require: "${action != 'delete'}"}
"#;

fn note(name: &str, text: &str) -> String {
    config_map(name, &format!("text: {text}"), "")
}

#[test]
fn the_policies_of_the_last_up_stop_a_change_but_not_what_stays() {
    let (ns, project) = deployed(&[&note("a", "draft"), &note("b", "one"), &note("c", "draft")]);
    project.declare_with(RULES, &[&note("a", "final"), &note("b", "two"), &note("c", "draft")]);
    project.isoform("up --yes --exclude c").succeeds();

    let org =
        project.write("org.yaml", "policies: {shut: {require: \"${stack.project != 'shop'}\"}}");
    ns.assert_no_writes(|| {
        roll_back(&project, "").fails().has_line(&["error: a", "`no-drafts`"]);
        roll_back(&project, &format!("--target b --policy {}", org.display()))
            .fails()
            .says("`shut`")
    });
    roll_back(&project, "--exclude a").succeeds().has_line(&["warning: c", "`no-drafts`"]);
    assert_eq!(ns.data("b")["text"], "one");

    // With a stack file, its policies count; and neither rollback replaces the stored ones.
    project.stack("name: shop").isoform("rollback --yes --to 1").succeeds();
    assert_eq!(ns.data("a")["text"], "draft");
    elsewhere(&project, "destroy --yes").run().fails().says("`no-deletes`");
}

#[test]
fn a_failed_up_is_undone_as_far_as_policies_allow() {
    let (ns, project) = deployed(&[&note("a", "one")]);
    let failing = resource_with("last", "local:Command", "create: 'false'", "dependsOn: [a, new]");
    project.declare(&[&note("a", "two"), &note("new", "one"), &failing]).write("org.yaml", RULES);
    let output = project.isoform("up --yes --rollback-on-failure --policy org.yaml").fails();
    output.has_line(&["new", "not rolled back in full", "`no-deletes`"]);
    assert_eq!([&ns.data("a")["text"], &ns.data("new")["text"]], ["one", "one"]);
}

#[test]
fn a_rollback_that_may_not_delete_is_told_how_to_go_on() {
    let (ns, project) = deployed(&[&note("a", "one")]);
    project.declare_with(RULES, &[&note("a", "two"), &note("new", "one")]).up().succeeds();
    project.destroy().fails().never_says("--no-delete");
    roll_back(&project, "").fails().says("pass `--no-delete`");
    roll_back(&project, "--no-delete").succeeds();
    assert_eq!([&ns.data("a")["text"], &ns.data("new")["text"]], ["one", "one"]);
}
