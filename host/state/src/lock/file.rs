//! The lock of a local stack: the kernel's, so it ends with its process.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::time::sleep;

use super::holder::Holder;
use super::wait::Wait;
use crate::error::Result;
use crate::files;
use crate::store::Store;
use crate::store::local::{AREAS, DRAFTS};

pub(super) const NAME: &str = "lock";

const POLL: Duration = Duration::from_millis(50);

/// How often to look again at a lock that has no name in it yet, or no more.
const NAMELESS_POLLS: u32 = 10;

pub(crate) struct FileLock {
    file: File,
    directory: PathBuf,
}

impl FileLock {
    pub(super) async fn acquire(
        store: &Store,
        directory: &Path,
        holder: &Holder,
        wait: &mut Wait<'_>,
    ) -> Result<Self> {
        let mut polls = 0;
        loop {
            let attempt = Self::try_acquire(directory, holder);
            if let Some(lock) = attempt.map_err(|error| store.failed("lock", NAME, error))? {
                return Ok(lock);
            }
            match named(directory) {
                // A reader that looks for a holder has the lock for an instant, and the name in it
                // may be that of a run that has died.
                _ if polls == 0 => polls += 1,
                None if polls < NAMELESS_POLLS => polls += 1,
                other => wait.go_on(other.as_ref(), None)?,
            }
            sleep(POLL).await;
        }
    }

    fn try_acquire(directory: &Path, holder: &Holder) -> io::Result<Option<Self>> {
        let path = directory.join(NAME);
        directory.ancestors().nth(2).map_or(Ok(()), files::make_own_dir)?;
        files::make_parent(&path)?;
        let file = files::private().create(true).truncate(false).open(&path)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(error)) => return Err(error),
        }
        // Whoever held it last may have removed the stack, and this file with it.
        let inode = file.metadata()?.ino();
        if !fs::metadata(&path).is_ok_and(|named| named.ino() == inode) {
            return Ok(None);
        }
        let mut lock = Self { file, directory: directory.into() };
        let _ = fs::remove_dir_all(directory.join(DRAFTS));
        lock.file.set_len(0)?;
        lock.file.write_all(&holder.encode())?;
        Ok(Some(lock))
    }

    /// Directories that hold anything else stay.
    pub(super) fn erase(self) {
        for area in AREAS {
            let _ = fs::remove_dir(self.directory.join(area));
        }
        let _ = fs::remove_file(self.directory.join(NAME));
        let _ = fs::remove_dir(&self.directory);
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        let _ = self.file.set_len(0);
        // Closing the file would not unlock it while a child that is being started shares it.
        let _ = self.file.unlock();
    }
}

pub(super) fn holder(directory: &Path) -> io::Result<Option<Option<Holder>>> {
    let Some(file) = files::present(File::open(directory.join(NAME)))? else { return Ok(None) };
    match file.try_lock_shared() {
        Ok(()) => file.unlock().map(|()| None),
        Err(TryLockError::WouldBlock) => Ok(Some(named(directory))),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

fn named(directory: &Path) -> Option<Holder> {
    Holder::decode(&fs::read(directory.join(NAME)).ok()?)
}
