//! Following one write from its first call until it is done, failed or out of time.

use std::time::Duration;

use isoform_model::program::{Condition, Wait};
use isoform_model::provider::{Call, Existence, Outcome, Pending, Progress, Reading, Report};
use isoform_model::record::{Health, Object, Record};
use isoform_model::state::Change;
use isoform_model::{Diagnostic, Value};
use tokio::time::{Instant, sleep, sleep_until};

use super::applier::Applier;
use crate::calls::Activity;
use crate::diagnostics::{Locator, errors_of};
use crate::run::{ConfiguredProvider, Run};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
/// Longer ones are cut to this, which keeps sums of instants in range.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);
/// How long one call may block while it only waits.
const BUDGET: Duration = Duration::from_secs(5);
/// How long after the timeout the first call may take to say what went wrong.
const GRACE: Duration = Duration::from_secs(2);
/// How long the last call may take to gather the events and logs that explain a timeout.
const LAST_CHANCE: Duration = Duration::from_secs(60);
/// Between two questions that got the same answer at once.
const PAUSE: Duration = Duration::from_millis(250);

pub(super) enum Start<'a> {
    Create(&'a Value, &'a str),
    Update(&'a Object, &'a Value, &'a str),
    Delete(&'a Object),
    /// Nothing to write; only readiness is outstanding.
    Watch(Object, Pending),
}

/// Why a write did not get to its end.
pub(super) struct Failure {
    pub(super) errors: Vec<Diagnostic>,
    pub(super) existence: Existence,
    /// Whether anything may have changed.
    pub(super) touched: bool,
}

/// Gives the changes that record an object.
pub(super) type Store<'a> = dyn Fn(Object, Health) -> Vec<Change> + Sync + 'a;

pub(super) struct Driver<'a> {
    pub(super) activity: &'a Activity,
    applier: &'a Applier<'a>,
    run: &'a Run,
    provider: &'a ConfiguredProvider,
    call: Call,
    /// What replies are validated against; its object is the latest.
    record: Record,
    locator: &'a Locator,
    timeout: Duration,
    deadline: Instant,
    /// When the host stops the latest call.
    cutoff: Instant,
}

impl<'a> Driver<'a> {
    pub(super) fn new(
        applier: &'a Applier<'a>,
        provider: &'a ConfiguredProvider,
        activity: &'a Activity,
        call: Call,
        record: &Record,
        locator: &'a Locator,
    ) -> Self {
        let usual = provider.resource(&record.object.kind).ok().and_then(|t| t.timeout_seconds);
        let timeout =
            record.metadata.timeout.or(usual).map_or(DEFAULT_TIMEOUT, Duration::from_secs);
        let timeout = timeout.min(LONGEST_TIMEOUT);
        let (run, record) = (applier.run, record.clone());
        // Both are set once the write has its turn.
        let [deadline, cutoff] = [Instant::now(); 2];
        Self { activity, applier, run, provider, call, record, locator, timeout, deadline, cutoff }
    }

    /// Sees the write through, storing the object whenever a crash would otherwise lose something.
    /// The end of a delete is for the caller to store.
    pub(super) async fn run(
        &mut self,
        start: Start<'_>,
        wait: &Wait,
        store: &Store<'_>,
    ) -> Result<(), Failure> {
        let deleting = matches!(start, Start::Delete(_));
        let mut outcome = self.begin(start).await?;
        self.call.options.restore = <_>::default();
        let mut stored = false;
        let mut last: Option<Pending> = None;
        loop {
            let finished = deleting && outcome.progress == Progress::Done;
            let fresh = self.take(outcome.object.filter(|_| !finished), outcome.existence)?;
            let (pending, working) = match outcome.progress {
                Progress::Done if deleting => return Ok(()),
                Progress::Failed(_) if self.was_cut_off(outcome.existence) && !fresh => {
                    let status = last.map(|last| last.message).filter(|text| !text.is_empty());
                    let status = status.as_deref().unwrap_or("the provider has not answered");
                    return Err(self.timed_out(status, Existence::Unknown));
                }
                Progress::Failed(problems) => {
                    if fresh && outcome.existence != Existence::Absent {
                        self.save(store, Health::Unready).await?;
                    }
                    let (errors, existence) = (self.locator.errors(problems), outcome.existence);
                    let touched = fresh || last.is_some() || existence != Existence::Exists;
                    return Err(Failure { errors, existence, touched });
                }
                _ if self.record.object.id.is_empty() => {
                    let breach = self.provider.breach("did not return the object that it wrote");
                    return Err(failure(self.locator.errors(breach), Existence::Unknown));
                }
                Progress::Working(pending) => (pending, true),
                Progress::Waiting(pending) if matches!(wait, Wait::Provider) => (pending, false),
                Progress::Done | Progress::Waiting(_) => {
                    if let Wait::Until(rule) = wait {
                        self.until(&**rule, store).await?;
                    }
                    return self.save(store, Health::Ready).await;
                }
            };
            // Mere changes of status are not worth an entry each.
            if (fresh && (working || !stored)) || (!stored && !deleting) {
                self.save(store, Health::Unready).await?;
            }
            stored = !working;
            let repeated = last.as_ref() == Some(&pending);
            if !repeated && !pending.message.is_empty() {
                self.activity.report(Report::Progress(pending.message.clone()));
            }
            outcome = self.advance(&pending, working, repeated).await?;
            last = Some(pending);
        }
    }

    async fn begin(&mut self, start: Start<'_>) -> Result<Outcome, Failure> {
        let _permit = self.run.calls.workers.acquire().await;
        let existence =
            if matches!(start, Start::Create(..)) { Existence::Absent } else { Existence::Exists };
        let errors = errors_of(self.run.state.confirm().await);
        if self.applier.must_stop() {
            return Err(Failure { errors, existence, touched: false });
        }
        self.deadline = Instant::now() + self.timeout;
        self.pace(GRACE);
        let (instance, call) = (&self.provider.instance, &self.call);
        Ok(match start {
            Start::Create(inputs, plan) => instance.create(call, inputs, plan).await,
            Start::Update(old, inputs, plan) => {
                let known = &mut self.record.object;
                *known = Object { kind: known.kind.clone(), inputs: inputs.clone(), ..old.clone() };
                instance.update(call, old, inputs, plan).await
            }
            Start::Delete(old) => {
                self.record.object = old.clone();
                instance.delete(call, old).await
            }
            Start::Watch(object, pending) => {
                self.record.object = Object { inputs: self.record.object.inputs.clone(), ..object };
                Outcome { progress: Progress::Waiting(pending), existence, object: None }
            }
        })
    }

    /// Takes in the object of a reply, and says whether there was one.
    fn take(&mut self, object: Option<Object>, existence: Existence) -> Result<bool, Failure> {
        let Some(object) = object.filter(|_| existence != Existence::Absent) else {
            return Ok(false);
        };
        let validated = self.run.validate_reply(self.provider, &self.record, object);
        let refuse = |breach| failure(self.locator.errors(breach), Existence::Unknown);
        self.record.object = validated.map_err(refuse)?;
        Ok(true)
    }

    async fn save(&self, store: &Store<'_>, health: Health) -> Result<(), Failure> {
        let changes = store(self.record.object.clone(), health);
        self.run.state.commit(changes).await.map_err(|errors| failure(errors, Existence::Unknown))
    }

    async fn advance(
        &mut self,
        pending: &Pending,
        working: bool,
        repeated: bool,
    ) -> Result<Outcome, Failure> {
        if self.call.options.last_chance {
            return Err(self.timed_out(&pending.message, Existence::Exists));
        }
        let _permit = if working { Some(self.take_worker().await?) } else { None };
        if self.run.engine.interrupt.is_cancelled() || self.run.state.is_broken() {
            return Err(self.interrupted(&pending.message));
        }
        self.call.options.last_chance = Instant::now() >= self.deadline;
        self.pace(if self.call.options.last_chance { LAST_CHANCE } else { BUDGET });
        let advance =
            self.provider.instance.advance(&self.call, &self.record.object, &pending.cursor);
        // A provider that does not block would otherwise be asked as fast as it can answer.
        let paced = async {
            let earliest = Instant::now() + PAUSE;
            let outcome = advance.await;
            if repeated && matches!(outcome.progress, Progress::Working(_) | Progress::Waiting(_)) {
                sleep_until(earliest).await;
            }
            outcome
        };
        if working {
            // It may be writing, so it gets to say how far it came.
            return Ok(paced.await);
        }
        self.activity.take_status();
        let outcome = self.run.engine.interrupt.run_until_cancelled(paced).await;
        let status = self.activity.take_status();
        outcome.ok_or_else(|| self.interrupted(status.as_ref().unwrap_or(&pending.message)))
    }

    /// Waits for a turn to write more. Time in that queue does not count towards the timeout.
    async fn take_worker(&mut self) -> Result<impl Sized + use<'a>, Failure> {
        let (run, queued) = (self.run, Instant::now());
        let permit = run.calls.workers.acquire().await;
        self.deadline += queued.elapsed();
        run.state.confirm().await.map_err(|errors| failure(errors, Existence::Exists))?;
        Ok(permit)
    }

    /// Reads the object until the user's rule holds.
    async fn until(&mut self, rule: &dyn Condition, store: &Store<'_>) -> Result<(), Failure> {
        let message = format!("waiting until `{}`", rule.text());
        let mut pause = None;
        loop {
            let holds = rule.holds(&self.run.state.outputs(&self.record));
            if holds == Ok(true) {
                return Ok(());
            }
            if pause.is_none() {
                self.save(store, Health::Unready).await?;
                self.activity.report(Report::Progress(message.clone()));
            }
            holds.map_err(|error| {
                failure(self.locator.at("options.wait", error).into(), Existence::Exists)
            })?;
            if Instant::now() >= self.deadline {
                return Err(self.timed_out(&message, Existence::Exists));
            }
            let delay = pause.map_or(PAUSE, |last: Duration| (last * 3 / 2).min(BUDGET));
            pause = Some(delay);
            self.pace(BUDGET);
            let read = async {
                sleep(delay).await;
                let batch = std::slice::from_ref(&self.record.object);
                self.run.calls.work(self.provider.instance.read(&self.call, batch)).await
            };
            let read = self.run.engine.interrupt.run_until_cancelled(read).await;
            match read.ok_or_else(|| self.interrupted(&message))?.map(|mut all| all.pop()) {
                Ok(Some(Reading::Found { object, .. })) => {
                    self.take(Some(object), Existence::Exists)?;
                }
                Ok(Some(Reading::Missing)) => {
                    let error = Diagnostic::error(format!("it was deleted while {message}"));
                    return Err(failure(self.locator.at("", error).into(), Existence::Absent));
                }
                Ok(None) => {}
                Ok(Some(Reading::Failed(problems))) | Err(problems) => {
                    return Err(failure(self.locator.errors(problems), Existence::Exists));
                }
            }
        }
    }

    /// Whether the latest call, which failed with `existence`, was stopped for lack of time.
    pub(super) fn was_cut_off(&self, existence: Existence) -> bool {
        existence == Existence::Unknown && Instant::now() >= self.cutoff
    }

    /// Tells the next call how much time there is. It is stopped `grace` after that.
    fn pace(&mut self, grace: Duration) {
        let remaining = self.deadline.saturating_duration_since(Instant::now());
        let milliseconds = |time: Duration| u64::try_from(time.as_millis()).unwrap_or(u64::MAX);
        self.call.options.remaining_ms = milliseconds(remaining);
        self.call.options.budget_ms = milliseconds(remaining.min(BUDGET));
        self.call.limit = remaining + grace;
        self.cutoff = Instant::now() + self.call.limit;
    }

    fn timed_out(&self, message: &str, existence: Existence) -> Failure {
        let error =
            Diagnostic::error(format!("timed out after {} s: {message}", self.timeout.as_secs()))
                .with_help("the next run waits again; `options.timeout` allows more time");
        failure(self.locator.at("", error).into(), existence)
    }

    fn interrupted(&self, message: &str) -> Failure {
        let error =
            Diagnostic::error(format!("interrupted: {message}")).about(&self.record.address);
        failure(error.into(), Existence::Exists)
    }
}

fn failure(errors: Vec<Diagnostic>, existence: Existence) -> Failure {
    Failure { errors, existence, touched: true }
}
