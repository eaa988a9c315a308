mod failure;
mod monitor;

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use isoform_engine::{ObjectStatus, ResourceStatus, StackStatus};
use isoform_model::{Address, Diagnostic, Severity};
use tokio::time::sleep;

use self::monitor::Monitor;
use crate::{Project, Result};

/// Between two looks a watch pauses for some times as long as a look takes, within limits.
const SHORTEST_PAUSE: Duration = Duration::from_secs(3);
const PAUSE_PER_LOOK: u32 = 4;
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// A cluster lists a whole kind at once, but a service's API takes a request for each resource, and
/// shares its rate limit with every run. So a watch reads those at about this pace.
const PER_SERVICE_RESOURCE: Duration = Duration::from_secs(1);

/// What a watch has found since it last spoke.
pub struct StatusChange<'a> {
    /// How all is now.
    pub status: &'a StackStatus,
    /// The resources that are new, or not as they were.
    pub changed: Vec<&'a ResourceStatus>,
    /// The addresses that have left the state.
    pub removed: Vec<Address>,
    /// Nothing was told before, so every resource counts as changed.
    pub is_first: bool,
}

impl Project {
    /// The health and drift of the resources, or of those at or inside `address`. It needs only the
    /// state, takes no lock and writes nothing. After a stop, what has not answered is unknown.
    pub async fn status(&self, address: Option<&Address>) -> Result<StackStatus> {
        self.require_stack().await?;
        Monitor::start(self, address).await?.look(&[]).await
    }

    /// Tells of the [`status`](Self::status), and then of each change until it is stopped. Returns
    /// the last status. It waits for the default stack to be made.
    pub async fn watch_status(
        &self,
        address: Option<&Address>,
        mut tell: impl FnMut(StatusChange<'_>),
    ) -> Result<StackStatus> {
        self.await_stack().await?;
        let mut monitor = Monitor::start(self, address).await?;
        let mut began = Instant::now();
        let mut status = monitor.look(&[]).await?;
        tell(StatusChange { is_first: true, ..change(&StackStatus::default(), &status) });

        let (_phase, interrupt) = (self.frontend.phase("watching"), &self.settings.interrupt);
        let (mut services_read, mut is_state_readable) = (began, true);
        loop {
            let pause = (began.elapsed() * PAUSE_PER_LOOK).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            interrupt.token.run_until_cancelled(sleep(pause)).await;
            began = Instant::now();
            let before = monitor.stored.clone();
            match monitor.reload().await {
                _ if interrupt.is_stopped() => return Ok(status),
                Ok(()) => is_state_readable = true,
                Err(error) if is_state_readable => {
                    self.frontend.diagnostics(&going_by_older_state(error.diagnostics));
                    is_state_readable = false;
                }
                Err(_) => {}
            }
            let mut kept: Vec<_> =
                status.resources.iter().filter(|it| it.cluster.is_none()).collect();
            if (began - services_read).div_duration_f64(PER_SERVICE_RESOURCE) >= kept.len() as f64 {
                (services_read, kept) = (began, Vec::new());
            }
            kept.retain(|resource| monitor.stored.agrees_on(&resource.key, &before));
            let newer = monitor.look(&kept).await;
            // A look that was cut short knows less than the one before it.
            if interrupt.is_stopped() {
                return Ok(status);
            }
            let newer = newer?;
            let change = change(&status, &newer);
            let is_same_run =
                newer.failed_run == status.failed_run && newer.frozen == status.frozen;
            if !change.changed.is_empty() || !change.removed.is_empty() || !is_same_run {
                tell(change);
            }
            status = newer;
        }
    }

    /// Fails unless the stack exists. The default one must too, or a job that has forgotten
    /// `--stack` would find all in order for ever.
    pub(super) async fn require_stack(&self) -> Result {
        let name = &self.stack_name;
        if self.exists_unless_renamed(&self.stack_named(name).await?, name).await? {
            return Ok(());
        }
        let stacks = self.stacks().await?;
        let help = match stacks.is_empty() {
            true => "run `isoform up`, or set ISOFORM_BACKEND to where the state is".into(),
            false => format!("pass --stack with one of: {}", stacks.join(", ")),
        };
        let error = Diagnostic::mistake(self.no_stack()).with_help(help);
        Err(error.suggesting(name, stacks.iter().map(String::as_str)).into())
    }

    /// Gives a first `up` the time to make the stack.
    async fn await_stack(&self) -> Result {
        let Err(error) = self.require_stack().await else { return Ok(()) };
        // Only the default stack can be opened before it exists.
        let Ok(exists) = self.stack_exists().await else { return Err(error) };
        if !exists {
            self.frontend.note(&format!("Waiting, as {}.", self.no_stack()));
        }
        let interrupt = &self.settings.interrupt;
        loop {
            match self.stack_exists().await {
                _ if interrupt.is_stopped() => return Err(error),
                Ok(false) => interrupt.token.run_until_cancelled(sleep(SHORTEST_PAUSE)).await,
                result => return result.map(drop),
            };
        }
    }

    async fn stack_exists(&self) -> Result<bool> {
        self.wait("looking for the stack", self.stack().await?.exists()).await
    }

    fn no_stack(&self) -> String {
        format!("there is no stack `{}` in {}", self.stack_name, self.store.location)
    }
}

fn change<'a>(before: &StackStatus, status: &'a StackStatus) -> StatusChange<'a> {
    let known: HashMap<_, _> = before.resources.iter().map(|it| (&it.key, it)).collect();
    let is_as_before = |now: &ResourceStatus| {
        known.get(&now.key).is_some_and(|before| {
            before.address == now.address && before.objects().map(gist).eq(now.objects().map(gist))
        })
    };
    let present: HashSet<_> = status.resources.iter().map(|resource| &resource.address).collect();
    let mut removed: Vec<_> = before.resources.iter().map(|it| it.address.clone()).collect();
    removed.retain(|address| !present.contains(address));
    removed.dedup();
    let changed = status.resources.iter().filter(|now| !is_as_before(now)).collect();
    StatusChange { status, changed, removed, is_first: false }
}

/// What counts as a change: the first log line or a further event does, a log that grows or an event
/// that repeats does not.
fn gist(status: &ObjectStatus) -> impl PartialEq {
    let ObjectStatus { condition, reasons, events, log, paused, notes, drift, added } = status;
    (condition, reasons, events.len(), log.is_empty(), paused, notes, drift, added)
}

fn going_by_older_state(errors: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let as_warning = |error: Diagnostic| {
        let message = format!("going by the state as it was last read\n{}", error.message);
        Diagnostic { severity: Severity::Warning, message, ..error }
    };
    errors.into_iter().map(as_warning).collect()
}
