//! What is unhealthy, paused or half done, and why.

use super::*;

#[test]
fn each_cause_is_named_though_nobody_waited_and_the_worst_comes_first() {
    let workload = |name| deployment(name, &format!("image: 'app:sim-{name}'"), "wait: false");
    let (ns, project) = deployed(&[
        &config_map("calm", "a: b", ""),
        &workload("crash"),
        &workload("missing"),
        &deployment("unschedulable", "image: 'app:sim-unschedulable'", "")
            .replace("name: unschedulable", "name: large, annotations: {isoform/wait: 'false'}"),
        &job("name: migrate", "backoffLimit: 0,", "wait: false").replace("db:v1", "db:sim-crash"),
    ]);
    let causes = ["CrashLoopBackOff", "not found", "FailedScheduling", "BackoffLimitExceeded"];
    let before: Vec<_> = project.contents().collect();
    ns.assert_no_writes(|| {
        let output = status_once_it_says(&project, &causes).fails().says(CRASH_LOG);
        let output = output.says("Status: 4 unhealthy, 1 ready.");
        let place = |text| output.stdout.find(text).unwrap();
        assert!(place("! unschedulable") < place("= calm (kubernetes:v1/ConfigMap) is ready"));
    });
    assert!(project.contents().eq(before));

    let crash = condition(&project, "crash");
    assert_eq!(crash["condition"], "unhealthy");
    assert_eq!(crash["reasons"][0], "0 of 1 pods are available");
    assert_eq!(crash["log"], json!(["starting app:sim-crash", CRASH_LOG]));
    project.isoform("status calm").succeeds().never_says("crash");
    project.isoform("status clam").exits(2).says("calm");
}

#[test]
fn what_is_held_on_purpose_is_shown_and_is_no_fault() {
    let pod = "{spec: {restartPolicy: Never, containers: [{name: a, image: 'db:v1'}]}}";
    let cron =
        format!("spec: {{schedule: '0 0 1 1 *', jobTemplate: {{spec: {{template: {pod}}}}}}}");
    let (ns, project) = deployed(&[
        &deployment("api", "image: 'api:v1'", ""),
        &object("nightly", "batch/v1/CronJob", &cron, ""),
        &job("name: migrate", "suspend: true,", ""),
    ]);
    ns.kubectl("rollout pause deployment/api");
    ns.patch("batch/v1/cronjobs", "nightly", "operator", json!({"spec": {"suspend": true}}));
    let output = status_once_it_says(&project, &["3 ready; 3 objects paused or suspended"]);
    output.succeeds().says("it is paused").says("it is suspended").says("+ spec.paused");

    ns.behave("api:v1", Behaviour::Crash);
    status_once_it_says(&project, &["api (kubernetes:apps/v1/Deployment) is unhealthy"]).fails();
}

#[test]
fn a_rollout_is_told_as_it_is_during_its_run_and_after_that_was_killed() {
    let (ns, project) = deployed(&[
        &resource("settings", "kubernetes:v1/ConfigMap", "data: {mode: slow}"),
        &deployment("api", "image: 'api:v1', args: ['${settings.metadata.name}']", ""),
    ]);
    ns.behave("api:v2", Behaviour::Unready);
    let run = project.edit("api:v1", "api:v2").edit("slow", "fast").command("up --yes").spawn();
    status_once_it_says(&project, &["running, but not ready", UNREADY_LOG]).fails();
    run.kill();

    ns.behave("api:v2", Behaviour::Healthy);
    let output = status_once_it_says(&project, &["Status: 2 ready."]).succeeds();
    output.says("its last change was not seen to finish").says("1 old object to be deleted");
}
