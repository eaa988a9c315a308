//! Whether a failed request is sent again, and after how long. No I/O.

use std::hash::{BuildHasher, RandomState};
use std::ops::RangeInclusive;
use std::time::Duration;

use http::HeaderMap;

/// Retries after a reset or a 5xx.
const RETRIES: u32 = 3;

/// Counts the failed attempts at one request. The pauses that it gives are not yet [`jittered`].
pub struct Retries {
    failures: u32,
    throttles: RangeInclusive<u32>,
}

impl Retries {
    /// Each 429 uses up one of `throttles`, which are steps of [`backoff`].
    pub fn new(throttles: RangeInclusive<u32>) -> Self {
        Self { failures: 0, throttles }
    }

    /// The pause after an attempt that got no answer; none if it was the last.
    pub fn after_error(&mut self, timed_out: bool) -> Option<Duration> {
        self.failures += if timed_out { 2 } else { 1 };
        (self.failures <= RETRIES).then(|| backoff(self.failures))
    }

    /// The pause after an answer; none if the answer is final. A 429 means that nothing was done,
    /// but after a 5xx only a request that is `safe` to do twice is sent again.
    pub fn after(&mut self, status: u16, headers: &HeaderMap, safe: bool) -> Option<Duration> {
        let pause = match status {
            429 => backoff(self.throttles.next()?),
            500 | 502..=504 if safe => self.after_error(false)?,
            _ => return None,
        };
        Some(retry_after(headers).unwrap_or(pause))
    }
}

/// The pause after so many failed attempts: 0.2 s, doubling up to 25 s.
pub fn backoff(failures: u32) -> Duration {
    Duration::from_millis(200 << failures.saturating_sub(1).min(7))
}

/// Up to a quarter, and at most a second, longer, so that parallel calls do not return together.
pub fn jittered(time: Duration) -> Duration {
    let share = (RandomState::new().hash_one(()) % 1000) as f64 / 1000.0;
    time + (time / 4).min(Duration::from_secs(1)).mul_f64(share)
}

/// What a `Retry-After` header asks for, in seconds or as a date; at most a day.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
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
