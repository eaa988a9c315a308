use std::fs;
use std::path::Path;

use isoform_engine::Plan;
use isoform_model::Diagnostic;
use isoform_state::Keyring;
use serde::{Deserialize, Serialize};

use crate::{Error, Project, Result};

/// What a plan file holds.
#[derive(Serialize, Deserialize)]
pub struct SavedPlan {
    /// The config overrides that the plan was made with.
    pub overrides: Vec<(String, String)>,
    /// The plan.
    pub plan: Plan,
    /// A plan of a stack with no state yet would fit any other backend too.
    backend: Option<String>,
}

impl Project {
    /// Writes `plan`, encrypted as a whole, unless the file holds something else than a plan.
    pub fn save_plan(&self, plan: &Plan, path: &Path) -> Result {
        if plan.options().redacted {
            let error = Diagnostic::error("a plan that was made without the key cannot be saved");
            return Err(error.with_help("leave `--out` to a job that has the stack's key").into());
        }
        if plan.is_provisional() {
            return Err(Diagnostic::mistake("a provisional plan cannot be saved").into());
        }
        if !plan.violations.is_empty() {
            return Err(plan.violations.clone().into());
        }
        let file = self.settings.directory.join(path);
        let old = if file.is_file() { fs::read(&file).unwrap_or_default() } else { Vec::new() };
        if !old.is_empty() && !Keyring::is_plan(&old) {
            let error = Diagnostic::mistake(format!("{} exists and is no plan", path.display()));
            return Err(error.with_help("choose another name for `--out`").into());
        }
        let (overrides, backend) = (self.settings.overrides.clone(), self.remote_backend());
        let saved = SavedPlan { overrides, plan: plan.clone(), backend };
        let json = serde_json::to_vec(&saved).map_err(|error| Error::io("write", path, error))?;
        let sealed = self.store.keyring.seal_plan(&json)?;
        fs::write(file, sealed).map_err(|error| Error::io("write", path, error))
    }

    /// Reads what [`save_plan`](Self::save_plan) wrote.
    pub fn load_plan(&self, path: &Path) -> Result<SavedPlan> {
        // The stack file names the backend, which decides on the key.
        self.file()?;
        let unreadable = |why: String| {
            Diagnostic::mistake(format!("cannot read the plan {}: {why}", path.display()))
                .with_help("make one with `isoform preview --out FILE`")
        };
        let sealed = fs::read(self.settings.directory.join(path));
        let json = self.store.keyring.open_plan(&sealed.map_err(|e| unreadable(e.to_string()))?)?;
        let other_version = |_| unreadable("another version of Isoform made it".into());
        let saved: SavedPlan = serde_json::from_slice(&json).map_err(other_version)?;
        if saved.plan.serial == 0 && saved.backend != self.remote_backend() {
            let (then, now) = (saved.backend.as_deref(), &self.store.location);
            let then = then.unwrap_or("a directory");
            let message = format!("the saved plan is for the state in {then}, not that in {now}");
            return Err(Diagnostic::error(message).with_help("check ISOFORM_BACKEND").into());
        }
        Ok(saved)
    }

    /// None for a directory, whose path differs from one checkout to the next.
    fn remote_backend(&self) -> Option<String> {
        let location = &self.store.location;
        (!location.is_local()).then(|| location.to_string())
    }
}
