//! What a release's deletes leave, and what they need consent for.

use serde_json::json;

use super::*;

const CLAIM: &str = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: \
    {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";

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
    project.write("chart/templates/claim.yaml", CLAIM);
    project.up().succeeds();
    project.write("chart/templates/claim.yaml", "");
    ns.assert_no_writes(|| project.up().fails().says("--allow-data-loss"));
    project.stack("name: demo");
    ns.assert_no_writes(|| project.up().fails().says("--allow-data-loss"));

    ns.kubectl(&["annotate", "pvc", "data", "helm.sh/resource-policy=keep"]);
    project.up().succeeds().says("its resource policy keeps PersistentVolumeClaim");
    assert_eq!(ns.names("persistentvolumeclaims"), ["data"]);
}

#[test]
fn the_policy_of_a_list_keeps_its_items() {
    let ns = Namespace::new("helm-kept-list");
    let project = project(&ns);
    let metadata = "{annotations: {helm.sh/resource-policy: keep}}";
    let list = format!("{{apiVersion: v1, kind: List, metadata: {metadata}, items: [{CLAIM}]}}");
    project.write("chart/templates/claim.yaml", &list);
    project.up().succeeds();
    project.assert_no_changes();
    project.destroy().succeeds();
    assert_eq!(ns.names("persistentvolumeclaims"), ["data"]);
}

#[test]
fn a_retained_release_does_not_replace_its_claim() {
    let ns = Namespace::new("helm-retained");
    let project = project(&ns);
    project.write("chart/templates/claim.yaml", CLAIM);
    project.edit("    properties:", "    options: {retainOnDelete: true}\n    properties:");
    project.up().succeeds();
    project.edit_file("chart/templates/claim.yaml", "ReadWriteOnce", "ReadWriteMany");
    let up = || project.isoform(&["up", "--yes", "--allow-data-loss=app"]);
    ns.assert_no_writes(|| up().fails().says("PersistentVolumeClaim/data").says("it is retained"));
}

#[test]
fn a_replaced_release_shows_what_goes_with_the_old_one() {
    let ns = Namespace::new("helm-replaced");
    let project = project(&ns);
    project.edit_file(
        "chart/templates/objects.yaml",
        "name: settings",
        "name: {{ .Release.Name }}-map",
    );
    project.up().succeeds();
    let shown = project.edit("chart: ./chart", "name: next, chart: ./chart").preview().succeeds();
    shown.has_line(&["delete", "ConfigMap/app-map"]).has_line(&["create", "ConfigMap/next-map"]);
}
