//! Telling a `kubernetes://` backend whose context was switched from one that is empty.
//!
//! The address can pin the cluster. Otherwise the project's directory remembers where each stack
//! was last written, which helps on any machine that keeps that directory between runs.

use std::fs;
use std::path::PathBuf;

use isoform_model::Diagnostic;
use isoform_model::host::Identity;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::layout::short_digest;
use crate::store::files;
use crate::{ClusterApi, Environment, Location, Stack};

#[derive(Clone)]
pub(crate) struct Witness {
    work_dir: PathBuf,
    address: String,
    now: Sighting,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Sighting {
    identity: Identity,
    label: String,
}

impl Sighting {
    fn describe(&self) -> String {
        format!("{}, identity {}", self.label, self.identity.best().unwrap_or("unknown"))
    }
}

impl Witness {
    /// None if the address pins the cluster, and this is it.
    pub(crate) fn new(
        api: &dyn ClusterApi,
        location: &Location,
        pinned: Option<&str>,
        environment: &Environment,
    ) -> Result<Option<Self>> {
        let now = Sighting { identity: api.identity(), label: api.label() };
        let Some(pinned) = pinned else {
            let (work_dir, address) = (environment.work_dir(), location.to_string());
            return Ok(Some(Self { work_dir, address, now }));
        };
        if [&now.identity.uid, &now.identity.authority]
            .iter()
            .any(|id| id.as_deref() == Some(pinned))
        {
            return Ok(None);
        }
        Err(Diagnostic::error(format!(
            "the state backend is on another cluster\n\
             its address names {pinned}, but the kubeconfig leads to {}",
            now.describe()
        ))
        .with_help("switch to that cluster's context, or add `context=NAME` to the address"))
    }

    /// The error for not finding `stack` here, if it was last written somewhere else.
    pub(crate) fn objection(&self, stack: &Stack) -> Option<Diagnostic> {
        let before = self.recall(stack).filter(|it| !it.identity.matches(&self.now.identity))?;
        let error = Diagnostic::error(format!(
            "the state of stack `{}` is on another cluster\n\
             {} last led to {}\nit now leads to {}, which has no such stack",
            stack.name,
            self.address,
            before.describe(),
            self.now.describe(),
        ));
        Some(error.with_help(format!(
            "switch the context back, or add `?context=NAME` to the backend's address; to start \
             anew on this cluster, delete {}",
            self.path(stack).display()
        )))
    }

    /// Failing to is no error: the project's directory may well be read-only.
    pub(crate) fn remember(&self, stack: &Stack) {
        if self.recall(stack).as_ref() != Some(&self.now) {
            let _ = files::make_own_dir(&self.work_dir)
                .and_then(|()| fs::write(self.path(stack), serde_json::to_vec(&self.now)?));
        }
    }

    pub(crate) fn forget(&self, stack: &Stack) {
        let _ = fs::remove_file(self.path(stack));
    }

    fn recall(&self, stack: &Stack) -> Option<Sighting> {
        serde_json::from_slice(&fs::read(self.path(stack)).ok()?).ok()
    }

    fn path(&self, stack: &Stack) -> PathBuf {
        let digest = short_digest(&format!("{:?}", [&self.address, &stack.project, &stack.name]));
        self.work_dir.join(format!("backend-{digest}.json"))
    }
}
