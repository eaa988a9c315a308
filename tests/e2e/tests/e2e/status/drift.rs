//! What was changed, added or deleted outside, and by whom.

use super::*;

#[test]
fn drift_names_its_author_and_outlasts_a_refresh_and_the_checkout() {
    let ignored = "ignoreChanges: [spec.replicas, metadata.labels.team]";
    let (ns, project) = deployed(&[&deployment("api", "image: 'api:v1'", ignored)]);
    ns.kubectl("scale deployment/api --replicas=2");
    ns.kubectl("label deployment/api team=a tier=b");
    eventually("the new pod", || is_rolled_out(&ns, "api"));
    let output = project.isoform("status").succeeds().says("+ metadata.labels.tier");
    output.says("by kubectl-label at 2").never_says("team").never_says("replicas");

    ns.kubectl("set image deployment/api app=api:v2");
    eventually("the rollout", || is_rolled_out(&ns, "api"));
    project.refresh().succeeds();
    project.remove("Isoform.yaml");
    let output = project.isoform("status").exits(3).says(r#""api:v1" -> "api:v2""#);
    assert_eq!(output.never_says("replicas").stderr, "");

    let mut drift = condition(&project, "api")["drift"].take();
    assert!(text(&drift[0]["time"].take()).ends_with('Z'));
    let path = "spec.template.spec.containers[name=app].image";
    let expected = json!({"path": path, "declared": "api:v1", "live": "api:v2", "by": "kubectl-set", "time": null});
    assert_eq!(drift, json!([expected]));
}

#[test]
fn scaling_to_zero_shows_though_kubernetes_records_no_author() {
    let spec = format!("spec: {{ {} }}", workload_spec("web", "name: web, image: 'web:v1'"));
    let (ns, project) = deployed(&[&object("web", "apps/v1/Deployment", &spec, "")]);
    ns.kubectl("scale deployment/web --replicas=0");
    eventually("the pod to go", || project.isoform("status").has("Status: 1 ready."));
    project.isoform("status").says("it is scaled to 0 pods").says("added by hand: + spec.replicas");
    let added = json!([{"path": "spec.replicas", "by": null, "time": null}]);
    assert_eq!(condition(&project, "web")["added"], added);
}

#[test]
fn each_member_has_its_own_condition_and_the_ready_ones_are_folded() {
    let (ns, project) = declared(&[&manifests("app.yaml", "")]);
    let account = manifest("v1/ServiceAccount", "name: robot", "");
    project.write("app.yaml", &(web_and_settings("web:v1", "red") + &account));
    project.up().succeeds();
    project.isoform("status").succeeds().never_says("Deployment/web");
    project.isoform("status app").succeeds().says("= Deployment/web is ready");

    ns.patch("configmaps", "settings", "hotfix", json!({"data": {"color": "blue"}}));
    let output = project.isoform("status").exits(3).says("~ ConfigMap/settings has drifted");
    output.says(r#"data.color: "red" -> "blue" by hotfix at"#).says("2 other members are ready");

    let mut robot = ns.get("serviceaccounts", "robot");
    ns.kubectl("delete serviceaccount robot");
    project.refresh().succeeds();
    project.isoform("status").fails().says("! ServiceAccount/robot is missing");
    robot["metadata"]["resourceVersion"].take();
    ns.send("create", &robot.to_string());
    project.isoform("status").exits(3).never_says("missing");

    ns.kubectl("label deployment/web isoform/owner=other --overwrite");
    project.isoform("status").fails().says("! Deployment/web is unhealthy").says("another stack");
}

#[test]
fn no_secret_shows_in_drift_or_in_a_log() {
    const TOKEN: &str = "marker-52e9ab07";
    let (ns, project) = declared_with(
        "config: {token: {type: string, secret: true}}",
        &[
            &object("login", "v1/Secret", "stringData: {token: '${config.token}'}", ""),
            &config_map("settings", "a: b", ""),
            // The node prints the image's name in the log.
            &deployment("api", "image: 'sim-crash:${config.token}'", "wait: false"),
        ],
    );
    project.set_secret("token", TOKEN);
    project.up().succeeds();
    project.remove("Isoform.dev.yaml");
    let data = json!({"stringData": {"token": "marker-rotated", "more": "marker-added"}});
    ns.patch("secrets", "login", "kubectl-edit", data);
    ns.patch("configmaps", "settings", "kubectl-edit", json!({"data": {"a": TOKEN}}));
    let output = status_once_it_says(&project, &[CRASH_LOG]).says("| starting [secret]");
    let output = output.says("stringData.token: [secret] -> [secret] by kubectl-edit");
    for output in [output.says("+ data.more"), project.isoform("status --json --trace")] {
        output.never_says("marker").never_says(BASE64_STANDARD.encode("marker").as_str());
    }
}
