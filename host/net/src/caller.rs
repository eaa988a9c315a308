//! Who a request is made for.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use isoform_model::printable;
use isoform_model::provider::{Call, Report};
use isoform_system::{CapabilityError, Result, Settings};
use tokio::time::Instant;

/// How often a long wait renews its status line.
const REMINDER: Duration = Duration::from_secs(5);

/// The longest that a request outside any call waits in one go.
const PATIENCE: Duration = Duration::from_secs(600);

/// Where the reports of a request go, and how long it may wait.
#[derive(Clone)]
pub struct Caller {
    settings: Arc<Settings>,
    /// Weak, because a shared watch outlives the call that started it.
    report: Option<Weak<dyn Fn(Report) + Send + Sync>>,
    deadline: Option<Instant>,
    written: Arc<AtomicBool>,
}

impl Caller {
    /// The host itself, which has nobody to report to.
    pub fn host(settings: &Arc<Settings>) -> Self {
        Self { settings: settings.clone(), report: None, deadline: None, written: Arc::default() }
    }

    /// One call of a provider.
    pub fn of(settings: &Arc<Settings>, call: &Call) -> Self {
        let deadline = Instant::now().checked_add(call.limit);
        Self { report: Some(Arc::downgrade(&call.report)), deadline, ..Self::host(settings) }
    }

    /// For work that goes on after the call.
    pub fn detached(&self) -> Self {
        Self { deadline: None, ..self.clone() }
    }

    /// Notes that one of the call's requests may have changed something.
    pub fn note_write(&self) {
        self.written.store(true, Ordering::Relaxed);
    }

    /// Whether a write was noted.
    pub fn may_have_written(&self) -> bool {
        self.written.load(Ordering::Relaxed)
    }

    /// Reports a line under `--trace`.
    pub fn trace(&self, line: impl FnOnce() -> String) {
        if self.settings.trace {
            self.say(Report::Trace, &line());
        }
    }

    fn say(&self, kind: fn(String) -> Report, text: &str) {
        if let Some(report) = self.report.as_ref().and_then(Weak::upgrade) {
            report(kind(printable(&self.settings.scrubber.scrub(text)).into_owned()));
        }
    }

    /// Whether the call would still have time left after waiting so long.
    pub fn can_wait(&self, time: Duration) -> bool {
        let left = self.deadline.map(|end| end.saturating_duration_since(Instant::now()));
        time < left.unwrap_or(PATIENCE)
    }

    /// Waits before a request, and says for what if it takes a while. Fails at once if the call
    /// would run out of time, since being stopped would leave the outcome unknown.
    pub async fn wait(&self, time: Duration, reason: &str) -> Result<()> {
        if !self.can_wait(time) {
            return Err(CapabilityError::failed(format!(
                "gave up waiting for {reason}: it would take {} s, longer than this step has left",
                time.as_secs() + 1
            )));
        }
        let mut left = time;
        while !left.is_zero() {
            if time >= Duration::from_millis(500) {
                let seconds = left.as_secs_f64().round().max(1.0);
                self.say(Report::Progress, &format!("waiting {seconds} s for {reason}"));
            }
            let nap = tokio::time::sleep(left.min(REMINDER));
            if self.report.is_none() {
                // The host's own requests save the state, which an interrupt must not prevent.
                nap.await;
            } else if self.settings.interrupt.run_until_cancelled(nap).await.is_none() {
                let message = format!("interrupted while waiting for {reason}");
                return Err(CapabilityError::failed(message));
            }
            left = left.saturating_sub(REMINDER);
        }
        Ok(())
    }

    /// Ends when the run is interrupted. After that it never ends, so that a provider that goes on
    /// waiting does not spin.
    pub async fn interruption(&self) {
        if self.settings.interrupt.is_cancelled() {
            std::future::pending::<()>().await;
        }
        self.settings.interrupt.cancelled().await;
    }
}
