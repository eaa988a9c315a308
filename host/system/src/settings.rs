//! What the host is told of the machine.

use std::collections::BTreeMap;
use std::path::PathBuf;

use isoform_model::Scrubber;
use tokio_util::sync::CancellationToken;

/// The surroundings of a run. The default has no cache, environment or home, and takes the
/// working directory as the project.
#[derive(Clone, Default)]
pub struct Settings {
    /// Where compiled providers and their blobs are kept. It must be the user's own.
    pub cache: Option<PathBuf>,
    /// The stack file's directory.
    pub project: PathBuf,
    /// How far up paths may reach: absolute, or relative to `project`.
    pub root: PathBuf,
    /// Files and directories that no provider may reach, such as the state and the keys.
    pub forbidden: Vec<PathBuf>,
    /// The user's variables. They feed `x-env` defaults, kubeconfigs, proxies and commands.
    pub environment: BTreeMap<String, String>,
    /// The user's home directory.
    pub home: Option<PathBuf>,
    /// Learns each credential that the host meets.
    pub scrubber: Scrubber,
    /// Cancelling it ends running commands and cuts waits short.
    pub interrupt: CancellationToken,
    /// Whether calls and requests are reported.
    pub trace: bool,
}

impl Settings {
    /// The `forbidden` paths and the cache, which holds native code that the host trusts.
    pub fn private_paths(&self) -> Vec<PathBuf> {
        let cache = self.cache.iter().flat_map(|it| [it.join("compiled"), it.join("blobs")]);
        self.forbidden.iter().cloned().chain(cache).collect()
    }

    /// The variable, unless it is unset or empty.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.environment.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The variables that another program gets: all but the key to the stack's secrets.
    pub(crate) fn inherited(&self) -> impl Iterator<Item = (&String, &String)> {
        let is_key = |name: &str| {
            name.starts_with("ISOFORM_")
                && (name.contains("PASSPHRASE") || name.contains("AGE_KEY"))
        };
        self.environment.iter().filter(move |(name, _)| !is_key(name))
    }
}
