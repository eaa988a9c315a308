//! What one call may use, and how many run at once.

use std::time::Duration;

use tokio::sync::Semaphore;

/// What one call may use. Its time on the wall clock comes with the call.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Bytes of linear memory.
    pub memory: usize,
    /// Bytes in its reply, or in one request to the host.
    pub transfer: usize,
    /// Bytes of logs; the rest is dropped.
    pub log: usize,
    /// Time spent computing, as opposed to waiting.
    pub computing: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            memory: 512 << 20,
            transfer: 64 << 20,
            log: 4 << 20,
            computing: Duration::from_secs(60),
        }
    }
}

/// Enough for templates that include one another a thousand deep.
pub(crate) const STACK: usize = 8 << 20;

/// Open responses, processes and WASI handles of one call.
pub(crate) const HANDLES: usize = 1024;

pub(crate) const TABLE_ELEMENTS: usize = 100_000;

const READS: u32 = 32;
const WRITES: u32 = 64;
const WAITS: u32 = 160;

/// The most instances that are alive at once.
pub(crate) const INSTANCES: u32 = READS + WRITES + WAITS;

/// Each sort of call queues by itself, so that those that wait cannot starve those that work.
pub(crate) struct Queues {
    pub reads: Semaphore,
    pub writes: Semaphore,
    pub waits: Semaphore,
}

impl Queues {
    pub fn new() -> Self {
        let [reads, writes, waits] = [READS, WRITES, WAITS].map(|own| Semaphore::new(own as usize));
        Self { reads, writes, waits }
    }
}
