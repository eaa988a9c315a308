//! What gets into an image, and what must not.

use std::io::Read;

use flate2::read::GzDecoder;

use super::*;

#[test]
fn the_state_its_key_and_git_stay_out_of_the_image() {
    let Some((registry, project)) = building("") else { return };
    project.write("Dockerfile", "FROM scratch\nCOPY . /");
    project.write(".dockerignore", "\u{feff}*.env\n!Isoform.yaml");
    for file in ["local.env", ".git/config", "vendor/.git/config", "other/Isoform.prod.yaml"] {
        project.write(file, "private");
    }
    project.edit("context: app", "context: .").up().succeeds();
    let layer = blob(&registry, &parsed(&registry, &digest_of(&project))["layers"][0]);
    let mut archive = Vec::new();
    GzDecoder::new(&*layer).read_to_end(&mut archive).unwrap();
    let archive = String::from_utf8_lossy(&archive);
    assert!(archive.contains("app/main.txt"));
    for hidden in ["private", ".isoform/", "oci:Image"] {
        assert!(!archive.contains(hidden), "the image has {hidden}");
    }
}

#[test]
fn buildah_keeps_the_instructions_that_docker_does() {
    for platforms in ["", "platforms: [linux/amd64, linux/arm64]"] {
        let Some((registry, project)) = building(platforms) else { return };
        project.write("app/Dockerfile", "FROM scratch\nCOPY . /\nHEALTHCHECK CMD [\"/probe\"]");
        project.up().succeeds();
        let mut image = parsed(&registry, &digest_of(&project));
        if let Some(first) = image["manifests"][0]["digest"].as_str() {
            image = parsed(&registry, first);
        }
        let config: Value = serde_json::from_slice(&blob(&registry, &image["config"])).unwrap();
        assert_eq!(config["config"]["Healthcheck"]["Test"][1], "/probe");
    }
}

#[test]
fn a_secret_is_mounted_since_an_argument_would_be_recorded() {
    let Some((_registry, project)) = building("args: {TOKEN: '${config.token}'}") else { return };
    let config = "config: {token: {type: string, secret: true, default: open-sesame}}\nresources:";
    project.edit("resources:", config);
    project.write("app/Dockerfile", "FROM scratch\nARG TOKEN\nRUN fetch");
    project.preview().fails().says("`TOKEN` would be stored in the image").says("`secrets`");

    project.write("app/Dockerfile", "FROM scratch\nCOPY . /");
    project.edit("args:", "secrets:").up().succeeds().never_says("open-sesame");
    let runs = runs(&project).concat();
    assert!(runs.contains("--secret=id=TOKEN,env=") && !runs.contains("open-sesame"), "{runs}");
}

#[test]
fn the_hash_follows_a_secret_argument_but_tells_nothing_of_it() {
    let Some((_registry, project)) = building("args: {TOKEN: '${config.token}'}") else { return };
    let config = "config: {token: {type: string, secret: true, default: open-sesame}}\nresources:";
    project.edit("resources:", config);
    let built = |stack: &str| {
        project.isoform(&["up", "--yes", "--stack", stack]).succeeds();
        builds(&project)
    };
    project.isoform("stack init one").succeeds();
    project.isoform("stack init two").succeeds();
    assert_eq!([built("one"), built("one"), built("two")], [1, 1, 2]);
    project.edit("open-sesame", "open-barley");
    assert_eq!(built("one"), 3);
}
