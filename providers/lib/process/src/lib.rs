//! Runs a command through the `exec` capability, streaming its output and remembering how it ended.

mod text;
mod vocabulary;

use std::collections::VecDeque;

use isoform_sdk::host::exec::{self, Command, Event};
use isoform_sdk::host::{report, system};
use isoform_sdk::{Call, Problem, Result};

pub use crate::text::{check_names, hex, shortest, text};
pub use crate::vocabulary::Vocabulary;

/// The most of standard output that is kept.
pub const MOST_STDOUT: usize = 8 << 20;

/// Twice what the host shows of a message, so that this cut never exposes part of a secret.
const LONGEST_LINE: usize = 128 << 10;

const LAST_LINES: usize = 20;
const LAST_BYTES: usize = 8 << 10;

/// Which streams go to the step's log.
#[derive(Clone, Copy)]
pub enum Echo<'a> {
    /// Neither.
    Nothing,
    /// Only these words of standard error, for a command that was given secrets. A failure
    /// quotes no more than that either.
    Errors(&'a Vocabulary),
    /// Both.
    All,
}

/// When the resource's timeout is over.
#[derive(Clone, Copy)]
pub struct Deadline(u64);

impl Deadline {
    /// That of a write that has just begun.
    pub fn of(call: &Call) -> Self {
        Self(system::now().saturating_add(call.options.remaining_ms))
    }
}

/// The standard output of a command that succeeded.
#[derive(Default)]
pub struct Stdout {
    /// Its first [`MOST_STDOUT`] bytes.
    pub bytes: Vec<u8>,
    /// There was more.
    pub cut: bool,
}

/// A program and its arguments, with no input and no further variables.
pub fn command(arguments: &[&str]) -> Command {
    let arguments = arguments.iter().map(|word| (*word).to_owned()).collect();
    Command { arguments, environment: Vec::new(), directory: None, input: Vec::new() }
}

/// Runs `command` to its end. Any failure names it as `what`, and is indeterminate only if the
/// host lost track of the process.
pub fn run(what: &str, command: &Command, echo: Echo<'_>, deadline: Deadline) -> Result<Stdout> {
    let process = exec::spawn(command)?;
    let (mut stdout, mut last) = (Stdout::default(), Last::default());
    let (mut out, mut err) = (Lines::new(echo), Lines::new(echo));
    let secret = matches!(echo, Echo::Errors(_));
    let exit = loop {
        let left = deadline.0.saturating_sub(system::now());
        if left == 0 {
            break None;
        }
        match process.next(left.try_into().unwrap_or(u32::MAX))? {
            Event::Stdout(bytes) => {
                let room = MOST_STDOUT - stdout.bytes.len();
                stdout.cut |= bytes.len() > room;
                stdout.bytes.extend_from_slice(&bytes[..bytes.len().min(room)]);
                if !secret {
                    out.take(&bytes, &mut last);
                }
            }
            Event::Stderr(bytes) => err.take(&bytes, &mut last),
            Event::Exited(code) => break Some(code),
            Event::Quiet => {}
        }
    };
    drop(process);
    out.flush(&mut last);
    err.flush(&mut last);
    let mut problem = match exit {
        Some(0) => return Ok(stdout),
        Some(code @ 1..) => Problem::new(format!("{what} failed with exit code {code}")),
        Some(signal) => Problem::new(format!("{what} was ended by signal {}", -signal)),
        None => Problem::new(format!("{what} timed out, and was killed"))
            .help("`options.timeout` allows more time"),
    };
    if secret && !stdout.bytes.is_empty() {
        problem.message.push_str("; its standard output is secret, and left out");
    }
    if secret && !last.0.is_empty() && problem.help.is_none() {
        problem = problem.help(
            "it was given a secret, so words that may come from that are masked; to read them, \
             send its standard error to a file",
        );
    }
    problem.message.extend(last.0.iter().flat_map(|line| ["\n", line]));
    Err(problem.into())
}

/// The last lines of both streams.
#[derive(Default)]
struct Last(VecDeque<String>);

impl Last {
    fn push(&mut self, line: String) {
        let bytes = |lines: &VecDeque<String>| lines.iter().map(String::len).sum::<usize>();
        while self.0.len() >= LAST_LINES || bytes(&self.0) > LAST_BYTES {
            self.0.pop_front();
        }
        self.0.push_back(line);
    }
}

/// Gathers whole lines, since the host cannot mask a secret that is split between two messages.
struct Lines<'a> {
    partial: Vec<u8>,
    echo: Echo<'a>,
}

impl<'a> Lines<'a> {
    fn new(echo: Echo<'a>) -> Self {
        Self { partial: Vec::new(), echo }
    }

    fn take(&mut self, bytes: &[u8], last: &mut Last) {
        for &byte in bytes {
            if matches!(byte, b'\n' | b'\r') {
                self.flush(last);
            } else if self.partial.len() < LONGEST_LINE {
                self.partial.push(byte);
            }
        }
    }

    fn flush(&mut self, last: &mut Last) {
        if self.partial.is_empty() {
            return;
        }
        let mut line = String::from_utf8_lossy(&self.partial).into_owned();
        self.partial.clear();
        if let Echo::Errors(vocabulary) = self.echo {
            line = vocabulary.censor(&line);
        }
        if !matches!(self.echo, Echo::Nothing) {
            report::info(&line);
        }
        last.push(line);
    }
}
