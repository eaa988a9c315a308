//! What DigitalOcean changes in place, changes by itself, or needs done first.

use super::*;

const DATABASE: &str = "db: {type: 'digitalocean:DatabaseCluster', properties: {name: db, \
     engine: mysql, version: 8, region: nyc1, size: db-s-1vcpu-1gb, num_nodes: 1}}";
const CLUSTER: &str = "k8s: {type: 'digitalocean:KubernetesCluster', properties: {name: main, \
     region: nyc1, version: '1.36', node_pools: [{name: a, size: s-1vcpu-2gb, count: 1}]}}";
const DROPLET: &str = "web: {type: 'digitalocean:Droplet', properties: {name: web, region: nyc, \
     size: s-1vcpu-1gb, image: 102}}";

/// Applies, checks that nothing is left to do, and gives the collection's one object.
fn up(cloud: &DigitalOcean, project: &Project, collection: &str) -> Value {
    project.converge();
    let [object] = cloud.objects(collection).try_into().unwrap();
    object
}

#[test]
fn a_database_and_an_address_move_between_projects_and_networks_in_place() {
    let address = "ip: {type: 'digitalocean:ReservedIp', properties: {region: nyc1}}";
    let (cloud, project) = on_digitalocean(&format!("{DATABASE}\n{address}"));
    let id = up(&cloud, &project, "/v2/databases")["id"].take();
    let ip = cloud.objects("/v2/reserved_ips")[0]["ip"].take();
    let shop = cloud.by_hand("POST", "/v2/projects", json!({"name": "shop", "purpose": "IoT"}));
    let net = cloud.by_hand("POST", "/v2/vpcs", json!({"name": "net", "region": "nyc1"}));
    let (shop, net) = (&shop["project"]["id"], &net["vpc"]["id"]);

    let place = format!("project_id: {shop}, private_network_uuid: {net}");
    project.edit("num_nodes: 1", &format!("num_nodes: 1, {place}"));
    project.edit("{region: nyc1}", &format!("{{region: nyc1, project_id: {shop}}}"));
    let moved = up(&cloud, &project, "/v2/databases");
    let found = ["id", "project_id", "private_network_uuid"].map(|field| &moved[field]);
    assert_eq!(found, [&id, shop, net]);
    let address = &cloud.objects("/v2/reserved_ips")[0];
    assert_eq!([&address["ip"], &address["project_id"]], [&ip, shop]);
}

#[test]
fn a_database_version_that_the_vendor_raises_is_no_drift() {
    let (cloud, project) = on_digitalocean(&DATABASE.replace("version: 8, ", ""));
    project.up().exits(2).says("a new DatabaseCluster needs `version`");
    project.declare(&[DATABASE]);
    project.append("outputs: {running: '${db.running_version}'}").up().succeeds();
    cloud.edit(&only(&cloud, "/v2/databases"), json!({"version": "8.4"}));
    cloud.clear_log();
    project.up().succeeds();
    assert_eq!(project.output("running"), "8.4");
    project.edit("version: 8,", "version: '8.4',").up().succeeds();
    assert_eq!(cloud.writes(), [""; 0]);

    // A cluster that exists needs none, and none can take it back.
    project.edit("version: '8.4', ", "").up().succeeds();
    project.edit("engine: mysql,", "engine: mysql, version: 8,");
    project.preview().says("cannot go back").does_not_succeed();
}

#[test]
fn a_database_grows_past_its_declared_disk_with_a_larger_size() {
    let (cloud, project) = on_digitalocean(DATABASE);
    project.edit("num_nodes: 1", "num_nodes: 1, storage_size_mib: 20480").up().succeeds();
    project.edit("db-s-1vcpu-1gb", "db-s-1vcpu-2gb");
    assert_eq!(up(&cloud, &project, "/v2/databases")["storage_size_mib"], 30720);
    project.edit("20480", "40960");
    assert_eq!(up(&cloud, &project, "/v2/databases")["storage_size_mib"], 40960);

    // DigitalOcean enlarges a disk that fills.
    cloud.edit(&only(&cloud, "/v2/databases"), json!({"storage_size_mib": 51200}));
    project.edit("num_nodes: 1", "num_nodes: 2");
    assert_eq!(up(&cloud, &project, "/v2/databases")["storage_size_mib"], 51200);
    project.edit("40960", "10240").up().fails().says("below the base storage");
}

#[test]
fn a_control_plane_is_replicated_only_on_request() {
    let (cloud, project) = on_digitalocean(CLUSTER);
    project.preview().succeeds().has_line(&["ha", "false"]);
    assert_eq!(up(&cloud, &project, CLUSTERS)["ha"], false);

    cloud.edit(&only(&cloud, CLUSTERS), json!({"ha": true}));
    project.edit("name: main", "name: next");
    assert_eq!(up(&cloud, &project, CLUSTERS)["ha"], true);
}

#[test]
fn either_spelling_of_an_expander_will_do() {
    let autoscaler = "name: main, cluster_autoscaler_configuration: {expanders: [least-waste]}";
    let (cloud, project) = up_on_digitalocean(&CLUSTER.replace("name: main", autoscaler));
    let respelt = json!({"cluster_autoscaler_configuration": {"expanders": ["least_waste"]}});
    cloud.edit(&only(&cloud, CLUSTERS), respelt);
    project.assert_no_changes();
}

#[test]
fn what_a_deleted_cluster_leaves_to_be_billed_is_named() {
    let (cloud, project) = up_on_digitalocean(CLUSTER);
    let associated = json!({"_associated": {"volumes": [{"id": "1", "name": "pvc-4711"}]}});
    cloud.edit(&only(&cloud, CLUSTERS), associated);
    project.destroy().succeeds().has_line(&["billed", "pvc-4711"]);
}

#[test]
fn a_firewall_makes_the_tags_that_it_names() {
    let properties = "name: web, tags: [web], \
        inbound_rules: [{protocol: tcp, ports: 22, sources: {tags: [bastion]}}]";
    let (cloud, project) = on_digitalocean(&it("digitalocean:Firewall", properties));
    assert_eq!(up(&cloud, &project, "/v2/firewalls")["tags"], json!(["web"]));
    let sent = writes(&cloud, || project.edit("[bastion]", "[bastion, vpn]").up().succeeds());
    assert_eq!(sent, ["POST /v2/tags", &format!("PUT {}", only(&cloud, "/v2/firewalls"))]);
}

#[test]
fn a_droplet_in_any_region_of_a_city_stays_where_it_is() {
    let (cloud, project) = on_digitalocean(DROPLET);
    assert_eq!(up(&cloud, &project, "/v2/droplets")["region"]["slug"], "nyc3");
    project.edit("region: nyc,", "region: nyc3,").assert_no_changes();
    project.edit("region: nyc3,", "region: nyc1,").preview().says("cannot be changed in place");
}

#[test]
fn an_action_that_never_shows_fails_the_step_before_its_timeout() {
    let (cloud, project) = up_on_digitalocean(DROPLET);
    cloud.inject(Fault::always("GET", "/v2/actions", Effect::Status(404)));
    project.edit("name: web", "name: www").up().fails().says("has lost it");
    assert_eq!(up(&cloud, &project, "/v2/droplets")["name"], "www");
}

#[test]
fn a_certificate_that_is_still_bound_is_deleted_once_it_is_free() {
    let properties = "name: tls, type: lets_encrypt, dns_names: [example.com]";
    let (cloud, project) = up_on_digitalocean(&it("digitalocean:Certificate", properties));
    let message = "This certificate is being used by one or more load balancers.";
    let refusal = Effect::Json(403, json!({"id": "forbidden", "message": message}));
    cloud.inject(Fault::once("DELETE", "/v2/certificates", refusal));
    assert_destroy_leaves(&cloud, &project, "/v2/certificates", &[]);
}

#[test]
fn a_record_changes_the_ttl_that_it_shares_only_if_it_declares_one_and_says_so() {
    const RECORDS: &str = "/v2/domains/example.com/records";
    let properties = "domain_id: example.com, type: A, name: a, data: 192.0.2.1";
    let (cloud, project) = on_digitalocean(&it("digitalocean:DnsRecord", properties));
    cloud.by_hand("POST", "/v2/domains", json!({"name": "example.com"}));
    let theirs = json!({"type": "A", "name": "a", "data": "192.0.2.9", "ttl": 60});
    let theirs = cloud.by_hand("POST", RECORDS, theirs)["domain_record"].take();
    project.up().succeeds();
    assert!(cloud.objects(RECORDS).contains(&theirs));
    project.edit("name: a,", "name: a, ttl: 300,");
    project.assert_changes().has_line(&["share it", "192.0.2.9"]);
}
