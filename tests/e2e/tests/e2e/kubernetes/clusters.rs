//! A run reaches the cluster that was meant, or none.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, thread};

use isoform_e2e::cluster::process::free_port;
use isoform_e2e::{Cluster, Namespace};
use serde_json::{Value, json};

use super::fixtures::*;

/// terraform-provider-kubernetes#1479
#[test]
fn a_broken_setting_never_falls_back_to_the_ambient_kubeconfig() {
    let ns = Namespace::new("ambient");
    let mut project = ns.project();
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
        let output = project.stack(&stack_with(&clusters, &[&config_map("a", "a: b", "")])).up();
        assert!(matches!(output.status.code(), Some(1 | 2)), "{setting}");
        output.says("main");
        assert!(ns.requests().is_empty(), "{setting}: {:#?}", ns.requests());
    }
}

#[test]
fn with_several_clusters_a_resource_must_choose() {
    let ns = Namespace::new("choose");
    let project = ns.project();
    let clusters = "clusters: {one: {ambient: true}, two: {ambient: true}}";
    project.stack(&stack_with(clusters, &[&config_map("a", "a: b", "")]));
    ns.assert_no_writes(|| project.up().exits(2).says("cluster").says("one").says("two"));
}

#[test]
fn a_context_switched_between_runs_is_caught_before_any_write() {
    let first = Namespace::new("switch");
    let second = Namespace::named(Cluster::second().unwrap(), first.name());
    let mut project = first.project();
    project.stack(&stack(&[&config_map("settings", "MODE: one", "")])).up().succeeds();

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
    assert_eq!(first.get("configmaps", "settings")["data"]["MODE"], "two");
}

/// An HTTP proxy on loopback for the one server `target`. Returns its URL and a count of tunnels.
fn proxy(target: &str) -> (String, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (target, tunnels) = (target.replace("https://", ""), Arc::new(AtomicUsize::new(0)));
    let count = tunnels.clone();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            assert!(head[0].starts_with(&format!("CONNECT {target} ")), "{head:?}");
            count.fetch_add(1, Ordering::Relaxed);
            let server = TcpStream::connect(&target).unwrap();
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            let back = (server.try_clone().unwrap(), client.try_clone().unwrap());
            for (mut from, mut to) in [(client, server), back] {
                thread::spawn(move || {
                    io::copy(&mut from, &mut to).and(to.shutdown(Shutdown::Write))
                });
            }
        }
    });
    (url, tunnels)
}

/// pulumi-kubernetes#4019
#[test]
fn a_proxy_another_address_or_another_user_replaces_nothing() {
    let ns = Namespace::new("access");
    let mut project = ns.project();
    project.stack(&stack(&[&config_map("settings", "MODE: one", "")])).up().succeeds();
    let uid = ns.uid("configmaps", "settings");

    let server = ns.cluster().server().replace("127.0.0.1", "localhost");
    let (proxy_url, tunnels) = proxy(&server);
    let mut kubeconfig = ns.cluster().user("colleague").unwrap().kubeconfig(ns.name());
    kubeconfig["clusters"][0]["cluster"]["server"] = json!(server);
    kubeconfig["clusters"][0]["cluster"]["proxy-url"] = json!(proxy_url);
    let path = project.write("proxied.yaml", &kubeconfig.to_string());
    project.env("KUBECONFIG", path).assert_no_changes();
    assert!(tunnels.load(Ordering::Relaxed) > 0);

    project.edit("MODE: one", "MODE: two").up().succeeds();
    assert_eq!(ns.uid("configmaps", "settings"), uid);
}

#[test]
fn an_unreachable_cluster_a_401_or_a_403_removes_no_record() {
    let ns = Namespace::new("denied");
    let mut project = ns.project();
    project.stack(&stack(&["settings: {type: kubernetes:v1/ConfigMap}"])).up().succeeds();
    let before = only(&ns, "configmaps");

    let changed = |pointer, value: Value| {
        let mut kubeconfig = ns.user().kubeconfig(ns.name());
        *kubeconfig.pointer_mut(pointer).unwrap() = value;
        kubeconfig
    };
    let nobody = format!("127.0.0.1:{}", free_port().unwrap());
    let powerless = ns.cluster().service_account(ns.name(), "powerless").unwrap();
    for (kubeconfig, cause) in [
        (
            changed("/clusters/0/cluster/server", json!(format!("https://{nobody}"))),
            nobody.as_str(),
        ),
        (changed("/users/0/user", json!({"token": "expired"})), "401"),
        (powerless.kubeconfig(ns.name()), "forbidden"),
    ] {
        let path = project.write("broken.yaml", &kubeconfig.to_string());
        project.env("KUBECONFIG", path);
        for output in [project.refresh(), project.up(), project.destroy()] {
            assert!(output.fails().text.to_lowercase().contains(cause), "no mention of {cause}");
        }
    }

    project.env("KUBECONFIG", ns.kubeconfig()).assert_no_changes();
    assert_eq!(only(&ns, "configmaps"), before);
    project.destroy().succeeds();
    assert!(ns.list("configmaps").is_empty());
}

#[test]
fn a_server_that_another_authority_signed_gets_no_request() {
    let ns = Namespace::new("untrusted");
    let other = Cluster::second().unwrap().user("other").unwrap().kubeconfig("default");
    let mut kubeconfig = ns.user().kubeconfig(ns.name());
    let authority = "/clusters/0/cluster/certificate-authority-data";
    *kubeconfig.pointer_mut(authority).unwrap() = other.pointer(authority).unwrap().clone();

    let project = ns.project();
    project.write("config.yaml", &kubeconfig.to_string());
    project.stack(&stack_with(
        "clusters: {main: {path: config.yaml}}",
        &[&config_map("a", "a: b", "")],
    ));
    project.up().fails().says("certificate");
    assert!(ns.requests().is_empty());
}
