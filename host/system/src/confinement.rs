//! Which files a project may reach.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

/// All that lies below a project's root, less version control, the state, the keys and the cache.
pub struct Confinement {
    root: PathBuf,
    forbidden: Vec<PathBuf>,
}

impl Confinement {
    /// `root` must be canonical. The `forbidden` files and directories need not exist yet.
    pub fn new(root: PathBuf, forbidden: impl IntoIterator<Item = PathBuf>) -> Self {
        let real = |path| resolved(&std::path::absolute(path).ok()?).ok();
        Self { root, forbidden: forbidden.into_iter().filter_map(real).collect() }
    }

    /// How far up paths may reach.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Whether a path, relative to the root, is closed to expressions and providers. Links are not
    /// followed, so ask about the [`resolved`] path.
    pub fn forbids(&self, path: &Path) -> bool {
        path.iter().any(is_stack_file) || self.is_private(path)
    }

    /// Whether it is closed even as a component, which may well be called `Isoform.db.yaml`.
    pub fn is_private(&self, path: &Path) -> bool {
        // Some file systems ignore case.
        let is_own =
            |name: &OsStr| [".git", ".isoform"].iter().any(|it| name.eq_ignore_ascii_case(it));
        let whole = self.root.join(path);
        path.iter().any(is_own) || self.forbidden.iter().any(|own| whole.starts_with(own))
    }
}

/// Whether it is the name of a stack file, a config file or the lock file.
fn is_stack_file(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    let lower = name.to_ascii_lowercase();
    let ours = [".yaml", ".yml", ".json", ".lock"].iter().any(|ending| lower.ends_with(ending));
    name.starts_with("Isoform.") || lower.starts_with("isoform.") && ours
}

/// `path` with its links followed, as far as it exists.
pub fn resolved(path: &Path) -> io::Result<PathBuf> {
    match (path.canonicalize(), path.parent(), path.file_name()) {
        (Err(error), Some(parent), Some(name)) if is_missing(&error) => {
            Ok(resolved(parent)?.join(name))
        }
        (result, ..) => result,
    }
}

/// Whether the error says that there is no such file.
pub fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reserved_names_ignore_case() {
        let confinement = Confinement::new("/".into(), []);
        for name in [".git", ".GIT", ".isoform", "Isoform.prod.yaml", "isoform.yml", "Isoform.x"] {
            assert!(confinement.forbids(name.as_ref()), "{name}");
        }
        for name in [".gitignore", "isoform.png", "isoform"] {
            assert!(!confinement.forbids(name.as_ref()), "{name}");
        }
    }
}
