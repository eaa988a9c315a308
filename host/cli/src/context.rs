//! What every command gets: the global flags, the environment, the screen and the way to stop.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use isoform_model::Diagnostic;
use tokio_util::sync::CancellationToken;

use crate::args::Globals;
use crate::failure::{Failure, Outcome};
use crate::ui::Ui;
use crate::view::words;

/// The surroundings of a command. Clones share them.
#[derive(Clone)]
pub struct Context {
    /// The flags that every command takes.
    pub globals: Arc<Globals>,
    /// All output goes through this.
    pub ui: Ui,
    /// The working directory, after `-C`.
    pub directory: PathBuf,
    /// The environment's variables, less those that are not Unicode.
    pub variables: Arc<BTreeMap<String, String>>,
    /// Cancelled by a signal, by `--timeout` or by the loss of the lock.
    pub interrupt: CancellationToken,
    reason: Arc<OnceLock<String>>,
}

impl Context {
    /// Moves to the directory of `-C`, and reads the environment.
    pub fn new(globals: Globals, ui: Ui) -> Outcome<Self> {
        if let Some(directory) = &globals.directory {
            env::set_current_dir(directory).map_err(|error| {
                Diagnostic::mistake(format!("cannot change to {}: {error}", directory.display()))
            })?;
        }
        let directory = env::current_dir().map_err(|error| {
            Diagnostic::error(format!("cannot find the working directory: {error}"))
        })?;
        let variables = env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        Ok(Self {
            globals: Arc::new(globals),
            ui,
            directory,
            variables: Arc::new(variables.collect()),
            interrupt: CancellationToken::new(),
            reason: Arc::default(),
        })
    }

    /// A variable that is set and not empty.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// Starts nothing new from now on. The first reason given is the one that is shown.
    pub fn stop(&self, reason: String) {
        let _ = self.reason.set(reason);
        self.interrupt.cancel();
    }

    /// Stops once `limit` has passed.
    pub fn stop_after(&self, limit: Option<Duration>) {
        let (context, Some(limit)) = (self.clone(), limit) else { return };
        tokio::spawn(async move {
            tokio::time::sleep(limit).await;
            let reason = format!("timed out after {} (--timeout)", words::duration(limit));
            context.stop(reason.clone());
            context.ui.note(&format!("Stopping: {reason}."));
        });
    }

    /// Awaits work that may be dropped at any point, under a name such as "reading the state".
    pub async fn wait<T, E>(
        &self,
        what: &str,
        work: impl Future<Output = Result<T, E>>,
    ) -> Outcome<T>
    where
        Failure: From<E>,
    {
        let _phase = self.ui.phase(what);
        self.unless_stopped(&format!(" while {what}"), work).await
    }

    /// Awaits work that takes a lock. It is never dropped, which would leave the lock to lapse.
    pub async fn see_through<T>(
        &self,
        what: &str,
        work: impl Future<Output = Result<T, Diagnostic>>,
    ) -> Outcome<T> {
        self.go_on(what)?;
        let _phase = self.ui.phase(what);
        work.await.or_else(|error| self.go_on(what).and(Err(error.into())))
    }

    /// Fails if the command was told to stop while it was doing `what`.
    pub fn go_on(&self, what: &str) -> Outcome {
        if self.interrupt.is_cancelled() {
            return Err(self.stopped(&format!(" while {what}")));
        }
        Ok(())
    }

    /// Awaits something that the user types.
    pub async fn ask<T>(&self, answer: impl Future<Output = Result<T, Diagnostic>>) -> Outcome<T> {
        self.unless_stopped("; nothing was changed", answer).await
    }

    /// Fails unless the user answers yes.
    pub async fn confirm(&self, question: &str) -> Outcome {
        if self.ask(self.ui.confirm(question)).await? {
            return Ok(());
        }
        Err(Diagnostic::error("cancelled; nothing was changed").into())
    }

    /// Runs blocking work as [`wait`](Self::wait) runs a future.
    pub async fn wait_blocking<T: Send + 'static>(
        &self,
        what: &str,
        work: impl FnOnce() -> Outcome<T> + Send + 'static,
    ) -> Outcome<T> {
        let crashed = |error| Diagnostic::error(format!("Isoform has a bug in {what}: {error}"));
        let work = async { tokio::task::spawn_blocking(work).await.map_err(crashed)? };
        let result = self.wait(what, work).await;
        // Work that heeds the stop may return before the stop is seen here.
        self.go_on(what).and(result)
    }

    async fn unless_stopped<T, E>(
        &self,
        circumstance: &str,
        work: impl Future<Output = Result<T, E>>,
    ) -> Outcome<T>
    where
        Failure: From<E>,
    {
        match self.interrupt.run_until_cancelled(work).await {
            Some(result) => Ok(result?),
            None => Err(self.stopped(circumstance)),
        }
    }

    fn stopped(&self, circumstance: &str) -> Failure {
        let reason = self.reason.get().map_or("stopped", String::as_str);
        Failure::Diagnostics(vec![Diagnostic::error(format!("{reason}{circumstance}"))])
    }
}

/// Whether this is a CI job, by the variable that all the common systems set.
pub fn in_ci() -> bool {
    env::var("CI").is_ok_and(|value| value.eq_ignore_ascii_case("true") || value == "1")
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::sync::mpsc;
    use std::thread;

    use clap::Parser;

    use super::*;
    use crate::args::Cli;
    use crate::ui::{Settings, Stream};

    #[tokio::test]
    async fn a_stop_is_blamed_on_the_work_that_heeded_it() {
        let globals = Cli::parse_from(["isoform", "validate"]).globals;
        let (color, progress) = (globals.color, Stream::Err);
        let ui = Ui::new(Settings { json: false, trace: false, color, progress });
        let Ok(context) = Context::new(globals, ui) else { panic!("no context") };
        let (stop, stopped) = mpsc::channel();
        let mut wait = pin!(context.wait_blocking("reading", move || Ok(stopped.recv())));
        assert!(futures::poll!(&mut wait).is_pending());

        context.interrupt.cancel();
        stop.send(()).unwrap();
        // Lets the work win the race.
        thread::sleep(Duration::from_millis(100));
        let Err(Failure::Diagnostics(errors)) = wait.await else { panic!("it went on") };
        assert_eq!(errors[0].message, "stopped while reading");
    }
}
