//! A provider component with any description.

use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use isoform_test_support::checkout;
use serde_json::Value;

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

/// The provider in `providers/testing/rogue`, describing itself so. Its resources can be created
/// and deleted, but not planned a second time.
pub fn rogue(description: &Value) -> Vec<u8> {
    let mut bytes = BUILT.clone();
    let start = bytes.windows(BLANK.len()).position(|window| window == BLANK).unwrap();
    let mut text = description.to_string().into_bytes();
    text.resize(BLANK.len(), b' ');
    bytes[start..][..BLANK.len()].copy_from_slice(&text);
    bytes
}
