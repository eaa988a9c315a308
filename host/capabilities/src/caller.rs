//! Who a request is made for: where its reports go and how long it may wait.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use isoform_model::printable;
use isoform_model::provider::{Call, Report};
use tokio::time::Instant;

use crate::{CapabilityError, Settings};

/// How often a long wait renews its status line.
const REMINDER: Duration = Duration::from_secs(5);

/// The longest that a request outside any call waits in one go.
const PATIENCE: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub(crate) struct Caller {
    pub settings: Arc<Settings>,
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

    pub fn of(settings: &Arc<Settings>, call: &Call) -> Self {
        Self {
            settings: settings.clone(),
            report: Some(Arc::downgrade(&call.report)),
            deadline: Instant::now().checked_add(call.limit),
            written: Arc::default(),
        }
    }

    /// For work that goes on after the call.
    pub fn detached(&self) -> Self {
        Self { deadline: None, ..self.clone() }
    }

    /// Notes that one of the call's requests may have changed something.
    pub fn note_write(&self) {
        self.written.store(true, Ordering::Relaxed);
    }

    pub fn may_have_written(&self) -> bool {
        self.written.load(Ordering::Relaxed)
    }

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
    pub async fn wait(&self, time: Duration, reason: &str) -> Result<(), CapabilityError> {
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
                return Err(CapabilityError::failed(format!(
                    "interrupted while waiting for {reason}"
                )));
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

/// The pause after so many failed attempts: 0.2 s, doubling up to 25 s.
pub(crate) fn backoff(failures: u32) -> Duration {
    jittered(Duration::from_millis(200 << failures.saturating_sub(1).min(7)))
}

/// Up to a quarter, and at most a second, longer, so that parallel calls do not return together.
pub(crate) fn jittered(time: Duration) -> Duration {
    let share = (RandomState::new().hash_one(()) % 1000) as f64 / 1000.0;
    time + (time / 4).min(Duration::from_secs(1)).mul_f64(share)
}

/// What a `Retry-After` header asks for, in seconds or as a date; at most a day.
pub(crate) fn retry_after(headers: &http::HeaderMap) -> Option<Duration> {
    let text = headers.get(http::header::RETRY_AFTER)?.to_str().ok()?.trim();
    let seconds = text.parse::<i64>().ok().or_else(|| {
        let date = jiff::fmt::rfc2822::parse(text).ok()?;
        Some(date.timestamp().as_second() - jiff::Timestamp::now().as_second())
    })?;
    Some(Duration::from_secs(seconds.clamp(0, 86_400).unsigned_abs()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn asked(text: &str) -> Option<u64> {
        let headers = [(http::header::RETRY_AFTER, text.parse().unwrap())].into_iter().collect();
        retry_after(&headers).map(|time| time.as_secs())
    }

    #[test]
    fn retry_after_takes_seconds_and_dates() {
        assert_eq!(asked("7"), Some(7));
        assert_eq!(asked("Wed, 21 Oct 2015 07:28:00 GMT"), Some(0));
        assert_eq!(asked("Fri, 01 Jan 2100 00:00:00 GMT"), Some(86_400));
        assert_eq!(asked("soon"), None);
    }
}
