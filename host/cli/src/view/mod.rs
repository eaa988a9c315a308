//! Turns plans, values and diagnostics into text. Nothing here writes anywhere.
//!
//! Text that users or providers wrote passes through [`Cleaner`] before it joins any other.

pub mod config;
pub mod diagnostic;
mod diff;
pub mod graph;
pub mod hints;
pub mod history;
pub mod json;
pub mod markdown;
pub mod plan;
pub mod records;
mod repeats;
pub mod status;
mod step;
pub mod summary;
pub mod table;
pub mod unexpected;
pub mod value;
pub mod wrap;

#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::fmt::Display;
use std::time::Duration;

use console::Style;
use isoform_project::{Operation, Scrubber, printable};

/// Makes text fit to show.
#[derive(Clone, Default)]
pub struct Cleaner(pub Scrubber);

impl Cleaner {
    /// Free text, without known secrets or terminal codes.
    pub fn text(&self, text: &str) -> String {
        printable(&self.scrub(text)).into_owned()
    }

    /// Free text on one line.
    pub fn line(&self, text: &str) -> String {
        self.text(text).trim_end().replace(['\n', '\t'], " ")
    }

    /// Free text without known secrets, for a format that escapes the rest by itself.
    pub fn scrub<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.0.is_empty() { Cow::Borrowed(text) } else { self.0.scrub(text) }
    }
}

/// An address, type, path or stack name, on one line and without terminal codes. These never hold
/// a secret, and masking one that happens to read like a secret would give that secret away.
pub fn name(name: impl Display) -> String {
    printable(&name.to_string()).replace('\n', "\\n").replace('\t', "\\t")
}

/// "0.4s", "12s", "3m05s", "1h02m".
pub fn duration(time: Duration) -> String {
    match time.as_secs() {
        0..10 => format!("{}.{}s", time.as_secs(), time.subsec_millis() / 100),
        seconds @ 10..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// What a line means, and so its colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    /// Nothing in particular.
    Plain,
    /// A heading or a conclusion.
    Strong,
    /// An aside.
    Faint,
    /// Something new.
    Added,
    /// Something that differs.
    Changed,
    /// Something that makes way for its replacement.
    Replaced,
    /// Something that goes, or went wrong.
    Removed,
    /// An explanation.
    Note,
}

impl Tone {
    /// That of a line about `operation`.
    pub fn of(operation: Operation) -> Self {
        match operation {
            Operation::Same => Self::Faint,
            Operation::Create => Self::Added,
            Operation::Update | Operation::Refresh => Self::Changed,
            Operation::Replace | Operation::DeleteThenCreate => Self::Replaced,
            Operation::Delete => Self::Removed,
            Operation::Wait | Operation::Import | Operation::Forget => Self::Note,
        }
    }

    /// `text` in this tone, if there is colour.
    pub fn paint(self, text: &str, colour: bool) -> String {
        let style = Style::new().force_styling(colour);
        let style = match self {
            Self::Plain => style,
            Self::Strong => style.bold(),
            Self::Faint => style.dim(),
            Self::Added => style.green(),
            Self::Changed => style.yellow(),
            Self::Replaced => style.magenta(),
            Self::Removed => style.red(),
            Self::Note => style.cyan(),
        };
        style.apply_to(text).to_string()
    }
}

/// Which lines are kept when not all fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    /// The first to go.
    Detail,
    /// It says what the details below it are about.
    Heading,
    /// It tells of a deletion, a replacement or lost data, and is never left out.
    Essential,
}

/// One line of clean text.
#[derive(Clone, Debug)]
pub struct Line {
    /// What it means.
    pub tone: Tone,
    /// The text, indentation included.
    pub text: String,
    /// How much it matters.
    pub priority: Priority,
}

impl Line {
    /// A line of text that is clean already.
    pub fn new(tone: Tone, text: impl Into<String>) -> Self {
        Self { tone, text: text.into(), priority: Priority::Detail }
    }

    /// A plain line under a heading.
    pub fn indented(text: impl Display) -> Self {
        Self::new(Tone::Plain, format!("  {text}"))
    }

    /// The same line with another priority.
    pub fn with(self, priority: Priority) -> Self {
        Self { priority, ..self }
    }

    /// The same line, further to the right.
    pub fn behind(self, indent: &str) -> Self {
        Self { text: format!("{indent}{}", self.text), ..self }
    }

    /// An empty line.
    pub fn blank() -> Self {
        Self::new(Tone::Plain, "")
    }
}

/// The lines as one text.
pub fn paint(lines: &[Line], colour: bool) -> String {
    lines.iter().map(|line| line.tone.paint(&line.text, colour) + "\n").collect()
}
