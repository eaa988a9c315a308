//! Compiled components, kept between runs. Any trouble here only costs a compile.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use wasmtime::Engine;
use wasmtime::component::Component;

/// How long an entry that no run uses is kept.
const KEPT: Duration = Duration::from_secs(30 * 24 * 3600);

/// The place of one component as one engine compiles it. The file holds the code, then a checksum.
pub(crate) struct Entry {
    directory: PathBuf,
    name: String,
}

impl Entry {
    pub fn new(cache: &Path, engine: &Engine, digest: &str) -> Self {
        let mut settings = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut settings);
        let name = format!("{digest}-{:016x}", settings.finish());
        Self { directory: cache.join("compiled"), name }
    }

    pub fn load(&self, engine: &Engine) -> Option<Component> {
        // Whoever can write this file can run native code as the user.
        let mut file = isoform_system::open_private(&self.directory.join(&self.name))?;
        let mut content = Vec::new();
        file.read_to_end(&mut content).ok()?;
        let (code, seal) = content.split_last_chunk()?;
        if self.seal(code) != *seal {
            return None;
        }
        let _ = file.set_modified(SystemTime::now());
        #[expect(unsafe_code, reason = "the only way to load compiled code")]
        // SAFETY: only this user can have written the file, and the seal shows that it holds what
        // `store` got from wasmtime for this component. Wasmtime checks the version and settings.
        let component = unsafe { Component::deserialize(engine, code) };
        component.ok()
    }

    pub fn store(&self, component: &Component) -> io::Result<()> {
        let mut content =
            component.serialize().map_err(|error| io::Error::other(error.to_string()))?;
        content.extend(self.seal(&content));
        isoform_system::write_private(&self.directory.join(&self.name), &content)?;
        for entry in fs::read_dir(&self.directory)?.flatten() {
            if entry.metadata()?.modified()?.elapsed().is_ok_and(|age| age > KEPT) {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }

    /// Covers the name too, so that one component's entry cannot pass for another's. It is there
    /// for accidents: whoever could forge a CRC could as well rewrite a digest.
    fn seal(&self, code: &[u8]) -> [u8; 4] {
        let mut checksum = crc32fast::Hasher::new();
        checksum.update(self.name.as_bytes());
        checksum.update(code);
        checksum.finalize().to_le_bytes()
    }
}
