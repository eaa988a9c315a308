//! Writing files so that they survive a power cut, and only their owner reads them.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

pub(crate) fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).mode(0o600);
    options
}

pub(crate) fn write_new(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = private().create_new(true).open(path)?;
    file.write_all(bytes)?;
    file.sync_all()
}

/// Makes the directories that lead to `path`.
pub(crate) fn make_parent(path: &Path) -> io::Result<()> {
    let missing = |dir: &&Path| !dir.as_os_str().is_empty() && !dir.is_dir();
    let Some(parent) = path.parent().filter(missing) else { return Ok(()) };
    make_parent(parent)?;
    match fs::create_dir(parent) {
        Err(_) if parent.is_dir() => Ok(()),
        made => made.and_then(|()| sync_parent(parent)),
    }
}

/// Makes the name of `path` durable.
pub(crate) fn sync_parent(path: &Path) -> io::Result<()> {
    match path.parent().filter(|dir| !dir.as_os_str().is_empty()) {
        Some(parent) => File::open(parent)?.sync_all(),
        None => Ok(()),
    }
}

/// Makes a directory. One named `.isoform` keeps itself out of git.
pub(crate) fn make_own_dir(dir: &Path) -> io::Result<()> {
    let ignore = dir.join(".gitignore");
    make_parent(&ignore)?;
    let is_written = || fs::metadata(&ignore).is_ok_and(|file| file.len() > 0);
    if dir.ends_with(".isoform") && !is_written() { fs::write(ignore, "*\n") } else { Ok(()) }
}

/// None if there is no such file.
pub(crate) fn present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Runs file operations off the async threads.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}
