//! A provider component with any description.

use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use isoform_test_support::checkout;
use serde_json::Value;

use crate::project::Project;

/// What the built file has in the place of its description.
const BLANK: [u8; 4096] = [b'~'; 4096];

static BUILT: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let guests = checkout().join("providers");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(&guests).env_remove("RUSTFLAGS").env_remove("CARGO_ENCODED_RUSTFLAGS");
    cargo.args("build -q --release --target=wasm32-wasip2 --target-dir=target".split(' '));
    assert!(cargo.arg("-pisoform-rogue").status().unwrap().success(), "cannot build it");
    fs::read(guests.join("target/wasm32-wasip2/release/isoform_rogue.wasm")).unwrap()
});

impl Project {
    /// Writes `acme.wasm`: the provider in `providers/testing/rogue`, named `acme`, with this
    /// version and description. Its resources can be created and deleted, but not planned twice.
    pub fn write_provider(&self, version: &str, mut description: Value) {
        (description["name"], description["version"]) = ("acme".into(), version.into());
        let mut bytes = BUILT.clone();
        let start = bytes.windows(BLANK.len()).position(|window| window == BLANK).unwrap();
        let mut text = description.to_string().into_bytes();
        text.resize(BLANK.len(), b' ');
        bytes[start..][..BLANK.len()].copy_from_slice(&text);
        self.write_bytes("acme.wasm", bytes);
    }
}
