//! When an object counts as ready, kind by kind.

use super::*;

/// pulumi-kubernetes#605
#[test]
fn zero_replicas_behind_a_service_are_ready() {
    let (_ns, project) = declared(&[
        &deployment("api", "image: shop/api:v1", "timeout: 1h"),
        "front: {type: kubernetes:v1/Service, properties: {spec: {selector: {app: api}, ports: [{port: 80}]}}}",
    ]);
    project.edit("replicas: 1", "replicas: 0").up().succeeds();
    project.refresh().succeeds();
    project.assert_no_changes();
}

fn other_workload(kind: &str, spec: &str) -> String {
    deployment("db", "image: db:v1", "timeout: 1h")
        .replace("Deployment", kind)
        .replace("replicas: 1", spec)
}

/// pulumi-kubernetes#1066
#[test]
fn a_stateful_set_that_updates_on_delete_passes_with_a_note() {
    let db = other_workload("StatefulSet", "updateStrategy: {type: OnDelete}");
    let (ns, project) = deployed(&[&db]);
    project.edit("db:v1", "db:v2").up().succeeds().says("OnDelete");
    assert_eq!(container(&ns, "statefulsets", "db")["image"], "db:v2");
    assert_eq!(pod_with(&ns, "db:v1").unwrap(), "db-0");
}

#[test]
fn stateful_sets_and_daemon_sets_roll_out_or_fail_by_their_pods() {
    for (kind, spec) in [("StatefulSet", "replicas: 2"), ("DaemonSet", "minReadySeconds: 0")] {
        let (ns, project) = deployed(&[&other_workload(kind, spec)]);
        project.edit("db:v1", "db:v2").up().succeeds();
        assert_eq!(pod_with(&ns, "db:v1"), None);
        project.edit("db:v2", "db:sim-crash").up().fails().says(CRASH_LOG);
    }
}

/// pulumi-kubernetes#895
#[test]
fn a_claim_that_waits_for_its_first_pod_does_not_block_that_pod() {
    let settings = "provisioner: example.com/disks, volumeBindingMode: WaitForFirstConsumer";
    let properties = format!("metadata: {{name: {}}}, {settings}", unique("late"));
    let class = resource("class", "kubernetes:storage.k8s.io/v1/StorageClass", &properties);
    let claim = "
        data:
          type: kubernetes:v1/PersistentVolumeClaim
          properties:
            spec:
              storageClassName: ${class.metadata.name}
              accessModes: [ReadWriteOnce]
              resources: {requests: {storage: 1Gi}}
          options: {timeout: 1h}
        ";
    let (ns, project) = declared(&[&class, claim, &deployment("db", "image: db:v1", "")]);
    let volumes =
        r#"volumes: [{name: d, persistentVolumeClaim: {claimName: "${data.metadata.name}"}}]"#;
    project.edit("terminationGracePeriodSeconds: 1", volumes).up().succeeds();
    assert!(is_rolled_out(&ns, "db"));
    project.assert_no_changes();
    assert_destroy_removes(&ns, &project, "persistentvolumeclaims");
}

#[test]
fn a_job_must_complete_before_what_depends_on_it_starts() {
    let failing = job("", "backoffLimit: 0,", "").replace("db:v1", "db:sim-crash");
    let (ns, project) = declared(&[&failing, &config_map("after", "a: b", "dependsOn: [migrate]")]);
    for _ in 0..2 {
        project.up().fails().says("BackoffLimitExceeded").says(CRASH_LOG);
        ns.assert_none("configmaps");
    }

    ns.behave("db:v2", Behaviour::Unready);
    let is_running = || ns.list("pods").iter().any(|pod| pod["status"]["phase"] == "Running");
    let up = project.edit("db:sim-crash", "db:v2").up_until("the pod to run", is_running);
    ns.assert_none("configmaps");
    ns.behave("db:v2", Behaviour::Healthy);
    up.wait().succeeds();
    assert_eq!(ns.names("configmaps"), ["after"]);
    assert_eq!(only(&ns, "jobs")["status"]["succeeded"], 1);
}

#[test]
fn a_completed_job_is_not_run_again_while_or_after_its_ttl_removes_it() {
    let metadata = "name: migrate, finalizers: [example.com/hold]";
    let (ns, project) = deployed(&[&job(metadata, "ttlSecondsAfterFinished: 0,", "")]);
    let deleted_at = || ns.get("jobs", "migrate")["metadata"]["deletionTimestamp"].take();
    eventually("its TTL", || deleted_at().is_string());
    project.assert_no_changes();
    project.up().succeeds();

    ns.patch("jobs", "migrate", "operator", json!({"metadata": {"finalizers": []}}));
    eventually("its removal", || !ns.has("jobs", "migrate"));
    project.assert_no_changes();
}

#[test]
fn the_address_of_a_load_balancer_is_awaited_and_passed_on() {
    let metadata = "metadata: {name: front, annotations: {simulated-node/pending: 'true'}}";
    let spec = "spec: {type: LoadBalancer, ports: [{port: 80}]}";
    let service = resource("front", "kubernetes:v1/Service", &format!("{metadata}, {spec}"));
    let dns = config_map("dns", r#"ip: "${front.status.loadBalancer.ingress[0].ip}""#, "");
    let (ns, project) = declared(&[&service, &dns]);
    project.preview().succeeds();

    let up = project.up_until("the service", || ns.has("services", "front"));
    let status = json!({"status": {"loadBalancer": {"ingress": [{"ip": "203.0.113.7"}]}}});
    ns.patch("services", "front/status", "cloud", status);
    up.wait().succeeds();
    assert_eq!(ns.data("dns")["ip"], "203.0.113.7");
    project.assert_no_changes();
}

#[test]
fn wait_can_be_turned_off() {
    let (ns, project) =
        deployed(&[&deployment("api", "image: shop/api:sim-starting", "wait: false")]);
    assert!(!is_rolled_out(&ns, "api"));
    project.assert_no_changes();
}

#[test]
fn wait_can_be_an_expression_on_the_live_object() {
    let (ns, project) = declared(&[
        &config_map("request", "a: b", r#"wait: "${self.data.answer == 'granted'}""#),
        &config_map("after", r#"answer: "${request.data.answer}""#, ""),
    ]);
    let up = project.up_until("the request", || ns.has("configmaps", "request"));
    ns.patch("configmaps", "request", "operator", json!({"data": {"answer": "granted"}}));
    up.wait().succeeds();
    assert_eq!(ns.data("after")["answer"], "granted");
}

#[test]
fn a_finalizer_that_holds_up_a_delete_is_named_and_left_in_place() {
    let (ns, project) = deployed(&[&config_map("held", "a: b", "timeout: 5s")]);
    let finalizers = |list| json!({"metadata": {"finalizers": list}});
    ns.patch("configmaps", "held", "operator", finalizers(json!(["example.com/cleanup"])));

    project.destroy().fails().says("example.com/cleanup");
    project.isoform("state ls").succeeds().says("held");
    ns.patch("configmaps", "held", "operator", finalizers(json!(null)));
    project.destroy().succeeds();
    project.isoform("state ls").succeeds().never_says("held");
}

#[test]
fn a_failed_jobs_help_runs_it_again() {
    let (ns, project) = declared(&[&job("name: migrate", "backoffLimit: 0,", "")]);
    ns.behave("db:v1", Behaviour::Crash);
    project.up().fails().says("`--replace 'migrate'`");
    ns.behave("db:v1", Behaviour::Healthy);
    project.isoform("up --yes --replace migrate").succeeds();

    let pod = "{spec: {restartPolicy: Never, containers: [{name: a, image: 'db:sim-crash'}]}}";
    let seed = manifest(
        "batch/v1/Job",
        "name: seed",
        &format!("spec: {{backoffLimit: 0, template: {pod}}}"),
    );
    project.write("app.yaml", &seed);
    let output = project.declare(&[&manifests("app.yaml", "")]).up().fails();
    output.says(&format!("`kubectl delete job seed -n {}`", ns.name())).never_says("--replace '");
}
