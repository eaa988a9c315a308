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

use isoform_e2e::{Project, dedent};
use isoform_test_clouds::{Cloudflare, DigitalOcean};

/// A project with these variables, whose stack file has these resources.
fn project(env: Vec<(&str, String)>, resources: &str) -> Project {
    let mut project = Project::new();
    for (name, value) in env {
        project.env(name, value);
    }
    declare(&project, resources);
    project
}

fn declare(project: &Project, resources: &str) {
    let resources: String = dedent(resources).lines().map(|line| format!("  {line}\n")).collect();
    project.stack(&format!("name: clouds\nresources:\n{resources}"));
}

/// Adds top-level sections to the stack file.
fn append(project: &Project, sections: &str) {
    project.stack(&(project.read("Isoform.yaml") + &dedent(sections)));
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

fn in_account(path: &str) -> String {
    format!("/accounts/{}/{path}", Cloudflare::ACCOUNT)
}

/// `up`, with leave to destroy the data of one resource.
fn up_losing(project: &Project, address: &str) -> isoform_e2e::Output {
    project.isoform(&["up", "--yes", "--allow-data-loss", address])
}

fn assert_changes(project: &Project) -> isoform_e2e::Output {
    project.isoform(&["preview", "--expect-no-changes"]).exits(3)
}

/// The path of the one object in a collection.
#[track_caller]
fn only(cloud: &isoform_test_clouds::StandIn, collection: &str) -> String {
    let objects = cloud.objects(collection);
    assert_eq!(objects.len(), 1, "{objects:#?}");
    format!("{collection}/{}", objects[0]["id"].to_string().trim_matches('"'))
}

#[test]
fn each_provider_is_at_most_600_kb() {
    for name in ["digitalocean", "cloudflare"] {
        let size = std::fs::metadata(isoform_e2e::bundled_provider(name)).unwrap().len();
        assert!(size <= 600_000, "{name} has {size} bytes");
    }
}
