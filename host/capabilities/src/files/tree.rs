//! The files below the project's root. Paths are relative to the root, and were checked before.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, File, Metadata, MetadataExt, OpenOptions, OpenOptionsExt};
use isoform_system::{CapabilityError, Confinement, Result, Settings, normalised};

/// The largest file that is handed to a provider whole.
const LARGEST: u64 = 128 << 20;

/// What a directory entry is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    /// A regular file.
    File,
    /// A directory.
    Directory,
    /// A symbolic link.
    Link,
}

/// A file, directory or link.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The last part of its path.
    pub name: String,
    /// What it is.
    pub kind: EntryKind,
    /// Its length in bytes.
    pub size: u64,
    /// Unix permission bits.
    pub mode: u32,
    /// Where a link points.
    pub target: Option<String>,
}

impl Entry {
    /// Fails for devices, pipes and sockets.
    pub(super) fn new(name: String, metadata: &Metadata) -> io::Result<Self> {
        let kind = match metadata.file_type() {
            kind if kind.is_file() => EntryKind::File,
            kind if kind.is_dir() => EntryKind::Directory,
            kind if kind.is_symlink() => EntryKind::Link,
            _ => return Err(irregular()),
        };
        Ok(Self { name, kind, size: metadata.len(), mode: metadata.mode() & 0o7777, target: None })
    }
}

fn irregular() -> io::Error {
    io::Error::other("it is not a regular file")
}

/// The part of the file system that a run's paths may reach.
pub(crate) struct Tree {
    /// Every file is opened through this, so a link made after a check still cannot leave it.
    pub dir: Dir,
    pub confinement: Confinement,
    /// The stack file's directory, canonical.
    pub project: PathBuf,
}

impl Tree {
    /// `root` is absolute, or relative to the project.
    pub fn new(settings: &Settings, root: &Path) -> Result<Self> {
        let failed =
            |error| CapabilityError::failed(format!("cannot open the project's root: {error}"));
        let project = Path::new(".").join(&settings.project).canonicalize().map_err(failed)?;
        let root = project.join(root).canonicalize().map_err(failed)?;
        let dir = Dir::open_ambient_dir(&root, cap_std::ambient_authority()).map_err(failed)?;
        Ok(Self { dir, confinement: Confinement::new(root, &settings.private_paths()), project })
    }

    pub fn absolute(&self, path: &Path) -> PathBuf {
        normalised(&self.confinement.root().join(path))
    }

    /// Opens a regular file and gives its size.
    pub fn open(&self, path: &Path) -> io::Result<(File, u64)> {
        // Without this flag, opening a named pipe would wait for a writer.
        let flags = rustix::fs::OFlags::NONBLOCK.bits().cast_signed();
        let file = self.dir.open_with(path, OpenOptions::new().read(true).custom_flags(flags))?;
        let metadata = file.metadata()?;
        if metadata.is_file() { Ok((file, metadata.len())) } else { Err(irregular()) }
    }

    /// The content of a regular file.
    pub fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let (mut file, size) = self.open(path)?;
        if size > LARGEST {
            return Err(io::Error::other(format!("it is larger than {} MiB", LARGEST >> 20)));
        }
        let mut content = Vec::with_capacity(usize::try_from(size).unwrap_or(0));
        file.read_to_end(&mut content).map(|_| content)
    }

    /// One level of a directory, sorted, without what is closed.
    pub fn list(&self, directory: &Path) -> io::Result<Vec<Entry>> {
        let dir = self.dir.open_dir(Path::new(".").join(directory))?;
        let mut entries = Vec::new();
        for item in dir.entries()? {
            let item = item?;
            let unreadable = |name| io::Error::other(format!("{name:?} is not valid UTF-8"));
            let name = item.file_name().into_string().map_err(unreadable)?;
            if self.confinement.forbids(&directory.join(&name)) {
                continue;
            }
            let Ok(mut entry) = Entry::new(name, &item.metadata()?) else { continue };
            if entry.kind == EntryKind::Link {
                entry.target = Some(dir.read_link_contents(&entry.name)?.to_string_lossy().into());
            }
            entries.push(entry);
        }
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    /// Replaces a file at once, making its directories.
    pub fn replace(&self, path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
        let directory = Path::new(".").join(path.parent().unwrap_or(path));
        self.dir.create_dir_all(&directory)?;
        let draft = directory.join(format!(".isoform-{:016x}", RandomState::new().hash_one(path)));
        let file =
            self.dir.open_with(&draft, OpenOptions::new().write(true).create_new(true).mode(0o600));
        let mut file = file?.into_std();
        let finished = file
            .write_all(content)
            .and_then(|()| file.set_permissions(std::fs::Permissions::from_mode(mode & 0o777)))
            .and_then(|()| file.sync_all())
            .and_then(|()| self.dir.rename(&draft, &self.dir, path));
        finished.inspect_err(|_| drop(self.dir.remove_file(&draft)))
    }
}
