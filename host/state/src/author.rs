//! What the log says of the run that holds the lock.

use std::sync::{Arc, OnceLock};

use jiff::Timestamp;

use crate::format::revision::Run;
use crate::lock::{Holder, LockRequest};

/// How many characters of a message are kept. A CI job may pass a whole commit message.
const LONGEST_MESSAGE: usize = 1000;

#[derive(Clone)]
pub(crate) struct Author {
    pub holder: Holder,
    pub request: LockRequest,
    pub restored: Arc<OnceLock<u64>>,
}

impl Author {
    /// The run as of now. By the time of its first write, it has met the secrets to be scrubbed.
    pub(crate) async fn run(&self) -> Run {
        let Holder { id: lock, by, operation, job, started, .. } = self.holder.clone();
        let (git, restored) = (self.request.git.clone().await, self.restored.get().copied());
        let message = self.request.message.as_deref().map(str::trim).filter(|it| !it.is_empty());
        // Scrubbed first, since a secret that is cut short would not be recognised.
        let message = message.map(|text| shortened(&self.request.scrubber.scrub(text)));
        let (time, allow_older) = (Timestamp::now(), self.request.allow_older);
        Run {
            lock,
            time,
            operation,
            by,
            job,
            git,
            message,
            restored,
            allow_older,
            asked: Some(started),
        }
    }
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(LONGEST_MESSAGE) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.into(),
    }
}
