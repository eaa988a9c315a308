//! The one way to the terminal.
//!
//! Results go to standard output, and errors and warnings to standard error. Progress goes with the
//! result of a command that changes things, and otherwise keeps out of its way. With `--json`
//! all of it is events on standard output.

mod activity;
mod frontend;
mod input;
mod progress;
mod screen;

use std::collections::HashSet;
use std::env;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use clap::ColorChoice;
use isoform_project::{Address, Diagnostic, Error, Frontend, Result, Step, Summary, printable};
use serde_json::{Value as Json, json};

use self::activity::Activities;
use self::screen::Screen;
pub use self::screen::Stream;
use crate::view::hints::Hints;
use crate::view::markdown::Remarks;
use crate::view::plan::PlanView;
use crate::view::{self, Cleaner, Line, Tone};

/// Shows things, without secrets or terminal codes. Clones share the screen.
#[derive(Clone)]
pub struct Ui {
    /// Events instead of text.
    pub json: bool,
    /// Show every field of new objects, and fold nothing.
    pub full: bool,
    /// Knows the secrets to keep out of the output.
    pub cleaner: Cleaner,
    /// Show provider calls and requests.
    trace: bool,
    hints: Arc<OnceLock<Hints>>,
    shared: Arc<Mutex<Shared>>,
}

struct Shared {
    screen: Screen,
    activities: Activities,
    /// The resources that the plan keeps: what is deleted under their address is an old object.
    staying: HashSet<Address>,
    /// None unless a document is to repeat them.
    remarks: Option<Remarks>,
}

impl Ui {
    /// Takes charge of the process's standard streams.
    pub fn new(json: bool, trace: bool, color: ColorChoice, progress: Stream) -> Self {
        let (screen, activities) = (Screen::new(json, color, progress), Activities::default());
        let shared = Shared { screen, activities, staying: HashSet::new(), remarks: None };
        let shared = Arc::new(Mutex::new(shared));
        Self {
            json,
            full: false,
            cleaner: Cleaner::default(),
            trace,
            hints: Arc::default(),
            shared,
        }
    }

    /// Has the commands that it suggests from now on get these flags. Only the first call counts.
    pub fn aim_hints(&self, hints: Hints) {
        self.hints.get_or_init(|| hints);
    }

    /// Completes the commands that a text suggests.
    pub fn hints(&self) -> &Hints {
        self.hints.get().unwrap_or(Hints::NONE)
    }

    /// A command's result: `lines` for people, or the event `event`. Both must be clean.
    pub fn result(&self, event: &str, fields: &Json, lines: &[Line]) {
        if self.json { self.event(event, fields) } else { self.lines(Stream::Out, lines) }
    }

    /// A [`result`](Self::result) that may have no lines, in which case people get the note `none`.
    pub fn list(&self, event: &str, fields: &Json, lines: &[Line], none: &str) {
        if lines.is_empty() && !self.json {
            self.note(none)
        } else {
            self.result(event, fields, lines)
        }
    }

    /// Whether results go to a terminal.
    pub fn is_terminal(&self) -> bool {
        Stream::Out.is_terminal()
    }

    /// The width of results, if their terminal or `COLUMNS` gives one.
    pub fn columns(&self) -> Option<usize> {
        let stated = || env::var("COLUMNS").ok()?.parse().ok().filter(|columns| *columns > 0);
        Stream::Out.size().map(|(_, columns)| columns).or_else(stated)
    }

    /// Starts to keep a copy of each warning and note.
    pub fn keep_remarks(&self) {
        self.lock().remarks = Some(Remarks::default());
    }

    /// What was kept since [`keep_remarks`](Self::keep_remarks), with `more` diagnostics.
    pub fn take_remarks(&self, more: &[Diagnostic]) -> Remarks {
        let mut remarks = self.lock().remarks.take().unwrap_or_default();
        remarks.diagnostics.extend(self.hints().complete_help(more));
        remarks
    }

    /// False once a result could not be written, as when `head` has had enough.
    pub fn has_reader(&self) -> bool {
        self.lock().screen.has_reader
    }

    /// A result that is one sentence.
    pub fn done(&self, message: &str) {
        let line = Line::new(Tone::Plain, printable(message));
        self.result("message", &json!({"message": message}), &[line]);
    }

    /// A result that is a document, for a file or another program. It is not scrubbed, and only
    /// a terminal is spared its control characters.
    pub fn document(&self, format: &str, text: &str) {
        if self.json {
            self.event("document", &json!({"format": format, "text": text}));
        } else {
            self.exact(text);
        }
    }

    /// Writes text to standard output as [`document`](Self::document) does, `--json` or not.
    pub fn exact(&self, text: &str) {
        let text = if Stream::Out.is_terminal() { printable(text) } else { text.into() };
        self.lock().screen.write(Stream::Out, &text);
    }

    /// A plan, with its warnings just above its last line, where they are seen.
    pub fn plan(&self, plan: &PlanView<'_>, warnings: &[Diagnostic]) {
        if self.json {
            self.step_events(plan.steps);
            self.diagnostics(warnings);
            return self.event("plan", &view::json::plan(plan, &self.cleaner));
        }
        self.lines(Stream::Out, &plan.lines(&self.cleaner));
        if !warnings.is_empty() {
            self.diagnostics(warnings);
            self.lines(Stream::Err, &[Line::blank()]);
        }
        self.lines(Stream::Out, &[Line::new(Tone::Strong, plan.summary())]);
    }

    /// What an apply did.
    pub fn summary(&self, summary: &Summary, succeeded: bool) {
        let fields = view::summary::fields(summary, succeeded, &self.cleaner);
        self.result("summary", &fields, &view::summary::lines(summary, succeeded, &self.cleaner));
    }

    /// What the rollback of a failed `up` did.
    pub fn rolled_back(&self, summary: &Summary) {
        self.summary(summary, true);
        self.note("The `up` has failed, and is rolled back.");
    }

    /// Why the rollback of a failed `up` failed too, or never began.
    pub fn not_rolled_back(&self, error: &Error) {
        self.failure(error);
        self.note(match error.summary {
            Some(_) => "The `up` has failed, and so has its rollback. See `isoform status`.",
            None => "The `up` has failed, and is not rolled back.",
        });
    }

    /// Why a command failed, and what it had done by then.
    pub fn failure(&self, error: &Error) {
        let Some(summary) = &error.summary else { return self.diagnostics(&error.diagnostics) };
        self.gap();
        self.diagnostics(&error.diagnostics);
        self.summary(summary, false);
    }

    /// Acknowledges an interrupt.
    pub fn interrupted(&self) {
        // The terminal has put `^C` on the line.
        if Stream::Err.is_terminal() {
            self.lock().screen.write(Stream::Err, "\n");
        }
        self.note("Stopping. Interrupt again to exit without waiting.");
    }

    /// An empty line between two parts of the text.
    pub fn gap(&self) {
        if !self.json {
            self.lock().screen.progress_line(Tone::Plain, String::new());
        }
    }

    /// Clears the live lines for good. Fails if some of the result could not be written.
    pub fn close(&self) -> Result {
        let mut shared = self.lock();
        shared.activities = Activities::default();
        let failed = |error| Diagnostic::error(format!("cannot write to standard output: {error}"));
        Ok(shared.screen.close().map_err(failed)?)
    }

    fn step_events(&self, steps: &[Step]) {
        steps.iter().for_each(|step| self.event("step", &view::json::step(step, &self.cleaner)));
    }

    pub fn event(&self, event: &str, fields: &Json) {
        self.lock().screen.event(event, fields);
    }

    fn lines(&self, stream: Stream, lines: &[Line]) {
        self.lock().screen.lines(stream, lines);
    }

    fn lock(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
