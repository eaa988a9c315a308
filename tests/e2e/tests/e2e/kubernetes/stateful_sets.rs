//! A StatefulSet's claims through replacement, scaling and deletion.

use super::*;

const CLAIMS: &str = "persistentvolumeclaims";

pub const SET: &str = "
    db:
      type: kubernetes:apps/v1/StatefulSet
      properties:
        metadata: {name: db}
        spec:
          replicas: 2
          persistentVolumeClaimRetentionPolicy: {RETENTION}
          selector: {matchLabels: {app: first}}
          template:
            metadata: {labels: {app: first}}
            spec: {containers: [{name: db, image: db:1}]}
          volumeClaimTemplates:
            - metadata: {name: disk}
              spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}
";

fn with_set(retention: &str) -> Setup {
    let (ns, project) = deployed(&[&SET.replace("RETENTION", retention)]);
    let bound = || ns.list(CLAIMS).iter().filter(|own| own["status"]["phase"] == "Bound").count();
    eventually("its volumes", || bound() == 2);
    (ns, project)
}

#[test]
fn claims_that_go_with_the_set_outlive_its_replacement_but_not_its_removal() {
    let (ns, project) = with_set("whenDeleted: Delete");
    let is_owned = || ns.get(CLAIMS, "disk-db-0")["metadata"]["ownerReferences"].is_array();
    eventually("the owner reference", is_owned);
    let uid = ns.uid(CLAIMS, "disk-db-0");

    project.edit("app: first", "app: second").up().succeeds();
    let claim = ns.get(CLAIMS, "disk-db-0");
    assert!(claim["metadata"]["uid"] == *uid && claim["metadata"]["deletionTimestamp"].is_null());
    assert_eq!(ns.get("pods", "db-0")["metadata"]["labels"]["app"], "second");
    assert_eq!(ns.list("apps/v1/controllerrevisions").len(), 1);

    let claims = [0, 1].map(|n| format!("PersistentVolumeClaim/{}/disk-db-{n}", ns.name()));
    assert_guarded(&ns, project.stack("name: shop"), &format!("its claims: {}", claims.join(", ")));
}

#[test]
fn a_set_that_leaves_its_claims_is_removed_unasked() {
    let (ns, project) = with_set("");
    project.stack("name: shop").up().succeeds();
    assert_eq!(ns.names(CLAIMS), ["disk-db-0", "disk-db-1"]);
}

#[test]
fn scaling_down_needs_consent_if_it_deletes_claims() {
    let (ns, project) = with_set("whenScaled: Delete");
    let lost = format!("the claims: PersistentVolumeClaim/{}/disk-db-1", ns.name());
    assert_guarded(&ns, project.edit("replicas: 2", "replicas: 1"), &lost);
    project.isoform("up --yes --allow-data-loss db").succeeds();
    project.edit("replicas: 1", "replicas: 3").up().succeeds();
    project.edit("whenScaled: Delete", "").edit("replicas: 3", "replicas: 1").up().succeeds();
}

#[test]
fn the_live_set_decides_what_scaling_loses_even_without_a_refresh() {
    let (ns, project) = with_set("");
    let policy = json!({"persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"}});
    ns.patch("statefulsets", "db", "kubectl-edit", json!({"spec": policy}));
    ns.patch("statefulsets", "db", "kubectl-edit", json!({"spec": {"replicas": 3}}));
    eventually("the third claim", || ns.list(CLAIMS).len() == 3);
    let up = || project.edit("db:1", "db:2").isoform("up --yes --no-refresh");
    let lost = format!("the claims: PersistentVolumeClaim/{}/disk-db-2", ns.name());
    ns.assert_no_writes(|| up().fails().says(&lost));
}

#[test]
fn scaling_down_does_not_take_a_protected_claim() {
    let (ns, project) = with_set("whenScaled: Delete");
    let properties =
        format!("metadata: {{name: disk-db-1}}, spec: {CLAIM_SPEC}").replace("1Gi", "2Gi");
    let (kind, options) =
        ("kubernetes:v1/PersistentVolumeClaim", "protect: true, import: disk-db-1");
    project.add_resource(&resource_with("kept", kind, &properties, options)).up().succeeds();
    project.edit("replicas: 2", "replicas: 1");
    let up = || project.isoform("up --yes --allow-data-loss=db");
    ns.assert_no_writes(|| up().fails().says("in spite of `protect`"));
}

#[test]
fn a_successor_that_would_start_empty_needs_consent() {
    let (ns, project) = with_set("");
    assert_guarded(&ns, project.edit("{name: db}", "{name: other}"), "disk-db-0");
    project.edit("{name: other}", "{name: db}");
    assert_guarded(&ns, project.edit("{name: disk}", "{name: data}"), "disk-db-0");
}

#[test]
fn claims_grow_with_their_template_and_what_they_cannot_follow_is_refused() {
    let (ns, project) = with_set("");
    ns.assert_no_writes(|| project.edit("2Gi", "1Gi").up().fails().says("disk-db-0 cannot shrink"));
    project.edit("1Gi", "3Gi").edit("ReadWriteOnce", "ReadWriteMany");
    ns.assert_no_writes(|| project.up().fails().says("would keep its accessModes"));

    project.edit("ReadWriteMany", "ReadWriteOnce");
    project.converge().says("disk-db-1 grows from 2Gi to 3Gi");
    for claim in ns.list(CLAIMS) {
        assert_eq!(claim["spec"]["resources"]["requests"]["storage"], "3Gi");
    }
}
