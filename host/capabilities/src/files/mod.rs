//! The files capability: what a call's path properties name, below the project's root.

mod glob;
mod outside_root;
mod pattern;
pub(crate) mod scope;
pub(crate) mod tree;

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use isoform_model::description::Mark;
use isoform_model::grants::Access;
use isoform_system::{CapabilityError, Result, blocking};
use sha2::{Digest, Sha256};

use self::scope::Scope;
use self::tree::Tree;
pub use self::tree::{Entry, EntryKind};
use crate::context::CallContext;
use crate::properties::{Mode, strings};
use crate::refusal::Refusal;

impl CallContext {
    /// A file's content.
    pub async fn read_file(&self, path: String) -> Result<Vec<u8>> {
        let scope = self.files(Access::Read, "read", &path)?;
        if self.may_read_outside_root(&scope, &path) {
            return self.read_outside_root(path).await;
        }
        blocking(move || scope.at("read", &path, Tree::read)).await
    }

    /// What a path leads to.
    pub async fn stat(&self, path: String) -> Result<Entry> {
        let name = Path::new(&path).file_name().unwrap_or_default().to_string_lossy().into();
        let stat = |tree: &Tree, real: &Path| Entry::new(name, &tree.dir.metadata(real)?);
        self.at(Access::Read, "read", path, stat).await
    }

    /// One level of a directory, sorted, without what is closed.
    pub async fn entries(&self, path: String) -> Result<Vec<Entry>> {
        self.at(Access::Read, "list", path, Tree::list).await
    }

    /// The files that a pattern matches, sorted.
    pub async fn glob(&self, pattern: String) -> Result<Vec<String>> {
        let scope = self.files(Access::Read, "search", &pattern)?;
        blocking(move || glob::glob(&scope, &pattern)).await
    }

    /// The SHA-256 of each file, in hex.
    pub async fn digest(&self, paths: Vec<String>) -> Result<Vec<String>> {
        let Some(first) = paths.first() else { return Ok(Vec::new()) };
        let scope = self.files(Access::Read, "read", first)?;
        // A thread cannot be stopped from outside, so it looks whether the call still waits.
        let waiting = Arc::new(());
        let wanted = Arc::downgrade(&waiting);
        let mut buffer = vec![0; 128 << 10];
        let mut digest = move |tree: &Tree, real: &Path| {
            let ((mut file, _), mut hasher) = (tree.open(real)?, Sha256::new());
            while wanted.strong_count() > 0 {
                match file.read(&mut buffer)? {
                    0 => return Ok(hex::encode(hasher.finalize())),
                    length => hasher.update(&buffer[..length]),
                }
            }
            Err(io::Error::other("the call has ended"))
        };
        blocking(move || paths.iter().map(|path| scope.at("read", path, &mut digest)).collect())
            .await
    }

    /// Replaces a file at once, making its directories.
    pub async fn write_file(&self, path: String, content: Vec<u8>, mode: u32) -> Result<()> {
        // A file in the place of a directory is a failure, not a file that is missing.
        let write = move |tree: &Tree, real: &Path| {
            tree.replace(real, &content, mode).map_err(io::Error::other)
        };
        self.at(Access::Write, "write", path, write).await
    }

    /// Removes a file; of a link, the link itself.
    pub async fn remove_file(&self, path: String) -> Result<()> {
        let written = self.files(Access::Write, "remove", &path)?.written(&path);
        let remove = move |tree: &Tree, real: &Path| {
            tree.dir.remove_file(written.as_deref().unwrap_or(real))
        };
        self.at(Access::Write, "remove", path, remove).await
    }

    /// Does `work` where `path` really is, if the call may `verb` it.
    async fn at<T: Send + 'static>(
        &self,
        access: Access,
        verb: &'static str,
        path: String,
        work: impl FnOnce(&Tree, &Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let scope = self.files(access, verb, &path)?;
        blocking(move || scope.at(verb, &path, work)).await
    }

    /// Where a command runs.
    pub(crate) fn working_directory(&self, path: Option<&str>) -> Result<PathBuf> {
        let scope = self.scope()?;
        let directory = match path {
            Some(path) => scope.tree.absolute(&scope.locate("run a command in", path)?),
            None => scope.base.clone(),
        };
        let missing = || format!("`{}` is not a directory", path.unwrap_or(&self.directory));
        if directory.is_dir() { Ok(directory) } else { Err(CapabilityError::failed(missing())) }
    }

    /// Whether a path property with this text would open nothing that is closed.
    pub(crate) fn opens_no_file(&self, text: &str) -> bool {
        !scope::names_a_file(text) || self.scope().is_ok_and(|scope| scope.covered(text).is_ok())
    }

    fn files(&self, access: Access, verb: &str, path: &str) -> Result<Arc<Scope>> {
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

    fn scope(&self) -> Result<Arc<Scope>> {
        let build = || {
            let open = || Tree::new(self.settings(), &self.settings().root).map(Arc::new);
            let tree = self.binding.shared.tree.get_or_init(open).clone()?;
            let paths: Vec<_> =
                self.marked(Mark::Path).flat_map(|(_, part)| strings(&part)).collect();
            Ok(Arc::new(Scope::new(tree, self.provider(), &self.directory, &paths)))
        };
        self.scope.get_or_init(build).clone()
    }
}
