//! Hooks are held to the rules on ownership, data and use.

use super::*;

const EARLY: &str = "name: data, annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}";
const LATE: &str = "name: data, annotations: {helm.sh/hook: post-install}";

#[test]
fn a_claim_that_is_a_hook_is_made_anew_only_by_name() {
    let (ns, project) = with_chart();
    project.template("claim.yaml", &claim(EARLY)).up().succeeds();
    let uid = ns.uid("persistentvolumeclaims", "data");

    project.edit("red", "blue");
    ns.assert_no_writes(|| project.up().fails().says("for its pre-upgrade hook, deleting"));
    project.isoform("up --yes --allow-data-loss=app").succeeds();
    assert_ne!(ns.uid("persistentvolumeclaims", "data"), uid);
}

#[test]
fn a_hook_does_not_replace_what_others_made() {
    let (ns, project) = with_template("claim.yaml", &claim(LATE));
    ns.apply(&claim("name: data"));
    let up = || project.isoform("up --yes --allow-data-loss=app");
    ns.assert_no_writes(|| up().fails().says("which this release did not create"));

    // The object may also appear after the plan.
    ns.kubectl("delete pvc data");
    project.template("claim.yaml", &claim(&LATE.replace("data", "late")));
    ns.behave("slow:1", Behaviour::Unready);
    project.edit("color: red", "image: 'slow:1'");
    let run = project.up_until("the rollout", || ns.has("deployments", "web"));
    ns.apply(&claim("name: late"));
    let uid = ns.uid("persistentvolumeclaims", "late");
    ns.behave("slow:1", Behaviour::Healthy);
    run.wait().fails().says("which this release did not create");
    assert_eq!(ns.uid("persistentvolumeclaims", "late"), uid);
}

#[test]
fn a_hook_that_has_succeeded_stays_while_a_pod_needs_it() {
    let policy = "{helm.sh/hook: post-install, helm.sh/hook-delete-policy: hook-succeeded}";
    let hook = |name| manifest("v1/ConfigMap", &format!("name: {name}, annotations: {policy}"), "");
    let (ns, project) = with_template("hooks.yaml", &["used", "unused"].map(hook).concat());
    let reader = "{name: reader, image: 'reader:1', envFrom: [{configMapRef: {name: used}}]}";
    ns.apply(&manifest("v1/Pod", "name: reader", &format!("spec: {{containers: [{reader}]}}")));
    project.up().succeeds().says("is left in place: Pod");
    assert!(ns.has("configmaps", "used") && !ns.has("configmaps", "unused"));
}

#[test]
fn the_bare_items_of_a_list_are_hooks_too() {
    let (ns, project) = with_chart();
    let annotations = "annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}";
    let items = "items: [{metadata: {name: migrator}}]";
    project.template("hook.yaml", &manifest("v1/ServiceAccountList", annotations, items));
    project.up().succeeds();
    let uid = ns.uid("serviceaccounts", "migrator");
    project.edit("red", "blue").up().succeeds();
    assert_ne!(ns.uid("serviceaccounts", "migrator"), uid);
}

#[test]
fn a_member_that_becomes_a_hook_is_not_said_to_be_deleted() {
    let (ns, project) = with_chart();
    let map = "{apiVersion: v1, kind: ConfigMap, metadata: {name: early, annotations: {a: b}}}";
    project.template("early.yaml", map).up().succeeds();
    project.edit_file("chart/templates/early.yaml", "a: b", "helm.sh/hook: pre-upgrade");
    let events = project.isoform("up --yes --json").succeeds();
    events.says("pre-upgrade hook ConfigMap/early").never_says(r#""delete""#);
    assert!(ns.has("configmaps", "early"));
    project.assert_no_changes();
}
