//! The DigitalOcean and Cloudflare providers, against stand-ins for the vendors' APIs.

mod account;
mod bad_input;
mod cloudflare;
mod cloudflare_changes;
mod cloudflare_types;
mod data;
mod digitalocean;
mod digitalocean_changes;
mod digitalocean_types;
mod doks;
mod fields;
mod lifecycle;
mod ownership;
mod recovery;
mod scopes;

use self::account::Account;
use self::lifecycle::Case;
use crate::fixtures::*;

const CLUSTERS: &str = "/v2/kubernetes/clusters";
/// The properties of a small Kubernetes cluster.
const CLUSTER: &str = "name: main, region: nyc1, version: latest, \
    node_pools: [{name: a, size: s-1vcpu-2gb, count: 1}]";

fn project(env: Vec<(&str, String)>, resources: &str) -> Project {
    let project = Project::with(env);
    project.declare(&[resources]);
    project
}

/// The resource `it`.
fn it(kind: &str, properties: &str) -> String {
    format!("it:\n  type: {kind}\n  properties: {{{properties}}}\n")
}

fn on_digitalocean(resources: &str) -> (DigitalOcean, Project) {
    let cloud = DigitalOcean::start("kind: Config");
    let project = project(cloud.env(), resources);
    (cloud, project)
}

/// With the zone `example.com`, whose id stands for `ZONE`. Also gives the path of its records.
fn on_cloudflare(resources: &str) -> (Cloudflare, Project, String) {
    let cloud = Cloudflare::start();
    let zone = cloud.add_zone("example.com");
    let project = project(cloud.env(), &resources.replace("ZONE", &zone));
    (cloud, project, format!("/zones/{zone}/dns_records"))
}

fn up_on_digitalocean(resources: &str) -> (DigitalOcean, Project) {
    let (cloud, project) = on_digitalocean(resources);
    project.up().succeeds();
    (cloud, project)
}

fn up_on_cloudflare(resources: &str) -> (Cloudflare, Project, String) {
    let (cloud, project, records) = on_cloudflare(resources);
    project.up().succeeds();
    (cloud, project, records)
}

/// Runs `action` while a fault is armed.
fn during<T>(cloud: &StandIn, fault: Fault, action: impl FnOnce() -> T) {
    cloud.inject(fault);
    action();
    cloud.clear_faults();
}

/// The requests other than GETs that come while `action` runs.
fn writes<T>(cloud: &StandIn, action: impl FnOnce() -> T) -> Vec<String> {
    cloud.clear_log();
    action();
    cloud.writes()
}

#[track_caller]
fn assert_no_writes<T>(cloud: &StandIn, action: impl FnOnce() -> T) {
    assert_eq!(writes(cloud, action), [""; 0]);
}

/// Destroys the stack, after which a collection must hold just these objects.
#[track_caller]
fn assert_destroy_leaves(cloud: &StandIn, project: &Project, collection: &str, left: &[Value]) {
    project.destroy().succeeds();
    assert_eq!(cloud.objects(collection), left);
}

fn in_account(path: &str) -> String {
    format!("/accounts/{}/{path}", Cloudflare::ACCOUNT)
}

/// `up`, with leave to destroy the data of one resource.
fn up_losing(project: &Project, address: &str) -> Output {
    project.isoform(&["up", "--yes", "--allow-data-loss", address])
}

/// The path of the one object in a collection.
#[track_caller]
fn only(cloud: &StandIn, collection: &str) -> String {
    let objects = cloud.objects(collection);
    assert_eq!(objects.len(), 1, "{objects:#?}");
    format!("{collection}/{}", objects[0]["id"].to_string().trim_matches('"'))
}

#[test]
fn each_provider_is_at_most_600_kb() {
    assert_size("digitalocean", 600_000);
    assert_size("cloudflare", 600_000);
}
