//! SHA-256 digests, in hex.

use isoform_kube::json;
use isoform_sdk::Json;
use sha2::{Digest as _, Sha256};

/// A digest of several parts.
#[derive(Default)]
pub struct Digest(Sha256);

impl Digest {
    pub fn add(&mut self, part: &[u8]) {
        self.0.update((part.len() as u64).to_le_bytes());
        self.0.update(part);
    }

    pub fn add_json(&mut self, json: &Json) {
        self.add(json::encode(json).as_bytes());
    }

    pub fn bytes(self) -> [u8; 32] {
        self.0.finalize().into()
    }

    pub fn finish(self) -> String {
        hex(&self.bytes())
    }
}

/// The digest that repositories and registries give for these bytes.
pub fn of(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes))
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
