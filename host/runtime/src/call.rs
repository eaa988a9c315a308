//! Running one call: in a task and an instance of its own, within its limits.

use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use isoform_capabilities::{Binding, CallContext, Manifest, Mode};
use isoform_model::Value;
use isoform_model::provider::{Call, Problem, Purpose, Reply};
use rustix::time::{ClockId, clock_gettime};
use tokio::task::JoinHandle;
use wasmtime::{Store, Trap};

use crate::bindings::ProviderPre;
use crate::bindings::exports::isoform::provider::lifecycle;
use crate::exchange::Exchange;
use crate::guest::{Guest, TooMuchMemory};
use crate::log::Log;
use crate::reply::Breach;
use crate::{Limits, Shared};

/// How many of a crashed guest's last lines its error shows.
const LAST_LINES: usize = 12;

const SHORT_CALL: Duration = Duration::from_millis(20);

/// A component that is ready to be called.
pub(crate) struct Loaded {
    pub shared: Arc<Shared>,
    pub name: Arc<str>,
    pub pre: ProviderPre<Guest>,
    pub manifest: Arc<Manifest>,
}

/// A provider with the doors and the context that its calls get.
#[derive(Clone)]
pub(crate) struct Bound {
    pub loaded: Arc<Loaded>,
    pub binding: Arc<Binding>,
    pub context: Arc<str>,
}

/// A fresh instance's exports.
pub(crate) type Exports = lifecycle::Guest;

/// The guest computed for longer than it may.
#[derive(Debug, thiserror::Error)]
#[error("out of time")]
struct TooMuchComputing;

/// Ends its task when it is dropped.
struct Task<T>(JoinHandle<T>);

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Bound {
    /// Has `work` call the `export` of a fresh instance. `inputs` are the kinds and inputs whose
    /// properties open doors. Dropping the future ends the call.
    pub async fn run<T, F>(
        &self,
        export: &'static str,
        call: &Call,
        inputs: Vec<(Arc<str>, Value)>,
        work: impl FnOnce(Exports, Store<Guest>, Exchange) -> F + Send + 'static,
    ) -> Reply<T>
    where
        T: Send + 'static,
        F: Future<Output = wasmtime::Result<Reply<T>>> + Send + 'static,
    {
        let (bound, call) = (self.clone(), call.clone());
        let mut task = Task(tokio::spawn(async move {
            let Loaded { shared, name, pre, .. } = &*bound.loaded;
            let (lane, mode) = match export {
                "advance" => (&shared.lanes.waits, Mode::Write),
                "create" | "update" | "delete" => (&shared.lanes.writes, Mode::Write),
                // Rendering takes a resource's kind and inputs.
                "lookup" if call.options.purpose == Purpose::Data => {
                    (&shared.lanes.reads, Mode::Lookup)
                }
                _ => (&shared.lanes.reads, Mode::Read),
            };
            let _place = lane.acquire().await;
            let (started, limit) = (Instant::now(), call.limit);
            let log = Log::new(name, &call, shared.doors.settings(), shared.limits.log);
            let log = Arc::new(log.hiding(inputs.iter().map(|(_, value)| value.clone())));
            let opening = inputs.iter().map(|(kind, value)| (&**kind, value));
            let session = Arc::new(CallContext::new(&bound.binding, &call, mode, opening));
            let kind = call.kind.clone();
            let exchange = Exchange {
                bound: bound.clone(),
                call,
                mode,
                session: session.clone(),
                log: log.clone(),
            };
            let mut store = Guest::store(pre.engine(), &shared.limits, session, log.clone());
            let running = Box::pin(async move {
                let instance = pre.instantiate_async(&mut store).await?;
                work(instance.isoform_provider_lifecycle().clone(), store, exchange).await
            });
            let ended =
                tokio::time::timeout(limit, metered(running, shared.limits.computing)).await;
            let reply = match ended {
                Ok(Ok(reply)) => reply,
                Ok(Err(error)) => Err(vec![failure(name, export, &error, &shared.limits, &log)]),
                Err(_) => {
                    let message = format!(
                        "provider `{name}` did not finish `{export}` within {}, and was stopped",
                        seconds(limit)
                    );
                    Err(vec![Problem::new(message)])
                }
            };
            log.finish();
            log.trace(|| {
                let verdict = if reply.is_ok() { "answered" } else { "failed" };
                let (gap, time) =
                    (if kind.is_empty() { "" } else { " " }, started.elapsed().as_millis());
                format!("{name}: {export}{gap}{kind} {verdict} ({time} ms)")
            });
            reply
        }));
        (&mut task.0).await.unwrap_or_else(|error| {
            Err(vec![Problem::new(format!(
                "the call to provider `{}` broke down: {error}",
                self.loaded.name
            ))])
        })
    }
}

/// Fails once `work` has spent `limit` being polled. A guest yields at every epoch, so this sees
/// an endless loop, while time spent waiting for a door counts for nothing.
async fn metered<T>(
    work: impl Future<Output = wasmtime::Result<T>>,
    limit: Duration,
) -> wasmtime::Result<T> {
    let mut work = pin!(work);
    let mut spent = Duration::ZERO;
    std::future::poll_fn(|context| {
        // Processor time is fair on a busy machine, but takes a system call, which short calls skip.
        let (started, used) = (Instant::now(), (spent > SHORT_CALL).then(processor_time));
        let polled = work.as_mut().poll(context);
        spent +=
            used.map_or_else(|| started.elapsed(), |used| processor_time().saturating_sub(used));
        if polled.is_pending() && spent > limit {
            Poll::Ready(Err(TooMuchComputing.into()))
        } else {
            polled
        }
    })
    .await
}

fn processor_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

fn seconds(time: Duration) -> String {
    format!("{} s", (time.as_secs_f64() * 10.0).round() / 10.0)
}

fn failure(
    name: &str,
    export: &str,
    error: &wasmtime::Error,
    limits: &Limits,
    log: &Log,
) -> Problem {
    let cause = error.root_cause().to_string();
    let what = if let Some(Breach(breach)) = error.downcast_ref() {
        format!("gave a wrong reply to `{export}`: {breach}")
    } else if error.is::<TooMuchMemory>() {
        format!(
            "was stopped in `{export}`: it wanted more than {} MiB of memory",
            limits.memory >> 20
        )
    } else if error.is::<TooMuchComputing>() {
        format!(
            "was stopped in `{export}`: it computed for more than {}",
            seconds(limits.computing)
        )
    } else if error.downcast_ref() == Some(&Trap::StackOverflow) {
        format!("was stopped in `{export}`: it ran out of stack")
    } else if cause.contains("fuel") {
        // Wasmtime does not export the type of this error.
        format!(
            "was stopped in `{export}`: it sent more than {} MiB at once",
            limits.transfer >> 20
        )
    } else {
        format!("crashed in `{export}`: {}", cause.trim_start_matches("wasm trap: "))
    };
    let printed = log.take_printed();
    let lines: Vec<_> = printed.lines().collect();
    let last = lines[lines.len().saturating_sub(LAST_LINES)..].join("\n");
    let message = log.clean(format!("provider `{name}` {what}\n{last}").trim_end());
    let help = format!("this is a bug in provider `{name}`; please report it to its author");
    Problem { message, path: None, help: Some(help) }
}
