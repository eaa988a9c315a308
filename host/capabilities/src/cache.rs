//! The cache capability: a provider's own blobs, kept while there is room.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use isoform_system::{Result, blocking, write_private};
use sha2::{Digest, Sha256};

use crate::context::CallContext;
use crate::refusal::Refusal;

/// The directory under the cache that holds the blobs of all providers.
const DIRECTORY: &str = "blobs";

/// How many bytes of blobs are kept.
const ROOM: u64 = 512 << 20;

impl CallContext {
    /// The blob, unless it is missing or damaged.
    pub async fn cache_get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        let Some(path) = self.blob_path(key)? else { return Ok(None) };
        blocking(move || Ok(load(&path))).await
    }

    /// Keeps the blob if it can: a cache that cannot be written fails no run.
    pub async fn cache_put(&self, key: &str, content: Vec<u8>) -> Result<()> {
        let Some(path) = self.blob_path(key)? else { return Ok(()) };
        if let Err(error) = blocking(move || Ok(store(&path, &content, ROOM))).await? {
            self.caller.trace(|| format!("cannot write to the cache: {error}"));
        }
        Ok(())
    }

    fn blob_path(&self, key: &str) -> Result<Option<PathBuf>> {
        if !self.grants().cache {
            return Err(self.refuse(Refusal::needs("use the cache", r#""cache": true"#)));
        }
        let owner = &self.binding.manifest.digest;
        let name = hex::encode(Sha256::digest(format!("{owner}/{key}")));
        Ok(self.settings().cache.as_ref().map(|cache| cache.join(DIRECTORY).join(name)))
    }
}

fn load(path: &Path) -> Option<Vec<u8>> {
    let mut content = fs::read(path).ok()?;
    let digest = content.split_off(content.len().checked_sub(Sha256::output_size())?);
    let _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
    (Sha256::digest(&content)[..] == digest).then_some(content)
}

fn store(path: &Path, content: &[u8], room: u64) -> io::Result<()> {
    write_private(path, &[content, &Sha256::digest(content)[..]].concat())?;
    evict(path.parent().unwrap_or(path), room)
}

/// Removes the least recently used blobs until the rest fit.
fn evict(directory: &Path, room: u64) -> io::Result<()> {
    let describe = |entry: io::Result<fs::DirEntry>| {
        let entry = entry.ok()?;
        let metadata = entry.metadata().ok()?;
        // Counting a small blob as 64 KiB bounds their number too.
        Some((metadata.modified().ok()?, metadata.len().max(64 << 10), entry.path()))
    };
    let mut blobs: Vec<_> = fs::read_dir(directory)?.filter_map(describe).collect();
    blobs.sort();
    let mut used = 0;
    for (_, size, path) in blobs.iter().rev() {
        used += size;
        if used > room {
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_blob_is_a_miss() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("a");
        store(&path, b"chart", ROOM).unwrap();
        assert_eq!(load(&path).unwrap(), b"chart");
        let whole = fs::read(&path).unwrap();
        fs::write(&path, &whole[1..]).unwrap();
        assert_eq!(load(&path), None);
    }

    #[test]
    fn the_blob_used_longest_ago_makes_room() {
        let directory = tempfile::tempdir().unwrap();
        let [a, b, c] = ["a", "b", "c"].map(|name| directory.path().join(name));
        for path in [&a, &b] {
            store(path, b"old", ROOM).unwrap();
            File::open(path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
        load(&a).unwrap();
        store(&c, b"new", 128 << 10).unwrap();
        assert_eq!([a, b, c].map(|path| path.exists()), [true, false, true]);
    }
}
