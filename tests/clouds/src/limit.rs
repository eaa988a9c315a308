//! A sliding-window rate limit.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

pub(crate) struct Limit {
    pub quota: usize,
    pub window: Duration,
    admitted: VecDeque<Instant>,
}

impl Limit {
    pub fn new(quota: usize, window: Duration) -> Self {
        Self { quota, window, admitted: VecDeque::new() }
    }

    /// Counts a request, if there is room for it.
    pub fn admit(&mut self) -> bool {
        let expired = self.admitted.partition_point(|at| at.elapsed() >= self.window);
        self.admitted.drain(..expired);
        let has_room = self.remaining() > 0;
        if has_room {
            self.admitted.push_back(Instant::now());
        }
        has_room
    }

    pub fn remaining(&self) -> usize {
        self.quota - self.admitted.len()
    }

    /// Until the oldest request leaves the window, rounded up.
    pub fn reset_seconds(&self) -> u64 {
        let oldest = self.admitted.front().map_or(Duration::ZERO, Instant::elapsed);
        self.window.saturating_sub(oldest).as_secs_f64().ceil() as u64
    }
}
