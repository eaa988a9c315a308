//! A DigitalOcean cluster as the source of a Kubernetes connection, up to `examples/doks`.

use std::net::TcpListener;

use isoform_e2e::{Cluster, Namespace, Parts, Project, shared_data};
use isoform_test_clouds::{Cloudflare, DigitalOcean};
use serde_json::{Value, json};

use super::{append, only, project};

const CLUSTERS: &str = "/v2/kubernetes/clusters";

/// Points `KUBECONFIG` at a port on which nothing may knock.
struct Decoy(TcpListener);

impl Decoy {
    fn set(project: &mut Project) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let server = format!("http://{}", listener.local_addr().unwrap());
        let kubeconfig = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "decoy",
            "contexts": [{"name": "decoy", "context": {"cluster": "decoy", "user": "decoy"}}],
            "clusters": [{"name": "decoy", "cluster": {"server": server}}],
            "users": [{"name": "decoy", "user": {"token": "decoy"}}],
        });
        let path = project.write("decoy.json", &kubeconfig.to_string());
        project.env("KUBECONFIG", path);
        Self(listener)
    }

    fn assert_untouched(&self) {
        assert_eq!(self.0.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
    }
}

#[test]
fn the_kubeconfig_is_never_a_difference_and_never_stale() {
    let namespace = Namespace::new("doks");
    let first = namespace.cluster().user("doks-first").unwrap();
    let cloud = DigitalOcean::start(&first.kubeconfig(namespace.name()).to_string());
    let resources = "
        doks:
          type: digitalocean:KubernetesCluster
          properties: {name: main, region: nyc1, version: 1.34.1-do.1,
            node_pools: [{name: a, size: s-1vcpu-2gb, count: 1}]}
        settings: {type: 'kubernetes:v1/ConfigMap', properties: {metadata: {name: settings},
          data: {a: one}}}
    ";
    let mut project = project(cloud.env(), resources);
    append(&project, "clusters: {main: {kubeconfig: '${doks.kubeconfig}'}}");
    let decoy = Decoy::set(&mut project);
    project.up().succeeds();
    project.assert_no_changes();

    // The cluster upgrades itself, and stays reachable.
    cloud.edit(&only(&cloud, CLUSTERS), json!({"version": "1.34.1-do.2"}));
    project.assert_no_changes();
    let uid = namespace.uid("configmaps", "settings");
    project.edit("a: one", "a: two").edit("count: 1", "count: 2").up().succeeds();
    assert_eq!(namespace.get("configmaps", "settings")["data"]["a"], "two");
    assert_eq!(namespace.uid("configmaps", "settings"), uid);

    // Weeks later the first credential is history.
    cloud.set_kubeconfig(&namespace.user().kubeconfig(namespace.name()).to_string());
    let stale = first.record().unwrap();
    project.isoform(&["destroy", "--yes", "--no-refresh"]).succeeds();
    assert_eq!(stale.requests().unwrap().len(), 0);
    assert!(namespace.requests().iter().any(|request| request.verb == "delete"));
    assert_eq!(namespace.find("configmaps", "settings"), None);
    assert!(cloud.objects(CLUSTERS).is_empty());
    decoy.assert_untouched();
}

#[test]
fn the_example_goes_from_nothing_to_everything_and_back() {
    let charts = ["ingress-nginx", "gitlab-runner"]
        .map(|name| shared_data(&format!("charts/{name}/chart.tgz")));
    let [Some(ingress), Some(runner)] = charts else { return };
    // The ingress chart has a cluster-wide webhook.
    let cluster = Cluster::start(Parts::All).unwrap();
    let user = cluster.user("doks").unwrap();
    let digitalocean = DigitalOcean::start(&user.kubeconfig("default").to_string());
    let cloudflare = Cloudflare::start();
    let records = format!("/zones/{}/dns_records", cloudflare.add_zone("example.com"));
    let tunnels = format!("/accounts/{}/cfd_tunnel", Cloudflare::ACCOUNT);

    let mut project = project([digitalocean.env(), cloudflare.env()].concat(), "");
    project.copy_from("examples/doks");
    for (name, repo, archive) in [
        ("ingress-nginx", "https://kubernetes.github.io/ingress-nginx", ingress),
        ("gitlab-runner", "https://charts.gitlab.io", runner),
    ] {
        project.write_bytes(format!("{name}.tgz"), std::fs::read(archive).unwrap());
        project
            .edit(&format!("chart: {name}\n      repo: {repo}"), &format!("chart: ./{name}.tgz"));
    }
    let decoy = Decoy::set(&mut project);
    project.isoform(&["config", "set", "domain", "example.com"]).succeeds();
    project
        .command(&["config", "set", "runnerToken", "--secret"])
        .stdin("glrt-example")
        .run()
        .succeeds();

    let recording = user.record().unwrap();
    let mut preview = project.preview().succeeds().never_says("glrt-example");
    for shown in [
        "s-4vcpu-8gb",
        "Service/ingress-controller",
        "Deployment/runner-gitlab-runner",
        "cloudflared",
        "direct",
    ] {
        preview = preview.says(shown);
    }
    assert_eq!([digitalocean.writes(), cloudflare.writes()].concat(), [""; 0]);
    assert_eq!(recording.requests().unwrap().len(), 0);

    project.up().succeeds().never_says("glrt-example");
    let get = |path: &str| -> Value { cluster.api().get(path).unwrap().unwrap() };
    let tunnel = only(&cloudflare, &tunnels);
    let id = tunnel.rsplit('/').next().unwrap();
    let token = cloudflare.by_hand("GET", &format!("{tunnel}/token"), Value::Null)["result"].take();
    let secret = get("/api/v1/namespaces/edge/secrets")["items"][0]["data"]["TUNNEL_TOKEN"].take();
    let decoded =
        base64::Engine::decode(&base64::prelude::BASE64_STANDARD, secret.as_str().unwrap());
    assert_eq!(decoded.unwrap(), token.as_str().unwrap().as_bytes());
    for (namespace, ready) in [("edge", 2), ("nginx", 1), ("gitlab", 1)] {
        let deployments = get(&format!("/apis/apps/v1/namespaces/{namespace}/deployments"));
        assert_eq!(deployments["items"][0]["status"]["readyReplicas"], ready, "{namespace}");
    }
    let service = get("/api/v1/namespaces/nginx/services/ingress-controller");
    let content = |name: &str| {
        let mut records = cloudflare.objects(&records).into_iter();
        records.find(|record| record["name"] == name).unwrap()["content"].take()
    };
    assert_eq!(content("app.example.com"), format!("{id}.cfargotunnel.com"));
    assert_eq!(
        content("direct.example.com"),
        service["status"]["loadBalancer"]["ingress"][0]["ip"]
    );
    assert!(project.files_with(token.as_str().unwrap()).is_empty());
    project.assert_no_changes();

    cloudflare.connect_tunnel(id);
    cloudflare.clear_log();
    let events = project.isoform(&["destroy", "--yes", "--json"]).succeeds().events();
    // Whatever is in the first list has gone before the deletion of the second begins.
    for (users, used) in [
        (&["ingress", "runner", "cloudflared", "token", "nginx", "gitlab", "edge"][..], "doks"),
        (&["app", "cloudflared", "token", "routes"], "tunnel"),
        (&["direct"], "ingress"),
        (&["app"], "cloudflared"),
    ] {
        let at = |event: &str, address: &str| {
            let found =
                events.iter().position(|one| one["event"] == event && one["address"] == address);
            found.unwrap_or_else(|| panic!("no `{event}` for {address}"))
        };
        for user in users {
            assert!(at("finished", user) < at("started", used), "{user} outlived {used}");
        }
    }
    let namespaces = get("/api/v1/namespaces")["items"].take().to_string();
    assert!(
        !["nginx", "gitlab", "edge"].iter().any(|name| namespaces.contains(&format!("\"{name}\"")))
    );
    let left = [
        digitalocean.objects(CLUSTERS),
        cloudflare.objects(&tunnels),
        cloudflare.objects(&records),
    ];
    assert_eq!(left.concat(), [Value::Null; 0]);
    decoy.assert_untouched();
}
