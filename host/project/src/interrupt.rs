//! Stopping an operation in good order.

use std::sync::{Arc, OnceLock};

use isoform_model::Diagnostic;
use tokio_util::sync::CancellationToken;

use crate::error::{Error, Result};

/// A way to stop. Clones share it, and an operation that loses its lock stops it too.
#[derive(Clone, Default)]
pub struct Interrupt {
    pub(crate) token: CancellationToken,
    reason: Arc<OnceLock<String>>,
    parent: Option<Arc<Self>>,
}

impl Interrupt {
    /// Starts nothing new from now on. The first reason given is the one that errors name.
    pub fn stop(&self, reason: &str) {
        let _ = self.reason.set(reason.into());
        self.token.cancel();
    }

    /// One that stops with this one, and can also be stopped by itself.
    #[must_use]
    pub fn child(&self) -> Self {
        let (token, parent) = (self.token.child_token(), Some(Arc::new(self.clone())));
        Self { token, reason: Arc::default(), parent }
    }

    /// Whether it has been stopped.
    pub fn is_stopped(&self) -> bool {
        self.token.is_cancelled()
    }

    /// Awaits `work`, or drops it on a stop and fails with the reason followed by `suffix`.
    pub async fn unless_stopped<T>(
        &self,
        suffix: &str,
        work: impl Future<Output = Result<T, impl Into<Error>>>,
    ) -> Result<T> {
        let result = self.token.run_until_cancelled(work).await;
        result.ok_or_else(|| self.error(suffix))?.map_err(Into::into)
    }

    /// Fails if it was stopped during `phase`, such as "reading the state".
    pub(crate) fn check(&self, phase: &str) -> Result {
        if self.is_stopped() { Err(self.error(&format!(" while {phase}"))) } else { Ok(()) }
    }

    fn error(&self, suffix: &str) -> Error {
        let mut line = std::iter::successors(Some(self), |it| it.parent.as_deref());
        let reason = line.find_map(|it| it.reason.get()).map_or("stopped", String::as_str);
        Diagnostic::error(format!("{reason}{suffix}")).into()
    }
}
