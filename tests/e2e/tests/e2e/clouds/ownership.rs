//! Objects that bear a stack's mark.

use super::*;

const VOLUME: &str = "name: data, region: nyc1, size_gigabytes: 1, tags: [a]";

/// One stack makes the object and updates it, and another takes it over.
fn changes_hands(
    cloud: &StandIn,
    env: Vec<(&str, String)>,
    resource: &str,
    collection: &str,
    (from, to): (&str, &str),
) {
    let [first, second] = [(); 2].map(|()| project(env.clone(), resource));
    first.up().succeeds();
    first.edit(from, to).up().succeeds();
    let path = only(cloud, collection);
    let id = path.rsplit('/').next().unwrap();

    second.edit(from, to).add_options(&format!("import: '{id}'"));
    assert_no_writes(cloud, || second.up().does_not_succeed().says("--take-over"));
    second.isoform("up --yes --take-over it").succeeds();
    second.assert_no_changes();

    cloud.clear_log();
    first.isoform("up --yes --no-refresh").succeeds();
    first.edit(to, from).up().fails().says("another stack has taken it over");
    first.isoform("destroy --yes --no-refresh").succeeds().says("left in place");
    assert_eq!(cloud.writes(), [""; 0]);
    assert_destroy_leaves(cloud, &second, collection, &[]);
}

#[test]
fn a_tagged_object_is_taken_over_only_by_name_and_then_spared_by_its_maker() {
    let volume = it("digitalocean:Volume", VOLUME);
    let cluster = it("digitalocean:KubernetesCluster", &format!("{CLUSTER}, tags: [a]"));
    for (resource, collection) in [(volume, "/v2/volumes"), (cluster, CLUSTERS)] {
        let cloud = DigitalOcean::start("kind: Config");
        changes_hands(&cloud, cloud.env(), &resource, collection, ("[a]", "[b]"));
    }
}

#[test]
fn so_is_a_record_with_a_mark_in_its_comment() {
    let cloud = Cloudflare::start();
    let zone = cloud.add_zone("example.com");
    let record = format!("zone_id: {zone}, name: www, type: A, content: 192.0.2.1");
    let (record, records) =
        (it("cloudflare:DnsRecord", &record), format!("/zones/{zone}/dns_records"));
    changes_hands(&cloud, cloud.env(), &record, &records, ("192.0.2.1", "192.0.2.2"));
}

#[test]
fn an_object_whose_mark_names_no_stack_is_still_deleted() {
    let (cloud, project) = up_on_digitalocean(&it("digitalocean:Volume", VOLUME));
    let tags = ["a", "isoform:0123456789abcdef0123"];
    cloud.edit(&only(&cloud, "/v2/volumes"), json!({"tags": tags}));
    project.assert_no_changes();
    assert_destroy_leaves(&cloud, &project, "/v2/volumes", &[]);
}

#[test]
fn the_tag_that_marked_an_object_goes_with_it() {
    let (cloud, project) = up_on_digitalocean(&it("digitalocean:Volume", VOLUME));
    assert_eq!(cloud.objects("/v2/tags").len(), 2);
    assert_destroy_leaves(&cloud, &project, "/v2/tags", &[json!({"name": "a"})]);
}
