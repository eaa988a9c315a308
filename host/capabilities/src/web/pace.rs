//! Keeping all the calls of a run within one service's rate limit.

use std::sync::Mutex;
use std::time::Duration;

use http::HeaderMap;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::Instant;

use crate::caller::{Caller, jittered};
use crate::{DoorError, lock};

/// Requests in flight to one origin.
const PARALLEL: usize = 8;

/// A reset beyond this is a time since the epoch, not a number of seconds to wait.
const EPOCH_LIKE: u64 = 1_000_000_000;

pub(super) struct Pacer {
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
}

/// Leave to send one request.
pub(super) struct Turn<'a> {
    pacer: &'a Pacer,
    slots: SemaphorePermit<'a>,
}

impl Pacer {
    pub fn new() -> Self {
        Self { slots: Semaphore::new(PARALLEL), state: Mutex::default() }
    }

    /// Waits until the service will take a request, saying so meanwhile.
    pub async fn turn(&self, host: &str, caller: &Caller) -> Result<Turn<'_>, DoorError> {
        loop {
            let alone = lock(&self.state).probing;
            let slots = self.slots.acquire_many(if alone { PARALLEL as u32 } else { 1 }).await;
            let slots = slots.map_err(|error| DoorError::failed(error.to_string()))?;
            let wait = {
                let mut state = lock(&self.state);
                if state.probing != alone {
                    continue;
                }
                state.take(Instant::now())
            };
            let Some(wait) = wait else { return Ok(Turn { pacer: self, slots }) };
            drop(slots);
            caller.wait(jittered(wait), &format!("the rate limit of {host}")).await?;
        }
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
        self.allowance.take_if(|(_, end)| *end <= now);
        let spent = self.allowance.filter(|(left, _)| *left == 0).map(|(_, end)| end);
        if let Some(end) = spent.max(self.closed_until).filter(|end| *end > now) {
            self.probing = true;
            return Some(end - now);
        }
        self.allowance.iter_mut().for_each(|(left, _)| *left -= 1);
        None
    }
}

impl Turn<'_> {
    /// Learns from the reply's headers.
    pub fn finish(self, headers: &HeaderMap) {
        let now = u64::try_from(jiff::Timestamp::now().as_second()).unwrap_or(0);
        let mut state = lock(&self.pacer.state);
        state.probing = false;
        let Some((left, reset)) = allowance(headers, now) else { return };
        let others = match self.slots.num_permits() {
            1 => (PARALLEL - 1).saturating_sub(self.pacer.slots.available_permits()),
            _ => 0,
        };
        // Requests under way may not be counted yet, and replies can overtake one another.
        let left = left.saturating_sub(others as u64);
        let known = state.allowance.filter(|(_, end)| others > 0 && *end > Instant::now());
        let left = known.map_or(left, |(known, _)| left.min(known));
        state.allowance = Some((left, Instant::now() + Duration::from_secs(reset.min(86_400))));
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
        assert_eq!(read(&apart), Some((4, 30)));
        assert_eq!(
            read(&[("ratelimit", r#""ip";r=150;t=1, "default";r=50;t=30"#)]),
            Some((50, 30))
        );
        assert_eq!(
            read(&[("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "9")]),
            Some((0, 9))
        );
        assert_eq!(read(&[("ratelimit-remaining", "76;w=21600")]), None);
    }

    #[test]
    fn a_spent_allowance_waits_for_its_reset() {
        let (now, minute) = (Instant::now(), Duration::from_secs(60));
        let mut state = State { allowance: Some((2, now + minute)), ..State::default() };
        assert_eq!([(); 3].map(|()| state.take(now)), [None, None, Some(minute)]);
        assert_eq!(state.take(now + minute), None);
    }
}
