//! `history` and `state`.

use isoform_e2e::{Cluster, Namespace, Output};
use serde_json::json;

use super::{Backend, Site};

fn deployed() -> Site {
    let site = Site::new(Backend::Local);
    site.declare(&[("base", ""), ("guarded", "protect: true"), ("user", "dependsOn: [base]")]);
    site.project.up().succeeds();
    site
}

fn state(site: &Site, args: &[&str]) -> Output {
    site.project.isoform(&[&["state"], args].concat())
}

#[test]
fn ls_and_show_tell_what_is_recorded() {
    let site = deployed();
    state(&site, &["ls"]).succeeds().has_line(&["base", "kubernetes:v1/ConfigMap", "ready"]);
    state(&site, &["ls", "user"]).succeeds().never_says("base");
    state(&site, &["show", "user"]).succeeds().has_line(&["dependsOn", "base"]).says("live");
    let shown = state(&site, &["show", "guarded", "--json"]).succeeds().json();
    assert_eq!(shown["resources"][0]["protect"], true);
    state(&site, &["show", "bsae"]).exits(2).says("did you mean `base`?");
}

#[test]
fn mv_renames_without_touching_the_cluster() {
    let site = deployed();
    state(&site, &["mv", "base", "user"]).fails().says("already has `user`");
    state(&site, &["mv", "base", "user/inner"]).fails().says("already has `user`");
    state(&site, &["mv", "base", "a["]).exits(2).says("not an address");
    site.ns.assert_no_writes(|| {
        state(&site, &["mv", "base", "ground"]).succeeds();
        site.project.edit("  base:", "  ground:").edit("[base]", "[ground]");
        site.project.up().succeeds();
    });
    assert_eq!(site.statuses(), ["ground ready", "guarded ready", "user ready"]);
}

#[test]
fn rm_forgets_and_a_restore_remembers() {
    let site = deployed();
    state(&site, &["rm", "base"]).fails().says("`user` depends on `base`");
    state(&site, &["rm", "guarded"]).fails().says("`guarded` is protected");
    state(&site, &["rm", "user", "nothing"]).exits(2);
    assert_eq!(site.resources().len(), 3);
    site.ns.assert_no_writes(|| state(&site, &["rm", "base", "guarded", "--force"]).succeeds());
    assert_eq!(site.statuses(), ["user ready"]);

    site.project.isoform(&["history"]).succeeds().has_line(&[
        "2",
        "state rm",
        "forgot 2 resources",
    ]);
    site.project.isoform(&["history", "--restore", "9"]).exits(2).says("no revision 9");
    site.project.isoform(&["history", "--restore", "1"]).succeeds();
    site.project.assert_no_changes();
    site.project.isoform(&["history", "--restore", "2"]).exits(2).says("guarded").says("--yes");
}

#[test]
fn rm_forgets_what_was_on_a_cluster() {
    let mut site = Site::new(Backend::Local);
    site.declare(&[("settings", "")]);
    site.project.up().succeeds();
    let id = site.resources()[0]["cluster"].as_str().unwrap().to_owned();
    let other = Namespace::on(Cluster::second().unwrap(), "state");
    site.project.env("KUBECONFIG", other.kubeconfig());
    site.project.up().fails().says("another cluster");

    state(&site, &["rm", "--cluster", "unknown"]).exits(2).says(&id);
    state(&site, &["rm", "--cluster", &id]).succeeds().says("Forgot 1 resource");
    site.project.up().succeeds();
    assert_eq!([site.ns.names("configmaps"), other.names("configmaps")], [["settings"]; 2]);
}

#[test]
fn an_export_is_imported_only_if_it_is_valid_and_this_stacks() {
    let site = deployed();
    let import = |document: &str| {
        site.project.command(&["state", "import", "-", "--yes"]).stdin(document).run()
    };
    let exported = state(&site, &["export"]).succeeds();
    let changed = |pointer: &str, value| {
        let mut document = exported.json();
        *document.pointer_mut(pointer).unwrap() = value;
        document.to_string()
    };
    import("{}").fails().says("not what `isoform state export` writes");
    import(&changed("/isoformState", json!(3))).fails().says("newer version");
    import(&changed("/state/providers", json!({}))).fails().says("is not recorded");
    import(&changed("/state/lineage/id", json!("other"))).fails().says("another stack");

    state(&site, &["export", "--out", "copy.json"]).succeeds();
    std::fs::remove_dir_all(site.project.dir().join(".isoform")).unwrap();
    state(&site, &["import", "copy.json"]).succeeds().says("3 resources");
    site.project.assert_no_changes();
}
