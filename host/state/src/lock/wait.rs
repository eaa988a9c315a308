//! Asking for a lock, and waiting for it.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared, ready};
use isoform_model::{Diagnostic, Scrubber};
use tokio::time::Instant;

use super::holder::Holder;
use crate::error::Result;
use crate::format::revision::GitCommit;

const REPORT_EVERY: Duration = Duration::from_secs(5);

/// What a lock is wanted for.
#[derive(Clone)]
pub struct LockRequest {
    /// The command, for others who find the lock taken and for the history.
    pub operation: String,
    /// What the user says about the run, for the history.
    pub message: Option<String>,
    /// Knows the secrets to keep out of the message. It also learns those of the state.
    pub scrubber: Scrubber,
    /// Gives the commit that the run is made from. It is awaited only if the run writes or deploys.
    pub git: Shared<BoxFuture<'static, Option<GitCommit>>>,
    /// The run may deploy a commit that is older than the deployed one.
    pub allow_older: bool,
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
            message: None,
            scrubber: Scrubber::default(),
            git: ready(None).boxed().shared(),
            allow_older: false,
            timeout: Duration::ZERO,
            on_wait: Arc::new(|_| ()),
            give_up: Arc::new(|| false),
        }
    }
}

/// One wait for a lock.
pub(super) struct Wait<'a> {
    stack: &'a str,
    request: &'a LockRequest,
    started: Instant,
    reported: Option<Instant>,
}

impl<'a> Wait<'a> {
    pub(super) fn new(stack: &'a str, request: &'a LockRequest) -> Self {
        Self { stack, request, started: Instant::now(), reported: None }
    }

    /// Fails if the holder is known to be alive and the time is over, and else reports the wait.
    /// `lapses_in` is given for a holder that has shown no sign of life so far.
    pub(super) fn go_on(
        &mut self,
        holder: Option<&Holder>,
        lapses_in: Option<Duration>,
    ) -> Result<()> {
        let stack = self.stack;
        let holder = holder.map_or_else(|| "another run".into(), ToString::to_string);
        let locked = Diagnostic::error(format!("stack `{stack}` is locked\nheld for {holder}"));
        if (self.request.give_up)() {
            return Err(locked);
        }
        if lapses_in.is_none() && self.started.elapsed() >= self.request.timeout {
            let help = "that run is alive: wait for it, for example with `--lock-timeout 10m`";
            return Err(locked.with_help(help));
        }
        if self.reported.is_none_or(|at| at.elapsed() >= REPORT_EVERY) {
            self.reported = Some(Instant::now());
            let mut line = format!("waiting for the lock on stack `{stack}`, held for {holder}");
            if let Some(seconds) = lapses_in.map(|left| left.as_millis().div_ceil(1000)) {
                line += &format!("; unless renewed, it lapses in {seconds} s");
            }
            (self.request.on_wait)(&line);
        }
        Ok(())
    }
}
