//! The one way to the terminal.
//!
//! Results go to standard output, and errors and warnings to standard error. Progress goes with the
//! result of a command that changes things, and otherwise keeps out of its way. With `--json`
//! all of it is events on standard output.

mod activity;
mod input;
mod progress;
mod screen;

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use isoform_engine::{Operation, Step};
use isoform_model::{Address, Diagnostic, Scrubber, printable};
use serde_json::{Value as Json, json};

use self::activity::Activities;
use self::screen::Screen;
pub use self::screen::{ColorChoice, Stream};
use crate::view::plan::PlanView;
use crate::view::summary::Summary;
use crate::view::{self, Cleaner, Line, Tone};

/// How to show things.
#[derive(Clone, Copy)]
pub struct Settings {
    /// Events instead of text.
    pub json: bool,
    /// Show provider calls and requests.
    pub trace: bool,
    /// When to use colour.
    pub color: ColorChoice,
    /// Where progress goes.
    pub progress: Stream,
}

/// Shows things, without secrets or terminal codes. Clones share the screen.
#[derive(Clone)]
pub struct Ui {
    settings: Settings,
    cleaner: Cleaner,
    shared: Arc<Mutex<Shared>>,
}

struct Shared {
    screen: Screen,
    activities: Activities,
    /// The resources that the plan keeps: what is deleted under their address is an old object.
    staying: HashSet<Address>,
}

impl Ui {
    /// Takes charge of the process's standard streams.
    pub fn new(settings: Settings) -> Self {
        let (screen, activities) = (Screen::new(settings), Activities::default());
        let shared = Arc::new(Mutex::new(Shared { screen, activities, staying: HashSet::new() }));
        let ui = Self { settings, cleaner: Cleaner::default(), shared };
        ui.start_ticking();
        ui
    }

    /// The secrets to keep out of the output.
    pub fn scrubber(&self) -> &Scrubber {
        &self.cleaner.0
    }

    /// For building [`Line`]s and events.
    pub fn cleaner(&self) -> &Cleaner {
        &self.cleaner
    }

    /// Whether the output is events.
    pub fn is_json(&self) -> bool {
        self.settings.json
    }

    /// Whether standard output is a terminal.
    pub fn shows_results_to_a_person(&self) -> bool {
        Stream::Out.is_terminal()
    }

    /// A command's result: `lines` for people, or the event `event`. Both must be clean.
    pub fn result(&self, event: &str, fields: &Json, lines: &[Line]) {
        if self.is_json() { self.event(event, fields) } else { self.lines(Stream::Out, lines) }
    }

    /// The width of results, if they go to a terminal.
    pub fn columns(&self) -> Option<usize> {
        Stream::Out.size().map(|(_, columns)| columns)
    }

    /// A result that is one sentence.
    pub fn done(&self, message: &str) {
        let line = Line::new(Tone::Plain, printable(message));
        self.result("message", &json!({"message": message}), &[line]);
    }

    /// A result that is a document, for a file or another program. It is not scrubbed, and only
    /// a terminal is spared its control characters.
    pub fn document(&self, format: &str, text: &str) {
        if self.is_json() {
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

    /// A remark that is no part of the result.
    pub fn note(&self, message: &str) {
        if self.is_json() {
            self.event("message", &json!({"message": self.cleaner.scrub(message)}));
        } else {
            self.lines(Stream::Err, &[Line::new(Tone::Plain, self.cleaner.text(message))]);
        }
    }

    /// Errors and warnings.
    pub fn diagnostics(&self, diagnostics: &[Diagnostic]) {
        if self.is_json() {
            let fields = diagnostics.iter().map(|one| view::json::diagnostic(one, &self.cleaner));
            return fields.for_each(|fields| self.event("diagnostic", &fields));
        }
        let screen = &mut self.lock().screen;
        let (colour, width) =
            (screen.has_colour(Stream::Err), Stream::Err.size().map(|size| size.1));
        screen
            .write(Stream::Err, &view::diagnostic::all(diagnostics, colour, width, &self.cleaner));
    }

    /// A plan, with its warnings just above its last line, where they are seen.
    pub fn plan(&self, plan: &PlanView<'_>, warnings: &[Diagnostic]) {
        let stays = |step: &&Step| !matches!(step.operation, Operation::Delete | Operation::Forget);
        self.lock().staying = plan.steps.iter().filter(stays).map(|s| s.address.clone()).collect();
        if self.is_json() {
            self.step_events(plan);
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
        let cleaner = &self.cleaner;
        self.result(
            "summary",
            &summary.json(succeeded, cleaner),
            &summary.lines(succeeded, cleaner),
        );
    }

    /// Says what is being waited for.
    pub fn status(&self, message: &str) {
        if self.is_json() {
            self.event("waiting", &json!({"message": self.cleaner.scrub(message)}));
        } else {
            self.lines(
                self.settings.progress,
                &[Line::new(Tone::Faint, self.cleaner.line(message))],
            );
        }
    }

    /// The steps that explain why there is no plan.
    pub fn refused_steps(&self, plan: &PlanView<'_>) {
        if self.is_json() {
            self.step_events(plan);
        } else {
            self.lines(Stream::Err, &plan.body(&self.cleaner));
        }
    }

    /// An empty line between two parts of the text.
    pub fn gap(&self) {
        if !self.is_json() {
            self.lines(self.settings.progress, &[Line::blank()]);
        }
    }

    /// Clears the live lines for good. Fails if some of the result could not be written.
    pub fn close(&self) -> Result<(), Diagnostic> {
        let mut shared = self.lock();
        shared.activities = Activities::default();
        shared
            .screen
            .close()
            .map_err(|error| Diagnostic::error(format!("cannot write to standard output: {error}")))
    }

    fn step_events(&self, plan: &PlanView<'_>) {
        plan.steps
            .iter()
            .for_each(|step| self.event("step", &view::json::step(step, &self.cleaner)));
    }

    fn event(&self, event: &str, fields: &Json) {
        self.lock().screen.event(event, fields);
    }

    fn lines(&self, stream: Stream, lines: &[Line]) {
        self.lock().screen.lines(stream, lines);
    }

    fn lock(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
