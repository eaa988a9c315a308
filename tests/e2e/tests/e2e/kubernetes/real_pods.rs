//! Failed rollouts and config changes with a real kubelet, which no simulation can vouch for.

use super::*;

/// A web server that prints `$MODE`, and exits instead when that is `fatal`.
fn server(extra: &str) -> String {
    let script = "echo running in mode $MODE; [ x$MODE != xfatal ] && exec httpd -f -p 8080 -h /";
    let probe = "readinessProbe: {httpGet: {path: /ready, port: 8080}, periodSeconds: 1}";
    let image = "image: local/busybox:1, imagePullPolicy: Never";
    format!("{image}, command: [sh, -c, '{script}'], {probe}, {extra}")
}

/// Deploys `api` and `web`, then changes `web` in the stack file.
fn deployed_with_a_change_to_web_pending(ns: &Namespace) -> Project {
    let project = ns.project();
    let api = deployment("api", &server("env: [{name: MODE, value: api-1}]"), "timeout: 1h");
    let web = "image: local/busybox:2, env: [{name: V, value: web-1}]";
    project.declare(&[&api, &deployment("web", web, "dependsOn: [api]")]).up().succeeds();
    project.edit("web-1", "web-2");
    project
}

fn web_generation(ns: &Namespace) -> u64 {
    ns.get("deployments", "web")["metadata"]["generation"].as_u64().unwrap()
}

/// The pod of `api` that is not ready.
fn broken_pod(ns: &Namespace) -> String {
    wait_for("a broken pod", || {
        let pods = ns.list("pods");
        let mut pods = pods.iter().filter(|pod| pod["metadata"]["deletionTimestamp"].is_null());
        pods.find(|pod| pod["status"]["containerStatuses"][0]["ready"] == false).map(name_of)
    })
}

/// What the newest pod of `api` has printed.
fn log(ns: &Namespace) -> String {
    let pods = ns.list("pods");
    let pod = pods.iter().find(|pod| pod["metadata"]["deletionTimestamp"].is_null()).unwrap();
    wait_for("a log", || {
        Some(ns.kubectl(&["logs", &name_of(pod)]).stdout).filter(|log| !log.is_empty())
    })
}

#[test]
fn a_crash_loop_holds_back_what_depends_on_it() {
    let Some(ns) = Namespace::with_real_pods("crash") else { return };
    let project = deployed_with_a_change_to_web_pending(&ns);
    project.edit("value: api-1", "value: fatal");
    for _ in 0..2 {
        let output = project.up().fails().says(&broken_pod(&ns));
        output.says("Back-off restarting failed container").says("running in mode fatal");
        assert_eq!(web_generation(&ns), 1);
    }
    project.edit("value: fatal", "value: api-2").up().succeeds();
    assert_eq!(web_generation(&ns), 2);
}

#[test]
fn a_failing_probe_or_a_missing_image_holds_back_what_depends_on_it() {
    let Some(ns) = Namespace::with_real_pods("probe") else { return };
    let project = deployed_with_a_change_to_web_pending(&ns);

    project.edit("local/busybox:1", "local/absent:1");
    for _ in 0..2 {
        project.up().fails().says(&broken_pod(&ns)).says("ErrImageNeverPull");
        assert_eq!(web_generation(&ns), 1);
    }

    project.edit("local/absent:1", "local/busybox:1").edit("/ready", "/absent");
    project.edit("timeout: 1h", "timeout: 6s").up().fails();
    let is_probe = |event: &Value| event["message"].as_str().unwrap().contains("404");
    eventually("the probe to fail", || ns.list("events").iter().any(is_probe));
    let output = project.up().fails();
    output.says(&broken_pod(&ns)).says("statuscode: 404").says("running in mode api-1");
    assert_eq!(web_generation(&ns), 1);

    project.edit("/absent", "/ready").edit("timeout: 6s", "timeout: 1h").up().succeeds();
    assert_eq!(web_generation(&ns), 2);
}

fn deployed_with_settings(ns: &Namespace, metadata: &str, options: &str) -> Project {
    let properties = format!("metadata: {{{metadata}}}, data: {{MODE: first}}");
    let settings = resource("settings", "kubernetes:v1/ConfigMap", &properties);
    let api = server(r#"envFrom: [{configMapRef: {name: "${settings.metadata.name}"}}]"#);
    let project = ns.project();
    project.declare(&[&settings, &deployment("api", &api, options)]).up().succeeds();
    assert_eq!(log(ns), "running in mode first\n");
    project
}

#[test]
fn a_generated_config_map_outlives_a_bad_change_and_goes_after_a_good_one() {
    let Some(ns) = Namespace::with_real_pods("generated") else { return };
    let project = deployed_with_settings(&ns, "", "");
    let first = name_of(&only(&ns, "configmaps"));

    project.edit("MODE: first", "MODE: fatal");
    for _ in 0..2 {
        project.up().fails().says("running in mode fatal");
        assert!(ns.has("configmaps", &first));
        assert_eq!(ns.get("deployments", "api")["status"]["availableReplicas"], 1);
    }

    project.edit("MODE: fatal", "MODE: second").up().succeeds();
    assert_eq!(only(&ns, "configmaps")["data"]["MODE"], "second");
    assert_eq!(log(&ns), "running in mode second\n");
    assert_destroy_removes(&ns, &project, "deployments configmaps");
}

#[test]
fn a_fixed_config_map_reaches_the_pods_only_with_restart_on() {
    let Some(ns) = Namespace::with_real_pods("fixed") else { return };
    let project = deployed_with_settings(&ns, "name: fixed", "restartOn: [settings]");
    let uid = ns.uid("configmaps", "fixed");

    project.edit("MODE: first", "MODE: second").up().succeeds();
    assert_eq!(log(&ns), "running in mode second\n");

    project.edit("restartOn", "dependsOn").up().succeeds();
    project.edit("MODE: second", "MODE: third").up().succeeds().says("restartOn");
    assert_eq!(log(&ns), "running in mode second\n");
    assert_eq!(ns.uid("configmaps", "fixed"), uid);
}

#[test]
fn status_names_a_crash_loop_a_missing_image_and_a_missing_key() {
    const PASSWORD: &str = "marker4d1fe9b2";
    let Some(ns) = Namespace::with_real_pods("status") else { return };
    let url = format!("stringData: {{URL: 'db://shop:{PASSWORD}:5432'}}");
    let crash = "image: local/busybox:1, envFrom: [{secretRef: {name: login}}], \
        command: [sh, -c, 'echo refused `echo $URL | cut -d: -f3`; exit 7']";
    let key = "env: [{name: MODE, valueFrom: {configMapKeyRef: {name: settings, key: MODE}}}]";
    let project = ns.project();
    project.declare(&[
        &object("login", "v1/Secret", &url, ""),
        &config_map("settings", "a: b", ""),
        &deployment("crash", crash, "wait: false"),
        &deployment("image", "image: local/absent:1, imagePullPolicy: Never", "wait: false"),
        &deployment("key", &server(key), "wait: false"),
    ]);
    project.up().succeeds();
    project.remove("Isoform.yaml");
    let causes = [
        "Back-off restarting failed container",
        "exit code 7",
        "| refused [secret]",
        "ErrImageNeverPull",
        "couldn't find key MODE in ConfigMap",
    ];
    let output = wait_for("each cause", || {
        let output = project.isoform("status").never_says(PASSWORD);
        causes.iter().all(|cause| output.has(cause)).then_some(output)
    });
    output.fails().says("Status: 3 unhealthy, 2 ready.");
}
