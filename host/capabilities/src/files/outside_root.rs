//! The grant `filesOutsideRoot`: one file of another project, such as `../network/terraform.tfstate`.

use std::path::Path;
use std::sync::Arc;

use isoform_model::description::Mark;
use isoform_system::{Denial, Result, blocking};

use super::pattern::Segment;
use super::scope::{LINKED_OUT, Scope, failure};
use super::tree::Tree;
use crate::context::CallContext;
use crate::properties::{Mode, strings};

impl CallContext {
    /// Whether `path` lies outside the root, and the grant covers it. It covers lookups only,
    /// since a provider chooses a resource's paths in an import or an upgrade.
    pub(super) fn may_read_outside_root(&self, scope: &Scope, path: &str) -> bool {
        let names_it = |(_, part)| strings(&part).iter().any(|own| own == path);
        self.mode == Mode::Lookup
            && has_name(path.as_ref(), &self.grants().files_outside_root)
            && self.marked(Mark::Path).any(names_it)
            && matches!(
                scope.tree.confinement.written(&scope.base.join(path)),
                Err(Denial::Outside)
            )
    }

    /// Reads it as if the root were `/`, so that what is closed stays closed.
    pub(super) async fn read_outside_root(&self, path: String) -> Result<Vec<u8>> {
        let tree = Arc::new(Tree::new(self.settings(), Path::new("/"))?);
        let scope = Scope::new(tree, self.provider(), &self.directory, std::slice::from_ref(&path));
        let patterns = self.grants().files_outside_root.clone();
        blocking(move || {
            let real = scope.locate("read", &path)?;
            if !has_name(&real, &patterns) {
                return Err(scope.refuse("read", &path, LINKED_OUT));
            }
            scope.tree.read(&real).map_err(|error| failure("read", &path, &error))
        })
        .await
    }
}

fn has_name(path: &Path, patterns: &[String]) -> bool {
    let matches = |pattern: &String| match (&Segment::parse_all(pattern)[..], path.file_name()) {
        ([only], Some(name)) => only.matches(name),
        _ => false,
    };
    patterns.iter().any(matches)
}
