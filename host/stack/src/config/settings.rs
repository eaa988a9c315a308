//! What one run brings to a stack file.

use std::collections::BTreeMap;

use super::file::ConfigFile;

/// Environment variables.
pub type Env = BTreeMap<String, String>;

/// What one run brings to a stack file.
pub struct Settings<'a> {
    /// The stack's name.
    pub stack: &'a str,
    /// Its config file.
    pub config_file: &'a ConfigFile,
    /// That file's secrets, decrypted. One that is missing is unknown, which is enough to validate.
    /// [`REDACTED`](isoform_model::REDACTED) is a stand-in, also for a variable that is not set.
    pub secrets: Option<&'a BTreeMap<String, String>>,
    /// Values from `--config`. Of several for one key, the last counts.
    pub overrides: &'a [(String, String)],
    /// The environment.
    pub env: &'a Env,
    /// The providers that need no entry.
    pub bundled: &'a [&'a str],
    /// Whether the run was interrupted. A `program` is ended once it says so.
    pub stop: &'a dyn Fn() -> bool,
}
