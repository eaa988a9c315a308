//! Creates whose outcome is unknown, and runs that are killed in one.

use super::*;

const DROPLET: &str = "it: {type: 'digitalocean:Droplet', properties: {name: web, \
     region: nyc1, size: s-1vcpu-1gb, image: 102}}";
const PROJECT: &str = "it: {type: 'digitalocean:Project', properties: {name: shop, purpose: IoT}}";
const ADDRESS: &str = "it: {type: 'digitalocean:ReservedIp', properties: {region: nyc1}}";

/// Kills an `up` as soon as a POST to `collection` has met `effect`.
fn kill_in_create(cloud: &StandIn, project: &Project, collection: &str, effect: Effect) {
    cloud.inject(Fault::once("POST", collection, effect));
    project.up_until("the POST", || !cloud.writes().is_empty()).kill();
}

/// One that carries a marker and one with a unique name, each beside an object that is not ours.
fn each_kind(test: impl Fn(&DigitalOcean, &Project, &str)) {
    let droplet = json!({"name": "web", "region": "nyc1", "size": "s-1vcpu-1gb", "image": 102});
    for (resources, collection, bystander) in
        [(DROPLET, "/v2/droplets", Some(droplet)), (PROJECT, "/v2/projects", None)]
    {
        let (cloud, project) = on_digitalocean(resources);
        if let Some(bystander) = bystander {
            cloud.by_hand("POST", collection, bystander);
        }
        let theirs = cloud.objects(collection);
        test(&cloud, &project, collection);
        assert_eq!(cloud.objects(collection).len(), 2, "{collection}");
        project.assert_no_changes();
        assert_destroy_leaves(&cloud, &project, collection, &theirs);
    }
}

#[test]
fn a_create_behind_a_gateway_timeout_is_found_and_not_sent_again() {
    each_kind(|cloud, project, collection| {
        cloud.inject(Fault::once("POST", collection, Effect::GatewayTimeout));
        project.up().succeeds();
        assert_eq!(cloud.writes(), [format!("POST {collection}")]);
    });
}

#[test]
fn a_run_that_is_killed_during_a_create_leaves_one_object() {
    each_kind(|cloud, project, collection| {
        kill_in_create(cloud, project, collection, Effect::Stall);
        project.isoform("status").exits(3).has_line(&["it", "is unfinished"]);
        project.up().succeeds();
        assert_eq!(cloud.writes(), [format!("POST {collection}")]);
    });
}

#[test]
fn a_create_that_never_arrived_is_made_by_the_next_run_at_the_latest() {
    each_kind(|cloud, project, collection| {
        cloud.inject(Fault::once("POST", collection, Effect::LoseRequest));
        // Only where the vendor would refuse a twin is it safe to send it again at once.
        assert_eq!(project.up().status.success(), collection == "/v2/projects");
        project.up().succeeds();
    });
}

#[test]
fn a_create_that_cannot_be_searched_for_is_settled_by_the_next_run() {
    let (cloud, project) = on_digitalocean(PROJECT);
    kill_in_create(&cloud, &project, "/v2/projects", Effect::Stall);
    let forbidden = Fault::always("GET", "/v2/projects", Effect::Status(403));
    during(&cloud, forbidden, || project.up().fails());
    project.destroy().succeeds();
    assert_eq!(cloud.objects("/v2/projects").len(), 1, "only the default project is left");
}

#[test]
fn among_several_candidates_the_user_decides() {
    const ADDRESSES: &str = "/v2/reserved_ips";
    for created in [true, false] {
        let (cloud, project) = on_digitalocean(ADDRESS);
        kill_in_create(&cloud, &project, ADDRESSES, Effect::Stall);
        let ours = cloud.objects(ADDRESSES)[0]["ip"].as_str().unwrap().to_owned();
        cloud.by_hand("POST", ADDRESSES, json!({"region": "nyc1"}));
        let both = cloud.objects(ADDRESSES);

        let up = project.up().fails().says(&ours).says("isoform state settle 'it' --id ID");
        up.says("isoform state settle 'it' --not-created");
        let verdict = if created { &format!("--id {ours}") } else { "--not-created" };
        project.isoform(&format!("state settle it {verdict}")).succeeds();
        project.up().succeeds();
        assert_eq!(cloud.objects(ADDRESSES).len(), if created { 2 } else { 3 });
        assert_destroy_leaves(&cloud, &project, ADDRESSES, &both[usize::from(created)..]);
    }
}

#[test]
fn an_object_that_somebody_else_made_meanwhile_is_not_adopted() {
    for (resources, collection, theirs) in [
        (ADDRESS, "/v2/reserved_ips", json!({"region": "nyc1"})),
        (PROJECT, "/v2/projects", json!({"name": "shop", "purpose": "Web Application"})),
    ] {
        let (cloud, project) = on_digitalocean(resources);
        let lost = Fault::always("POST", collection, Effect::LoseRequest);
        during(&cloud, lost, || project.up().fails());
        cloud.by_hand("POST", collection, theirs);
        let all = cloud.objects(collection);

        project.up().fails().says("or somebody else's").says("--not-created");
        project.destroy().fails().says("or somebody else's");
        project.isoform("state settle it --not-created").succeeds();
        assert_destroy_leaves(&cloud, &project, collection, &all);
    }
}

#[test]
fn of_two_with_one_name_only_the_one_that_we_made_is_ours() {
    let policy = json!({"name": "ci", "decision": "allow", "include": [{"everyone": {}}]});
    for (kind, collection, properties) in [
        ("AccessServiceToken", "access/service_tokens", json!({"name": "ci"})),
        ("AccessPolicy", "access/policies", policy),
    ] {
        for arrives in [false, true] {
            let resource = format!("it: {{type: 'cloudflare:{kind}', properties: {properties}}}");
            let ((cloud, project, _), collection) =
                (on_cloudflare(&resource), in_account(collection));
            let effect = if arrives { Effect::Stall } else { Effect::LoseRequest };
            kill_in_create(&cloud, &project, &collection, effect);
            cloud.by_hand("POST", &collection, properties.clone());
            let theirs = cloud.objects(&collection).pop().unwrap();

            project.up().succeeds();
            let names: Vec<_> =
                cloud.objects(&collection).iter().map(|it| it["name"].clone()).collect();
            assert_eq!(names, ["ci", "ci"]);
            assert_destroy_leaves(&cloud, &project, &collection, &[theirs]);
        }
    }
}

#[test]
fn a_replacement_that_is_refused_leaves_the_old_object_in_charge() {
    let (cloud, project) = on_digitalocean(&it("digitalocean:Vpc", "name: one, region: nyc1"));
    cloud.by_hand("POST", "/v2/vpcs", json!({"name": "first", "region": "nyc1"}));
    project.up().succeeds();
    project.edit("one, region: nyc1", "two, region: mars1").up().fails().says("invalid region");
    project.edit("two, region: mars1", "one, region: nyc1").assert_no_changes();
}

#[test]
fn another_teams_token_does_not_make_everything_seem_deleted() {
    let (cloud, mut project) = up_on_digitalocean(DROPLET);
    let (other, _) = on_digitalocean(DROPLET);
    other.edit("/v2/account", json!({"team": {"uuid": "another-team", "name": "Other"}}));
    project.env("DIGITALOCEAN_API_URL", other.url());
    project.up().fails().says("the token is for another-team");
    project.isoform("destroy --yes --no-refresh").fails();
    assert!(other.objects("/v2/droplets").is_empty());

    project.env("DIGITALOCEAN_API_URL", cloud.url());
    only(&cloud, "/v2/droplets");
    assert_destroy_leaves(&cloud, &project, "/v2/droplets", &[]);
}

#[test]
fn a_request_that_could_make_a_twin_is_not_repeated() {
    let (cloud, project) = on_digitalocean(&it("digitalocean:KubernetesCluster", CLUSTER));
    let posts = || cloud.writes().iter().filter(|write| write.starts_with("POST")).count();
    cloud.inject(Fault::once("POST", CLUSTERS, Effect::LoseRequest));
    project.up().fails();
    assert_eq!(posts(), 1);
    project.up().succeeds();

    cloud.inject(Fault::once("POST", "/node_pools", Effect::LoseRequest));
    project.edit("count: 1}", "count: 1}, {name: b, size: s-1vcpu-2gb, count: 1}");
    project.up().fails().says("the request for the pool b got no answer");
    assert_eq!(posts(), 3);
    project.converge();
}
