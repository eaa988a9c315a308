//! Which files a call may reach.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::Dir;
use isoform_system::{Confinement, resolved};

use super::pattern::{Named, normalised, split};
use crate::error::Refusal;
use crate::{CapabilityError, Settings};

const UNNAMED: &str = "no path property names it; that needs an input marked `x-path`";

/// The part of the file system that a run's paths may reach.
pub(crate) struct Tree {
    /// Every file is opened through this, so a link made after a check still cannot leave it.
    pub(super) dir: Dir,
    confinement: Confinement,
    project: PathBuf,
}

impl Tree {
    pub fn open(settings: &Settings) -> Result<Self, CapabilityError> {
        let failed =
            |error| CapabilityError::failed(format!("cannot open the project's root: {error}"));
        let project = Path::new(".").join(&settings.project).canonicalize().map_err(failed)?;
        let root = project.join(&settings.root).canonicalize().map_err(failed)?;
        let dir = Dir::open_ambient_dir(&root, cap_std::ambient_authority()).map_err(failed)?;
        Ok(Self { dir, confinement: Confinement::new(root, settings.private_paths()), project })
    }

    /// Whether a path, relative to the root, is out of every provider's reach.
    pub(super) fn forbids(&self, path: &Path) -> bool {
        self.confinement.forbids(path)
    }

    fn root(&self) -> &Path {
        self.confinement.root()
    }

    pub(super) fn absolute(&self, path: &Path) -> PathBuf {
        normalised(&self.root().join(path))
    }
}

/// What the path properties of one call name.
pub(crate) struct Scope {
    pub(super) tree: Arc<Tree>,
    /// What the call's paths are relative to; absolute.
    pub(super) base: PathBuf,
    provider: String,
    named: Vec<Named>,
}

impl Scope {
    pub fn new(tree: Arc<Tree>, provider: &str, directory: &str, paths: &[String]) -> Self {
        let base = normalised(&tree.project.join(directory));
        let mut scope = Self { tree, base, provider: provider.into(), named: Vec::new() };
        for path in paths.iter().filter(|path| names_a_file(path)) {
            let (base, rest) = split(path);
            let named = scope.written(base).map(|base| Named::new(base, rest));
            scope.named.extend(named);
        }
        scope
    }

    /// The path relative to the root, links not followed; none if it lies outside.
    pub(super) fn written(&self, path: &str) -> Option<PathBuf> {
        let whole = normalised(&self.base.join(path));
        Some(whole.strip_prefix(self.tree.root()).ok()?.to_owned())
    }

    /// Whether the properties name all that this path or pattern can match.
    pub(super) fn covers(&self, pattern: &str) -> bool {
        let (base, rest) = split(pattern);
        self.written(base).is_some_and(|base| {
            let same = |named: &Named| named.base == base && named.rest == rest;
            self.named.iter().any(|named| same(named) || named.anchor(&base).is_some())
        })
    }

    /// Where `path` really is, relative to the root, if the call may `verb` it.
    pub(super) fn locate(&self, verb: &str, path: &str) -> Result<PathBuf, CapabilityError> {
        let written = self.written(path).ok_or_else(|| self.refuse_unnamed(verb, path))?;
        let anchors: Vec<_> = self.named.iter().filter_map(|own| own.anchor(&written)).collect();
        if anchors.is_empty() || self.tree.forbids(&written) {
            return Err(self.refuse_unnamed(verb, path));
        }
        let follow = |path: &Path| resolved(&self.tree.root().join(path));
        let real = follow(&written).map_err(|error| super::failure(verb, path, &error))?;
        // A link that a property names itself is the user's choice.
        let holds = |anchor: &PathBuf| follow(anchor).is_ok_and(|to| real.starts_with(to));
        let inside = real.strip_prefix(self.tree.root()).ok().filter(|inside| {
            *inside == written
                || !self.tree.forbids(inside)
                    && (self.named.iter().any(|named| named.anchor(inside).is_some())
                        || anchors.iter().any(holds))
        });
        let reason = "a symbolic link leads out of what its path properties name";
        let inside = inside.ok_or_else(|| self.refuse(verb, path, reason))?;
        Ok(if inside.as_os_str().is_empty() { ".".into() } else { inside.to_owned() })
    }

    /// The refusal for a path that is out of reach as it is written.
    pub(super) fn refuse_unnamed(&self, verb: &str, path: &str) -> CapabilityError {
        let reason = match self.written(path) {
            None => {
                "it lies outside the project; `root` in the stack file says how far up paths reach"
            }
            Some(written) if self.tree.forbids(&written) => {
                "no grant opens `.git`, `Isoform.*`, the state, the keys or the cache"
            }
            Some(_) => UNNAMED,
        };
        self.refuse(verb, path, reason)
    }

    fn refuse(&self, verb: &str, path: &str, reason: &str) -> CapabilityError {
        Refusal::new(format!("{verb} `{path}`"), reason).of(&self.provider)
    }
}

/// A property may take either a path or an address.
pub(super) fn names_a_file(text: &str) -> bool {
    !text.is_empty() && !text.contains("://")
}
