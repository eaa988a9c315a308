//! `Isoform.lock`: which outside providers the user has accepted, and with what grants.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use isoform_model::Diagnostic;
use serde::{Deserialize, Serialize};

use crate::component::Pin;
use crate::source::Source;

/// The lock file's name. It stands beside the stack file.
pub const LOCK_FILE: &str = "Isoform.lock";

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Lock {
    version: u64,
    providers: BTreeMap<String, Pin>,
    #[serde(skip)]
    project: PathBuf,
}

/// What every version of the format has.
#[derive(Deserialize)]
struct Header {
    version: u64,
}

impl Lock {
    /// The project's lock file, if it has one.
    pub fn read(project: &Path) -> Result<Option<Self>, Diagnostic> {
        let damaged = |why: &dyn std::fmt::Display| {
            Diagnostic::error(format!("cannot read {LOCK_FILE}: {why}")).with_help(
                "restore it from version control, or delete it and run `isoform provider add` \
                 for each provider",
            )
        };
        let bytes = match fs::read(project.join(LOCK_FILE)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            bytes => bytes.map_err(|error| damaged(&error))?,
        };
        let text = &*isoform_yaml::decode(&bytes).map_err(|error| damaged(&error))?;
        if text.lines().any(|line| line.starts_with("<<<<<<<")) {
            return Err(damaged(&"it has an unresolved merge conflict"));
        }
        let Header { version } = serde_json::from_str(text).map_err(|error| damaged(&error))?;
        if version != VERSION {
            let message = format!(
                "{LOCK_FILE} has format version {version}, and this Isoform reads {VERSION}"
            );
            return Err(Diagnostic::error(message).with_help("upgrade Isoform"));
        }
        let lock: Self = serde_json::from_str(text).map_err(|error| damaged(&error))?;
        Ok(Some(Self { project: project.into(), ..lock }))
    }

    pub fn get(&self, source: &Source) -> Option<&Pin> {
        self.providers.get(self.key(source)?)
    }

    /// Adds or replaces one entry. The others stay, since some stack's state may still need them.
    pub fn insert(project: &Path, source: &Source, pin: Pin) -> Result<(), Diagnostic> {
        let failed = |error| Diagnostic::error(format!("cannot write {LOCK_FILE}: {error}"));
        let directory = File::open(project).map_err(failed)?;
        // Keeps two commands from losing each other's entry, where the file system can.
        let _ = directory.lock();
        let empty =
            || Self { version: VERSION, providers: BTreeMap::new(), project: project.into() };
        let mut lock = Self::read(project)?.unwrap_or_else(empty);
        let key = lock.key(source).cloned().unwrap_or_else(|| source.to_string());
        lock.providers.insert(key, pin);
        lock.write().map_err(failed)
    }

    fn key(&self, source: &Source) -> Option<&String> {
        let names_it = |key: &&String| {
            let listed = Source::parse(key, &self.project, &self.project);
            listed.is_ok_and(|listed| listed.identity() == source.identity())
        };
        self.providers.keys().find(names_it)
    }

    fn write(&self) -> io::Result<()> {
        let readable = Permissions::from_mode(0o666);
        let mut file = tempfile::Builder::new().permissions(readable).tempfile_in(&self.project)?;
        writeln!(file, "{}", serde_json::to_string_pretty(self)?)?;
        file.as_file().sync_all()?;
        file.persist(self.project.join(LOCK_FILE))?;
        Ok(())
    }
}
