//! The files door: what a call's path properties name, below the project's root.

mod glob;
mod pattern;
mod scope;

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::{File, Metadata, MetadataExt, OpenOptions, OpenOptionsExt};
use isoform_model::description::Mark;
use isoform_model::grants::Access;
use sha2::{Digest, Sha256};

pub(crate) use scope::{Scope, Tree};

use crate::error::Refusal;
use crate::properties::strings;
use crate::{CallContext, CapabilityError, Mode, blocking};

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

impl CallContext {
    /// A file's content.
    pub async fn read_file(&self, path: String) -> Result<Vec<u8>, CapabilityError> {
        let scope = self.files(Access::Read, "read", &path)?;
        blocking(move || {
            let (mut file, size) = open(&scope, &path)?;
            if size > LARGEST {
                let most = LARGEST >> 20;
                return Err(CapabilityError::failed(format!("`{path}` is larger than {most} MiB")));
            }
            let mut content = Vec::with_capacity(usize::try_from(size).unwrap_or(0));
            file.read_to_end(&mut content).map_err(|error| failure("read", &path, &error))?;
            Ok(content)
        })
        .await
    }

    /// What a path leads to.
    pub async fn stat(&self, path: String) -> Result<Entry, CapabilityError> {
        let scope = self.files(Access::Read, "read", &path)?;
        blocking(move || {
            let metadata = scope.tree.dir.metadata(scope.locate("read", &path)?);
            let metadata = metadata.map_err(|error| failure("read", &path, &error))?;
            let name = Path::new(&path).file_name().unwrap_or_default().to_string_lossy();
            entry(name.into_owned(), &metadata).ok_or_else(|| irregular(&path))
        })
        .await
    }

    /// One level of a directory, sorted, without what is forbidden.
    pub async fn entries(&self, path: String) -> Result<Vec<Entry>, CapabilityError> {
        let scope = self.files(Access::Read, "list", &path)?;
        blocking(move || {
            let listed = listing(&scope.tree, &scope.locate("list", &path)?);
            listed.map_err(|error| failure("list", &path, &error))
        })
        .await
    }

    /// The files that a pattern matches, sorted.
    pub async fn glob(&self, pattern: String) -> Result<Vec<String>, CapabilityError> {
        let scope = self.files(Access::Read, "search", &pattern)?;
        blocking(move || glob::glob(&scope, &pattern)).await
    }

    /// The SHA-256 of each file, in hex.
    pub async fn digest(&self, paths: Vec<String>) -> Result<Vec<String>, CapabilityError> {
        let Some(first) = paths.first() else { return Ok(Vec::new()) };
        let scope = self.files(Access::Read, "read", first)?;
        // A thread cannot be stopped from outside, so it looks whether the call still waits.
        let waiting = Arc::new(());
        let wanted = Arc::downgrade(&waiting);
        blocking(move || {
            let mut buffer = vec![0; 128 << 10];
            let mut digest = |path: &String| {
                let (mut file, _) = open(&scope, path)?;
                let mut hasher = Sha256::new();
                while wanted.strong_count() > 0 {
                    match file.read(&mut buffer).map_err(|error| failure("read", path, &error))? {
                        0 => return Ok(hex::encode(hasher.finalize())),
                        length => hasher.update(&buffer[..length]),
                    }
                }
                Err(CapabilityError::failed("the call has ended"))
            };
            paths.iter().map(&mut digest).collect()
        })
        .await
    }

    /// Replaces a file at once, making its directories.
    pub async fn write_file(
        &self,
        path: String,
        content: Vec<u8>,
        mode: u32,
    ) -> Result<(), CapabilityError> {
        let scope = self.files(Access::Write, "write", &path)?;
        blocking(move || {
            let written = replace(&scope.tree, &scope.locate("write", &path)?, &content, mode);
            written
                .map_err(|error| CapabilityError::failed(failure("write", &path, &error).message))
        })
        .await
    }

    /// Removes a file; of a link, the link itself.
    pub async fn remove_file(&self, path: String) -> Result<(), CapabilityError> {
        let scope = self.files(Access::Write, "remove", &path)?;
        blocking(move || {
            let real = scope.locate("remove", &path)?;
            let removed = scope.tree.dir.remove_file(scope.written(&path).unwrap_or(real));
            removed.map_err(|error| failure("remove", &path, &error))
        })
        .await
    }

    /// Where a command runs.
    pub(crate) fn working_directory(&self, path: Option<&str>) -> Result<PathBuf, CapabilityError> {
        let scope = self.scope()?;
        let directory = match path {
            Some(path) => scope.tree.absolute(&scope.locate("run a command in", path)?),
            None => scope.base.clone(),
        };
        let missing = || format!("`{}` is not a directory", path.unwrap_or(&self.directory));
        if directory.is_dir() { Ok(directory) } else { Err(CapabilityError::failed(missing())) }
    }

    /// Whether a path property with this text would open nothing that is shut now.
    pub(crate) fn opens_no_file(&self, text: &str) -> bool {
        !scope::names_a_file(text) || self.scope().is_ok_and(|scope| scope.covers(text))
    }

    fn files(&self, access: Access, verb: &str, path: &str) -> Result<Arc<Scope>, CapabilityError> {
        let action = || format!("{verb} `{path}`");
        if self.grants().files < Some(access) {
            let level = if access == Access::Write { "write" } else { "read" };
            return Err(self.refuse(Refusal::needs(action(), &format!(r#""files": "{level}""#))));
        }
        if access == Access::Write && self.mode != Mode::Write {
            return Err(self.refuse(Refusal::outside_write(action())));
        }
        self.scope()
    }

    fn scope(&self) -> Result<Arc<Scope>, CapabilityError> {
        let build = || {
            let tree = &self.binding.doors.tree;
            let tree = tree.get_or_init(|| Tree::open(self.settings()).map(Arc::new)).clone()?;
            let paths: Vec<_> = self.marked(Mark::Path).flat_map(|part| strings(&part)).collect();
            Ok(Arc::new(Scope::new(tree, self.provider(), &self.directory, &paths)))
        };
        self.scope.get_or_init(build).clone()
    }
}

fn failure(verb: &str, path: &str, error: &io::Error) -> CapabilityError {
    if isoform_system::is_missing(error) {
        CapabilityError::not_found(format!("`{path}` does not exist"))
    } else {
        CapabilityError::failed(format!("cannot {verb} `{path}`: {error}"))
    }
}

fn irregular(path: &str) -> CapabilityError {
    CapabilityError::failed(format!("`{path}` is not a regular file"))
}

/// Opens a regular file and gives its size.
fn open(scope: &Scope, path: &str) -> Result<(File, u64), CapabilityError> {
    let failed = |error| failure("read", path, &error);
    // Without this flag, opening a named pipe would wait for a writer.
    let flags = rustix::fs::OFlags::NONBLOCK.bits().cast_signed();
    let real = scope.locate("read", path)?;
    let file = scope.tree.dir.open_with(real, OpenOptions::new().read(true).custom_flags(flags));
    let file = file.map_err(failed)?;
    let metadata = file.metadata().map_err(failed)?;
    if metadata.is_file() { Ok((file, metadata.len())) } else { Err(irregular(path)) }
}

/// None for devices, pipes and sockets.
fn entry(name: String, metadata: &Metadata) -> Option<Entry> {
    let kind = match metadata.file_type() {
        kind if kind.is_file() => EntryKind::File,
        kind if kind.is_dir() => EntryKind::Directory,
        kind if kind.is_symlink() => EntryKind::Link,
        _ => return None,
    };
    Some(Entry { name, kind, size: metadata.len(), mode: metadata.mode() & 0o7777, target: None })
}

fn listing(tree: &Tree, directory: &Path) -> io::Result<Vec<Entry>> {
    let dir = tree.dir.open_dir(Path::new(".").join(directory))?;
    let mut entries = Vec::new();
    for item in dir.entries()? {
        let item = item?;
        let name = item.file_name().into_string();
        let name = name.map_err(|name| io::Error::other(format!("{name:?} is not valid UTF-8")))?;
        if tree.forbids(&directory.join(&name)) {
            continue;
        }
        let Some(mut entry) = entry(name, &item.metadata()?) else { continue };
        if entry.kind == EntryKind::Link {
            entry.target =
                Some(dir.read_link_contents(&entry.name)?.to_string_lossy().into_owned());
        }
        entries.push(entry);
    }
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(entries)
}

fn replace(tree: &Tree, path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    let directory = Path::new(".").join(path.parent().unwrap_or(path));
    tree.dir.create_dir_all(&directory)?;
    let draft = directory.join(format!(".isoform-{:016x}", RandomState::new().hash_one(path)));
    let file =
        tree.dir.open_with(&draft, OpenOptions::new().write(true).create_new(true).mode(0o600));
    let mut file = file?.into_std();
    let finished = file
        .write_all(content)
        .and_then(|()| file.set_permissions(std::fs::Permissions::from_mode(mode & 0o777)))
        .and_then(|()| file.sync_all())
        .and_then(|()| tree.dir.rename(&draft, &tree.dir, path));
    finished.inspect_err(|_| drop(tree.dir.remove_file(&draft)))
}
