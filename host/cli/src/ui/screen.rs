//! The standard streams, and the live lines at the bottom of a terminal.

use std::env;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::time::Instant;

use clap::ColorChoice;
use console::Term;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde_json::Value as Json;

use crate::view::{self, Line, Tone};

/// A standard stream.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Out,
    Err,
}

impl Stream {
    pub(super) fn is_terminal(self) -> bool {
        if self == Self::Out { io::stdout().is_terminal() } else { io::stderr().is_terminal() }
    }

    /// Rows and columns, if it is a terminal.
    pub(super) fn size(self) -> Option<(usize, usize)> {
        let term = if self == Self::Out { Term::stdout() } else { Term::stderr() };
        let (rows, columns) = self.is_terminal().then(|| term.size())?;
        Some((rows.into(), columns.into()))
    }

    fn write(self, text: &str) -> io::Result<()> {
        match self {
            Self::Out => {
                io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush())
            }
            Self::Err => io::stderr().write_all(text.as_bytes()),
        }
    }
}

pub(super) struct Screen {
    /// The stream that shows progress, and so must not fall silent.
    pub progress: Stream,
    /// When that stream last had a line.
    pub last_write: Instant,
    /// Its message is the live lines. It is hidden where there are to be none.
    live: ProgressBar,
    /// Whether standard output took all that was written to it.
    pub has_reader: bool,
    colour: [bool; 2],
    error: Option<io::Error>,
}

impl Screen {
    pub fn new(json: bool, color: ColorChoice, progress: Stream) -> Self {
        let variable = |name| env::var(name).unwrap_or_default();
        let wanted = variable("TERM") != "dumb" && variable("NO_COLOR").is_empty();
        let colour = [Stream::Out, Stream::Err].map(|stream| match color {
            ColorChoice::Auto => stream.is_terminal() && wanted,
            choice => choice == ColorChoice::Always,
        });
        // CI runners often give a job a terminal, and then keep all that is drawn on it.
        let in_ci = matches!(&*variable("CI").to_lowercase(), "true" | "1");
        let target = match progress {
            _ if json || in_ci => ProgressDrawTarget::hidden(),
            Stream::Out => ProgressDrawTarget::stdout(),
            Stream::Err => ProgressDrawTarget::stderr(),
        };
        let style = ProgressStyle::with_template("{msg}");
        let style = style.unwrap_or_else(|_| ProgressStyle::default_spinner());
        let live = ProgressBar::with_draw_target(None, target).with_style(style);
        let progress = if json { Stream::Out } else { progress };
        Self { progress, last_write: Instant::now(), live, has_reader: true, colour, error: None }
    }

    pub fn has_colour(&self, stream: Stream) -> bool {
        self.colour[stream as usize]
    }

    /// The rows and columns that live lines have, if they are shown.
    pub fn live_size(&self) -> Option<(usize, usize)> {
        if self.live.is_hidden() { None } else { self.progress.size() }
    }

    pub fn lines(&mut self, stream: Stream, lines: &[Line]) {
        let broken = stream.size().map(|(_, columns)| view::wrap::lines(lines, columns));
        let text = view::paint(broken.as_deref().unwrap_or(lines), self.has_colour(stream));
        self.write(stream, &text);
    }

    pub fn progress_line(&mut self, tone: Tone, text: String) {
        self.lines(self.progress, &[Line::new(tone, text)]);
    }

    pub fn event(&mut self, event: &str, fields: &Json) {
        self.write(Stream::Out, &view::json::line(event, fields));
    }

    /// Never fails: a reader that went away is no reason to leave an apply half done.
    pub fn write(&mut self, stream: Stream, text: &str) {
        if text.is_empty() {
            return;
        }
        if stream == self.progress {
            self.last_write = Instant::now();
        }
        // The live lines stay away until the next tick: drawn at once, they would erase a prompt.
        self.draw(&[]);
        if let (Err(error), Stream::Out) = (self.live.suspend(|| stream.write(text)), stream) {
            self.has_reader = false;
            if error.kind() != ErrorKind::BrokenPipe {
                self.error = Some(error);
            }
        }
    }

    /// Puts `lines` in the place of the live lines.
    pub fn draw(&self, lines: &[Line]) {
        let text = view::paint(lines, self.has_colour(self.progress));
        self.live.set_message(text.trim_end().to_owned());
    }

    pub fn close(&mut self) -> io::Result<()> {
        self.live.finish_and_clear();
        self.live = ProgressBar::hidden();
        self.error.take().map_or(Ok(()), Err)
    }
}
