//! `state settle`

use super::*;

const DROPLETS: &str = "/v2/droplets";

/// A run that was killed while the cloud kept back its reply to a create.
fn cut_off() -> (DigitalOcean, Project) {
    let cloud = DigitalOcean::start("kind: Config");
    let project = Project::with(cloud.env());
    let properties = "name: web, region: nyc1, size: s-1vcpu-1gb, image: 102";
    project.declare(&[&resource("server", "digitalocean:Droplet", properties)]);
    cloud.inject(Fault::once("POST", DROPLETS, Effect::Stall));
    project.up_until("the droplet", || !cloud.objects(DROPLETS).is_empty()).kill();
    (cloud, project)
}

#[test]
fn an_id_adopts_the_object() {
    let (cloud, project) = cut_off();
    let id = cloud.objects(DROPLETS)[0]["id"].to_string();
    project.isoform("state settle server").exits(2).says("--not-created");
    project.isoform("state settle server --id 999").does_not_succeed();
    project.isoform(&["state", "settle", "server", "--id", &id]).succeeds();
    project.isoform(&["state", "settle", "server", "--id", &id]).exits(2).says("no unfinished");
    project.up().succeeds();
    assert_eq!(cloud.objects(DROPLETS).len(), 1);
}

#[test]
fn not_created_drops_the_create() {
    let (cloud, project) = cut_off();
    project.isoform("state settle server --not-created").succeeds();
    project.destroy().succeeds().says("No changes");
    assert_eq!(cloud.objects(DROPLETS).len(), 1);
}
