//! Making provider calls: how many run at once, and the task that each reports to.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use isoform_model::provider::{Call, CallOptions, Report};
use isoform_model::record::Record;
use isoform_model::{Address, Diagnostic};
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::diagnostics::Fallible;
use crate::{Engine, Event, Task, TaskKind};

/// The limit of a call that writes nothing. Long, since a rate limit can hold a read for minutes.
const READ_LIMIT: Duration = Duration::from_secs(15 * 60);

/// Clones share their workers.
#[derive(Clone)]
pub(crate) struct Calls {
    pub(crate) engine: Engine,
    /// One permit for each provider call that does more than wait.
    pub(crate) workers: Arc<Semaphore>,
    /// How many steps may be under way. More than there are workers, since a step that waits for
    /// the journal or for readiness needs none.
    pub(crate) window: usize,
}

impl Calls {
    pub(crate) fn new(engine: &Engine) -> Self {
        let workers = engine.parallelism.clamp(1, 4096);
        let window = workers * workers.min(4);
        Self { engine: engine.clone(), workers: Arc::new(Semaphore::new(workers)), window }
    }

    pub(crate) fn start(&self, address: &Address, kind: TaskKind) -> Activity {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let id = NEXT.fetch_add(1, Ordering::Relaxed);
        let task = Arc::new(Task { id, address: address.clone(), kind });
        let observer = self.engine.observer.clone();
        observer(Event::Started(task.clone()));
        Activity { task, observer, succeeded: false, status: Arc::default() }
    }

    /// Starts a task that writes nothing, and is about no one resource.
    pub(crate) fn prepare(&self, what: String) -> Activity {
        self.start(&Address::default(), TaskKind::Preparing(what))
    }

    /// The same about one resource, like "planning api".
    pub(crate) fn prepare_for(&self, doing: &str, address: &Address) -> Activity {
        self.start(address, TaskKind::Preparing(format!("{doing} {address}")))
    }

    /// Runs a provider call once a worker is free.
    pub(crate) async fn work<T>(&self, call: impl Future<Output = T>) -> T {
        let _permit = self.workers.acquire().await;
        call.await
    }

    /// Gives up work that writes nothing once the run is interrupted.
    pub(crate) async fn unless_interrupted<T>(
        &self,
        work: impl Future<Output = Fallible<T>>,
    ) -> Fallible<T> {
        let finished = self.engine.interrupt.run_until_cancelled(Box::pin(work)).await;
        finished.unwrap_or_else(|| Err(Diagnostic::error("interrupted").into()))
    }
}

/// A task that has started. It finishes when dropped, as a failure unless told otherwise.
pub(crate) struct Activity {
    task: Arc<Task>,
    observer: Arc<dyn Fn(Event) + Send + Sync>,
    succeeded: bool,
    /// The last status that a call reported.
    status: Arc<Mutex<Option<String>>>,
}

impl Activity {
    pub(crate) fn report(&self, report: Report) {
        (self.observer)(Event::Reported(self.task.clone(), report));
    }

    /// Takes the status that a call has reported since this was last asked.
    pub(crate) fn take_status(&self) -> Option<String> {
        self.status.lock().take()
    }

    /// Ends the task as `result` did.
    pub(crate) fn finish<T, E>(mut self, result: Result<T, E>) -> Result<T, E> {
        self.succeeded = result.is_ok();
        result
    }

    /// A call that reports to this task.
    pub(crate) fn call(&self, kind: &Arc<str>, directory: &Arc<str>, options: CallOptions) -> Call {
        let (task, observer, last) =
            (self.task.clone(), self.observer.clone(), self.status.clone());
        let report = move |report| {
            if let Report::Progress(status) = &report {
                *last.lock() = Some(status.clone());
            }
            observer(Event::Reported(task.clone(), report));
        };
        Call {
            kind: kind.clone(),
            address: self.task.address.clone(),
            directory: directory.clone(),
            limit: READ_LIMIT,
            options,
            report: Arc::new(report),
        }
    }

    /// A call about a stored record.
    pub(crate) fn call_about(&self, record: &Record, mut options: CallOptions) -> Call {
        options.token.clone_from(&record.token);
        let call = self.call(&record.object.kind, &record.metadata.directory, options);
        Call { address: record.address.clone(), ..call }
    }
}

impl Drop for Activity {
    fn drop(&mut self) {
        (self.observer)(Event::Finished { task: self.task.clone(), succeeded: self.succeeded });
    }
}
