//! Whether a holder may go on.

use isoform_model::Diagnostic;
use tokio::sync::watch;
use tokio::time::Instant;

use crate::error::Result;

/// Shared by the journal, the transaction and the task that renews the lock.
#[derive(Clone, Default)]
pub(crate) struct LockStatus(watch::Sender<Condition>);

#[derive(Default)]
struct Condition {
    /// The first reason why the holder must stop.
    reason: Option<Diagnostic>,
    /// From when on another run may have taken over; none for a lock that does not lapse.
    lapses: Option<Instant>,
}

impl LockStatus {
    /// Stops the holder. Returns the first reason given, which may be an earlier one.
    pub(crate) fn fail(&self, reason: Diagnostic) -> Diagnostic {
        let mut first = reason;
        self.0.send_modify(|now| first = now.reason.get_or_insert(first.clone()).clone());
        first
    }

    pub(super) fn renewed(&self, lapses: Instant) {
        self.0.send_modify(|now| now.lapses = Some(lapses));
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.0.borrow().reason.clone().map_or(Ok(()), Err)
    }

    /// Like [`Self::check`], but after a pause that outlasted the lease it waits for the result
    /// of the next renewal.
    pub(crate) async fn confirm(&self) -> Result<()> {
        let is_known = |now: &Condition| {
            now.reason.is_some() || now.lapses.is_none_or(|lapses| Instant::now() < lapses)
        };
        let _ = self.0.subscribe().wait_for(is_known).await;
        self.check()
    }

    /// Completes once the holder must stop.
    pub(crate) async fn failure(self) -> Diagnostic {
        let mut receiver = self.0.subscribe();
        loop {
            if let Err(reason) = self.check() {
                return reason;
            }
            // The sender is in `self`, so the channel cannot close.
            let _ = receiver.changed().await;
        }
    }
}

/// The error of a holder that finds its lock taken.
pub(crate) fn lost() -> Diagnostic {
    Diagnostic::error(
        "this run lost its lock on the state\n\
         it was unlocked by force, or was silent for so long that another run took over",
    )
    .with_help("run the command again: the next run settles whatever this one had begun")
}
