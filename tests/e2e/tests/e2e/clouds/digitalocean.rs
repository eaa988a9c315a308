//! DigitalOcean's quirks, among them those that other tools' users have reported.

use super::*;

const DROPLET: &str = "
    web:
      type: digitalocean:Droplet
      properties: {name: web, region: nyc1, size: s-1vcpu-1gb, image: debian-13-x64}
";
const CLUSTER: &str = "
    k8s:
      type: digitalocean:KubernetesCluster
      properties:
        name: main
        region: nyc1
        version: 1.34.1-do.1
        node_pools:
          - {name: pool, size: s-1vcpu-2gb, count: 2}
";

fn field(objects: Vec<Value>, name: &str) -> Value {
    objects.iter().map(|object| object[name].clone()).collect()
}

#[test]
fn a_new_size_for_the_only_pool_replaces_the_pool_and_not_the_cluster() {
    let (cloud, project) = up_on_digitalocean(CLUSTER);
    let pools = only(&cloud, CLUSTERS) + "/node_pools";
    let old = only(&cloud, &pools);
    cloud.clear_log();

    project.edit("s-1vcpu-2gb", "s-2vcpu-4gb").up().succeeds().says("the pool is replaced");
    let expected = [format!("PUT {old}"), format!("POST {pools}"), format!("DELETE {old}")];
    assert_eq!(cloud.writes(), expected);
    assert_eq!(field(cloud.objects(&pools), "size"), json!(["s-2vcpu-4gb"]));
    assert_eq!(field(cloud.objects(&pools), "name"), json!(["pool"]));
    project.assert_no_changes();
}

#[test]
fn an_old_pool_stays_until_its_successor_runs_even_across_an_interruption() {
    let (cloud, project) = up_on_digitalocean(CLUSTER);
    let pools = format!("{}/node_pools", only(&cloud, CLUSTERS));
    cloud.hold();
    project.edit("s-1vcpu-2gb", "s-2vcpu-4gb");
    let up = project.up_until("the new pool", || cloud.objects(&pools).len() == 2);
    cloud.clear_log();
    up.until("it to look twice", || cloud.requests().len() >= 2).kill();
    assert_eq!(cloud.writes(), [""; 0]);

    cloud.settle();
    project.up().succeeds();
    assert_eq!(field(cloud.objects(&pools), "size"), json!(["s-2vcpu-4gb"]));
}

#[test]
fn declared_pools_come_and_go_and_others_are_left_alone() {
    let (cloud, project) = up_on_digitalocean(CLUSTER);
    let pools = format!("{}/node_pools", only(&cloud, CLUSTERS));
    cloud.by_hand("POST", &pools, json!({"name": "theirs", "size": "s-1vcpu-2gb", "count": 1}));
    project.assert_no_changes();

    project.edit("count: 2", "auto_scale: true, min_nodes: 1, max_nodes: 5");
    project.edit("name: pool", "name: next").up().succeeds();
    assert_eq!(field(cloud.objects(&pools), "name"), json!(["theirs", "next"]));

    let next = format!("{pools}/{}", cloud.objects(&pools)[1]["id"].as_str().unwrap());
    cloud.by_hand("PUT", &next, json!({"name": "next", "count": 4}));
    project.assert_no_changes();
    project.edit("max_nodes: 5", "max_nodes: 6").up().succeeds();
    let pool = cloud.object(&next).unwrap();
    assert_eq!((&pool["count"], &pool["max_nodes"]), (&json!(4), &json!(6)));
}

#[test]
fn versions_rise_step_by_step_and_never_fall() {
    let (cloud, project) = on_digitalocean(CLUSTER);
    project.edit("1.34.1-do.1", "1.20.0-do.0");
    project.up().fails().says("on offer: 1.36.0-do.0, 1.34.1-do.2");
    project.edit("1.20.0-do.0", "'1.33'").up().succeeds();
    let cluster = only(&cloud, CLUSTERS);
    assert_eq!(cloud.object(&cluster).unwrap()["version"], "1.33.10-do.1");

    project.edit("'1.33'", "'1.34'").up().succeeds();
    assert_eq!(cloud.object(&cluster).unwrap()["version"], "1.34.1-do.2");
    let up = || project.edit("'1.34'", "'1.33'").up().does_not_succeed();
    assert_no_writes(&cloud, || up().says("cannot go back").says("version: 1.34.1-do.2"));
}

#[test]
fn a_cluster_that_fails_to_provision_is_reported_and_remembered() {
    let (cloud, project) = on_digitalocean(CLUSTER);
    cloud.hold();
    let up = project.up_until("the cluster", || !cloud.objects(CLUSTERS).is_empty());
    let failed = json!({"status": {"state": "error", "message": "no capacity"}});
    cloud.edit(&only(&cloud, CLUSTERS), failed);
    up.wait().fails().says("no capacity");
    cloud.settle();
    assert_destroy_leaves(&cloud, &project, CLUSTERS, &[]);
}

#[test]
fn one_destroy_removes_a_cluster_and_the_vpc_that_still_counts_it() {
    let (cloud, project) = on_digitalocean(&format!("{CLUSTER}        vpc_uuid: ${{net.id}}"));
    project.add_resource(&resource("net", "digitalocean:Vpc", "name: net, region: nyc1"));
    cloud.by_hand("POST", "/v2/vpcs", json!({"name": "first", "region": "nyc1"}));
    project.up().succeeds();
    project.destroy().succeeds();
    let was_refused = cloud.requests().iter().any(|request| request.status == Some(409));
    assert!(was_refused, "it never had to wait");
    assert_eq!(field(cloud.objects("/v2/vpcs"), "name"), json!(["first"]));
}

#[test]
fn a_default_vpc_is_left_in_place_with_a_warning() {
    let (cloud, project) = up_on_digitalocean(&it("digitalocean:Vpc", "name: net, region: nyc1"));
    // Declaring what the server chose is no change.
    project.edit("region: nyc1", "region: nyc1, ip_range: 10.100.0.0/20").assert_no_changes();
    project.destroy().succeeds().says("left in place");
    assert_eq!(cloud.writes(), ["POST /v2/vpcs"]);
}

#[test]
fn every_kind_of_record_previews_clean_the_second_time() {
    let (cloud, project) = up_on_digitalocean(
        "
        domain: {type: 'digitalocean:Domain', properties: {name: example.com}}
        records:
          type: digitalocean:DnsRecord
          forEach:
            iodef: {type: CAA, name: '@', flags: 0, tag: iodef, data: 'mailto:security@example.com'}
            issue: {type: CAA, name: '@', flags: 0, tag: issue, data: ca.example}
            apex: {type: CNAME, name: www, data: example.com}
            mail: {type: MX, name: example.com, priority: 10, data: Mail.example.net.}
            sip: {type: SRV, name: _sip._tcp, priority: 0, weight: 0, port: 5060,
              data: sip.example.net}
            text: {type: TXT, name: '@', data: v=spf1 -all}
          properties:
            domain_id: ${domain.name}
            type: ${each.value.type}
            name: ${each.value.name}
            data: ${each.value.data}
            flags: ${each.value.?flags.orValue(null)}
            tag: ${each.value.?tag.orValue(null)}
            priority: ${each.value.?priority.orValue(null)}
            weight: ${each.value.?weight.orValue(null)}
            port: ${each.value.?port.orValue(null)}
        ",
    );
    let records = cloud.objects("/v2/domains/example.com/records");
    assert_eq!(records.len(), 4 + 6);
    assert!(records.iter().any(|record| record["data"] == "mailto:security@example.com"));
    project.assert_no_changes();
}

#[test]
fn a_renewed_certificate_is_followed_by_name() {
    let certificate = "name: tls, type: lets_encrypt, dns_names: [example.com]";
    let balancer = "name: front, region: nyc1, forwarding_rules: [{entry_protocol: https, \
        entry_port: 443, target_protocol: http, target_port: 80, certificate_id: '${tls.id}'}]";
    let tls = resource("tls", "digitalocean:Certificate", certificate);
    let (cloud, project) = up_on_digitalocean(&(tls + &it("digitalocean:LoadBalancer", balancer)));
    cloud.remove(&only(&cloud, "/v2/certificates"));
    let renewed = json!({"name": "tls", "type": "lets_encrypt", "dns_names": ["example.com"]});
    let renewed = cloud.by_hand("POST", "/v2/certificates", renewed);
    let balancer = only(&cloud, "/v2/load_balancers");
    let mut rules = cloud.object(&balancer).unwrap()["forwarding_rules"].take();
    rules[0]["certificate_id"] = renewed["certificate"]["id"].clone();
    cloud.edit(&balancer, json!({"forwarding_rules": rules}));

    project.assert_no_changes();
    assert_destroy_leaves(&cloud, &project, "/v2/certificates", &[]);
}

#[test]
fn a_droplet_is_on_again_after_a_resize_whether_or_not_it_was_accepted() {
    let (cloud, project) = up_on_digitalocean(DROPLET);
    let path = only(&cloud, "/v2/droplets");
    let state = || {
        cloud.settle();
        let droplet = cloud.object(&path).unwrap();
        json!([droplet["status"], droplet["size_slug"]])
    };
    project.edit("s-1vcpu-1gb", "s-huge").up().fails().says("invalid size");
    assert_eq!(state(), json!(["active", "s-1vcpu-1gb"]));
    project.edit("s-huge", "s-2vcpu-4gb").up().succeeds();
    assert_eq!(state(), json!(["active", "s-2vcpu-4gb"]));
}

#[test]
fn volumes_attach_to_one_droplet_in_turn_and_come_back_when_detached_by_hand() {
    let (cloud, project) = on_digitalocean(DROPLET);
    project.add_resource(
        "
        disk:
          type: digitalocean:Volume
          forEach: [a, b]
          properties: {name: '${each.key}', region: nyc1, size_gigabytes: 5}
        link:
          type: digitalocean:VolumeAttachment
          forEach: [a, b]
          properties: {volume_id: '${disk[each.key].id}', droplet_id: '${web.id}'}
        ",
    );
    project.up().succeeds();
    let attached_to = |id: &Value| {
        assert_eq!(field(cloud.objects("/v2/volumes"), "droplet_ids"), json!([[id], [id]]))
    };
    let droplet = cloud.objects("/v2/droplets")[0]["id"].clone();
    attached_to(&droplet);
    let volume = format!("/v2/volumes/{}", cloud.objects("/v2/volumes")[0]["id"].as_str().unwrap());
    let act = |action| cloud.by_hand("POST", &format!("{volume}/actions"), action);
    act(json!({"type": "detach", "droplet_id": droplet}));
    project.up().succeeds();
    attached_to(&droplet);

    project.edit("debian-13-x64", "ubuntu-24-04-x64");
    project.isoform("up --yes --replace web").succeeds();
    let successor = cloud.objects("/v2/droplets")[0]["id"].clone();
    assert_ne!(successor, droplet);
    attached_to(&successor);
    act(json!({"type": "resize", "size_gigabytes": 9}));
    project.preview().says("9 GiB and cannot shrink").does_not_succeed();
}

#[test]
fn passwords_that_are_shown_once_are_kept_and_never_printed() {
    let cluster =
        "name: db, engine: mongodb, version: 8, region: nyc1, size: db-s-1vcpu-1gb, num_nodes: 1";
    let user =
        "cluster_id: '${db.id}', name: app, settings: {mongo_user_settings: {role: readOnly}}";
    let (cloud, project) =
        on_digitalocean(&resource("db", "digitalocean:DatabaseCluster", cluster));
    project.add_resource(&resource("app", "digitalocean:DatabaseUser", user));
    project.append("outputs: {uri: '${db.connection.uri}', password: '${app.password}'}");
    project.up().succeeds().never_says("pw-");
    project.refresh().succeeds();
    project.edit("readOnly", "readWrite").up().succeeds().never_says("pw-");
    let user = cloud.object(&format!("{}/users/app", only(&cloud, "/v2/databases"))).unwrap();
    assert_eq!(user["_settings"]["mongo_user_settings"]["role"], "readWrite");
    let shown = |name| project.isoform(&["output", name, "--show-secrets"]).succeeds();
    shown("password").says(user["_password"].as_str().unwrap());
    shown("uri").says("doadmin:pw-");
    project.assert_not_stored("pw-5ca1");
}

#[test]
fn registry_credentials_are_issued_once_and_again_when_they_change() {
    let registry = "name: images, subscription_tier_slug: basic";
    let images = resource("images", "digitalocean:ContainerRegistry", registry);
    let pull =
        resource("pull", "digitalocean:RegistryCredentials", "registry_id: '${images.name}'");
    let (cloud, project) = on_digitalocean(&(images + &pull));
    project.append("outputs: {config: '${pull.docker_config}'}");
    let issued = || cloud.objects("/v2/registries/images/docker-credentials");
    project.converge().never_says("auths");
    assert_eq!(issued(), [json!({"read_write": "false", "expiry_seconds": 90 * 86400})]);
    project.isoform("output config --show-secrets").says("registry.digitalocean.com");

    project.edit("'${images.name}'", "'${images.name}', read_write: true").up().succeeds();
    assert_eq!(field(issued(), "read_write"), json!(["false", "true"]));
    // They cannot be read back, so an import issues new ones.
    project.isoform("state rm pull").succeeds();
    project.edit("read_write: true}", "read_write: true}, options: {import: images}");
    project.up().succeeds();
    assert_eq!(issued().len(), 3);

    cloud.by_hand("POST", "/v2/registries/subscription", json!({"tier_slug": "starter"}));
    project.assert_changes().says("starter");
    assert_destroy_leaves(&cloud, &project, "/v2/registries", &[]);
    assert_eq!(cloud.objects("registry tokens").len(), 2, "those that `state rm` forgot");
}

#[test]
fn lookups_find_what_exists_across_pages() {
    let (cloud, project) = up_on_digitalocean(CLUSTER);
    for n in 0..205 {
        cloud.by_hand("POST", "/v2/vpcs", json!({"name": format!("net{n}"), "region": "fra1"}));
    }
    let key = json!({"name": "me", "public_key": "ssh-ed25519 AAAA"});
    cloud.by_hand("POST", "/v2/account/keys", key);
    project.append(
        "
        lookups:
          found: {type: 'digitalocean:KubernetesCluster', properties: {name: main}}
          versions: {type: 'digitalocean:KubernetesVersions', properties: {prefix: '1.33'}}
          image: {type: 'digitalocean:Image', properties: {slug: debian-13-x64}}
          key: {type: 'digitalocean:SshKey', properties: {name: me}}
          last: {type: 'digitalocean:Vpc', properties: {name: net204}}
          usual: {type: 'digitalocean:Vpc', properties: {region: fra1}}
          absent: {type: 'digitalocean:Vpc', properties: {name: nowhere}, optional: true}
        outputs:
          all: ${found.version_slug} ${versions.latest} ${image.id}
            ${key.public_key} ${last.region} ${usual.name} ${absent == null}
        ",
    );
    project.up().succeeds();
    let found = "1.34.1-do.1 1.33.10-do.1 102 ssh-ed25519 AAAA fra1 net0 true";
    assert_eq!(project.output("all"), found);
    project.assert_no_changes();
}

#[test]
fn parallel_calls_wait_out_the_rate_limit_and_say_so() {
    let domains = it("digitalocean:Domain", "name: '${each.key}.example.com'");
    let (cloud, project) = on_digitalocean(&(domains + "  forEach: [a, b, c]"));
    cloud.set_rate_limit(4, Duration::from_secs(6));
    project.up().succeeds().says("rate limit");
    assert_eq!(cloud.objects("/v2/domains").len(), 3);
}
