//! `replicas` that a stack declares and an autoscaler sets.

use super::*;

const HPA: &str = "autoscaling/v2/HorizontalPodAutoscaler";
const WARNING: &str = "declares spec.replicas, but the HorizontalPodAutoscaler `scaler` scales it";

fn scaling(target: &str) -> String {
    let target = format!("{{apiVersion: apps/v1, kind: Deployment, name: '{target}'}}");
    format!("spec: {{maxReplicas: 9, scaleTargetRef: {target} }}")
}

fn api_with_three_pods() -> String {
    let pods = workload_spec("api", "name: app, image: 'api:1'");
    manifest("apps/v1/Deployment", "name: api", &format!("spec: {{replicas: 3, {pods} }}"))
}

#[test]
fn both_are_found_without_a_cluster_unless_the_field_is_ignored() {
    let project = Project::new();
    let (api, other) = (deployment("api", "image: a", ""), deployment("other", "image: a", ""));
    for target in ["api", "${api.metadata.name}"] {
        project.declare(&[&api, &other, &object("scaler", HPA, &scaling(target), "")]);
        let output = project.isoform("validate").succeeds().has_line(&["warning: api:", WARNING]);
        output.says(r#"ignoreChanges: ["spec.replicas"]"#).never_says("warning: other");
    }
    let ignoring = deployment("api", "image: a", "ignoreChanges: [spec.replicas]");
    project.declare(&[&ignoring, &object("scaler", HPA, &scaling("api"), "")]);
    project.isoform("validate").succeeds().never_says("warning");

    let scaler = manifest(HPA, "name: scaler", &scaling("api"));
    project.write("app.yaml", &(api_with_three_pods() + &scaler));
    project.declare(&[&manifests("app.yaml", "")]).isoform("validate").succeeds().says(WARNING);
}

#[test]
fn a_charts_workload_keeps_its_pods_when_an_autoscaler_comes_in_the_same_run() {
    const IGNORE: &str = r#"ignoreChanges: ["objects['Deployment/api'].spec.replicas"]"#;
    let app = |options| resource_with("app", "helm:Release", "chart: ./chart", options);
    // It follows the release, so it cannot be made first.
    let scaler = object("scaler", HPA, &scaling("api"), "dependsOn: [app]");
    let (ns, project) = declared(&[&app(""), &scaler]);
    project.template("api.yaml", &api_with_three_pods());
    project.preview().succeeds().says(WARNING).says(IGNORE);
    project.declare(&[&app(IGNORE), &scaler]).preview().succeeds().never_says("warning");

    project.declare(&[&app("")]).up().succeeds();
    project.edit_file("chart/templates/api.yaml", "replicas: 3,", "").declare(&[&app(""), &scaler]);
    project.converge().says("left to its autoscaler").never_says("warning");
    assert_eq!(ns.get("deployments", "api")["spec"]["replicas"], 3);
}

#[test]
fn a_conflict_names_the_autoscaler_and_following_its_advice_keeps_the_pods() {
    let (ns, project) = deployed(&[&deployment("api", "image: shop/api:v1", "")]);
    // An owner of a kind that the cluster lacks is never found missing.
    let owner = "{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, name: queue, uid: a}";
    let metadata = format!("name: keda-hpa-queue, ownerReferences: [{owner}]");
    ns.apply(&manifest(HPA, &metadata, &scaling("api").replace("max", "minReplicas: 2, max")));
    eventually("scaling", || ns.get("deployments", "api")["spec"]["replicas"] == 2);

    let named = "set by the HorizontalPodAutoscaler `keda-hpa-queue` of the ScaledObject `queue`";
    ns.assert_no_writes(|| project.up().fails().says(named).says("remove `replicas`"));
    project.edit("replicas: 1", "").converge();
    assert_eq!(ns.get("deployments", "api")["spec"]["replicas"], 2);
}

cases! {
    a_rollback_keeps_the_pods_of_an_object => a_rollback_keeps_the_pods("object"),
    a_rollback_keeps_the_pods_of_manifests => a_rollback_keeps_the_pods("manifests"),
    a_rollback_keeps_the_pods_of_a_release => a_rollback_keeps_the_pods("release"),
}

fn a_rollback_keeps_the_pods(form: &str) {
    let ((ns, project), file) = (in_namespace(), "chart/templates/api.yaml");
    project.template("api.yaml", &api_with_three_pods());
    let (app, file) = match form {
        "object" => (
            deployment("api", "image: 'api:1'", "").replace("replicas: 1", "replicas: 3"),
            "Isoform.yaml",
        ),
        "manifests" => (manifests(file, ""), file),
        _ => (resource("app", "helm:Release", "chart: ./chart"), file),
    };
    project.declare(&[&app]).up().succeeds();
    ns.apply(&manifest(HPA, "name: api", &scaling("api").replace("max", "minReplicas: 5, max")));
    eventually("scaling", || ns.get("deployments", "api")["spec"]["replicas"] == 5);
    let replicas = if form == "object" { "replicas: 3" } else { "replicas: 3," };
    project.edit_file(file, replicas, "").edit_file(file, "api:1", "api:2").up().succeeds();

    project.isoform("rollback --yes").succeeds().says("keeps the number of pods");
    let spec = &ns.get("deployments", "api")["spec"];
    assert_eq!(spec["replicas"], 5);
    assert_eq!(spec["template"]["spec"]["containers"][0]["image"], "api:1");
    project.isoform("status").succeeds();
}
