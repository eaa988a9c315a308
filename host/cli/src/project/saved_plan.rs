//! Plan files, which are encrypted as a whole.

use std::fs;
use std::path::Path;

use isoform_engine::{Plan, SavedPlan};
use isoform_model::Diagnostic;

use super::Project;
use crate::failure::{Failure, Outcome};

impl Project {
    /// Writes `plan` to a file.
    pub fn write_plan(&self, plan: &Plan, path: &Path) -> Outcome {
        let json = serde_json::to_vec(&plan.save()).map_err(|e| Failure::io("write", path, e))?;
        let sealed = self.store.keyring.seal_plan(&json)?;
        fs::write(path, sealed).map_err(|error| Failure::io("write", path, error))
    }

    /// Reads what [`write_plan`](Self::write_plan) wrote.
    pub fn read_plan(&self, path: &Path) -> Outcome<SavedPlan> {
        let unreadable = |why: String| {
            Diagnostic::mistake(format!("cannot read the plan {}: {why}", path.display()))
                .with_help("make one with `isoform preview --out FILE`")
        };
        let sealed = fs::read(path).map_err(|error| unreadable(error.to_string()))?;
        let json = self.store.keyring.open_plan(&sealed)?;
        let other_version = |_| unreadable("another version of Isoform made it".into());
        Ok(serde_json::from_slice(&json).map_err(other_version)?)
    }
}
