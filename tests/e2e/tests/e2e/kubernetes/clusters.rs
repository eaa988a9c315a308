//! A run reaches the cluster that was meant, or none.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use isoform_e2e::cluster::process::free_port;

use super::*;

/// terraform-provider-kubernetes#1479
#[test]
fn a_broken_setting_never_falls_back_to_the_ambient_kubeconfig() {
    let (ns, mut project) = in_namespace();
    project.env("EMPTY", "");
    project.write_bytes(project.home().join(".kube/config"), fs::read(ns.kubeconfig()).unwrap());
    project.write_bytes("empty.yaml", "");
    for setting in [
        "{}",
        "",
        "{kubeconfig: ''}",
        "{kubeconfig: null}",
        "{kubeconfig: '${env.EMPTY}'}",
        "{kubeconfig: '${env.UNSET}'}",
        "{kubeconfig: '${null}'}",
        "{kubeconfig: '{}'}",
        "{kubeconfig: 'not: [a kubeconfig'}",
        "{kubeconfig: 'kind: Config'}",
        "{path: ''}",
        "{path: missing.yaml}",
        "{path: empty.yaml}",
        "{path: '${null}', context: test}",
        "{context: ''}",
        "{context: missing}",
        "{inCluster: true}",
        "{inCluster: false}",
        "{ambient: false}",
    ] {
        let clusters = format!("clusters:\n  main: {setting}");
        let output = project.declare_with(&clusters, &[&config_map("a", "a: b", "")]).up();
        assert!(matches!(output.status.code(), Some(1 | 2)), "{setting}");
        output.says("main");
        assert!(ns.requests().is_empty(), "{setting}: {:#?}", ns.requests());
    }
}

#[test]
fn with_several_clusters_a_resource_must_choose() {
    let clusters = "clusters: {one: {ambient: true}, two: {ambient: true}}";
    let (ns, project) = declared_with(clusters, &[&config_map("a", "a: b", "")]);
    ns.assert_no_writes(|| project.up().exits(2).says("cluster").says("one").says("two"));
}

#[test]
fn a_context_switched_between_runs_is_caught_before_any_write() {
    let (first, mut project) = deployed(&[&config_map("settings", "MODE: one", "")]);
    let second = Namespace::named(Cluster::second().unwrap(), first.name());

    project.env("KUBECONFIG", second.kubeconfig()).edit("MODE: one", "MODE: two");
    first.assert_no_writes(|| {
        second.assert_no_writes(|| {
            for output in [project.preview(), project.up(), project.refresh()] {
                output.fails().says(first.cluster().server()).says(second.cluster().server());
            }
        });
    });
    // Whether it stops or goes to the first cluster, it must not forget what is still there.
    let destroyed = project.destroy().status.success();
    assert_eq!(first.list("configmaps").is_empty(), destroyed);
    assert!(second.requests().iter().all(|request| !request.is_write()));

    project.env("KUBECONFIG", first.kubeconfig()).up().succeeds();
    assert_eq!(first.data("settings")["MODE"], "two");
}

/// An HTTP proxy on loopback for the one server `target`. Returns its URL and a count of tunnels.
fn proxy(target: &str) -> (String, Arc<AtomicUsize>) {
    let (target, tunnels) = (target.replace("https://", ""), Arc::new(AtomicUsize::new(0)));
    let count = tunnels.clone();
    let host = serve(move |head| {
        assert_eq!([&head.method, &head.target], ["CONNECT", &target]);
        count.fetch_add(1, Ordering::Relaxed);
        Answer::Tunnel(target.clone())
    });
    (format!("http://{host}"), tunnels)
}

/// pulumi-kubernetes#4019
#[test]
fn a_proxy_another_address_or_another_user_replaces_nothing() {
    let (ns, mut project) = deployed(&[&config_map("settings", "MODE: one", "")]);
    let uid = ns.uid("configmaps", "settings");

    let server = ns.cluster().server().replace("127.0.0.1", "localhost");
    let (proxy_url, tunnels) = proxy(&server);
    let mut kubeconfig = ns.cluster().user("colleague").unwrap().kubeconfig(ns.name());
    kubeconfig["clusters"][0]["cluster"]["server"] = json!(server);
    kubeconfig["clusters"][0]["cluster"]["proxy-url"] = json!(proxy_url);
    project.use_kubeconfig(&kubeconfig).assert_no_changes();
    assert!(tunnels.load(Ordering::Relaxed) > 0);

    project.edit("MODE: one", "MODE: two").up().succeeds();
    assert_eq!(ns.uid("configmaps", "settings"), uid);
}

#[test]
fn an_unreachable_cluster_a_401_or_a_403_removes_no_record() {
    let (ns, mut project) = deployed(&["settings: {type: kubernetes:v1/ConfigMap}"]);
    let before = only(&ns, "configmaps");

    let changed = |pointer, value: Value| changed(ns.kubeconfig_json(), pointer, value);
    let nobody = format!("127.0.0.1:{}", free_port().unwrap());
    let powerless = ns.cluster().service_account(ns.name(), "powerless").unwrap();
    for (kubeconfig, cause) in [
        (changed("/clusters/0/cluster/server", json!(format!("https://{nobody}"))), &*nobody),
        (changed("/users/0/user", json!({"token": "expired"})), "401"),
        (powerless.kubeconfig(ns.name()), "forbidden"),
    ] {
        project.use_kubeconfig(&kubeconfig);
        for output in [project.refresh(), project.up(), project.destroy()] {
            assert!(output.fails().text.to_lowercase().contains(cause), "no mention of {cause}");
        }
    }

    project.env("KUBECONFIG", ns.kubeconfig()).assert_no_changes();
    assert_eq!(only(&ns, "configmaps"), before);
    assert_destroy_removes(&ns, &project, "configmaps");
}

#[test]
fn a_server_that_another_authority_signed_gets_no_request() {
    let (ns, project) = in_namespace();
    let other = Cluster::second().unwrap().user("other").unwrap().kubeconfig("default");
    let authority = "/clusters/0/cluster/certificate-authority-data";
    let foreign = other.pointer(authority).unwrap().clone();
    let kubeconfig = changed(ns.kubeconfig_json(), authority, foreign);

    project.write("config.yaml", &kubeconfig.to_string());
    project.declare_with("clusters: {main: {path: config.yaml}}", &[&config_map("a", "a: b", "")]);
    project.up().fails().says("certificate");
    assert!(ns.requests().is_empty());
}
