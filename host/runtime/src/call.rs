//! Running one call: in a task and an instance of its own, within its limits.

use std::pin::pin;
use std::task::Poll;
use std::time::{Duration, Instant};

use isoform_capabilities::Mode;
use isoform_model::provider::{Call, Problem, Purpose, Reply};
use rustix::time::{ClockId, clock_gettime};
use tokio::task::JoinHandle;
use wasmtime::Trap;

use crate::bound::{Bound, Loaded, Shared};
use crate::exchange::{Exchange, Scope};
use crate::guest::TooMuchMemory;
use crate::limits::Limits;
use crate::log::Log;
use crate::reply::InvalidReply;

/// How many of a crashed guest's last lines its error shows.
const LAST_LINES: usize = 12;

const SHORT_CALL: Duration = Duration::from_millis(20);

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
    /// Has `work` make the call to `export`. Dropping the future ends the call.
    pub async fn run<T, F>(
        &self,
        export: &'static str,
        call: &Call,
        scope: Scope,
        work: impl FnOnce(Exchange) -> F + Send + 'static,
    ) -> Reply<T>
    where
        T: Send + 'static,
        F: Future<Output = wasmtime::Result<Reply<T>>> + Send + 'static,
    {
        let (bound, call) = (self.clone(), call.clone());
        let mut task = Task(tokio::spawn(async move {
            let Loaded { shared, name, .. } = &*bound.loaded;
            let Shared { queues, limits, .. } = &**shared;
            let (queue, mode) = match export {
                "advance" => (&queues.waits, Mode::Write),
                "create" | "update" | "delete" => (&queues.writes, Mode::Write),
                // Rendering takes a resource's kind and inputs.
                "lookup" if call.options.purpose == Purpose::Data => (&queues.reads, Mode::Lookup),
                _ => (&queues.reads, Mode::Read),
            };
            let _place = queue.acquire().await;
            let (started, limit) = (Instant::now(), call.limit);
            let exchange = Exchange::new(bound.clone(), call, mode, &scope);
            let (log, kind) = (exchange.log.clone(), exchange.call.kind.clone());
            let running = metered(Box::pin(work(exchange)), limits.computing);
            let reply = match tokio::time::timeout(limit, running).await {
                Ok(Ok(reply)) => reply,
                Ok(Err(error)) => Err(vec![failure(export, &error, limits, &log)]),
                Err(_) => Err(vec![Problem::new(format!(
                    "provider `{name}` did not finish `{export}` within {}, and was stopped",
                    seconds(limit)
                ))]),
            };
            log.finish();
            log.trace(|| {
                let result = if reply.is_ok() { "answered" } else { "failed" };
                let gap = if kind.is_empty() { "" } else { " " };
                let elapsed = started.elapsed().as_millis();
                format!("{name}: {export}{gap}{kind} {result} ({elapsed} ms)")
            });
            reply
        }));
        (&mut task.0).await.unwrap_or_else(|error| {
            let name = &self.loaded.name;
            Err(vec![Problem::new(format!("the call to provider `{name}` broke down: {error}"))])
        })
    }
}

/// Fails once `work` has spent `limit` being polled. A guest yields at every epoch, so this sees
/// an endless loop, while time spent waiting for the host counts for nothing.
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

fn failure(export: &str, error: &wasmtime::Error, limits: &Limits, log: &Log) -> Problem {
    let (name, cause) = (&log.provider, error.root_cause().to_string());
    let stopped = |why: &str| format!("was stopped in `{export}`: it {why}");
    let what = if let Some(InvalidReply(fault)) = error.downcast_ref() {
        format!("gave a wrong reply to `{export}`: {fault}")
    } else if error.is::<TooMuchMemory>() {
        stopped(&format!("wanted more than {} MiB of memory", limits.memory >> 20))
    } else if error.is::<TooMuchComputing>() {
        stopped(&format!("computed for more than {}", seconds(limits.computing)))
    } else if error.downcast_ref() == Some(&Trap::StackOverflow) {
        stopped("ran out of stack")
    } else if cause.contains("fuel") {
        // Wasmtime does not export the type of this error.
        stopped(&format!("sent more than {} MiB at once", limits.transfer >> 20))
    } else {
        format!("crashed in `{export}`: {}", cause.trim_start_matches("wasm trap: "))
    };
    let printed = log.take_printed();
    let lines: Vec<_> = printed.lines().collect();
    let last = lines[lines.len().saturating_sub(LAST_LINES)..].join("\n");
    Problem::new(log.clean(format!("provider `{name}` {what}\n{last}").trim_end()))
        .help(format!("this is a bug in provider `{name}`; please report it to its author"))
}
