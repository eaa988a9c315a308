//! A DigitalOcean cluster as the source of a Kubernetes connection, up to `examples/doks`.

use super::*;

/// Points `KUBECONFIG` at a port that nothing may connect to.
fn mislead(project: &mut Project) -> Decoy {
    let (decoy, host) = Decoy::start();
    project.use_kubeconfig(&kubeconfig(&format!("http://{host}"), json!({"token": "decoy"})));
    decoy
}

#[test]
fn the_kubeconfig_is_never_a_difference_and_never_stale() {
    let ns = Namespace::new("doks");
    let first = ns.cluster().user("doks-first").unwrap();
    let cloud = DigitalOcean::start(&first.kubeconfig(ns.name()).to_string());
    let mut project = Project::with(cloud.env());
    let cluster = CLUSTER.replace("latest", "1.34.1-do.1");
    let doks = resource("doks", "digitalocean:KubernetesCluster", &cluster);
    let clusters = "clusters: {main: {kubeconfig: '${doks.kubeconfig}'}}";
    project.declare_with(clusters, &[&doks, &config_map("settings", "a: one", "")]);
    let decoy = mislead(&mut project);
    project.converge();

    // The cluster upgrades itself, and stays reachable.
    cloud.edit(&only(&cloud, CLUSTERS), json!({"version": "1.34.1-do.2"}));
    project.assert_no_changes();
    let uid = ns.uid("configmaps", "settings");
    project.edit("a: one", "a: two").edit("count: 1", "count: 2").up().succeeds();
    assert_eq!(ns.data("settings")["a"], "two");
    assert_eq!(ns.uid("configmaps", "settings"), uid);

    // Weeks later the first credential is history.
    cloud.set_kubeconfig(&ns.kubeconfig_json().to_string());
    let stale = first.record().unwrap();
    project.isoform("destroy --yes --no-refresh").succeeds();
    assert_eq!(stale.requests().unwrap().len(), 0);
    assert!(ns.requests().iter().any(|request| request.verb == "delete"));
    assert_eq!(ns.find("configmaps", "settings"), None);
    assert!(cloud.objects(CLUSTERS).is_empty());
    decoy.assert_untouched();
}

#[test]
fn the_example_goes_from_nothing_to_everything_and_back() {
    let charts = ["ingress-nginx", "gitlab-runner"].map(public_chart);
    let [Some(ingress), Some(runner)] = charts else { return };
    // The ingress chart has a cluster-wide webhook.
    let cluster = Cluster::start(Parts::All).unwrap();
    let user = cluster.user("doks").unwrap();
    let digitalocean = DigitalOcean::start(&user.kubeconfig("default").to_string());
    let cloudflare = Cloudflare::start();
    let records = format!("/zones/{}/dns_records", cloudflare.add_zone("example.com"));
    let tunnels = in_account("cfd_tunnel");

    let mut project = Project::with([digitalocean.env(), cloudflare.env()].concat());
    project.copy_from("examples/doks");
    for (name, repo, archive) in [
        ("ingress-nginx", "https://kubernetes.github.io/ingress-nginx", ingress),
        ("gitlab-runner", "https://charts.gitlab.io", runner),
    ] {
        project.write_bytes(format!("{name}.tgz"), archive);
        project.edit(&format!("{name}\n      repo: {repo}"), &format!("./{name}.tgz"));
    }
    let decoy = mislead(&mut project);
    project.isoform("config set domain example.com").succeeds();
    project.set_secret("runnerToken", "glrt-example");

    let recording = user.record().unwrap();
    let preview = project.preview().succeeds().never_says("glrt-example");
    let members = ["Service/ingress-controller", "Deployment/runner-gitlab-runner"];
    preview.says_each(members).says_each(["s-4vcpu-8gb", "cloudflared", "direct"]);
    assert_eq!([digitalocean.writes(), cloudflare.writes()].concat(), [""; 0]);
    assert_eq!(recording.requests().unwrap().len(), 0);

    project.up().succeeds().never_says("glrt-example");
    let get = |path: &str| -> Value { cluster.api().get(path).unwrap().unwrap() };
    let tunnel = only(&cloudflare, &tunnels);
    let id = tunnel.rsplit('/').next().unwrap();
    let token = cloudflare.by_hand("GET", &format!("{tunnel}/token"), Value::Null)["result"].take();
    let secret = get("/api/v1/namespaces/edge/secrets")["items"][0]["data"]["TUNNEL_TOKEN"].take();
    assert_eq!(secret, BASE64_STANDARD.encode(text(&token)));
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
    let address = &service["status"]["loadBalancer"]["ingress"][0]["ip"];
    assert_eq!(content("direct.example.com"), *address);
    project.assert_not_stored(token.as_str().unwrap());
    project.assert_no_changes();

    cloudflare.connect_tunnel(id);
    cloudflare.clear_log();
    let events = project.isoform("destroy --yes --json").succeeds().events();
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
    let is_left = |name: &&str| namespaces.contains(&format!("\"{name}\""));
    assert!(!["nginx", "gitlab", "edge"].iter().any(is_left));
    assert!(digitalocean.objects(CLUSTERS).is_empty());
    assert!(cloudflare.objects(&tunnels).is_empty() && cloudflare.objects(&records).is_empty());
    decoy.assert_untouched();
}
