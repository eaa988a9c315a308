//! All that the library knows of the machine and of the user's wishes.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use isoform_model::Scrubber;

use crate::interrupt::Interrupt;

/// The name of the one provider that is part of the host, since it reads state.
pub const NATIVE_PROVIDER: &str = "isoform";

/// How to open a project and work on it. Only `directory` must be set.
#[derive(Clone, Default)]
pub struct Settings {
    /// An absolute directory. The stack file is in it or above it, and the relative path of a
    /// plan file or a provider starts here.
    pub directory: PathBuf,
    /// The environment: `ISOFORM_PASSPHRASE` and its kin, credentials, and what commands inherit.
    pub variables: BTreeMap<String, String>,
    /// The user's home directory, for kubeconfigs and registry credentials.
    pub home: Option<PathBuf>,
    /// Where the default key file is kept.
    pub config_dir: Option<PathBuf>,
    /// Where compiled providers and downloads are kept, unless `ISOFORM_CACHE_DIR` is set.
    pub cache_dir: Option<PathBuf>,
    /// Components that a stack file may use by name. They get all the grants that they ask for.
    pub bundled: BTreeMap<String, Cow<'static, [u8]>>,
    /// The stack; by default `ISOFORM_STACK`, else the selected one, else `dev`.
    pub stack: Option<String>,
    /// The project's name, for when the stack file is gone; by default `ISOFORM_PROJECT`.
    pub project: Option<String>,
    /// Config values that overrule the stack's config file.
    pub overrides: Vec<(String, String)>,
    /// Files and directories of policies, besides those of `ISOFORM_POLICY` and the stack file.
    pub policies: Vec<PathBuf>,
    /// Go ahead without asking. This allows no loss of data.
    pub auto_approve: bool,
    /// Let `up` deploy a git commit that is older than the deployed one.
    pub allow_older: bool,
    /// Have `up` fail before any write if it would undo a change that was made outside.
    pub fail_on_drift: bool,
    /// Why the run is made, for the stack's history. Secrets in it are masked.
    pub message: Option<String>,
    /// How long to wait for another run's lock.
    pub lock_timeout: Duration,
    /// How many provider calls may run at once; by default `DEFAULT_PARALLELISM`.
    pub parallelism: Option<usize>,
    /// Report provider calls and requests.
    pub trace: bool,
    /// Learns every secret that an operation meets.
    pub scrubber: Scrubber,
    /// Stops operations in good order.
    pub interrupt: Interrupt,
}

impl Settings {
    /// A variable that is set and not empty.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The providers that need no entry in the stack file.
    pub(crate) fn bundled_names(&self) -> Vec<&str> {
        self.bundled.keys().map(String::as_str).chain([NATIVE_PROVIDER]).collect()
    }

    pub(crate) fn named_project(&self) -> Option<&str> {
        self.project.as_deref().or(self.variable("ISOFORM_PROJECT"))
    }
}
