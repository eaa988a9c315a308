//! What holds data goes only by name. The lifecycle tests cover replacements.

use super::*;

fn assert_needs_its_name(cloud: &StandIn, project: &Project, address: &str) -> Output {
    cloud.clear_log();
    let refused = project.up().does_not_succeed().says(&format!("--allow-data-loss '{address}'"));
    assert_eq!(cloud.writes(), [""; 0]);
    refused
}

const DATABASES: &str =
    "name: a, engine: pg, version: 17, region: nyc1, size: db-s-1vcpu-1gb, num_nodes: 1";

/// Creates a resource of each type, and removes them from the file one by one, the last first.
fn remove_each(cloud: &StandIn, project: &Project, provider: &str, types: &[(&str, &str)]) {
    cloud.set_rate_limit(100_000, Duration::from_secs(60));
    let line = |(kind, properties): &(&str, &str)| {
        resource(&kind.to_lowercase(), &format!("{provider}:{kind}"), properties)
    };
    let declare_first = |count: usize| match count {
        0 => project.stack("name: shop"),
        _ => project.declare(&[&types[..count].iter().map(line).collect::<String>()]),
    };
    declare_first(types.len()).up().succeeds();
    for (count, (kind, _)) in types.iter().enumerate().rev() {
        assert_needs_its_name(cloud, declare_first(count), &kind.to_lowercase());
        up_losing(project, &kind.to_lowercase()).succeeds();
        assert!(cloud.writes().iter().any(|write| write.starts_with("DELETE")), "{kind}");
    }
}

#[test]
fn at_digitalocean() {
    let (cloud, project) = on_digitalocean("");
    let types = [
        ("ContainerRegistry", "name: a, subscription_tier_slug: basic"),
        ("DatabaseCluster", DATABASES),
        ("Database", "cluster_id: '${databasecluster.id}', name: a"),
        ("Domain", "name: example.com"),
        ("Droplet", "name: a, region: nyc1, size: s-1vcpu-1gb, image: 102"),
        ("KubernetesCluster", CLUSTER),
        ("ReservedIp", "region: nyc1"),
        ("Volume", "name: a, region: nyc1, size_gigabytes: 1"),
    ];
    remove_each(&cloud, &project, "digitalocean", &types);
}

#[test]
fn at_cloudflare() {
    let (cloud, project, _) = on_cloudflare("");
    let types =
        [("KvNamespace", "title: a"), ("R2Bucket", "name: files"), ("Zone", "name: example.org")];
    remove_each(&cloud, &project, "cloudflare", &types);
}

#[test]
fn a_worker_holds_data_only_if_it_has_durable_objects() {
    let worker = it("cloudflare:WorkerScript", "name: one, content: 'export {}'");
    let (cloud, project, _) = up_on_cloudflare(&worker);
    let binding = "bindings: [{name: ROOMS, type: durable_object_namespace, class_name: Room}]";
    project.edit("name: one", &format!("name: two, {binding}")).up().succeeds();
    project.edit("name: two", "name: three");
    assert_needs_its_name(&cloud, &project, "it").says("class Room");
}

#[test]
fn rules_that_a_tunnel_has_already_are_overwritten_only_by_name() {
    let (cloud, project, _) = on_cloudflare("");
    let tunnels = in_account("cfd_tunnel");
    cloud.by_hand("POST", &tunnels, json!({"name": "edge", "config_src": "cloudflare"}));
    let tunnel = only(&cloud, &tunnels);
    let ingress =
        json!([{"hostname": "a.example.com", "service": "http://a"}, {"service": "http://b"}]);
    let theirs = json!({"config": {"ingress": ingress}});
    cloud.by_hand("PUT", &format!("{tunnel}/configurations"), theirs);
    let (id, ours) = (tunnel.rsplit('/').next().unwrap(), "{ingress: [{service: 'http://b'}]}");
    project.declare(&[&it("cloudflare:TunnelConfig", &format!("tunnel_id: {id}, config: {ours}"))]);
    assert_needs_its_name(&cloud, &project, "it").says("a.example.com");
    up_losing(&project, "it").succeeds();
    project.assert_no_changes();
}

#[test]
fn so_are_the_trusted_sources_of_a_database() {
    let database = resource("db", "digitalocean:DatabaseCluster", DATABASES);
    let (cloud, project) = up_on_digitalocean(&database);
    let firewall = only(&cloud, "/v2/databases") + "/firewall";
    cloud.by_hand("PUT", &firewall, json!({"rules": [{"type": "ip_addr", "value": "192.0.2.7"}]}));
    project.add_resource(&it("digitalocean:DatabaseFirewall", "cluster_id: '${db.id}', rules: []"));
    assert_needs_its_name(&cloud, &project, "it").says("192.0.2.7");
    project.edit("rules: []", "rules: [{type: ip_addr, value: 192.0.2.7}]").up().succeeds();
}
