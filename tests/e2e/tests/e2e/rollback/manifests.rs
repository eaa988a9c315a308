//! `kubernetes:Manifests` returns to its members on record.

use super::*;
use crate::fixtures::container;

fn objects(mode: &str) -> String {
    let spec = workload_spec("web", "name: web, image: shop/web");
    manifest(
        "v1/Secret",
        "name: login",
        &format!("stringData: {{password: marker-{mode}-51c0ffee}}"),
    ) + &manifest("v1/ConfigMap", &format!("name: {mode}"), "data: {}")
        + &manifest("apps/v1/Deployment", "name: web", &format!("spec: {{{spec}}}"))
}

#[test]
fn members_return_whatever_the_files_say() {
    let app =
        resource("app", "kubernetes:Manifests", "files: [k8s], images: {shop/web: 'shop/web:1'}");
    let (ns, project) = declared(&[&app]);
    project.write("k8s/all.yaml", &objects("old"));
    project.up().succeeds();
    let login = ns.get("secrets", "login")["data"].take();
    project.write("k8s/all.yaml", &objects("new"));
    project.edit("web:1", "web:2").up().succeeds();

    project.isoform("rollback --yes").succeeds().never_says("51c0ffee");
    assert_eq!(
        (ns.names("configmaps"), ns.get("secrets", "login")["data"].take()),
        (vec!["old".into()], login)
    );
    assert_eq!(container(&ns, "deployments", "web")["image"], "shop/web:1");
    ns.assert_no_writes(|| roll_back(&project, "--to 1").succeeds());
    project.write("k8s/all.yaml", &objects("old"));
    project.edit("web:2", "web:1").assert_no_changes();
}

#[test]
fn an_image_and_a_restart_follow_what_is_made_anew() {
    let properties = "files: [k8s], images: {shop/web: 'shop/web:${build.metadata.uid}'}";
    let app = resource_with("app", "kubernetes:Manifests", properties, "restartOn: [build]");
    let (ns, project) = declared(&[&app, &config_map("build", "a: b", "")]);
    project.write("k8s/all.yaml", &objects("old"));
    project.up().succeeds();
    project.destroy().succeeds();

    roll_back(&project, "--to 1").succeeds();
    let image = format!("shop/web:{}", ns.uid("configmaps", "build"));
    assert_eq!(container(&ns, "deployments", "web")["image"], image);
    project.assert_no_changes();
}
