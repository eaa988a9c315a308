//! `history` and `state`.

use super::*;

fn deployed() -> Site {
    Site::deployed(&[("base", ""), ("guarded", "protect: true"), ("user", "dependsOn: [base]")])
}

#[test]
fn ls_and_show_tell_what_is_recorded() {
    let site = deployed();
    site.isoform("state ls").succeeds().has_line(&["base", "kubernetes:v1/ConfigMap", "ready"]);
    site.isoform("state ls user").succeeds().never_says("base");
    site.isoform("state show user").succeeds().has_line(&["dependsOn", "base"]).says("live");
    let shown = site.isoform("state show guarded --json").succeeds().json();
    assert_eq!(shown["resources"][0]["protect"], true);
    site.isoform("state show bsae").exits(2).says("did you mean `base`?");
}

#[test]
fn show_tells_what_was_declared_beside_what_has_drifted() {
    let project = Project::new();
    let note = resource("note", "local:File", "path: note.txt, content: Draft");
    project.declare(&[&note]).up().succeeds();
    let shown =
        || project.isoform("state show note --json").succeeds().json()["resources"][0].take();
    assert!(shown()["declared"].is_null());
    project.write("note.txt", "Edited");
    project.isoform("refresh --yes").succeeds();
    assert_eq!(shown()["declared"]["content"], "Draft");
    assert_ne!(shown()["inputs"]["content"], "Draft");
}

#[test]
fn mv_renames_without_touching_the_cluster() {
    let site = deployed();
    site.isoform("state mv base user").fails().says("already has `user`");
    site.isoform("state mv base user/inner").fails().says("already has `user`");
    site.isoform("state mv base a[").exits(2).says("not an address");
    site.ns.assert_no_writes(|| {
        site.isoform("state mv base ground").succeeds();
        site.project.edit("  base:", "  ground:").edit("[base]", "[ground]");
        site.project.up().succeeds();
    });
    assert_eq!(site.statuses(), ["ground ready", "guarded ready", "user ready"]);
}

#[test]
fn rm_forgets_and_a_restore_remembers() {
    let site = deployed();
    site.isoform("state rm base").fails().says("`user` depends on `base`");
    site.isoform("state rm guarded").fails().says("`guarded` is protected");
    site.isoform("state rm user nothing").exits(2);
    assert_eq!(site.resources().len(), 3);
    site.ns.assert_no_writes(|| site.isoform("state rm base guarded --force").succeeds());
    assert_eq!(site.statuses(), ["user ready"]);

    site.isoform("history").succeeds().has_line(&["2", "state rm", "forgot 2 resources"]);
    site.isoform("history --restore 9").exits(2).says("no revision 9");
    site.isoform("history --restore 1").succeeds();
    site.project.assert_no_changes();
    site.isoform("history --restore 2").exits(2).says("guarded").says("--yes");
}

#[test]
fn rm_forgets_what_was_on_a_cluster() {
    let mut site = Site::deployed(&[("settings", "")]);
    let id = site.resources()[0]["cluster"].as_str().unwrap().to_owned();
    let other = Namespace::on(Cluster::second().unwrap(), "state");
    site.project.env("KUBECONFIG", other.kubeconfig());
    site.project.up().fails().says("another cluster");

    site.isoform("state rm --cluster unknown").exits(2).says(&id);
    site.isoform(&format!("state rm --cluster {id}")).succeeds().says("Forgot 1 resource");
    site.project.up().succeeds();
    assert_eq!([site.ns.names("configmaps"), other.names("configmaps")], [["settings"]; 2]);
}

#[test]
fn an_export_is_imported_only_if_it_is_valid_and_this_stacks() {
    let site = deployed();
    let import =
        |document: &str| site.project.command("state import - --yes").stdin(document).run();
    let exported = site.isoform("state export").succeeds();
    let changed = |pointer, value: Value| changed(exported.json(), pointer, value).to_string();
    import("{}").fails().says("not what `isoform state export` writes");
    import(&changed("/isoformState", json!(5))).fails().says("newer version");
    import(&changed("/state/providers", json!({}))).fails().says("is not recorded");
    import(&changed("/state/lineage/id", json!("other"))).fails().says("another stack");

    site.isoform("state export --out copy.json").succeeds();
    site.project.remove(".isoform");
    site.isoform("state import copy.json").succeeds().says("3 resources");
    site.project.assert_no_changes();
}
