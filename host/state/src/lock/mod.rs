//! The right to change a stack.

mod alarm;
mod file;
pub(crate) mod lease;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use isoform_model::Diagnostic;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

pub(crate) use self::alarm::Alarm;
use self::file::FileLock;
use self::lease::Lease;
use crate::Environment;
use crate::error::Result;
use crate::keys::cipher::random;
use crate::layout::Listing;
use crate::store::Store;

const REPORT_EVERY: Duration = Duration::from_secs(5);

/// What a lock is wanted for.
#[derive(Clone)]
pub struct LockRequest {
    /// The command, for others who find the lock taken and for the history.
    pub operation: String,
    /// How long to wait for a holder that is alive. One that shows no sign of life is always
    /// waited out.
    pub timeout: Duration,
    /// Gets a line about the wait, every few seconds.
    pub on_wait: Arc<dyn Fn(&str) + Send + Sync>,
    /// Whether to give up waiting. Dropping the wait instead could leave the lock just taken.
    pub give_up: Arc<dyn Fn() -> bool + Send + Sync>,
}

impl LockRequest {
    /// A request that does not wait for a living holder.
    pub fn new(operation: &str) -> Self {
        Self {
            operation: operation.into(),
            timeout: Duration::ZERO,
            on_wait: Arc::new(|_| ()),
            give_up: Arc::new(|| false),
        }
    }
}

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

    fn encode(&self) -> Vec<u8> {
        // It consists of strings and integers, so this cannot fail.
        serde_json::to_vec(self).unwrap_or_default()
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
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

/// The error of a holder that finds its lock taken.
pub(crate) fn lost() -> Diagnostic {
    Diagnostic::error(
        "this run lost its lock on the state\n\
         it was unlocked by force, or was silent for so long that another run took over",
    )
    .with_help("run the command again: the next run settles whatever this one had begun")
}

/// A lock that is held. Dropped, a local one ends at once and a remote one lapses.
pub(crate) enum Lock {
    File(FileLock),
    Lease(Lease),
}

impl Lock {
    /// Waits for the lock and shuts out earlier holders. Returns it with its epoch and with the
    /// objects, which nobody else can change by then.
    pub(crate) async fn acquire(
        store: &Store,
        stack: &str,
        holder: &Holder,
        request: &LockRequest,
        alarm: &Alarm,
    ) -> Result<(Self, u64, Listing)> {
        let mut wait = Wait { stack, request, started: Instant::now(), reported: None };
        if let Some(directory) = store.directory() {
            let lock = FileLock::acquire(store, &directory, holder, &mut wait).await?;
            let listing = store.list().await?;
            return Ok((Self::File(lock), listing.last_epoch() + 1, listing));
        }
        let (lease, listing) = Lease::acquire(store, holder, &mut wait, alarm).await?;
        let epoch = lease.epoch;
        Ok((Self::Lease(lease), epoch, listing))
    }

    /// Who has the lock, dead or alive. The inner none is a holder whose name cannot be read.
    pub(crate) async fn holder(store: &Store) -> Result<Option<Option<Holder>>> {
        match store.directory() {
            Some(directory) => {
                file::holder(&directory).map_err(|error| store.failed("read", file::NAME, error))
            }
            None => match store.list_locks().await?.held() {
                Some((epoch, _)) => Ok(Some(lease::holder(store, epoch).await?)),
                None => Ok(None),
            },
        }
    }

    /// `settled` says that no write of this holder can still be on its way.
    pub(crate) async fn release(self, settled: bool) -> Result<()> {
        match self {
            Self::File(_) => Ok(()),
            Self::Lease(lease) => lease.release(settled).await,
        }
    }

    /// Releases the lock of a stack that is no more, leaving no trace of it.
    pub(crate) async fn erase(self) -> Result<()> {
        match self {
            Self::File(lock) => {
                lock.erase();
                Ok(())
            }
            Self::Lease(lease) => lease.erase().await,
        }
    }
}

/// One wait for a lock.
struct Wait<'a> {
    stack: &'a str,
    request: &'a LockRequest,
    started: Instant,
    reported: Option<Instant>,
}

impl Wait<'_> {
    /// Gives up if the holder is known to be alive and the time is over, and else says why it
    /// goes on. `silent` is how much longer a holder that shows no life has.
    fn go_on(&mut self, holder: Option<&Holder>, silent: Option<Duration>) -> Result<()> {
        let stack = self.stack;
        let holder = holder.map_or_else(|| "another run".into(), ToString::to_string);
        if (self.request.give_up)() {
            return Err(Diagnostic::error(format!("stack `{stack}` is locked\nheld for {holder}")));
        }
        if silent.is_none() && self.started.elapsed() >= self.request.timeout {
            return Err(Diagnostic::error(format!("stack `{stack}` is locked\nheld for {holder}"))
                .with_help(
                    "that run is alive: wait for it, for example with `--lock-timeout 10m`",
                ));
        }
        if self.reported.is_none_or(|at| at.elapsed() >= REPORT_EVERY) {
            self.reported = Some(Instant::now());
            let lapse = silent.map(|left| {
                format!("; unless renewed, it lapses in {} s", left.as_millis().div_ceil(1000))
            });
            (self.request.on_wait)(&format!(
                "waiting for the lock on stack `{stack}`, held for {holder}{}",
                lapse.unwrap_or_default()
            ));
        }
        Ok(())
    }
}
