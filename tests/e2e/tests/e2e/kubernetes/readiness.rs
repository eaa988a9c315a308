//! When an object counts as ready, kind by kind.

use isoform_e2e::cluster::CRASH_LOG;
use isoform_e2e::{Behaviour, Namespace, eventually, unique};
use serde_json::json;

use super::fixtures::*;

/// pulumi-kubernetes#605
#[test]
fn zero_replicas_behind_a_service_are_ready() {
    let ns = Namespace::new("zero");
    let project = ns.project();
    project.stack(&stack(&[
        &deployment("api", "image: shop/api:v1", "timeout: 1h"),
        "front: {type: kubernetes:v1/Service, properties: {spec: {selector: {app: api}, ports: [{port: 80}]}}}",
    ]));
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
    let ns = Namespace::new("on-delete");
    let project = ns.project();
    let db = other_workload("StatefulSet", "updateStrategy: {type: OnDelete}");
    project.stack(&stack(&[&db])).up().succeeds();
    project.edit("db:v1", "db:v2").up().succeeds().says("OnDelete");
    assert_eq!(container(&ns, "statefulsets", "db")["image"], "db:v2");
    assert_eq!(pod_with(&ns, "db:v1").unwrap(), "db-0");
}

#[test]
fn stateful_sets_and_daemon_sets_roll_out_or_fail_by_their_pods() {
    for (kind, spec) in [("StatefulSet", "replicas: 2"), ("DaemonSet", "minReadySeconds: 0")] {
        let ns = Namespace::new("workload");
        let project = ns.project();
        project.stack(&stack(&[&other_workload(kind, spec)])).up().succeeds();
        project.edit("db:v1", "db:v2").up().succeeds();
        assert_eq!(pod_with(&ns, "db:v1"), None);
        project.edit("db:v2", "db:sim-crash").up().fails().says(CRASH_LOG);
    }
}

/// pulumi-kubernetes#895
#[test]
fn a_claim_that_waits_for_its_first_pod_does_not_block_that_pod() {
    let ns = Namespace::new("claim");
    let project = ns.project();
    let class = format!(
        "
        class:
          type: kubernetes:storage.k8s.io/v1/StorageClass
          properties:
            metadata: {{name: {}}}
            provisioner: example.com/disks
            volumeBindingMode: WaitForFirstConsumer
        ",
        unique("late")
    );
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
    project.stack(&stack(&[&class, claim, &deployment("db", "image: db:v1", "")]));
    let volumes =
        r#"volumes: [{name: d, persistentVolumeClaim: {claimName: "${data.metadata.name}"}}]"#;
    project.edit("terminationGracePeriodSeconds: 1", volumes).up().succeeds();
    assert!(is_rolled_out(&ns, "db"));
    project.assert_no_changes();
    project.destroy().succeeds();
    assert!(ns.list("persistentvolumeclaims").is_empty());
}

#[test]
fn a_job_must_complete_before_what_depends_on_it_starts() {
    let ns = Namespace::new("job");
    let project = ns.project();
    let job = "
        migrate:
          type: kubernetes:batch/v1/Job
          properties:
            spec:
              backoffLimit: 0
              template: {spec: {restartPolicy: Never, containers: [{name: a, image: db:sim-crash}]}}
        ";
    project.stack(&stack(&[job, &config_map("after", "a: b", "dependsOn: [migrate]")]));
    for _ in 0..2 {
        project.up().fails().says("BackoffLimitExceeded").says(CRASH_LOG);
        assert!(ns.list("configmaps").is_empty());
    }

    ns.behave("db:v2", Behaviour::Unready);
    let mut up = project.edit("db:sim-crash", "db:v2").command(&["up", "--yes"]).spawn();
    up.until("the pod to run", |_| {
        ns.list("pods").iter().any(|pod| pod["status"]["phase"] == "Running")
    });
    assert!(ns.list("configmaps").is_empty());
    ns.behave("db:v2", Behaviour::Healthy);
    up.wait().succeeds();
    assert_eq!(ns.names("configmaps"), ["after"]);
    assert_eq!(only(&ns, "jobs")["status"]["succeeded"], 1);
}

#[test]
fn a_completed_job_is_not_run_again_while_or_after_its_ttl_removes_it() {
    let ns = Namespace::new("ttl");
    let project = ns.project();
    let job = "
        migrate:
          type: kubernetes:batch/v1/Job
          properties:
            metadata: {name: migrate, finalizers: [example.com/hold]}
            spec:
              ttlSecondsAfterFinished: 0
              template: {spec: {restartPolicy: Never, containers: [{name: a, image: db:v1}]}}
        ";
    project.stack(&stack(&[job])).up().succeeds();
    eventually("its TTL", || {
        ns.get("jobs", "migrate")["metadata"]["deletionTimestamp"].is_string()
    });
    project.assert_no_changes();
    project.up().succeeds();

    ns.patch("jobs", "migrate", "operator", &json!({"metadata": {"finalizers": []}}));
    eventually("its removal", || ns.find("jobs", "migrate").is_none());
    project.assert_no_changes();
}

#[test]
fn the_address_of_a_load_balancer_is_awaited_and_passed_on() {
    let ns = Namespace::new("balancer");
    let project = ns.project();
    let service = "
        front:
          type: kubernetes:v1/Service
          properties:
            metadata: {name: front, annotations: {simulated-node/pending: 'true'}}
            spec: {type: LoadBalancer, ports: [{port: 80}]}
        ";
    let dns = config_map("dns", r#"ip: "${front.status.loadBalancer.ingress[0].ip}""#, "");
    project.stack(&stack(&[service, &dns])).preview().succeeds();

    let mut up = project.command(&["up", "--yes"]).spawn();
    up.until("the service", |_| ns.find("services", "front").is_some());
    let status = json!({"status": {"loadBalancer": {"ingress": [{"ip": "203.0.113.7"}]}}});
    ns.patch("services", "front/status", "cloud", &status);
    up.wait().succeeds();
    assert_eq!(ns.get("configmaps", "dns")["data"]["ip"], "203.0.113.7");
    project.assert_no_changes();
}

#[test]
fn wait_can_be_turned_off() {
    let ns = Namespace::new("no-wait");
    let project = ns.project();
    project.stack(&stack(&[&deployment("api", "image: shop/api:sim-starting", "wait: false")]));
    project.up().succeeds();
    assert!(!is_rolled_out(&ns, "api"));
    project.assert_no_changes();
}

#[test]
fn wait_can_be_an_expression_on_the_live_object() {
    let ns = Namespace::new("wait-for");
    let project = ns.project();
    project.stack(&stack(&[
        &config_map("request", "a: b", r#"wait: "${self.data.answer == 'granted'}""#),
        &config_map("after", r#"answer: "${request.data.answer}""#, ""),
    ]));
    let mut up = project.command(&["up", "--yes"]).spawn();
    up.until("the request", |_| ns.find("configmaps", "request").is_some());
    ns.patch("configmaps", "request", "operator", &json!({"data": {"answer": "granted"}}));
    up.wait().succeeds();
    assert_eq!(ns.get("configmaps", "after")["data"]["answer"], "granted");
}

#[test]
fn a_finalizer_that_holds_up_a_delete_is_named_and_left_in_place() {
    let ns = Namespace::new("finalizer");
    let project = ns.project();
    project.stack(&stack(&[&config_map("held", "a: b", "timeout: 5s")])).up().succeeds();
    let finalizers = |list| json!({"metadata": {"finalizers": list}});
    ns.patch("configmaps", "held", "operator", &finalizers(json!(["example.com/cleanup"])));

    project.destroy().fails().says("example.com/cleanup");
    project.isoform(&["state", "ls"]).succeeds().says("held");
    ns.patch("configmaps", "held", "operator", &finalizers(json!(null)));
    project.destroy().succeeds();
    project.isoform(&["state", "ls"]).succeeds().never_says("held");
}
