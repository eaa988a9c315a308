//! Telling a project whose `name` was changed from a new one.
//!
//! The project's directory remembers each name that it has written state under. State that lies in
//! that directory needs no such note.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use crate::error::Result;
use crate::files;
use crate::{Location, Stack};

impl Stack {
    /// Notes that this directory goes by the stack's project name. A failure is ignored: the
    /// directory may well be read-only.
    pub fn remember_project(&self) {
        let mut names = self.remembered_projects();
        if !self.lies_in_project() && names.insert(self.project.clone()) {
            let _ = files::make_own_dir(&self.backend.environment.work_dir())
                .and_then(|()| fs::write(self.projects_file(), serde_json::to_vec(&names)?));
        }
    }

    /// Another name of this directory, under which a stack of this one's name has resources.
    pub async fn former_project(&self) -> Result<Option<String>> {
        let mut names = self.remembered_projects();
        if self.lies_in_project() {
            names.extend(self.backend.projects().await?);
        }
        names.remove(&self.project);
        for name in names {
            let former = self.backend.stack(&name, &self.name);
            // A state that cannot be read is not known to be empty.
            let is_empty = async || {
                former.read().await.is_ok_and(|state| state.records_and_intended().next().is_none())
            };
            if former.exists().await? && !is_empty().await {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }

    fn lies_in_project(&self) -> bool {
        let own = self.backend.environment.work_dir();
        matches!(&self.backend.location, Location::Local(root) if root.starts_with(own))
    }

    fn remembered_projects(&self) -> BTreeSet<String> {
        let bytes = fs::read(self.projects_file()).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    fn projects_file(&self) -> PathBuf {
        self.backend.environment.work_dir().join("projects.json")
    }
}
