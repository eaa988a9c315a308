//! Which files a project may reach: the one rule for `file()`, components and providers.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use crate::paths::{normalised, resolved};

/// All that lies below a project's root, less version control, the state, the keys and the cache.
#[derive(Clone)]
pub struct Confinement {
    root: PathBuf,
    forbidden: Vec<PathBuf>,
    allows_stack_files: bool,
}

/// Why a path is out of reach.
#[derive(Debug, thiserror::Error)]
pub enum Denial {
    /// It is not below the root.
    #[error("it lies outside the project; `root` in the stack file widens that")]
    Outside,
    /// It is one of the project's own files.
    #[error("`.git`, `Isoform.*`, the state, the keys and the cache are closed to a stack")]
    Closed,
    /// `link/../a` reads as `a`, but a command would open the `a` beside the link's target.
    #[error("a `..` follows a symbolic link, so the path can mean two files")]
    Ambiguous,
    /// Its links cannot be followed.
    #[error(transparent)]
    Unreadable(#[from] io::Error),
}

impl Confinement {
    /// `root` must be canonical. The `forbidden` files and directories need not exist yet.
    pub fn new(root: PathBuf, forbidden: &[PathBuf]) -> Self {
        let real = |path| resolved(&std::path::absolute(path).ok()?).ok();
        let forbidden = forbidden.iter().filter_map(real).collect();
        Self { root, forbidden, allows_stack_files: false }
    }

    /// The same bounds for a component, which may well be called `Isoform.db.yaml`.
    pub fn for_components(&self) -> Self {
        Self { allows_stack_files: true, ..self.clone() }
    }

    /// How far up paths may reach.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// An absolute path as its text reads, relative to the root. No I/O, so links are not followed.
    pub fn written(&self, path: &Path) -> Result<PathBuf, Denial> {
        let path = normalised(path);
        let below = path.strip_prefix(&self.root).map_err(|_| Denial::Outside)?;
        if self.forbids(below) { Err(Denial::Closed) } else { Ok(below.to_owned()) }
    }

    /// Where an absolute path leads, relative to the root. It must be in reach both as written and
    /// with its links followed, and need not exist.
    pub fn locate(&self, path: &Path) -> Result<PathBuf, Denial> {
        let real = resolved(&self.root.join(self.written(path)?))?;
        let climbs = path.iter().any(|name| name == "..");
        if climbs && resolved(path).is_ok_and(|opened| opened != real) {
            return Err(Denial::Ambiguous);
        }
        self.written(&real)
    }

    /// Whether a path, relative to the root, is closed as it is written.
    pub fn forbids(&self, path: &Path) -> bool {
        // Some file systems ignore case.
        let is_closed = |name: &OsStr| {
            [".git", ".isoform"].iter().any(|own| name.eq_ignore_ascii_case(own))
                || !self.allows_stack_files && is_stack_file(name)
        };
        let whole = self.root.join(path);
        path.iter().any(is_closed) || self.forbidden.iter().any(|own| whole.starts_with(own))
    }
}

/// Whether it is the name of a stack file, a config file or the lock file.
fn is_stack_file(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    let lower = name.to_ascii_lowercase();
    let ours = [".yaml", ".yml", ".json", ".lock"].iter().any(|ending| lower.ends_with(ending));
    name.starts_with("Isoform.") || lower.starts_with("isoform.") && ours
}
