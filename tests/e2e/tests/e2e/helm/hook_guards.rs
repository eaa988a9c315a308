//! Hooks are held to the rules on ownership, data and use.

use isoform_e2e::Behaviour;

use super::*;

fn claim(annotations: &str) -> String {
    format!(
        "{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: data, annotations: \
         {{{annotations}}}}}, spec: {{accessModes: [ReadWriteOnce], resources: {{requests: \
         {{storage: 1Gi}}}}}}}}"
    )
}

#[test]
fn a_claim_that_is_a_hook_is_made_anew_only_by_name() {
    let ns = Namespace::new("hook-claim");
    let project = project(&ns);
    project.write("chart/templates/claim.yaml", &claim("helm.sh/hook: 'pre-install,pre-upgrade'"));
    project.up().succeeds();
    let uid = ns.uid("persistentvolumeclaims", "data");

    project.edit("red", "blue");
    ns.assert_no_writes(|| project.up().fails().says("for its pre-upgrade hook, deleting"));
    project.isoform(&["up", "--yes", "--allow-data-loss=app"]).succeeds();
    assert_ne!(ns.uid("persistentvolumeclaims", "data"), uid);
}

#[test]
fn a_hook_does_not_replace_what_others_made() {
    let ns = Namespace::new("hook-foreign");
    let project = project(&ns);
    project.write("chart/templates/claim.yaml", &claim("helm.sh/hook: post-install"));
    ns.apply(&claim(""));
    let up = || project.isoform(&["up", "--yes", "--allow-data-loss=app"]);
    ns.assert_no_writes(|| up().fails().says("which this release did not create"));

    // The object may also appear after the plan.
    ns.kubectl(&["delete", "pvc", "data"]).succeeds();
    let early = claim("").replace("name: data", "name: late");
    let late = claim("helm.sh/hook: post-install").replace("name: data", "name: late");
    project.write("chart/templates/claim.yaml", &late);
    ns.behave("slow:1", Behaviour::Unready);
    let mut run = project.edit("color: red", "image: 'slow:1'").command(&["up", "--yes"]).spawn();
    run.until("the rollout", |_| ns.find("deployments", "web").is_some());
    ns.apply(&early);
    let uid = ns.uid("persistentvolumeclaims", "late");
    ns.behave("slow:1", Behaviour::Healthy);
    run.wait().fails().says("which this release did not create");
    assert_eq!(ns.uid("persistentvolumeclaims", "late"), uid);
}

#[test]
fn a_hook_that_has_succeeded_stays_while_a_pod_needs_it() {
    let ns = Namespace::new("hook-in-use");
    let project = project(&ns);
    let hook = |name| {
        format!(
            "---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}, annotations: \
             {{helm.sh/hook: post-install, helm.sh/hook-delete-policy: hook-succeeded}}}}}}\n"
        )
    };
    project.write("chart/templates/hooks.yaml", &["used", "unused"].map(hook).concat());
    ns.apply(
        "{apiVersion: v1, kind: Pod, metadata: {name: reader}, spec: {containers: \
         [{name: reader, image: 'reader:1', envFrom: [{configMapRef: {name: used}}]}]}}",
    );
    project.up().succeeds().says("is left in place: Pod");
    assert!(ns.find("configmaps", "used").is_some() && ns.find("configmaps", "unused").is_none());
}

#[test]
fn the_bare_items_of_a_list_are_hooks_too() {
    let ns = Namespace::new("hook-list");
    let project = project(&ns);
    project.write(
        "chart/templates/hook.yaml",
        "{apiVersion: v1, kind: ServiceAccountList, items: [{metadata: {name: migrator}}], \
         metadata: {annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}}}",
    );
    project.up().succeeds();
    let uid = ns.uid("serviceaccounts", "migrator");
    project.edit("red", "blue").up().succeeds();
    assert_ne!(ns.uid("serviceaccounts", "migrator"), uid);
}

#[test]
fn a_member_that_becomes_a_hook_is_not_said_to_be_deleted() {
    let ns = Namespace::new("hook-was-member");
    let project = project(&ns);
    let map = "{apiVersion: v1, kind: ConfigMap, metadata: {name: early, annotations: {a: b}}}";
    project.write("chart/templates/early.yaml", map);
    project.up().succeeds();
    project.edit_file("chart/templates/early.yaml", "a: b", "helm.sh/hook: pre-upgrade");
    let events = project.isoform(&["up", "--yes", "--json"]).succeeds();
    events.says("pre-upgrade hook ConfigMap/early").never_says(r#""delete""#);
    assert!(ns.find("configmaps", "early").is_some());
    project.assert_no_changes();
}
