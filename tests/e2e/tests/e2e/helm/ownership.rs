//! Whose a release is, and whose its objects are.

use isoform_e2e::{tool, tools};

use super::*;

#[test]
fn a_release_passes_to_another_stack_only_by_name() {
    let Some(program) = tool(&tools::HELM) else { return };
    let ns = Namespace::new("helm-whose");
    let [first, second] = [project(&ns), project(&ns)];
    helm(&first, &program, &["install", "app", "./chart", "--set=color=red"]);
    append(&first, "    options: {import: app}");
    first.up().succeeds();
    // The mark outlasts the revisions that Helm writes.
    helm(&first, &program, &["upgrade", "app", "./chart", "--set=color=red"]);
    first.assert_no_changes();

    ns.assert_no_writes(|| second.up().fails().says("belongs to another stack"));
    append(&second, "    options: {import: app}");
    ns.assert_no_writes(|| second.up().fails().says("--take-over"));
    second.isoform(&["up", "--yes", "--take-over=app"]).succeeds();
    helm(&second, &program, &["rollback", "app", "1"]);
    second.assert_no_changes();

    first.edit("red", "blue");
    ns.assert_no_writes(|| first.up().fails().says("now belongs to another stack"));
    ns.assert_no_writes(|| first.destroy().succeeds().says("is left in place"));
    second.edit("red", "green").up().succeeds();
    assert_eq!(color(&ns), "green");
    second.destroy().succeeds();
    assert!(statuses(&ns).is_empty());
}

#[test]
fn an_import_prints_and_stores_no_credential() {
    let Some(program) = tool(&tools::HELM) else { return };
    let ns = Namespace::new("helm-credential");
    let project = project(&ns);
    let values = "--set=color=amqp://shop:marker-41d0@queue,token=marker-93aa,size=large";
    helm(&project, &program, &["install", "app", "./chart", values]);
    project.stack("name: demo");
    let printed = project.isoform(&["import", "helm:Release", "app", "app"]).succeeds();
    printed.says("size: large").says("${config.app_color}").never_says("marker-");
    assert!(project.files_with("marker-").is_empty());
}
