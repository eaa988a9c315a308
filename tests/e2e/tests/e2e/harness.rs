//! The test servers do what the other tests rely on.

use crate::fixtures::*;

#[test]
fn pods_follow_their_image_until_a_test_says_otherwise() {
    let ns = Namespace::new("node");
    eventually("the default account", || ns.has("serviceaccounts", "default"));
    for name in ["crash", "unready", "missing"] {
        ns.kubectl(&format!("run {name} --image=app:sim-{name}"));
    }
    let status = |name| ns.get("pods", name)["status"]["containerStatuses"][0].clone();
    eventually("restarts", || status("crash")["restartCount"].as_u64() >= Some(2));
    let waiting = || status("missing")["state"]["waiting"]["reason"].take();
    eventually("back-off", || waiting() == "ImagePullBackOff");
    eventually("a start", || status("unready")["started"] == true);
    assert_eq!(status("unready")["ready"], false);
    ns.kubectl("logs crash --previous --tail=1").says(CRASH_LOG).never_says("starting");
    ns.kubectl("logs unready").says(UNREADY_LOG);
    ns.kubectl("get events").says("Unhealthy").says("BackOff").says("not found");

    ns.behave("sim-crash", Behaviour::Healthy);
    eventually("recovery", || status("crash")["ready"] == true);
    ns.kubectl("delete pod crash");
    assert_eq!(ns.names("pods"), ["missing", "unready"]);
}

#[test]
fn jobs_end_claims_bind_and_load_balancers_get_an_address() {
    let ns = Namespace::new("cloud");
    for name in ["fine", "sim-crash"] {
        let pod = format!("restartPolicy: Never, containers: [{{name: a, image: {name}}}]");
        let spec = format!("spec: {{backoffLimit: 0, template: {{spec: {{{pod}}}}}}}");
        ns.apply(&manifest("batch/v1/Job", &format!("name: {name}"), &spec));
    }
    let spec =
        "spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 80}]}";
    ns.apply(&(claim("name: data") + &manifest("v1/Service", "name: front", spec)));
    eventually("success", || ns.get("jobs", "fine")["status"]["succeeded"] == 1);
    eventually("failure", || ns.get("jobs", "sim-crash")["status"]["failed"] == 1);
    let phase = || ns.get("persistentvolumeclaims", "data")["status"]["phase"].take();
    eventually("a volume", || phase() == "Bound");
    let address = || ns.get("services", "front")["status"]["loadBalancer"]["ingress"][0].clone();
    eventually("an address", || address()["ip"].is_string());
}

#[test]
fn only_the_users_own_changes_count_as_writes() {
    let ns = Namespace::on(Cluster::second().unwrap(), "audit");
    let project = ns.project();
    let kubectl = |args: &str| project.program(tools::KUBECTL.ensure().unwrap(), args).run();
    let writes = ns.writes(|| {
        ns.kubectl("create configmap by-another");
        kubectl("create configmap dry --dry-run=server").succeeds();
        kubectl("create configmap real").succeeds();
        kubectl("delete configmap by-another").succeeds();
    });
    let verbs: Vec<_> = writes.iter().map(|write| write.verb.as_str()).collect();
    assert_eq!(verbs, ["create", "delete"]);
    assert_eq!(ns.names("configmaps"), ["real"]);
}

#[test]
fn the_registry_checks_its_password() {
    let Some(registry) = Registry::with_password() else { return };
    let Some(helm) = tools::HELM.require() else { return };
    let project = Project::new();
    let login = |password| {
        let args = ["registry", "login", registry.host(), "--plain-http", "-u", Registry::USER];
        project.program(&helm, &args).arg("--password-stdin").stdin(password).run()
    };
    login("wrong").fails();
    login(Registry::PASSWORD).succeeds();
    eventually("the access log", || registry.requests().contains(&"GET /v2/".to_owned()));
}

#[test]
fn both_versions_of_helm_stand_side_by_side() {
    for (helm, version) in [(tools::HELM, "v3.19"), (tools::HELM4, "v4.")] {
        let Some(helm) = helm.require() else { return };
        Invocation::new(helm, "version --short").run().succeeds().says(version);
    }
}

/// A file that no `mod` names would be skipped in silence.
#[test]
fn every_test_file_is_compiled() {
    let top = checkout().join("tests/e2e/tests/e2e");
    let mut rest = vec![(top.join("main.rs"), top)];
    while let Some((index, dir)) = rest.pop() {
        let declared = fs::read_to_string(&index).unwrap();
        for path in dir.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            let name = path.file_stem().unwrap().to_string_lossy();
            assert!(path == index || declared.contains(&format!("mod {name};")), "{path:?}");
            if path.is_dir() {
                rest.push((path.join("mod.rs"), path));
            }
        }
    }
}
