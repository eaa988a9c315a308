//! Looking at a stack, once or again and again.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use isoform_engine::{
    Condition, Connections, Engine, Event, ResourceStatus, StackStatus, StatusRequest,
    uncompared_secrets,
};
use isoform_model::program::Program;
use isoform_model::provider::Report;
use isoform_model::record::{Key, Record};
use isoform_model::state::State;
use isoform_model::{Address, Diagnostic};
use isoform_state::Revisions;
use isoform_system::lock;

use super::failure::Failure;
use crate::project::is_project;
use crate::{Project, Result, records};

/// How far back the last deployment is looked for, past refreshes and edits of the state.
const RECENT_REVISIONS: u64 = 20;

/// What the backend has of a stack.
#[derive(Clone, Default)]
pub struct Stored {
    state: State,
    failure: Option<Failure>,
}

impl Stored {
    /// Whether both say the same of one record.
    pub fn agrees_on(&self, key: &Key, other: &Self) -> bool {
        self.state.records.get(key) == other.state.records.get(key)
            && self.state.intents.get(key) == other.state.intents.get(key)
            && self.failure == other.failure
    }
}

/// What lasts from one look to the next.
pub struct Monitor<'a> {
    pub stored: Stored,
    project: &'a Project,
    address: Option<&'a Address>,
    engine: Engine,
    connections: Connections,
    /// There is a stack file, and it has not been loaded yet.
    may_load: bool,
    program: Option<Program>,
    is_history_readable: bool,
    /// The revision that froze the stack.
    frozen: Option<u64>,
}

impl<'a> Monitor<'a> {
    pub async fn start(project: &'a Project, address: Option<&'a Address>) -> Result<Self> {
        let mut monitor = Self {
            stored: Stored::default(),
            project,
            address,
            engine: warning_once(project.engine()),
            connections: Connections::default(),
            may_load: project.file().is_ok(),
            program: None,
            is_history_readable: true,
            frozen: None,
        };
        monitor.reload().await?;
        let Stored { state, failure } = &monitor.stored;
        let has_failed = |it: &Failure| !it.report(address, &[]).not_created.is_empty();
        if address.is_some() && !failure.as_ref().is_some_and(has_failed) {
            records(state, address)?;
        }
        let selected = |record: &Record| address.is_none_or(|it| it.contains(&record.address));
        let uncompared = project.uncompared(uncompared_secrets(state, selected));
        project.frontend.diagnostics(uncompared.as_slice());
        // The state has a secret only as resources got it, which may be inside a longer text.
        let secrets = project.read_config().ok().and_then(|mut config| config.secrets().ok());
        secrets.iter().flatten().for_each(|(_, text)| project.settings.scrubber.add(text));
        Ok(monitor)
    }

    /// Reads the state and the end of its history. A history that cannot be read hides no resource.
    pub async fn reload(&mut self) -> Result {
        let (project, stack) = (self.project, self.project.stack().await?);
        let log = stack.log(Revisions::Last(RECENT_REVISIONS));
        let log = project.wait("reading the history", log).await;
        self.stored.state = project.read_to_show(stack.clone()).await?;
        let guards = project.wait("reading the state", stack.guards()).await?;
        let frozen = guards.freeze.as_ref().map(|freeze| freeze.number);
        if std::mem::replace(&mut self.frozen, frozen) != frozen {
            project.warn_if_frozen(&guards);
        }
        let was_readable = std::mem::replace(&mut self.is_history_readable, log.is_ok());
        match log {
            Ok((history, _)) => self.stored.failure = Failure::last_in(&history.revisions),
            Err(error) if was_readable => {
                let message = format!("it is not known how the last run ended\n{error}");
                project.frontend.diagnostics(&[Diagnostic::warning(message.trim_end())]);
            }
            Err(_) => {}
        }
        Ok(())
    }

    /// Reads all but the resources that are `kept` from the last look.
    pub async fn look(&mut self, kept: &[&ResourceStatus]) -> Result<StackStatus> {
        let (address, Stored { state, failure }) = (self.address, &self.stored);
        let selected = |record: &Record| address.is_none_or(|it| it.contains(&record.address));
        let known: HashSet<_> = kept.iter().map(|resource| &resource.key).collect();
        let request = StatusRequest {
            state,
            selected: &|record| selected(record) && !known.contains(&record.key),
            program: None,
            interpreter: isoform_stack::interpret,
            has_directory: is_project(self.project.directory()),
        };
        let mut found = self.engine.status(request, &mut self.connections).await?;

        // The stored credentials may have been rotated. Only for that is the stack file run.
        let failed = locked_out(state, &found);
        if !failed.is_empty() && std::mem::take(&mut self.may_load) {
            self.program = self.project.optional_program_to_show(state).await.ok().flatten();
        }
        if let Some(program) = self.program.as_ref().filter(|_| !failed.is_empty()) {
            found.retain(|resource| !failed.contains(&resource.key));
            let selected = &|record: &Record| failed.contains(&record.key);
            let again = StatusRequest { selected, program: Some(program), ..request };
            found.extend(self.engine.status(again, &mut self.connections).await?);
        }
        let failed = locked_out(state, &found);
        let failed = found.iter().filter(|resource| failed.contains(&resource.key));
        failed.filter_map(|it| it.cluster.as_deref()).for_each(|id| self.connections.forget(id));

        if let Some(failure) = failure {
            found.iter_mut().for_each(|resource| failure.mark(state, resource));
        }
        found.extend(kept.iter().copied().cloned());
        let failed_run = failure.as_ref().map(|failure| failure.report(address, &found));
        Ok(StackStatus {
            failed_run,
            frozen: self.frozen,
            ..StackStatus::new(state, &selected, found)
        })
    }
}

/// The unreadable resources of each cluster or account in which nothing at all could be read, as
/// with credentials that have expired. A role that lacks one kind still reads the others.
fn locked_out(state: &State, found: &[ResourceStatus]) -> HashSet<Key> {
    let targets: HashMap<_, _> = state
        .records_and_intended()
        .map(|it| (&it.key, it.place.cluster.as_deref().ok_or(&it.provider)))
        .collect();
    let answered = found.iter().filter(|resource| has_answered(resource));
    let answered: HashSet<_> = answered.map(|resource| targets.get(&resource.key)).collect();
    let is_locked_out = |resource: &&ResourceStatus| {
        resource.objects().any(|object| object.condition == Condition::Unknown)
            && !answered.contains(&targets.get(&resource.key))
    };
    found.iter().filter(is_locked_out).map(|resource| resource.key.clone()).collect()
}

/// Whether a live object of it was read. That one is missing may be known from the state alone.
fn has_answered(resource: &ResourceStatus) -> bool {
    let mut objects = resource.objects().skip(usize::from(!resource.members.is_empty()));
    objects.any(|object| !matches!(object.condition, Condition::Unknown | Condition::Missing))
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
