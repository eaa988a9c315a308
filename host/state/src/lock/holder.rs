//! What a lock says about the run that holds it.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Environment;
use crate::error::Result;
use crate::keys::cipher::random;

/// Who has a lock.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Holder {
    /// What a forced unlock must name.
    pub id: String,
    /// The user and the machine.
    pub by: String,
    /// The process on that machine.
    pub pid: u32,
    /// The command.
    pub operation: String,
    /// When it asked for the lock, by its own clock. Only ever shown.
    pub started: Timestamp,
    /// The address of the CI job.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<String>,
    /// How many seconds of silence mean that it is gone.
    pub(crate) lease: u64,
}

impl Holder {
    pub(crate) fn new(operation: &str, environment: &Environment) -> Result<Self> {
        let first = |names: &[&str]| names.iter().find_map(|name| environment.get(name));
        let user = first(&["GITLAB_USER_LOGIN", "GITHUB_ACTOR", "USER", "LOGNAME"]);
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let github = || {
            let [server, repository, run] =
                ["GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_RUN_ID"].map(|v| first(&[v]));
            Some(format!("{}/{}/actions/runs/{}", server?, repository?, run?))
        };
        let job = first(&["CI_JOB_URL", "BUILDKITE_BUILD_URL", "CIRCLE_BUILD_URL", "BUILD_URL"]);
        Ok(Self {
            id: hex::encode(random::<8>()?),
            by: user.map_or_else(|| host.clone(), |user| format!("{user}@{host}")),
            pid: std::process::id(),
            operation: operation.into(),
            started: Timestamp::now(),
            job: job.map(String::from).or_else(github),
            lease: environment.lease()?.as_secs(),
        })
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        // It consists of strings and integers, so this cannot fail.
        serde_json::to_vec(self).unwrap_or_default()
    }

    pub(super) fn decode(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice(bytes).ok()
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, by, pid, operation, started, job, .. } = self;
        write!(f, "`{operation}` by {by} (process {pid}) since {started:.0}")?;
        job.iter().try_for_each(|job| write!(f, ", job {job}"))?;
        write!(f, ", lock id {id}")
    }
}
