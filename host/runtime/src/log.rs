//! What a provider says during one call: bounded, and cleaned of secrets and terminal codes.
//!
//! `tracing` would replace none of this. The limits and the secrets to mask belong to one call, and
//! each line is a [`Report`] that the frontend must get in order with the step's other events. The
//! host keeps no log of its own: `--trace` only adds more such reports.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use bytes::Bytes;
use isoform_capabilities::Settings;
use isoform_model::provider::{Call, Report};
use isoform_model::{Fragments, Scrubber, Value, masked, printable};
use isoform_system::lock;
use tokio::io::AsyncWrite;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};

/// The most of one message that is shown, and of standard output and error that is kept.
const LONGEST_MESSAGE: usize = 64 << 10;

const LONGEST_STATUS: usize = 1 << 10;

/// What a message counts for at least, so that empty ones cannot flood either.
const SHORTEST_MESSAGE: usize = 128;

/// Status lines allowed at once, and for each second after that.
const STATUS_BURST: u64 = 100;
const STATUS_RATE: u64 = 20;

const MOST_REFUSALS: usize = 5;

pub(crate) struct Log {
    pub provider: Arc<str>,
    report: Arc<dyn Fn(Report) + Send + Sync>,
    scrubber: Scrubber,
    /// What the call was given, and once it says anything, the parts of the secrets in that.
    inputs: Vec<Value>,
    fragments: OnceLock<Fragments>,
    pub tracing: bool,
    started: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// None once the limit has been reached and said so.
    left: Option<usize>,
    statuses: u64,
    /// The end of standard output and error.
    printed: Vec<u8>,
    cut: bool,
    /// Refusals that the provider has not passed on.
    refusals: Vec<String>,
    saw_environment: bool,
}

impl Log {
    /// Beyond the secrets that the run knows, it masks any part of a secret in `inputs`.
    pub fn new<'a>(
        provider: &Arc<str>,
        call: &Call,
        settings: &Settings,
        limit: usize,
        inputs: impl Iterator<Item = &'a Value>,
    ) -> Self {
        Self {
            provider: provider.clone(),
            report: call.report.clone(),
            scrubber: settings.scrubber.clone(),
            inputs: inputs.filter(|inputs| inputs.has_secret()).cloned().collect(),
            fragments: OnceLock::new(),
            tracing: settings.trace,
            started: Instant::now(),
            state: Mutex::new(State { left: Some(limit), ..State::default() }),
        }
    }

    /// A provider's text, fit to be shown. Passing a refusal on in it counts as reporting that.
    pub fn clean(&self, text: &str) -> String {
        lock(&self.state).refusals.retain(|refusal| !text.contains(refusal));
        self.shorten(text, LONGEST_MESSAGE)
    }

    fn shorten(&self, text: &str, most: usize) -> String {
        // The margin lets a secret that straddles the cut be recognised.
        let start = &text[..text.floor_char_boundary(most + LONGEST_MESSAGE)];
        let fragments = self.fragments.get_or_init(|| Fragments::of(&self.inputs));
        let scrubbed = masked(start, [self.scrubber.find(start), fragments.find(start)].concat());
        let kept = &scrubbed[..scrubbed.floor_char_boundary(most)];
        let whole = kept.len() == scrubbed.len() && start.len() == text.len();
        printable(kept).into_owned() + if whole { "" } else { " [cut short]" }
    }

    /// A line of the provider's, if it has any of its allowance left.
    pub fn say(&self, kind: fn(String) -> Report, text: &str) {
        let mut state = lock(&self.state);
        let Some(left) = state.left else { return };
        let left = left.checked_sub(text.len().clamp(SHORTEST_MESSAGE, LONGEST_MESSAGE));
        state.left = left;
        drop(state);
        (self.report)(match left {
            Some(_) => kind(self.clean(text)),
            None => self.too_much(),
        });
    }

    fn too_much(&self) -> Report {
        Report::Warning(format!("provider `{}` logs too much; the rest is left out", self.provider))
    }

    pub fn progress(&self, text: &str) {
        let mut state = lock(&self.state);
        if state.statuses < STATUS_BURST + STATUS_RATE * self.started.elapsed().as_secs() {
            state.statuses += 1;
            drop(state);
            (self.report)(Report::Progress(self.shorten(text, LONGEST_STATUS)));
        }
    }

    /// A line of the host's, if tracing is on.
    pub fn trace(&self, line: impl FnOnce() -> String) {
        if self.tracing {
            (self.report)(Report::Trace(self.shorten(&line(), LONGEST_STATUS)));
        }
    }

    /// Notes a refusal, so that the user hears of it even if the provider keeps quiet.
    pub fn refused(&self, message: &str) {
        self.trace(|| message.to_owned());
        let refusals = &mut lock(&self.state).refusals;
        if refusals.len() < MOST_REFUSALS && !refusals.iter().any(|own| own == message) {
            refusals.push(message.to_owned());
        }
    }

    pub fn note_environment(&self) {
        lock(&self.state).saw_environment = true;
    }

    /// Whether the provider has looked for variables.
    pub fn saw_environment(&self) -> bool {
        lock(&self.state).saw_environment
    }

    fn print(&self, bytes: &[u8]) {
        let mut state = lock(&self.state);
        state.printed.extend_from_slice(bytes);
        if state.printed.len() > 2 * LONGEST_MESSAGE {
            let excess = state.printed.len() - LONGEST_MESSAGE;
            state.printed.drain(..excess);
            state.cut = true;
        }
    }

    /// What the guest printed. It is scrubbed whole, since a secret may span several writes.
    pub fn take_printed(&self) -> String {
        let mut state = lock(&self.state);
        let (printed, cut) = (std::mem::take(&mut state.printed), std::mem::take(&mut state.cut));
        drop(state);
        if printed.is_empty() {
            return String::new();
        }
        let mut text = &*String::from_utf8_lossy(&printed);
        if cut {
            (self.report)(self.too_much());
            // The first line may begin in the middle of a secret.
            text = text.split_once('\n').map_or("", |(_, rest)| rest);
        }
        self.shorten(text.trim_end(), 2 * LONGEST_MESSAGE)
    }

    /// Reports what is left when the call has ended.
    pub fn finish(&self) {
        self.take_printed().lines().for_each(|line| self.say(Report::Info, line));
        for refusal in std::mem::take(&mut lock(&self.state).refusals) {
            (self.report)(Report::Warning(self.shorten(&refusal, LONGEST_STATUS)));
        }
    }
}

/// A guest's standard output or error.
#[derive(Clone)]
pub(crate) struct Stream(pub Arc<Log>);

impl IsTerminal for Stream {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Stream {
    /// Only WASI 0.3, which is not linked, writes to this.
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }

    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }
}

impl OutputStream for Stream {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.0.print(&bytes);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(LONGEST_MESSAGE)
    }
}

#[async_trait::async_trait]
impl Pollable for Stream {
    async fn ready(&mut self) {}
}
