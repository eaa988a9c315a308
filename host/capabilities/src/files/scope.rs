//! Which of the project's files a call may reach: those that its path properties name.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use isoform_system::{CapabilityError, Denial, Result, is_missing, normalised, resolved};

use super::pattern::{Named, split};
use super::tree::Tree;
use crate::refusal::Refusal;

const UNNAMED: &str = "no path property names it; that needs an input marked `x-path`";
const OUTSIDE: &str =
    "it lies outside the project; `root` in the stack file says how far up paths reach";
const CLOSED: &str = "no grant opens `.git`, `Isoform.*`, the state, the keys or the cache";
pub(super) const LINKED_OUT: &str = "a symbolic link leads out of what its path properties name";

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
        for (start, rest) in paths.iter().filter(|path| names_a_file(path)).map(|path| split(path))
        {
            scope.named.extend(scope.written(start).map(|start| Named::new(start, rest)));
        }
        scope
    }

    /// The path relative to the root, links not followed; or why it is out of reach.
    pub(super) fn written(&self, path: &str) -> Result<PathBuf, &'static str> {
        let written = self.tree.confinement.written(&self.base.join(path));
        written.map_err(|denial| if matches!(denial, Denial::Closed) { CLOSED } else { OUTSIDE })
    }

    /// Where a path or pattern starts, if the properties name all that it can match.
    pub(super) fn covered(&self, pattern: &str) -> Result<PathBuf, &'static str> {
        let (start, rest) = split(pattern);
        let start = self.written(start)?;
        let covers =
            |own: &Named| own.base == start && own.rest == rest || own.anchor(&start).is_some();
        if self.named.iter().any(covers) { Ok(start) } else { Err(UNNAMED) }
    }

    /// Where `path` really is, relative to the root, if the call may `verb` it.
    pub(super) fn locate(&self, verb: &str, path: &str) -> Result<PathBuf> {
        let written = self.written(path).map_err(|reason| self.refuse(verb, path, reason))?;
        let anchors: Vec<_> = self.named.iter().filter_map(|own| own.anchor(&written)).collect();
        if anchors.is_empty() {
            return Err(self.refuse(verb, path, UNNAMED));
        }
        let confinement = &self.tree.confinement;
        let real = confinement.locate(&self.base.join(path)).map_err(|denial| match denial {
            Denial::Outside | Denial::Closed => self.refuse(verb, path, LINKED_OUT),
            Denial::Ambiguous => self.refuse(verb, path, &denial.to_string()),
            Denial::Unreadable(error) => failure(verb, path, &error),
        })?;
        // A link that a property names itself is the user's choice.
        let holds = |anchor: &PathBuf| {
            let target = resolved(&self.tree.absolute(anchor));
            target.is_ok_and(|target| self.tree.absolute(&real).starts_with(target))
        };
        if self.named.iter().any(|own| own.anchor(&real).is_some()) || anchors.iter().any(holds) {
            return Ok(if real.as_os_str().is_empty() { ".".into() } else { real });
        }
        Err(self.refuse(verb, path, LINKED_OUT))
    }

    /// Does `work` where `path` really is.
    pub(super) fn at<T>(
        &self,
        verb: &str,
        path: &str,
        work: impl FnOnce(&Tree, &Path) -> io::Result<T>,
    ) -> Result<T> {
        work(&self.tree, &self.locate(verb, path)?).map_err(|error| failure(verb, path, &error))
    }

    pub(super) fn refuse(&self, verb: &str, path: &str, reason: &str) -> CapabilityError {
        Refusal::new(format!("{verb} `{path}`"), reason).of(&self.provider)
    }
}

/// A property may take either a path or an address.
pub(super) fn names_a_file(text: &str) -> bool {
    !text.is_empty() && !text.contains("://")
}

pub(super) fn failure(verb: &str, path: &str, error: &io::Error) -> CapabilityError {
    match is_missing(error) {
        true => CapabilityError::not_found(format!("`{path}` does not exist")),
        false => CapabilityError::failed(format!("cannot {verb} `{path}`: {error}")),
    }
}
