use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use isoform_engine::{Condition, Engine, Event, ObjectStatus, ResourceStatus, StackStatus};
use isoform_model::program::Program;
use isoform_model::provider::Report;
use isoform_model::record::Record;
use isoform_model::state::State;
use isoform_model::{Address, Diagnostic, Severity};
use isoform_system::lock;

use crate::connections::KeptConnections;
use crate::{Project, Result, records};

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
        let (mut monitor, state) = self.monitor(address).await?;
        monitor.look(&state, &[]).await
    }

    /// Tells of the [`status`](Self::status), and then of each change until it is stopped. Returns
    /// the last status.
    pub async fn watch_status(
        &self,
        address: Option<&Address>,
        mut tell: impl FnMut(StatusChange<'_>),
    ) -> Result<StackStatus> {
        let (mut monitor, mut state) = self.monitor(address).await?;
        let mut began = Instant::now();
        let mut status = monitor.look(&state, &[]).await?;
        tell(StatusChange { is_first: true, ..change(&StackStatus::default(), &status) });

        let (_phase, interrupt) = (self.frontend.phase("watching"), &self.settings.interrupt);
        let (mut services_read, mut is_state_readable) = (began, true);
        loop {
            let pause = (began.elapsed() * PAUSE_PER_LOOK).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            interrupt.token.run_until_cancelled(tokio::time::sleep(pause)).await;
            began = Instant::now();
            let before = state.clone();
            match self.state().await {
                _ if interrupt.is_stopped() => return Ok(status),
                Ok(newer) => (state, is_state_readable) = (newer, true),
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
            kept.retain(|ResourceStatus { key, .. }| {
                state.records.get(key) == before.records.get(key)
                    && state.intents.get(key) == before.intents.get(key)
            });
            let newer = monitor.look(&state, &kept).await;
            // A look that was cut short knows less than the one before it.
            if interrupt.is_stopped() {
                return Ok(status);
            }
            let newer = newer?;
            let change = change(&status, &newer);
            if !change.changed.is_empty() || !change.removed.is_empty() {
                tell(change);
            }
            status = newer;
        }
    }

    async fn monitor<'a>(&'a self, address: Option<&'a Address>) -> Result<(Monitor<'a>, State)> {
        let state = self.state().await?;
        if address.is_some() {
            records(&state, address)?;
        }
        // The state has a secret only as resources got it, which may be inside a longer text.
        let secrets = self.read_config().ok().and_then(|mut config| config.secrets().ok());
        secrets.iter().flatten().for_each(|(_, text)| self.settings.scrubber.add(text));
        let connections = Arc::new(KeptConnections::new(self.providers.clone()));
        let engine = warning_once(Engine { host: connections.clone(), ..self.engine() });
        let may_load = self.file().is_ok();
        let monitor =
            Monitor { project: self, address, engine, connections, may_load, program: None };
        Ok((monitor, state))
    }
}

/// What lasts from one look to the next.
struct Monitor<'a> {
    project: &'a Project,
    address: Option<&'a Address>,
    engine: Engine,
    connections: Arc<KeptConnections>,
    /// There is a stack file, and it has not been loaded yet.
    may_load: bool,
    program: Option<Program>,
}

impl Monitor<'_> {
    /// Reads all but the resources that are `kept` from the last look.
    async fn look(&mut self, state: &State, kept: &[&ResourceStatus]) -> Result<StackStatus> {
        let address = self.address;
        let selected = |record: &Record| address.is_none_or(|it| it.contains(&record.address));
        let known: HashSet<_> = kept.iter().map(|resource| &resource.key).collect();
        let due = |record: &Record| selected(record) && !known.contains(&record.key);
        let mut found = self.engine.status(state, None, &due).await?;

        // The stored credentials may have been rotated. Only for that is the stack file run.
        if found.iter().any(is_unread) && self.load_program().await {
            let failed = found.extract_if(.., |it| is_unread(it)).map(|resource| resource.key);
            let failed: HashSet<_> = failed.collect();
            let again = |record: &Record| failed.contains(&record.key);
            found.extend(self.engine.status(state, self.program.as_ref(), &again).await?);
        }
        if found.iter().any(|resource| resource.cluster.is_some() && is_unread(resource)) {
            self.connections.clear();
        }
        found.extend(kept.iter().copied().cloned());
        Ok(StackStatus::new(state, &selected, found))
    }

    /// Tries once. Returns whether there is a program.
    async fn load_program(&mut self) -> bool {
        if std::mem::take(&mut self.may_load) {
            self.program = self.project.optional_program().await.ok().flatten();
        }
        self.program.is_some()
    }
}

/// Whether nothing at all could be read of it, as with credentials that have expired.
fn is_unread(resource: &ResourceStatus) -> bool {
    resource.objects().all(|object| object.condition == Condition::Unknown)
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

/// Every look would bring a provider's warnings anew.
fn warning_once(engine: Engine) -> Engine {
    let (show, shown) = (engine.observer.clone(), Mutex::new(HashSet::new()));
    let observer = move |event: Event| match &event {
        Event::Reported(_, Report::Warning(text)) if !lock(&shown).insert(text.clone()) => {}
        _ => show(event),
    };
    Engine { observer: Arc::new(observer), ..engine }
}

fn going_by_older_state(errors: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let as_warning = |error: Diagnostic| {
        let message = format!("going by the state as it was last read\n{}", error.message);
        Diagnostic { severity: Severity::Warning, message, ..error }
    };
    errors.into_iter().map(as_warning).collect()
}
