//! Where a write stands between two calls.

use isoform_protocol::json::parse;

use super::{Job, str_of};
use crate::{Outcome, json};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    /// Only readiness is awaited. An empty cursor means this.
    Wait,
    /// The object is yet to be created.
    Send,
    /// Steps are taken, and then readiness is awaited.
    Settle,
    /// The object is yet to be deleted.
    Remove,
    /// Its deletion has been accepted.
    Vanish,
}

pub(super) struct Cursor {
    pub phase: Phase,
    /// Polls since the message last changed.
    pub polls: u64,
    pub failures: u64,
    pub message: String,
}

impl Cursor {
    pub(super) fn at(phase: Phase) -> Self {
        Self { phase, polls: 0, failures: 0, message: String::new() }
    }

    pub(super) fn read(text: &str, job: &mut Job) -> Self {
        use Phase::{Remove, Send, Settle, Vanish, Wait};
        let json = parse(text).unwrap_or_default();
        let number = |index: usize| json[index].as_u64().unwrap_or_default();
        if json[4].is_object() {
            job.memo = json[4].clone();
        }
        let phase =
            [Send, Settle, Remove, Vanish].into_iter().find(|phase| *phase as u64 == number(0));
        Self {
            phase: phase.unwrap_or(Wait),
            polls: number(1),
            failures: number(2),
            message: str_of(&json[3]).into(),
        }
    }

    pub(super) fn write(&self, job: &Job) -> String {
        json!([self.phase as u64, self.polls, self.failures, self.message, job.memo]).to_string()
    }
}

/// Hands the state to the engine, to go on at once when it is recorded.
pub(super) fn begin(job: &Job, phase: Phase, message: &str) -> Outcome {
    Outcome::working(job.state(), message, Cursor::at(phase).write(job))
}
