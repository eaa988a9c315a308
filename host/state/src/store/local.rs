//! Objects as files.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use bytes::Bytes;

use super::{Driver, Failure, Folder, LOG_AREA};
use crate::error::Result;
use crate::files::{self, blocking, present};
use crate::keys::cipher::random;

/// Where files are written before they get their name. Whoever has the lock may empty it.
pub(crate) const DRAFTS: &str = "drafts";

/// The directories that a stack may have.
pub(crate) const AREAS: [&str; 5] = [DRAFTS, LOG_AREA, "journal", "pack", "snapshot"];

pub(crate) struct Local {
    pub root: PathBuf,
}

impl Local {
    fn path(&self, folder: &Folder) -> PathBuf {
        self.root.join(&folder.project).join(&folder.stack)
    }
}

#[async_trait]
impl Driver for Local {
    async fn get(&self, folder: &Folder, key: &str) -> Result<Option<Bytes>, Failure> {
        let path = self.path(folder).join(key);
        Ok(blocking(move || present(fs::read(path))).await?.map(Bytes::from))
    }

    async fn list(&self, folder: &Folder, only: Option<&str>) -> Result<Vec<String>, Failure> {
        let (dir, only) = (self.path(folder), only.map(String::from));
        let list = move || {
            let mut keys = Vec::new();
            for area in names(&dir)? {
                let is_wanted = only.as_ref().map_or(area != LOG_AREA, |only| *only == area);
                if is_wanted && dir.join(&area).is_dir() {
                    let names = names(&dir.join(&area))?;
                    keys.extend(names.iter().map(|name| format!("{area}/{name}")));
                }
            }
            Ok(keys)
        };
        Ok(blocking(list).await?)
    }

    /// Looking and renaming are two steps, which is safe because writers hold the file lock.
    async fn create(&self, folder: &Folder, key: &str, bytes: Bytes) -> Result<bool, Failure> {
        let name = hex::encode(random::<8>().map_err(|error| Failure::permanent(error.message))?);
        let (root, dir) = (self.root.clone(), self.path(folder));
        let (path, draft) = (dir.join(key), dir.join(DRAFTS).join(name));
        let create = move || {
            if path.try_exists()? {
                return Ok(false);
            }
            files::make_own_dir(&root)?;
            files::make_parent(&draft)?;
            files::make_parent(&path)?;
            files::write_new(&draft, &bytes)
                .and_then(|()| fs::rename(&draft, &path))
                .inspect_err(|_| drop(fs::remove_file(&draft)))?;
            files::sync_parent(&path).map(|()| true)
        };
        Ok(blocking(create).await?)
    }

    async fn delete(&self, folder: &Folder, keys: &[String]) -> Result<(), Failure> {
        let paths: Vec<_> = keys.iter().map(|key| self.path(folder).join(key)).collect();
        let delete = |path| present(fs::remove_file(path)).map(drop);
        Ok(blocking(move || paths.into_iter().try_for_each(delete)).await?)
    }

    fn describe(&self, folder: &Folder, key: &str) -> String {
        self.path(folder).join(key).display().to_string()
    }

    fn directory(&self, folder: &Folder) -> Option<PathBuf> {
        Some(self.path(folder))
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        let failure = Self::permanent(error.to_string());
        match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
                failure.with_help("free some space, then run the command again")
            }
            _ => failure,
        }
    }
}

fn names(dir: &Path) -> io::Result<Vec<String>> {
    let entries = present(fs::read_dir(dir))?.into_iter().flatten();
    entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
}
