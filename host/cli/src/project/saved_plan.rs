//! Plan files, which are encrypted as a whole.

use std::fs;
use std::path::Path;

use isoform_engine::{Plan, SavedPlan};
use isoform_model::Diagnostic;
use isoform_state::Keyring;
use serde::{Deserialize, Serialize};

use super::Project;
use crate::args::ConfigArgs;
use crate::failure::{Failure, Outcome};

/// What a plan file holds.
#[derive(Serialize, Deserialize)]
pub struct PlanFile {
    /// The `--config` that the plan was made with.
    pub overrides: Vec<(String, String)>,
    pub plan: SavedPlan,
}

impl Project {
    /// Writes `plan` to a file, unless that holds something else than a plan.
    pub fn write_plan(&self, plan: &Plan, config: &ConfigArgs, path: &Path) -> Outcome {
        let old = if path.is_file() { fs::read(path).unwrap_or_default() } else { Vec::new() };
        if !old.is_empty() && !Keyring::is_plan(&old) {
            let error = Diagnostic::mistake(format!("{} exists and is no plan", path.display()));
            return Err(error.with_help("choose another name for `--out`").into());
        }
        let file = PlanFile { overrides: config.overrides.clone(), plan: plan.save() };
        let json = serde_json::to_vec(&file).map_err(|e| Failure::io("write", path, e))?;
        let sealed = self.store.keyring.seal_plan(&json)?;
        fs::write(path, sealed).map_err(|error| Failure::io("write", path, error))
    }

    /// Reads what [`write_plan`](Self::write_plan) wrote.
    pub fn read_plan(&self, path: &Path) -> Outcome<PlanFile> {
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
