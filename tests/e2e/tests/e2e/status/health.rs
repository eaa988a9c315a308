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
fn a_failed_cron_job_and_an_autoscaler_that_cannot_scale_get_a_note() {
    let pod = "{spec: {restartPolicy: Never, containers: [{name: a, image: 'db:sim-crash'}]}}";
    let template = format!("jobTemplate: {{spec: {{backoffLimit: 0, template: {pod}}}}}");
    let cron = format!("spec: {{schedule: '0 0 1 * *', {template}}}");
    let scaler = "spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: no1}}";
    let (ns, project) = deployed(&[
        &object("monthly", "batch/v1/CronJob", &cron, ""),
        &object("old", "autoscaling/v1/HorizontalPodAutoscaler", scaler, ""),
        &object("new", "autoscaling/v2/HorizontalPodAutoscaler", scaler, ""),
    ]);
    project.isoform("status").succeeds().never_says("its last Job");
    // The controller makes up for the run that it seems to have missed.
    let long_ago = json!({"status": {"lastScheduleTime": "2020-01-01T00:00:00Z"}});
    ns.patch("batch/v1/cronjobs", "monthly/status", "test", long_ago);
    let failed = "did not succeed: BackoffLimitExceeded";
    status_once_it_says(&project, &[failed, "Status: 3 ready."]).succeeds();
    for name in ["old", "new"] {
        let status = || project.isoform(&["status", name]).succeeds();
        eventually(name, || status().has("it does not scale: FailedGetScale"));
    }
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
    output.says("its last change was not seen to finish").says("1 old object kept, or left for");
}

#[test]
fn a_suspended_custom_resource_and_kept_generations_are_no_fault() {
    let group = unique("g") + ".example.com";
    let fields = json!({"type": "object", "properties": {"suspend": {"type": "boolean"}}});
    let spec = definition(&group, "Sync", json!({"spec": fields}))["spec"].take();
    let kind = "kubernetes:apiextensions.k8s.io/v1/CustomResourceDefinition";
    let (ns, project) = deployed(&[
        &resource("definition", kind, &format!("spec: {spec}")),
        &object("sync", &format!("{group}/v1/Sync"), "spec: {suspend: true}", ""),
        &resource_with("settings", "kubernetes:v1/ConfigMap", "data: {a: old}", "keepPrevious: 1"),
    ]);
    project.edit("a: old", "a: new").up().succeeds();
    assert_eq!(ns.list("configmaps").iter().filter(|it| it["data"]["a"].is_string()).count(), 2);
    let output = project.isoform("status").succeeds().says("it is suspended");
    output.says("1 old object").says("Status: 3 ready; 1 object paused or suspended.");
    project.destroy().succeeds();
}

#[test]
fn causes_are_looked_for_within_one_limit_for_all_resources() {
    let names: Vec<_> = (0..22).map(|index| format!("data{index}")).collect();
    let files = |name: &String| format!("files: [{name}.yaml]");
    let set =
        |name: &String| resource_with(name, "kubernetes:Manifests", &files(name), "wait: false");
    let sets: Vec<_> = names.iter().map(set).collect();
    let (ns, project) = declared(&sets.iter().map(String::as_str).collect::<Vec<_>>());
    for name in &names {
        let claim = claim(&format!("name: {name}"));
        let claim = claim.replace("accessModes", "storageClassName: absent, accessModes");
        project.write(format!("{name}.yaml"), &claim);
    }
    project.up().succeeds();
    let recording = ns.user().record().unwrap();
    let output = project.isoform("status").fails().says("Status: 22 unhealthy.");
    assert_eq!(output.stdout.matches("too much is unhealthy").count(), 2);
    let requests = recording.requests().unwrap();
    assert_eq!(requests.iter().filter(|it| it.resource == "storageclasses").count(), 1);
}
