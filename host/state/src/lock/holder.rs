//! What a lock says about the run that holds it.

use std::{fmt, fs};

use jiff::Timestamp;
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use serde::{Deserialize, Serialize};

use crate::Environment;
use crate::error::Result;
use crate::keys::cipher::random;
use crate::layout::short_digest;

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
    /// Since when it has had the lock, by its own clock. Nothing but what is shown rests on it.
    pub started: Timestamp,
    /// The address of the CI job.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<String>,
    /// How many seconds of silence mean that it is gone.
    pub(crate) lease: u64,
    /// Is the same for two processes only if a process id means the same to both.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pid_namespace: Option<String>,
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
            pid_namespace: pid_namespace(),
        })
    }

    /// Whether it ran on this machine, and its process is gone.
    pub(super) fn has_ended(&self) -> bool {
        let pid = i32::try_from(self.pid).ok().and_then(Pid::from_raw);
        self.pid_namespace.is_some()
            && self.pid_namespace == pid_namespace()
            && pid.is_some_and(|pid| test_kill_process(pid) == Err(Errno::SRCH))
    }

    /// What to store in a lock that it takes now.
    pub(super) fn encode(&self) -> Vec<u8> {
        // It consists of strings and integers, so this cannot fail.
        serde_json::to_vec(&Self { started: Timestamp::now(), ..self.clone() }).unwrap_or_default()
    }

    pub(super) fn decode(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice(bytes).ok()
    }
}

/// None where there is no `/proc`.
fn pid_namespace() -> Option<String> {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    let namespace = fs::read_link("/proc/self/ns/pid").ok()?;
    Some(short_digest(&format!("{boot}{}", namespace.display())))
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, by, pid, operation, started, job, .. } = self;
        write!(f, "`{operation}` by {by} (process {pid}) since {started:.0}")?;
        job.iter().try_for_each(|job| write!(f, ", job {job}"))?;
        write!(f, ", lock id {id}")
    }
}
