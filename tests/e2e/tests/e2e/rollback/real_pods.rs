//! A bad release on a real kubelet: `status` names the cause, and one `rollback` undoes it all.

use super::*;

/// What the pod of a Deployment has printed.
fn log(ns: &Namespace, deployment: &str) -> String {
    let pods = ns.list("pods");
    let is_it = |pod: &&Value| {
        pod["metadata"]["labels"]["app"] == deployment
            && pod["metadata"]["deletionTimestamp"].is_null()
    };
    let pod = pods.iter().find(is_it).unwrap();
    let log = || ns.kubectl(&["logs", text(&pod["metadata"]["name"])]).stdout;
    wait_for("a log", || Some(log()).filter(|log| !log.is_empty()))
}

fn release(project: &Project, version: u8, mode: &str) {
    let script = "echo mode $MODE; [ $MODE != fatal ] && exec httpd -f -p 8080";
    let server = format!(
        "image: 'local/busybox:{version}', imagePullPolicy: Never, command: [sh, -c, '{script}'], \
         readinessProbe: {{tcpSocket: {{port: 8080}}, periodSeconds: 1}}"
    );
    let cache = workload_spec(
        "cache",
        &format!("name: a, {server}, env: [{{name: MODE, value: chart-{version}}}]"),
    );
    let cache =
        cache.replace("spec: {containers", "spec: {terminationGracePeriodSeconds: 1, containers");
    project.template(
        "cache.yaml",
        &manifest("apps/v1/Deployment", "name: cache", &format!("spec: {{{cache} }}")),
    );
    project.edit_file("chart/Chart.yaml", "1.0.0", &format!("{version}.0.0"));
    let reads = "envFrom: [{configMapRef: {name: '${settings.metadata.name}'}}]";
    project.declare(&[
        &resource("cache", "helm:Release", "chart: ./chart"),
        &resource("settings", "kubernetes:v1/ConfigMap", &format!("data: {{MODE: {mode}}}")),
        &deployment("api", &format!("{server}, {reads}"), "dependsOn: [cache]"),
    ]);
}

#[test]
fn an_image_a_config_map_and_a_chart_go_back_together() {
    let Some(ns) = Namespace::with_real_pods("night") else { return };
    let project = ns.project();
    release(&project, 1, "live");
    project.up().succeeds();
    let good = container(&ns);
    release(&project, 2, "fatal");
    project.up().fails();
    assert_eq!(log(&ns, "cache").trim(), "mode chart-2");
    project.remove("chart");

    let status = || elsewhere(&project, "status").run();
    status().exits(1).says("api").says("mode fatal").says("Back-off restarting failed container");
    roll_back(&project, "").succeeds();
    assert_eq!((container(&ns), modes(&ns)), (good, vec!["live".into()]));
    assert_eq!([log(&ns, "api").trim(), log(&ns, "cache").trim()], ["mode live", "mode chart-1"]);
    status().succeeds();
    release(&project, 1, "live");
    project.assert_no_changes();
}
