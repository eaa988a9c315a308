//! A planted secret, and changing the key.

use std::fs;
use std::io::Read;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use isoform_e2e::cluster::minio::Minio;

use super::{Backend, PASSPHRASE, Site, files, on_each_backend};

/// Its length is a multiple of three, so its base64 has no padding.
const PLANTED: &str = "planted-0123456789-secret!!";

const STACK: &str = r#"
    name: shop
    config:
      token: {type: string, secret: true}
    resources:
      login:
        type: kubernetes:v1/Secret
        properties: {metadata: {name: login}, stringData: {token: "${config.token}"}}
      gate:
        type: kubernetes:v1/ConfigMap
        properties: {metadata: {name: gate}, data: {url: "https://bot:${config.token}@db"}}
        options: {dependsOn: [login], wait: "${self.metadata.labels.open == 'yes'}"}
    outputs:
      token: ${config.token}
      encoded: ${login.data.token}
"#;

fn planted(backend: Backend) -> Site {
    let site = Site::new(backend);
    site.project.stack(STACK);
    site.project.command(&["config", "set", "token", "--secret"]).stdin(PLANTED).run().succeeds();
    site
}

/// The project's files, and the backend's objects unpacked.
fn stored(site: &Site, backend: Backend) -> String {
    let mut paths = [files(&site.project.dir()), files(&site.project.home())].concat();
    if backend == Backend::S3 {
        paths.extend(files(&Minio::shared().unwrap().directory(site.ns.name())));
    }
    // A run at work deletes its own old objects.
    let mut bytes: Vec<u8> = paths.iter().flat_map(|it| fs::read(it).unwrap_or_default()).collect();
    for secret in site.ns.list("secrets").iter().filter(|it| it["type"] == "isoform/state") {
        let packed = BASE64_STANDARD.decode(secret["data"]["gzip"].as_str().unwrap()).unwrap();
        flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut bytes).unwrap();
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

#[track_caller]
fn assert_clean(text: &str) {
    for (name, form) in [
        ("the secret", PLANTED),
        ("its base64", &BASE64_STANDARD.encode(PLANTED)),
        ("the passphrase", PASSPHRASE),
    ] {
        let at =
            text.find(form).map(|at| &text[text.floor_char_boundary(at.saturating_sub(200))..at]);
        assert!(at.is_none(), "{name} follows {at:?}");
    }
}

on_each_backend!(a_planted_secret_is_in_no_stored_byte_and_no_output);
fn a_planted_secret_is_in_no_stored_byte_and_no_output(backend: Backend) {
    let site = planted(backend);
    let quiet = |args: &[&str]| assert_clean(&site.project.isoform(args).succeeds().text);
    quiet(&["preview", "--full", "--out", "saved.plan"]);
    quiet(&["preview", "--markdown"]);
    quiet(&["preview", "--json"]);

    let mut up = site.project.command(&["up", "--yes", "--plan", "saved.plan", "--trace"]).spawn();
    up.until("the gate", |_| site.ns.find("configmaps", "gate").is_some());
    let journaled = stored(&site, backend);
    assert!(journaled.contains("isoform-journal") && journaled.contains("openIntent"));
    assert_clean(&journaled);
    site.open_gate();
    assert_clean(&up.wait().succeeds().text);

    for args in ["output", "history", "state export", "state show login", "state show gate --json"]
    {
        quiet(&args.split(' ').collect::<Vec<_>>());
    }
    site.project.isoform(&["output", "token", "--show-secrets"]).succeeds().says(PLANTED);
    site.project.isoform(&["state", "show", "gate", "--show-secrets"]).succeeds().says(PLANTED);
    quiet(&["destroy", "--yes", "--json"]);
    let history = stored(&site, backend);
    assert!(history.contains("isoform-snapshot") && history.contains("putRecord"));
    assert_clean(&history);
}

#[test]
fn after_a_rotation_only_the_new_key_opens_state_history_and_config() {
    let mut site = planted(Backend::S3);
    site.project.edit(", wait: \"${self.metadata.labels.open == 'yes'}\"", "");
    site.project.up().succeeds();
    site.project.isoform(&["state", "rotate-key"]).exits(2).says("ISOFORM_NEW_PASSPHRASE");
    let before = site.project.read("Isoform.dev.yaml");
    let rotate = || {
        let command = site.project.command(&["state", "rotate-key"]);
        command.env("ISOFORM_NEW_PASSPHRASE", "the next one").run().succeeds()
    };
    rotate().says("Isoform.dev.yaml");
    // As if it had been killed between the state and the config file.
    site.project.write_bytes("Isoform.dev.yaml", before);
    rotate();

    let readers: [&[&str]; 3] = [
        &["output"],
        &["config", "get", "token", "--show-secrets"],
        &["history", "--restore", "1"],
    ];
    for args in readers {
        site.project.isoform(args).fails().says("wrong passphrase");
    }
    site.project.env("ISOFORM_PASSPHRASE", "the next one");
    let key = site.project.home().join("key");
    fs::write(&key, "0123456789abcdef".repeat(4)).unwrap();
    let to_file = site.project.command(&["state", "rotate-key", "--new-key-file"]).arg(&key);
    to_file.run().succeeds();

    site.project.env("ISOFORM_PASSPHRASE", "").env("ISOFORM_KEY_FILE", key);
    for args in readers {
        site.project.isoform(args).succeeds();
    }
    site.project.assert_no_changes();
}
