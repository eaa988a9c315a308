//! The standard streams, and the live lines at the bottom of a terminal.

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::time::{Duration, Instant};
use std::{env, mem};

use console::{Term, truncate_str};
use serde_json::Value as Json;

use super::Settings;
use crate::view::{self, Line};

/// When to use colour.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum ColorChoice {
    #[default]
    Auto,
    Always,
    Never,
}

/// A standard stream.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    /// Standard output.
    Out,
    /// Standard error.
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
    /// The stream that shows live lines, if any does.
    live: Option<Stream>,
    /// How many of them are on the screen, above the cursor.
    drawn: usize,
    colour: [bool; 2],
    /// The stream that must not fall silent, and when it last had a line.
    watched: Stream,
    last_write: Instant,
    error: Option<io::Error>,
}

impl Screen {
    pub fn new(settings: Settings) -> Self {
        let set = |name| env::var_os(name).filter(|value| !value.is_empty());
        let capable = |stream: Stream| stream.is_terminal() && set("TERM") != Some("dumb".into());
        let colour = [Stream::Out, Stream::Err].map(|stream| match settings.color {
            ColorChoice::Auto => capable(stream) && set("NO_COLOR").is_none(),
            choice => choice == ColorChoice::Always,
        });
        // CI runners often give a job a terminal, and then keep all that is drawn on it.
        let live = !settings.json && capable(settings.progress) && !crate::context::in_ci();
        let live = live.then_some(settings.progress);
        let watched = if settings.json { Stream::Out } else { settings.progress };
        Self { live, drawn: 0, colour, watched, last_write: Instant::now(), error: None }
    }

    pub fn has_colour(&self, stream: Stream) -> bool {
        self.colour[stream as usize]
    }

    /// The rows and columns that live lines have, if they are shown.
    pub fn live_size(&self) -> Option<(usize, usize)> {
        self.live?.size()
    }

    pub fn is_live(&self) -> bool {
        self.live.is_some()
    }

    /// How long ago the stream that shows progress last had a line.
    pub fn silence(&self) -> Duration {
        self.last_write.elapsed()
    }

    pub fn lines(&mut self, stream: Stream, lines: &[Line]) {
        let broken = stream.size().map(|(_, columns)| view::wrap::lines(lines, columns));
        self.write(
            stream,
            &view::paint(broken.as_deref().unwrap_or(lines), self.has_colour(stream)),
        );
    }

    pub fn event(&mut self, event: &str, fields: &Json) {
        self.write(Stream::Out, &view::json::line(event, fields));
    }

    /// Never fails: a reader that went away is no reason to leave an apply half done.
    pub fn write(&mut self, stream: Stream, text: &str) {
        if text.is_empty() {
            return;
        }
        self.draw(&[], 0);
        if stream == self.watched {
            self.last_write = Instant::now();
        }
        match stream.write(text) {
            Err(error) if stream == Stream::Out && error.kind() != ErrorKind::BrokenPipe => {
                self.error = Some(error);
            }
            _ => {}
        }
    }

    /// Puts `lines` in the place of the live lines.
    pub fn draw(&mut self, lines: &[Line], columns: usize) {
        let Some(stream) = self.live.filter(|_| self.drawn + lines.len() > 0) else { return };
        let mut frame = match mem::replace(&mut self.drawn, lines.len()) {
            0 => String::new(),
            drawn => format!("\r\x1b[{drawn}A"),
        };
        for line in lines {
            // A line that wrapped would throw the count off.
            let text = truncate_str(&line.text, columns, "...");
            frame.push_str(&format!("{}\x1b[K\n", line.tone.paint(&text, self.has_colour(stream))));
        }
        let _ = stream.write(&(frame + "\x1b[J"));
    }

    pub fn close(&mut self) -> io::Result<()> {
        self.draw(&[], 0);
        self.live = None;
        self.error.take().map_or(Ok(()), Err)
    }
}
