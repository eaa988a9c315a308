//! Accepted components, kept between runs. Any trouble here only costs a download.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use crate::{Component, Digest, Pin, Source};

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
        let mut file = File::open(self.0.as_ref()?.join(note_name(source))).ok()?;
        // It stands for the user's consent, so nobody else may have written it.
        let metadata = file.metadata().ok()?;
        if metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & 0o022 != 0 {
            return None;
        }
        let mut text = String::new();
        file.read_to_string(&mut text).ok()?;
        serde_json::from_str(&text).ok()
    }

    pub fn remember(&self, source: &Source, component: &Component) {
        let pin = Pin::of(component);
        if self.component(&pin.digest).is_none() {
            let _ = self.write(&component_name(&pin.digest), &component.bytes);
        }
        if self.last_used(source).as_ref() != Some(&pin)
            && let Ok(note) = serde_json::to_vec(&pin)
        {
            let _ = self.write(&note_name(source), &note);
        }
    }

    fn write(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let Some(directory) = &self.0 else { return Ok(()) };
        fs::DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
        let mut file = tempfile::NamedTempFile::new_in(directory)?;
        file.write_all(bytes)?;
        file.persist(directory.join(name))?;
        Ok(())
    }
}

fn component_name(digest: &Digest) -> String {
    format!("{}.wasm", digest.hex())
}

fn note_name(source: &Source) -> String {
    format!("{}.json", Digest::of(source.identity().as_bytes()).hex())
}
