//! What `helm template` prints for real charts goes through `kubernetes:Manifests`.

use super::*;

fn lifecycle(chart: &str, values: &str) {
    let Some(archive) = public_chart(chart) else { return };
    let Some(helm) = tools::HELM.require() else { return };
    // Their CRDs and webhooks have fixed names, and would reach into other tests.
    let cluster = Cluster::start(Parts::All).unwrap();
    let ns = Namespace::on(&cluster, chart);
    let project = ns.project();
    project.write_bytes("chart.tgz", archive);
    let flags = format!("--include-crds --kube-version=1.34.3 -n {} {values}", ns.name());
    let template = project.program(helm, &format!("template rel chart.tgz {flags}"));
    let rendered = template.quiet().run().succeeds().stdout;
    let count =
        |kind: &str| rendered.lines().filter(|line| *line == format!("kind: {kind}")).count();
    project.write_bytes("rendered.yaml", &rendered);
    project.declare(&[&manifests("rendered.yaml", "")]);
    let roles_before = ns.names("clusterroles");

    ns.assert_no_writes(|| project.preview().succeeds());
    project.up().succeeds();
    let deployments = ns.names("deployments");
    assert_eq!(deployments.len(), count("Deployment"));
    assert!(deployments.iter().all(|name| is_rolled_out(&ns, name)));
    assert_eq!(ns.list("services").len(), count("Service"));
    let definitions = ns.kubectl("get crd --no-headers").stdout.lines().count();
    assert!(definitions > 0 && definitions == count("CustomResourceDefinition"));
    project.assert_no_changes();

    let edited = &deployments[0];
    let replicas = ns.get("deployments", edited)["spec"]["replicas"].clone();
    ns.patch("deployments", edited, "kubectl-edit", json!({"spec": {"replicas": 7}}));
    project.assert_changes().has_line(&["replicas", "7"]);
    assert_eq!(writes_of_up(&ns, &project), ["put deployments"]);
    assert_eq!(ns.get("deployments", edited)["spec"]["replicas"], replicas);

    project.destroy().succeeds();
    assert_eq!(ns.names("clusterroles"), roles_before);
    ns.assert_none("deployments statefulsets jobs services configmaps secrets roles");
    ns.assert_none("customresourcedefinitions validatingwebhookconfigurations");
}

cases! {
    cert_manager => lifecycle("cert-manager", "--set=crds.enabled=true"),
    argo_cd => lifecycle("argo-cd", ""),
    traefik => lifecycle("traefik", ""),
}
