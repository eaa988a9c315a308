//! A rollout that fails, or has not finished, holds back what depends on it.

use super::*;

/// Deploys `api` and `web`, then points the stack file at new images for both.
///
/// The timeout is far beyond a test's deadline, so a run that ends has failed early.
fn deployed_with_new_images_pending() -> Setup {
    let api = deployment("api", "image: shop/api:v1", "timeout: 1h");
    let web = deployment("web", "image: shop/web:v1", "dependsOn: [api]");
    let (ns, project) = deployed(&[&api, &web]);
    project.edit(":v1", ":v2");
    (ns, project)
}

#[track_caller]
fn assert_web_is_untouched(ns: &Namespace) {
    assert_eq!(ns.get("deployments", "web")["metadata"]["generation"], 1);
}

fn heal_and_complete(ns: &Namespace, project: &Project) {
    let uid = ns.uid("deployments", "api");
    ns.behave("api:v2", Behaviour::Healthy);
    eventually("api to recover", || is_rolled_out(ns, "api"));
    project.converge();
    assert_eq!(ns.uid("deployments", "api"), uid);
    assert_eq!(container(ns, "deployments", "web")["image"], "shop/web:v2");
}

fn fails_early_every_time(behaviour: Behaviour, causes: &[&str]) {
    let (ns, project) = deployed_with_new_images_pending();
    ns.behave("api:v2", behaviour);

    for _ in 0..2 {
        project.up().fails().says(&pod_with(&ns, "shop/api:v2").unwrap()).says_each(causes);
        assert_web_is_untouched(&ns);
    }
    project.assert_changes();
    heal_and_complete(&ns, &project);
}

const CRASHING: [&str; 3] = ["CrashLoopBackOff", "Back-off restarting failed container", CRASH_LOG];

cases! {
    a_crash_loop_fails_early_every_time_until_it_is_over =>
        fails_early_every_time(Behaviour::Crash, &CRASHING),
    a_missing_image_fails_early_every_time_until_it_is_pushed =>
        fails_early_every_time(Behaviour::MissingImage, &["shop/api:v2: not found"]),
}

/// terraform-provider-kubernetes#1884
#[test]
fn a_failing_probe_times_out_every_time_until_it_passes() {
    let (ns, project) = deployed_with_new_images_pending();
    ns.behave("api:v2", Behaviour::Unready);
    project.edit("timeout: 1h", "timeout: 6s");

    project.up().fails();
    assert_web_is_untouched(&ns);
    // On a slow machine the first run can end before there is a pod to tell of.
    eventually("the event", || ns.list("events").iter().any(|it| it["reason"] == "Unhealthy"));
    let output = project.up().fails().says(&pod_with(&ns, "shop/api:v2").unwrap());
    output.says("Readiness probe failed").says(UNREADY_LOG);
    assert_web_is_untouched(&ns);
    heal_and_complete(&ns, project.edit("timeout: 6s", "timeout: 1h"));
}

#[test]
fn a_first_deployment_that_fails_is_kept_and_can_be_mended_or_destroyed() {
    let (ns, project) = declared(&[
        &deployment("api", "image: shop/api:sim-crash", ""),
        &deployment("web", "image: shop/web:v1", "dependsOn: [api]"),
    ]);
    project.up().fails().says(CRASH_LOG);
    assert_eq!(ns.names("deployments"), ["api"]);
    let uid = ns.uid("deployments", "api");

    // The crashing pod of the old template must not count against the new one.
    project.edit("sim-crash", "v1").up().succeeds();
    assert_eq!(ns.uid("deployments", "api"), uid);
    assert_eq!(ns.names("deployments"), ["api", "web"]);

    project.edit("api:v1", "api:sim-crash").up().fails();
    assert_destroy_removes(&ns, &project, "deployments");
}

#[test]
fn going_back_to_the_old_image_ends_a_failed_rollout() {
    let (ns, project) = deployed_with_new_images_pending();
    ns.behave("api:v2", Behaviour::Crash);
    project.up().fails();

    project.edit(":v2", ":v1").up().succeeds();
    assert_eq!(container(&ns, "deployments", "api")["image"], "shop/api:v1");
    assert!(is_rolled_out(&ns, "api"));
    assert_web_is_untouched(&ns);
}

/// terraform-provider-kubernetes#1036. With no controllers, the test alone writes the status.
#[test]
fn a_healthy_status_of_the_old_generation_does_not_count() {
    let ns = Namespace::on(Cluster::second().unwrap(), "stale");
    let project = ns.project();
    project.declare(&[
        &deployment("api", "image: shop/api:v1", ""),
        &config_map("after", "version: v1", "dependsOn: [api]"),
    ]);
    let report_healthy = |generation: u32| {
        let status = json!({
            "observedGeneration": generation,
            "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1,
            "conditions": [
                {"type": "Available", "status": "True", "reason": "MinimumReplicasAvailable"},
                {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"},
            ],
        });
        ns.patch("deployments", "api/status", "controller", json!({"status": status}));
    };
    let up = project.up_until("api", || ns.has("deployments", "api"));
    report_healthy(1);
    up.wait().succeeds();

    project.edit("api:v1", "api:v2").edit("version: v1", "version: v2");
    project.edit("options: {}", "options: {timeout: 4s}").up().fails().says("has not seen");
    assert_eq!(ns.get("deployments", "api")["metadata"]["generation"], 2);
    assert_eq!(ns.data("after")["version"], "v1");

    report_healthy(2);
    project.edit("timeout: 4s", "timeout: 1h").up().succeeds();
    assert_eq!(ns.data("after")["version"], "v2");
}

#[test]
fn in_a_pipe_a_long_wait_names_its_cause_every_ten_seconds() {
    let (ns, project) = declared(&[&deployment("backend", "image: shop/backend:v1", "")]);
    ns.behave("backend", Behaviour::Starting);

    let up = project.up_until("a pod", || pod_with(&ns, "shop/backend:v1").is_some());
    let start = std::time::Instant::now();
    // Nothing happens in the cluster, so only the passing of time can cause these lines.
    let quiet_period = Duration::from_secs(21);
    let up = up.until("the quiet period to end", || start.elapsed() > quiet_period);
    let lines = up.timed_lines().into_iter();
    let lines = lines.filter(|(time, line)| *time > start && line.contains("backend"));
    let mut times = vec![start];
    times.extend(lines.map(|(time, _)| time));
    times.push(start + quiet_period);
    let longest = times.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap();
    assert!(longest < Duration::from_secs(10), "it was silent for {longest:?}");

    ns.behave("backend", Behaviour::Healthy);
    let output = up.wait().succeeds().says("ContainerCreating");
    assert!(!output.text.contains(['\x1b', '\r']), "a pipe got terminal codes");
}
