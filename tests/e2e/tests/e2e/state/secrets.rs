//! A planted secret, and changing the key.

use std::io::Read;

use super::*;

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

fn plant(project: &Project) {
    project.stack(STACK).set_secret("token", PLANTED);
}

/// The project's files, and the backend's objects unpacked.
fn stored(site: &Site) -> String {
    let mut paths = [files(&site.project.dir()), files(&site.project.home())].concat();
    if site.backend == Backend::S3 {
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
fn a_planted_secret_is_in_no_stored_byte_and_no_output(site: Site) {
    plant(&site.project);
    let quiet = |args: &str| assert_clean(&site.isoform(args).succeeds().text);
    quiet("preview --full --out saved.plan");
    quiet("preview --markdown");
    quiet("preview --json");

    let up = site.project.command("up --yes --plan saved.plan --trace").spawn();
    let up = up.until("the gate", || site.ns.has("configmaps", "gate"));
    let journaled = stored(&site);
    assert!(journaled.contains("isoform-journal") && journaled.contains("openIntent"));
    assert_clean(&journaled);
    site.open_gate();
    assert_clean(&up.wait().succeeds().text);

    quiet("output");
    quiet("history");
    quiet("state export");
    quiet("state show login");
    quiet("state show gate --json");
    site.isoform("output token --show-secrets").succeeds().says(PLANTED);
    site.isoform("state show gate --show-secrets").succeeds().says(PLANTED);
    quiet("destroy --yes --json");
    let history = stored(&site);
    assert!(history.contains("isoform-snapshot") && history.contains("putRecord"));
    assert_clean(&history);
}

#[test]
fn after_a_rotation_only_the_new_key_opens_state_history_and_config() {
    let Some(mut site) = Site::with_s3(Backend::S3) else { return };
    plant(&site.project);
    site.project.edit(", wait: \"${self.metadata.labels.open == 'yes'}\"", "");
    site.project.up().succeeds();
    site.isoform("state rotate-key").exits(2).says("ISOFORM_NEW_PASSPHRASE");
    let before = site.project.read("Isoform.dev.yaml");
    let rotate = || {
        let command = site.project.command("state rotate-key");
        command.env("ISOFORM_NEW_PASSPHRASE", "the next one").run().succeeds()
    };
    rotate().says("Isoform.dev.yaml");
    // As if it had been killed between the state and the config file.
    site.project.write_bytes("Isoform.dev.yaml", before);
    rotate();

    let readers = ["output", "config get token --show-secrets", "history --restore 1"];
    for args in readers {
        site.isoform(args).fails().says("wrong passphrase");
    }
    site.project.env("ISOFORM_PASSPHRASE", "the next one");
    let key = site.project.home().join("key");
    fs::write(&key, "0123456789abcdef".repeat(4)).unwrap();
    let to_file = site.project.command("state rotate-key --new-key-file").arg(&key);
    to_file.run().succeeds();

    site.project.env("ISOFORM_PASSPHRASE", "").env("ISOFORM_KEY_FILE", key);
    for args in readers {
        site.isoform(args).succeeds();
    }
    site.project.assert_no_changes();
}
