//! `state settle`

use isoform_e2e::Project;
use isoform_test_clouds::{DigitalOcean, Effect, Fault};

const DROPLETS: &str = "/v2/droplets";

/// A run that was killed while the cloud kept back its reply to a create.
fn cut_off() -> (DigitalOcean, Project) {
    let (cloud, mut project) = (DigitalOcean::start("kind: Config"), Project::new());
    for (name, value) in cloud.env() {
        project.env(name, value);
    }
    project.stack(
        "
        name: shop
        resources:
          server:
            type: digitalocean:Droplet
            properties: {name: web, region: nyc1, size: s-1vcpu-1gb, image: 102}
        ",
    );
    cloud.inject(Fault::once("POST", DROPLETS, Effect::Stall));
    let mut up = project.command(&["up", "--yes"]).spawn();
    up.until("the droplet", |_| !cloud.objects(DROPLETS).is_empty());
    up.kill();
    (cloud, project)
}

#[test]
fn an_id_adopts_the_object() {
    let (cloud, project) = cut_off();
    let id = cloud.objects(DROPLETS)[0]["id"].to_string();
    project.isoform(&["state", "settle", "server"]).exits(2).says("--not-created");
    assert!(!project.isoform(&["state", "settle", "server", "--id", "999"]).status.success());
    project.isoform(&["state", "settle", "server", "--id", &id]).succeeds();
    project.isoform(&["state", "settle", "server", "--id", &id]).exits(2).says("no unfinished");
    project.up().succeeds();
    assert_eq!(cloud.objects(DROPLETS).len(), 1);
}

#[test]
fn not_created_drops_the_create() {
    let (cloud, project) = cut_off();
    project.isoform(&["state", "settle", "server", "--not-created"]).succeeds();
    project.destroy().succeeds().says("No changes");
    assert_eq!(cloud.objects(DROPLETS).len(), 1);
}
