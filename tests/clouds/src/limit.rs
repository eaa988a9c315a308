//! A sliding-window rate limit.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

pub(crate) struct Limit {
    quota: usize,
    window: Duration,
    admitted: VecDeque<Instant>,
}

/// Where a limit stands after one request.
pub(crate) struct Usage {
    pub admitted: bool,
    pub quota: usize,
    pub window_seconds: u64,
    pub remaining: usize,
    /// Until the oldest request leaves the window, rounded up.
    pub reset_seconds: u64,
}

impl Limit {
    pub fn new(quota: usize, window: Duration) -> Self {
        Self { quota, window, admitted: VecDeque::new() }
    }

    pub fn admit(&mut self) -> Usage {
        while self.admitted.front().is_some_and(|at| at.elapsed() >= self.window) {
            self.admitted.pop_front();
        }
        let admitted = self.admitted.len() < self.quota;
        if admitted {
            self.admitted.push_back(Instant::now());
        }
        let oldest = self.admitted.front().map_or(Duration::ZERO, Instant::elapsed);
        Usage {
            admitted,
            quota: self.quota,
            window_seconds: self.window.as_secs(),
            remaining: self.quota - self.admitted.len(),
            reset_seconds: self.window.saturating_sub(oldest).as_secs_f64().ceil() as u64,
        }
    }
}
