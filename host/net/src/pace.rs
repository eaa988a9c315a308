//! Keeping all the calls of a run within one service's rate limit.

use std::sync::Mutex;
use std::time::Duration;

use http::HeaderMap;
use isoform_system::{CapabilityError, Result, lock};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::Instant;

use crate::caller::Caller;
use crate::retry::jittered;

/// Requests in flight to one origin.
const PARALLEL: usize = 8;

/// A reset beyond this is a time since the epoch, not a number of seconds to wait.
const EPOCH_LIKE: u64 = 1_000_000_000;

pub(crate) struct Pacer {
    slots: Semaphore,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// How many more requests may start, and until when that holds.
    allowance: Option<(u64, Instant)>,
    /// Set by a 429.
    closed_until: Option<Instant>,
    /// The allowance has run out, so one request must learn the next before others follow.
    probing: bool,
    /// How many requests have started.
    started: u64,
}

/// Permission to send one request.
pub(crate) struct Turn<'a> {
    pacer: &'a Pacer,
    slots: SemaphorePermit<'a>,
    /// Its place among all requests, if no other was under way when it started.
    started_alone: Option<u64>,
}

impl Default for Pacer {
    fn default() -> Self {
        Self { slots: Semaphore::new(PARALLEL), state: Mutex::default() }
    }
}

impl Pacer {
    /// Waits until the service will take a request, saying so meanwhile.
    pub async fn turn(&self, host: &str, caller: &Caller) -> Result<Turn<'_>> {
        loop {
            let alone = lock(&self.state).probing;
            let slots = self.slots.acquire_many(if alone { PARALLEL as u32 } else { 1 }).await;
            let slots = slots.map_err(|error| CapabilityError::failed(error.to_string()))?;
            let (wait, number) = {
                let mut state = lock(&self.state);
                if state.probing != alone {
                    continue;
                }
                (state.take(Instant::now()), state.started)
            };
            let Some(wait) = wait else {
                let started_alone = (self.others(&slots) == 0).then_some(number);
                return Ok(Turn { pacer: self, slots, started_alone });
            };
            drop(slots);
            caller.wait(jittered(wait), &format!("the rate limit of {host}")).await?;
        }
    }

    /// How many other requests hold a slot.
    fn others(&self, own: &SemaphorePermit<'_>) -> usize {
        (PARALLEL - own.num_permits()).saturating_sub(self.slots.available_permits())
    }

    /// Holds every request back for a while.
    pub fn close(&self, time: Duration) {
        let mut state = lock(&self.state);
        state.closed_until = state.closed_until.max(Some(Instant::now() + time));
    }
}

impl State {
    /// Counts a request, or says how long it must wait.
    fn take(&mut self, now: Instant) -> Option<Duration> {
        let lapsed = self.allowance.take_if(|(_, end)| *end <= now);
        if lapsed.is_some_and(|(left, _)| left < PARALLEL as u64) && !self.probing {
            self.probing = true;
            return Some(Duration::ZERO);
        }
        let spent = self.allowance.filter(|(left, _)| *left == 0).map(|(_, end)| end);
        if let Some(end) = spent.max(self.closed_until).filter(|end| *end > now) {
            self.probing = true;
            return Some(end - now);
        }
        self.allowance.iter_mut().for_each(|(left, _)| *left -= 1);
        self.started += 1;
        None
    }

    /// Takes in what a reply allows. Replies can overtake one another, so one whose request
    /// `overlapped` another may only lower the allowance.
    fn learn(&mut self, told: (u64, Instant), overlapped: bool, now: Instant) {
        let known = self.allowance.filter(|(left, end)| overlapped && *end > now && *left < told.0);
        self.allowance = known.or(Some(told));
    }
}

impl Turn<'_> {
    /// Learns from the reply's headers.
    pub fn finish(self, headers: &HeaderMap) {
        let now = u64::try_from(jiff::Timestamp::now().as_second()).unwrap_or(0);
        let mut state = lock(&self.pacer.state);
        state.probing = false;
        let Some((left, reset)) = allowance(headers, now) else { return };
        // Requests under way may not be counted yet.
        let under_way = self.pacer.others(&self.slots) as u64;
        let (now, overlapped) = (Instant::now(), self.started_alone != Some(state.started));
        let end = now + Duration::from_secs(reset.min(86_400));
        state.learn((left.saturating_sub(under_way), end), overlapped, now);
    }
}

/// The requests left and the seconds until there are more, by the tightest limit in the headers.
fn allowance(headers: &HeaderMap, now: u64) -> Option<(u64, u64)> {
    let number = |text: &str| text.split([';', '.']).next()?.trim().parse::<u64>().ok();
    let header = |name: String| number(headers.get(name)?.to_str().ok()?);
    let apart = ["ratelimit", "x-ratelimit"].into_iter().filter_map(|prefix| {
        let reset = header(format!("{prefix}-reset"))?;
        let reset = if reset > EPOCH_LIKE * 1000 { reset / 1000 } else { reset };
        let wait = if reset > EPOCH_LIKE { reset.saturating_sub(now) } else { reset };
        Some((header(format!("{prefix}-remaining"))?, wait))
    });
    let lists = headers.get_all("ratelimit").into_iter().filter_map(|own| own.to_str().ok());
    let joined = lists.flat_map(|list| list.split(',')).filter_map(|policy| {
        let part = |key| policy.split(';').find_map(|own| number(own.trim().strip_prefix(key)?));
        Some((part("r=")?, part("t=")?))
    });
    apart.chain(joined).min_by_key(|(left, wait)| (*left, u64::MAX - wait))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(pairs: &[(&str, &str)]) -> Option<(u64, u64)> {
        let pair = |(name, value): &(&str, &str)| (name.parse().unwrap(), value.parse().unwrap());
        allowance(&pairs.iter().map(pair).collect(), 1_800_000_000)
    }

    #[test]
    fn each_vendors_headers_are_understood() {
        let apart = [("ratelimit-remaining", "4"), ("ratelimit-reset", "1800000030")];
        let joined = [("ratelimit", r#""ip";r=150;t=1, "default";r=50;t=30"#)];
        let prefixed = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "9")];
        assert_eq!(read(&apart), Some((4, 30)));
        assert_eq!(read(&joined), Some((50, 30)));
        assert_eq!(read(&prefixed), Some((0, 9)));
        assert_eq!(read(&[("ratelimit-remaining", "76;w=21600")]), None);
    }

    #[test]
    fn a_spent_allowance_waits_for_its_reset() {
        let (now, minute) = (Instant::now(), Duration::from_secs(60));
        let mut state = State { allowance: Some((2, now + minute)), ..State::default() };
        assert_eq!([(); 3].map(|()| state.take(now)), [None, None, Some(minute)]);
        assert_eq!(state.take(now + minute), None);
    }

    #[test]
    fn a_late_reply_does_not_raise_the_allowance() {
        let (now, minute) = (Instant::now(), Duration::from_secs(60));
        let mut state = State::default();
        state.learn((0, now + minute), true, now);
        state.learn((3, now + minute * 2), true, now);
        assert_eq!(state.take(now), Some(minute));
        state.learn((3, now + minute), false, now);
        assert_eq!(state.take(now), None);
    }
}
