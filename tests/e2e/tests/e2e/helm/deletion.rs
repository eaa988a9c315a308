//! What a release's deletes leave, and what they need consent for.

use super::*;

#[test]
fn an_object_that_another_release_has_taken_is_left() {
    let (ns, project) = installed();
    let taken = json!({"metadata": {"annotations": {"meta.helm.sh/release-name": "other"}}});
    ns.patch("configmaps", "settings", "helm", taken);
    project.destroy().succeeds().says("is left in place").says("/other`");
    assert!(ns.list("deployments").is_empty() && statuses(&ns).is_empty());
    assert_eq!(color(&ns), "red");
}

#[test]
fn a_claim_goes_only_by_name_and_one_that_is_kept_needs_no_consent() {
    let (ns, project) = with_chart();
    project.template("claim.yaml", &claim("name: data")).up().succeeds();
    assert_guarded(&ns, project.template("claim.yaml", ""), "PersistentVolumeClaim");
    assert_guarded(&ns, project.stack("name: shop"), "PersistentVolumeClaim");

    ns.kubectl("annotate pvc data helm.sh/resource-policy=keep");
    project.up().succeeds().says("its resource policy keeps PersistentVolumeClaim");
    assert_eq!(ns.names("persistentvolumeclaims"), ["data"]);
}

#[test]
fn the_policy_of_a_list_keeps_its_items() {
    let (ns, project) = with_chart();
    let items = format!("items: [{}]", claim("name: data").trim_start_matches("---"));
    let list = manifest("v1/List", "annotations: {helm.sh/resource-policy: keep}", &items);
    project.template("claim.yaml", &list).converge();
    project.destroy().succeeds();
    assert_eq!(ns.names("persistentvolumeclaims"), ["data"]);
}

#[test]
fn a_retained_release_does_not_replace_its_claim() {
    let (ns, project) = with_template("claim.yaml", &claim("name: data"));
    project.add_options("retainOnDelete: true").up().succeeds();
    project.edit_file("chart/templates/claim.yaml", "ReadWriteOnce", "ReadWriteMany");
    let up = || project.isoform("up --yes --allow-data-loss=app");
    ns.assert_no_writes(|| up().fails().says("PersistentVolumeClaim/data").says("it is retained"));
}

#[test]
fn a_replaced_release_shows_what_goes_with_the_old_one() {
    let (_ns, project) = with_chart();
    project.template("objects.yaml", &OBJECTS.replace("settings", "{{ .Release.Name }}-map"));
    project.up().succeeds();
    let shown = project.edit("chart: ./chart", "name: next, chart: ./chart").preview().succeeds();
    shown.has_line(&["delete", "ConfigMap/app-map"]).has_line(&["create", "ConfigMap/next-map"]);
}
