//! The vendors' own Python SDKs must be able to work with the stand-ins.
#![cfg(test)]

use std::process::Command;

use isoform_test_clouds::{Cloudflare, DigitalOcean, StandIn};

fn drive(script: &str, stand_in: &StandIn) {
    let Some(python) = isoform_test_support::python() else { return };
    // With no environment, neither a proxy nor a real token can reach the script.
    let output = Command::new(python)
        .env_clear()
        .arg(format!("{}/tests/stand_ins/{script}", env!("CARGO_MANIFEST_DIR")))
        .args([&stand_in.url(), stand_in.token()])
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(stand_in.writes().len() > 30, "the script stopped early");
}

#[test]
fn pydo_manages_every_kind_of_object() {
    drive("drive_digitalocean.py", &DigitalOcean::start("kind: Config"));
}

#[test]
fn cloudflare_in_strict_mode_manages_every_kind_of_object() {
    drive("drive_cloudflare.py", &Cloudflare::start());
}
