//! What a release's deletes leave, and what they need consent for.

use serde_json::json;

use super::*;

#[test]
fn an_object_that_another_release_has_taken_is_left() {
    let ns = Namespace::new("helm-taken");
    let project = project(&ns);
    project.up().succeeds();
    let taken = json!({"metadata": {"annotations": {"meta.helm.sh/release-name": "other"}}});
    ns.patch("configmaps", "settings", "helm", &taken);
    project.destroy().succeeds().says("is left in place").says("/other`");
    assert!(ns.list("deployments").is_empty() && statuses(&ns).is_empty());
    assert_eq!(color(&ns), "red");
}

#[test]
fn a_claim_goes_only_by_name_and_one_that_is_kept_needs_no_consent() {
    let ns = Namespace::new("helm-claim");
    let project = project(&ns);
    let claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: \
        {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
    project.write("chart/templates/claim.yaml", claim);
    project.up().succeeds();
    project.write("chart/templates/claim.yaml", "");
    ns.assert_no_writes(|| project.up().fails().says("--allow-data-loss"));
    project.stack("name: demo");
    ns.assert_no_writes(|| project.up().fails().says("--allow-data-loss"));

    ns.kubectl(&["annotate", "pvc", "data", "helm.sh/resource-policy=keep"]);
    project.up().succeeds().says("its resource policy keeps PersistentVolumeClaim");
    assert_eq!(ns.names("persistentvolumeclaims"), ["data"]);
}
