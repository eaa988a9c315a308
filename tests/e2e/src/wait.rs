//! Waiting for a condition.

use std::thread::sleep;
use std::time::{Duration, Instant};

/// Only a test that is about to fail waits this long, so it can suit the slowest machine.
pub(crate) const DEADLINE: Duration = Duration::from_secs(300);

/// Polls until `probe` gives a value. `what` completes "gave up waiting for".
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(start.elapsed() < DEADLINE, "gave up waiting for {what}");
        // Short at first, and longer as the wait goes on.
        sleep((start.elapsed() / 8).clamp(Duration::from_millis(5), Duration::from_millis(400)));
    }
}

/// Polls until `condition` holds.
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}
