//! Accepted components, kept between runs. Any trouble here only costs a download.

use std::path::{Path, PathBuf};
use std::{fs, io};

use isoform_oci::Digest;

use crate::component::{Component, Pin};
use crate::source::Source;

/// `DIGEST.wasm` is a component, and `DIGEST.json` the [`Pin`] of the last one that was admitted
/// from the source with that digest.
pub(crate) struct Cache(Option<PathBuf>);

impl Cache {
    pub fn new(cache: Option<&Path>) -> Self {
        Self(cache.map(|cache| cache.join("providers")))
    }

    /// The component, unless it is missing or damaged.
    pub fn component(&self, digest: &Digest) -> Option<Vec<u8>> {
        let bytes = fs::read(self.0.as_ref()?.join(component_name(digest))).ok()?;
        (Digest::of(&bytes) == *digest).then_some(bytes)
    }

    pub fn last_used(&self, source: &Source) -> Option<Pin> {
        // It stands for the user's consent, so nobody else may have written it.
        let file = isoform_system::open_private(&self.0.as_ref()?.join(note_name(source)))?;
        serde_json::from_str(&io::read_to_string(file).ok()?).ok()
    }

    pub fn remember(&self, source: &Source, component: &Component) {
        let pin = Pin::of(component);
        if self.component(&pin.digest).is_none() {
            self.write(&component_name(&pin.digest), &component.bytes);
        }
        if self.last_used(source).as_ref() != Some(&pin)
            && let Ok(note) = serde_json::to_vec(&pin)
        {
            self.write(&note_name(source), &note);
        }
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        if let Some(directory) = &self.0 {
            let _ = isoform_system::write_private(&directory.join(name), bytes);
        }
    }
}

fn component_name(digest: &Digest) -> String {
    format!("{}.wasm", digest.hex())
}

fn note_name(source: &Source) -> String {
    format!("{}.json", Digest::of(source.identity().as_bytes()).hex())
}
