//! `--fail-on-drift`, and what `--expect-no-changes` says that it saw.

use super::*;

const DRIFT: &str = "Drift, from a change outside Isoform:";
const UNDEPLOYED: &str = "Undeployed changes:";

fn set_mode(ns: &Namespace, mode: &str) {
    ns.patch("configmaps", "settings", "kubectl-edit", json!({"data": {"MODE": mode}}));
}

#[test]
fn drift_stops_an_up_until_it_is_declared_even_once_it_is_recorded() {
    let (ns, project) = deployed(&[&config_map("settings", "MODE: live, SIZE: s", "")]);
    project.edit("SIZE: s", "SIZE: m").isoform("preview --fail-on-drift --out a.plan").succeeds();
    set_mode(&ns, "hotfix");
    let stops = |command: &str| {
        let run = || project.isoform(&format!("{command} --fail-on-drift"));
        ns.assert_no_writes(|| run().exits(3).says("`data.MODE` was changed").says("hotfix"));
    };
    stops("up --yes --plan a.plan");
    stops("preview --out b.plan");
    assert!(!project.has("b.plan"));
    project.refresh().succeeds();
    stops("up --yes");
    project.isoform("up --yes --fail-on-drift --no-refresh").exits(2);

    project.edit("live", "hotfix").isoform("up --yes --fail-on-drift").succeeds();
    assert_eq!(ns.data("settings"), json!({"MODE": "hotfix", "SIZE": "m"}));
}

fn drift_is_told_from_an_undeployed_change(app: &str) {
    let (ns, project) = declared(&[app]);
    let declare = |size: &str| {
        let data = format!("data: {{MODE: live, SIZE: {size}}}");
        project.template("all.yaml", &manifest("v1/ConfigMap", "name: settings", &data))
    };
    let hook = "name: hook, annotations: {helm.sh/hook: pre-upgrade}";
    project.template("hook.yaml", &manifest("v1/ConfigMap", hook, ""));
    declare("s").up().succeeds();
    project.isoform("preview --expect-no-changes").succeeds().says("up to date");
    declare("m").assert_changes().has_line(&[UNDEPLOYED, "app"]).never_says(DRIFT);
    set_mode(&ns, "hotfix");
    project.assert_changes().has_line(&[UNDEPLOYED, "app"]).has_line(&[DRIFT, "app"]);
    declare("s").assert_changes().has_line(&[DRIFT, "app"]).never_says(UNDEPLOYED);
    ns.kubectl("delete configmap settings");
    project.assert_changes().has_line(&[DRIFT, "app"]).never_says(UNDEPLOYED);
    project.template("new.yaml", &manifest("v1/ConfigMap", "name: new", ""));
    project.assert_changes().has_line(&[UNDEPLOYED, "app"]).has_line(&[DRIFT, "app"]);
}

cases! {
    in_manifests => drift_is_told_from_an_undeployed_change(&manifests("chart/templates", "")),
    in_a_release => drift_is_told_from_an_undeployed_change(&resource("app", "helm:Release", "chart: ./chart")),
}

#[test]
fn what_only_follows_from_drift_is_no_undeployed_change() {
    let settings = resource("settings", "kubernetes:v1/ConfigMap", "data: {MODE: live}");
    let user = config_map("user", "UID: '${settings.metadata.uid}'", "");
    let (ns, project) =
        declared_with("outputs: {uid: '${settings.metadata.uid}'}", &[&settings, &user]);
    project.up().succeeds();
    ns.kubectl(&["delete", "configmap", &ns.names("configmaps")[0]]);
    project.assert_changes().has_line(&[DRIFT, "settings"]).never_says(UNDEPLOYED);
}

#[test]
fn a_stack_is_not_up_to_date_while_a_workload_is_down() {
    let exempt = deployment("exempt", "image: 'app:sim-crash'", "")
        .replace("name: exempt", "name: exempt, annotations: {isoform/wait: 'false'}");
    let unawaited = deployment("unawaited", "image: 'app:sim-crash'", "wait: false");
    let (ns, project) = deployed(&[&exempt, &unawaited, &deployment("api", "image: 'api:v1'", "")]);
    let found = project.assert_changes().says("Unhealthy: exempt, unawaited");
    found.says("No changes, but 2 resources unhealthy").never_says("up to date");

    ns.behave("api:v1", Behaviour::Crash);
    eventually("the crash", || !is_rolled_out(&ns, "api"));
    let found = project.assert_changes().says("Unhealthy: api, exempt, unawaited");
    found.says("api: it is unhealthy: 0 of 1 pods are available").never_says(UNDEPLOYED);
}
