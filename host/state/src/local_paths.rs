//! The files of a local backend, which no provider or expression may reach.

use std::fs;
use std::path::{Path, PathBuf};

use crate::layout::{Listing, directory_name};
use crate::store::local::AREAS;
use crate::{Location, index};

impl Location {
    /// What holds state on this machine: all of a local backend. If that holds the project too, as
    /// `backend: ./` does, only the index and the files of each stack, so that the project's own
    /// stay readable. The `current` project and stack count even if they have no state yet.
    pub fn local_paths(&self, project_dir: &Path, current: Option<(&str, &str)>) -> Vec<PathBuf> {
        let Self::Local(root) = self else { return Vec::new() };
        if !root.canonicalize().is_ok_and(|real| project_dir.starts_with(real)) {
            return vec![root.clone()];
        }
        let own = current
            .map(|(project, stack)| root.join(directory_name(project)).join(directory_name(stack)));
        let stacks = entries(root).flat_map(|it| entries(&it)).filter(|it| has_journal(it));
        let files = stacks
            .chain(own)
            .flat_map(|stack| AREAS.into_iter().chain(["lock"]).map(move |name| stack.join(name)));
        files.chain([root.join(index::DIRECTORY)]).collect()
    }
}

fn entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn has_journal(stack: &Path) -> bool {
    let key = |path: PathBuf| Some(path.strip_prefix(stack).ok()?.to_str()?.to_owned());
    let keys: Vec<String> = entries(&stack.join("journal")).filter_map(key).collect();
    !Listing::new(&keys).0.is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backend_around_the_project_closes_every_state_and_no_source() {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        let (state, source) = ("billing/prod/journal/000001-000000", "shop/src/journal/notes.md");
        for file in [state, source].map(|file| root.join(file)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
        let (location, project) = (Location::Local(root.clone()), root.join("shop"));
        let is_closed = |name, file: &str| {
            let closed = location.local_paths(&project, Some((name, "dev")));
            closed.iter().any(|path| root.join(file).starts_with(path))
        };
        for file in [state, "billing/prod/snapshot/1", "shop/dev/journal/1", "names.index/name/a"] {
            assert!(is_closed("shop", file), "{file}");
        }
        assert!(is_closed("My_Shop", &format!("{}/dev/lock", directory_name("My_Shop"))));
        assert!(!is_closed("shop", source) && !is_closed("shop", "shop/dev/values.yaml"));

        let apart = root.join("billing");
        assert_eq!(Location::Local(apart.clone()).local_paths(&project, None), [apart]);
    }
}
