//! Reading the project's files, and nothing outside it.

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use isoform_model::{Diagnostic, SourceFile};
use isoform_system::{Confinement, Denial, lock};

use crate::{limits, yaml};

/// The files below a project's root.
pub struct Files {
    /// The stack file's directory, canonical.
    directory: PathBuf,
    confinement: Confinement,
    /// What expressions have read, so that a run sees one version of each file.
    contents: Mutex<HashMap<PathBuf, Arc<[u8]>>>,
}

impl Files {
    pub fn new(directory: &Path, root: &Path, forbidden: &[PathBuf]) -> Self {
        let confinement = Confinement::new(root.into(), forbidden);
        Self { directory: directory.into(), confinement, contents: Mutex::default() }
    }

    /// The real place of the component `path`, written in a file in `directory`.
    pub fn component(&self, directory: &str, path: &str) -> Result<PathBuf, String> {
        let found = self.locate(&self.confinement.for_components(), directory, path)?;
        found.metadata().map(|_| found).map_err(reason)
    }

    fn locate(&self, bounds: &Confinement, directory: &str, path: &str) -> Result<PathBuf, String> {
        match bounds.locate(&self.directory.join(directory).join(path)) {
            Ok(below) => Ok(bounds.root().join(below)),
            Err(Denial::Unreadable(error)) => Err(reason(error)),
            Err(denial) => Err(denial.to_string()),
        }
    }

    /// How to write a resolved path from the stack file's directory.
    pub fn relative(&self, path: &Path) -> String {
        let shared = path.iter().zip(&self.directory).take_while(|(a, b)| a == b).count();
        let up = self.directory.iter().skip(shared).map(|_| "..".into());
        let down = path.iter().skip(shared).map(|part| part.to_string_lossy());
        up.chain(down).collect::<Vec<_>>().join("/")
    }

    /// The content of `path`, written in a file in `directory`.
    pub fn content(&self, directory: &str, path: &str) -> Result<Arc<[u8]>, String> {
        let content = self.peek(directory, path)?;
        Ok(lock(&self.contents).entry(Path::new(directory).join(path)).or_insert(content).clone())
    }

    /// The same, but a first reading is not kept: a command may yet write the file before an
    /// expression reads it.
    pub fn peek(&self, directory: &str, path: &str) -> Result<Arc<[u8]>, String> {
        if let Some(content) = lock(&self.contents).get(&Path::new(directory).join(path)) {
            return Ok(content.clone());
        }
        Ok(read(&self.locate(&self.confinement, directory, path)?)?.into())
    }
}

/// Reads a regular file of bounded size.
pub fn read(path: &Path) -> Result<Vec<u8>, String> {
    // Opening a pipe would block.
    if !path.metadata().map_err(reason)?.is_file() {
        return Err("it is not a file".into());
    }
    read_bounded(std::fs::File::open(path).map_err(reason)?)
}

/// Reads to the end, unless that is too far.
pub fn read_bounded(source: impl Read) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    source.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(reason)?;
    if bytes.len() > limits::FILE_BYTES {
        return Err(format!("it is larger than {} MiB", limits::FILE_BYTES >> 20));
    }
    Ok(bytes)
}

/// Reads a text file that messages will call `name`.
pub fn read_source(path: &Path, name: &str) -> Result<Arc<SourceFile>, Diagnostic> {
    yaml::decode(name, &read(path).map_err(|why| unreadable(name, &why))?)
}

/// An I/O error in a user's words.
pub fn reason(error: io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => "there is no such file".into(),
        io::ErrorKind::PermissionDenied => "permission denied".into(),
        _ => error.to_string(),
    }
}

/// The one of `names`, spelt exactly so, that `directory` holds.
pub fn present<'a, Name: AsRef<str>>(
    directory: &Path,
    names: &'a [Name],
) -> Result<Option<&'a Name>, Diagnostic> {
    // Listing is the only way to learn a name's case where the file system ignores it.
    if !names.iter().any(|name| directory.join(name.as_ref()).symlink_metadata().is_ok()) {
        return Ok(None);
    }
    let shown = directory.display().to_string();
    let listing = directory.read_dir().map_err(|error| unreadable(&shown, &reason(error)))?;
    let listing: Vec<_> = listing.flatten().map(|entry| entry.file_name()).collect();
    let mut found = names.iter().filter(|name| listing.iter().any(|own| own == name.as_ref()));
    match (found.next(), found.next()) {
        (Some(first), Some(second)) => {
            let message = format!("{shown} holds both {} and {}", first.as_ref(), second.as_ref());
            Err(Diagnostic::mistake(message).with_help("keep one of them"))
        }
        (only, _) => Ok(only),
    }
}

pub fn unreadable(name: &str, why: &str) -> Diagnostic {
    Diagnostic::mistake(format!("cannot read {name}: {why}"))
}
