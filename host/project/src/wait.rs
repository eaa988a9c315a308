//! Waiting for work and for the user: the frontend sees what for, and an interrupt ends it.

use isoform_model::Diagnostic;

use crate::{Error, Project, Result};

impl Project {
    /// Awaits work that may be dropped at any point, under a name such as "reading the state".
    pub(crate) async fn wait<T>(
        &self,
        phase: &str,
        work: impl Future<Output = Result<T, impl Into<Error>>>,
    ) -> Result<T> {
        let _phase = self.frontend.phase(phase);
        self.settings.interrupt.unless_stopped(&format!(" while {phase}"), work).await
    }

    /// Awaits work that takes a lock. It is never dropped, which would leave the lock to lapse.
    pub(crate) async fn wait_to_end<T>(
        &self,
        phase: &str,
        work: impl Future<Output = Result<T, Diagnostic>>,
    ) -> Result<T> {
        self.settings.interrupt.check(phase)?;
        let _phase = self.frontend.phase(phase);
        work.await.or_else(|error| self.settings.interrupt.check(phase).and(Err(error.into())))
    }

    /// Runs blocking work as [`wait`](Self::wait) runs a future.
    pub(crate) async fn wait_blocking<T: Send + 'static>(
        &self,
        phase: &str,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let crashed = |error| Diagnostic::error(format!("Isoform has a bug in {phase}: {error}"));
        let work = async { tokio::task::spawn_blocking(work).await.map_err(crashed)? };
        let result = self.wait(phase, work).await;
        // Work that heeds the stop may return before the stop is seen here.
        self.settings.interrupt.check(phase).and(result)
    }

    /// Awaits something that the user types.
    pub(crate) async fn answer<T>(
        &self,
        answer: impl Future<Output = Result<T, Diagnostic>>,
    ) -> Result<T> {
        self.settings.interrupt.unless_stopped("; nothing was changed", answer).await
    }

    /// Fails at once if a question that is to come could not be asked.
    pub(crate) fn check_can_confirm(&self) -> Result {
        if self.settings.auto_approve { Ok(()) } else { Ok(self.frontend.can_ask()?) }
    }

    /// Fails unless the user answers yes, or has done so beforehand.
    pub(crate) async fn confirm(&self, question: &str) -> Result {
        self.check_can_confirm()?;
        if self.settings.auto_approve || self.answer(self.frontend.confirm(question)).await? {
            return Ok(());
        }
        Err(Diagnostic::error("cancelled; nothing was changed").into())
    }

    /// Fails if any of them is an error, and otherwise hands them to the frontend.
    pub(crate) fn warn_or_fail(&self, diagnostics: Vec<Diagnostic>) -> Result {
        if diagnostics.iter().any(Diagnostic::is_error) {
            return Err(diagnostics.into());
        }
        self.frontend.diagnostics(&diagnostics);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::sync::{Arc, mpsc};
    use std::thread;
    use std::time::Duration;

    use super::*;
    use crate::{Frontend, Settings};

    impl Frontend for () {
        fn diagnostics(&self, _: &[Diagnostic]) {}
    }

    #[tokio::test]
    async fn with_nobody_to_ask_an_apply_fails_before_it_starts() {
        let project = Project::open(Settings::default(), Arc::new(())).unwrap();
        // Spawned, since a server needs operations that can move between threads.
        let up = tokio::spawn(async move { project.up(Default::default()).await });
        assert!(up.await.unwrap().unwrap_err().to_string().contains("nobody to ask"));
    }

    #[tokio::test]
    async fn a_stop_is_blamed_on_the_work_that_heeded_it() {
        let project = Project::open(Settings::default(), Arc::new(())).unwrap();
        let (stop, stopped) = mpsc::channel();
        let mut wait = pin!(project.wait_blocking("reading", move || Ok(stopped.recv())));
        assert!(futures::poll!(&mut wait).is_pending());

        project.settings.interrupt.stop("stopped");
        stop.send(()).unwrap();
        // Lets the work win the race.
        thread::sleep(Duration::from_millis(100));
        assert_eq!(wait.await.unwrap_err().diagnostics[0].message, "stopped while reading");
    }
}
