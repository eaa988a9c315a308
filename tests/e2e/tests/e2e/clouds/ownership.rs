//! Objects that bear a stack's mark.

use isoform_e2e::Project;
use isoform_test_clouds::{Cloudflare, DigitalOcean, StandIn};
use serde_json::json;

use super::{append, on_digitalocean, only, project};

const VOLUME: &str = "name: data, region: nyc1, size_gigabytes: 1, tags: [a]";
const CLUSTER: &str = "name: main, region: nyc1, version: latest, tags: [a],
    node_pools: [{name: a, size: s-1vcpu-2gb, count: 1}]";

/// One stack makes the object and updates it, and another takes it over.
fn changes_hands(
    cloud: &StandIn,
    env: Vec<(&str, String)>,
    (kind, properties): (&str, &str),
    collection: &str,
    (from, to): (&str, &str),
) {
    let resource = format!("it:\n  type: {kind}\n  properties: {{{properties}}}");
    let [first, second]: [Project; 2] = [(); 2].map(|()| project(env.clone(), &resource));
    first.up().succeeds();
    first.edit(from, to).up().succeeds();
    let path = only(cloud, collection);
    let id = path.rsplit('/').next().unwrap();

    append(second.edit(from, to), &format!("#\n    options: {{import: '{id}'}}"));
    cloud.clear_log();
    assert!(!second.up().says("--take-over").status.success());
    assert_eq!(cloud.writes(), [""; 0]);
    second.isoform(&["up", "--yes", "--take-over", "it"]).succeeds();
    second.assert_no_changes();

    cloud.clear_log();
    first.isoform(&["up", "--yes", "--no-refresh"]).succeeds();
    first.edit(to, from).up().fails().says("another stack has taken it over");
    first.isoform(&["destroy", "--yes", "--no-refresh"]).succeeds().says("left in place");
    assert_eq!(cloud.writes(), [""; 0]);
    second.destroy().succeeds();
    assert!(cloud.objects(collection).is_empty());
}

#[test]
fn a_tagged_object_is_taken_over_only_by_name_and_then_spared_by_its_maker() {
    for (kind, properties, collection) in [
        ("digitalocean:Volume", VOLUME, "/v2/volumes"),
        ("digitalocean:KubernetesCluster", CLUSTER, "/v2/kubernetes/clusters"),
    ] {
        let cloud = DigitalOcean::start("kind: Config");
        changes_hands(&cloud, cloud.env(), (kind, properties), collection, ("[a]", "[b]"));
    }
}

#[test]
fn so_is_a_record_with_a_mark_in_its_comment() {
    let cloud = Cloudflare::start();
    let zone = cloud.add_zone("example.com");
    let record = format!("zone_id: {zone}, name: www, type: A, content: 192.0.2.1");
    let (resource, records) =
        (("cloudflare:DnsRecord", &*record), format!("/zones/{zone}/dns_records"));
    changes_hands(&cloud, cloud.env(), resource, &records, ("192.0.2.1", "192.0.2.2"));
}

#[test]
fn an_object_whose_mark_names_no_stack_is_still_deleted() {
    let (cloud, project) =
        on_digitalocean(&format!("it: {{type: 'digitalocean:Volume', properties: {{{VOLUME}}}}}"));
    project.up().succeeds();
    cloud
        .edit(&only(&cloud, "/v2/volumes"), json!({"tags": ["a", "isoform:0123456789abcdef0123"]}));
    project.assert_no_changes();
    project.destroy().succeeds();
    assert!(cloud.objects("/v2/volumes").is_empty());
}

#[test]
fn the_tag_that_marked_an_object_goes_with_it() {
    let (cloud, project) =
        on_digitalocean(&format!("it: {{type: 'digitalocean:Volume', properties: {{{VOLUME}}}}}"));
    project.up().succeeds();
    assert_eq!(cloud.objects("/v2/tags").len(), 2);
    project.destroy().succeeds();
    assert_eq!(cloud.objects("/v2/tags"), [json!({"name": "a"})]);
}
